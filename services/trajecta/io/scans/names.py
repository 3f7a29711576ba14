"""What the names of BIDS's and GIFT's files say: whose scan it is, of which session and run."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

from trajecta.errors import InputError, some, suggest
from trajecta.io.summary import match

GIFT = re.compile(r"sub(\d+)_timecourses_ica_s(\d+)_\.nii|_ica_c(\d+)-(\d+)\.mat")
SESSION_KEYS = ("ses", "task")  # scans that differ in these are compared, and not pooled
RUN_KEYS = ("acq", "dir", "run")


def entities(path: PurePosixPath) -> dict[str, str]:
    """Such as {"sub": "01", "run": "2"}. GIFT's number of the subject is under "gift"."""
    if gift := GIFT.search(path.name):
        return {"gift": str(int(gift[1] or gift[3])), "ses": gift[2] or gift[4]}
    is_bids = path.name.startswith("sub-")
    return dict(re.findall(r"(?:^|_)([a-z]+)-([^_.]+)", path.name)) if is_bids else {}


def label(path: PurePosixPath, keys: tuple[str, ...]) -> str:
    named = entities(path)
    return " ".join(named[key] for key in keys if key in named)


def sessions(paths: list[PurePosixPath]) -> list[str]:
    """By those parts of the names that differ within the study."""
    keys = tuple(key for key in SESSION_KEYS if len({label(path, (key,)) for path in paths}) > 1)
    return [label(path, keys) for path in paths]


def source(path: PurePosixPath) -> str:
    """The start of the name, which a run's other files share."""
    return re.split(r"_(?:space|atlas|seg|res|den|stat|desc)-|_timeseries|_bold", path.name)[0]


def by_run(paths: list[PurePosixPath]) -> list[list[PurePosixPath]]:
    """One person's files. XCP-D's concatenation of runs gives way to the runs themselves."""
    runs = defaultdict(list)
    for path in sorted(paths):
        runs[label(path, SESSION_KEYS), label(path, RUN_KEYS)].append(path)
    in_parts = {session for session, run in runs if run}
    return [files for (session, run), files in runs.items() if run or session not in in_parts]


def parcellated(paths: list[PurePosixPath], atlas: str | None) -> list[PurePosixPath]:
    """The time courses of one atlas among BIDS derivatives. Of two formats, the text."""
    by_atlas = defaultdict(list)
    for path in paths:
        is_courses = re.search(r"_timeseries\.(tsv|ptseries\.nii)|\.ptseries\.nii", path.name)
        if is_courses and entities(path) and "confounds" not in path.name:
            by_atlas[label(path, ("atlas", "seg"))].append(path)
    if atlas is None and len(by_atlas) > 1:
        message = f"The zip has time courses of the atlases {some(sorted(by_atlas), 30)}."
        raise InputError(
            f"{message} Choose one as `atlas`.", field="atlas", choices=sorted(by_atlas)
        )
    if (chosen := match(atlas, list(by_atlas)) if atlas else next(iter(by_atlas), "")) is None:
        raise InputError(
            f"No file is of that atlas. {suggest(str(atlas), by_atlas)}", field="atlas"
        )
    found = by_atlas[chosen]
    return [path for path in found if ".tsv" in path.name] or found
