"""From an archive to a dataset of scans."""

from collections import Counter, defaultdict
from pathlib import PurePosixPath

import numpy as np

from trajecta.arrays import Floats
from trajecta.errors import InputError, some
from trajecta.io import limits
from trajecta.io.scans import images, motion, names
from trajecta.io.scans.archive import Archive
from trajecta.io.scans.courses import Courses, read_courses, require_imaging
from trajecta.io.scans.dataset import ImageFile, ImageScans, Run, TimeCourses
from trajecta.io.scans.matching import MOTION_FILE, find_table, match_files, named_files
from trajecta.io.scans.orientation import orient
from trajecta.io.scans.participants import (
    SITE_NAMES,
    categories_of,
    filled_cells,
    first_column,
    read_each,
    repetition_times,
    scan_names,
    texts,
)
from trajecta.io.scans.regions import find_regions, read_regions
from trajecta.io.summary import Scans
from trajecta.io.tables.reading import read_table
from trajecta.io.tables.table import Table

MOST_CATEGORIES = 100
LARGEST_SIGNAL = 1e15


def read_scans(archive: Archive, digest: str, atlas: str | None) -> TimeCourses | ImageScans:
    """People without a scan are left out of the table."""
    where = find_table(archive)
    listed = read_table(archive.read(where), digest)
    matched = match_files(archive, listed, where, atlas)
    if not matched.paths:
        raise InputError(
            "No participant has a file in the zip. Name the files in a column `file`, or put each "
            "participant's id in their file's name."
        )
    rows, files = (list(each) for each in zip(*matched.paths, strict=True))
    table = listed.take(rows)
    ids = texts(table, matched.ids.name)
    counts = Counter(files)
    if twice := [person for person, file in zip(ids, files, strict=True) if counts[file] > 1]:
        raise InputError(
            f"Participant {some(dict.fromkeys(twice))} is given a file that is listed twice."
        )
    paths = dict(zip(scan_names(ids, [file.name for file in files]), files, strict=True))
    runs = [
        Run(session, names.label(file, names.RUN_KEYS))
        for session, file in zip(names.sessions(files), files, strict=True)
    ]
    dataset: TimeCourses | ImageScans
    if images.is_image(files[0].name):
        dataset, scans = _read_images(archive, table, paths, runs)
    else:
        motions = _motion_files(archive, table, where, files)
        dataset, scans = _read_courses(archive, table, paths, runs, motions)

    listed_ids = filled_cells(listed, matched.ids)
    everyone = [listed_ids.get(at, f"row {row}") for at, row in enumerate(listed.rows)]
    firsts = {person: at for at, person in reversed(list(enumerate(ids)))}
    scans.without_scan = [person for person in dict.fromkeys(everyone) if person not in firsts]
    scans.id_column, scans.unlisted_files = matched.ids.name, matched.unlisted
    people = table.take(sorted(firsts.values()))
    scans.people, scans.categories = len(firsts), _categories(people)
    scans.trs = sorted(set(repetition_times(dataset) or []))
    for sizes, titles in ((scans.groups, ["group"]), (scans.sites, SITE_NAMES)):
        if column := first_column(people, titles):
            sizes.update(Counter(categories_of(people, column.name)))
    if regions := find_regions(archive):
        try:
            scans.region_table = read_regions(archive, regions)
        except InputError as error:  # the scans are of use without it
            scans.region_table_fault = f"{regions.name} is not used. {error}"
    table.summary.kind, table.summary.scans = "scans", scans
    return dataset


def _categories(table: Table) -> dict[str, dict[str, int]]:
    """Of the columns that could be the groups or the sites."""
    found = {}
    for column in table.summary.columns:
        codes, words = table.texts(column)
        if (codes >= 0).all() and len(words) <= min(MOST_CATEGORIES, len(codes) / 2):
            found[column.name] = dict(Counter(categories_of(table, column.name)))
    return found


def _motion_files(
    archive: Archive, table: Table, where: PurePosixPath, scans: list[PurePosixPath]
) -> dict[PurePosixPath, PurePosixPath | None]:
    if not (column := table.summary.find(MOTION_FILE)):
        return {scan: motion.motion_file(archive, scan) for scan in scans}
    found = named_files(archive, table, column, where)
    if lacking := [table.rows[at] for at, path in found.items() if path is None]:
        raise InputError(f"The {MOTION_FILE} of row {some(lacking)} is not in the zip.")
    return {scan: found.get(at) for at, scan in enumerate(scans)}


def _read_courses(
    archive: Archive,
    table: Table,
    paths: dict[str, PurePosixPath],
    runs: list[Run],
    motions: dict[PurePosixPath, PurePosixPath | None],
) -> tuple[TimeCourses, Scans]:
    unpacked = 0

    def read(path: PurePosixPath) -> tuple[Courses, motion.Motion | None]:
        nonlocal unpacked
        courses = read_courses(archive.read(path))
        limits.check_bytes(unpacked := unpacked + courses.matrix.nbytes)
        _check_gaps(matrix := courses.matrix)
        if (censored := motion.censored_by_xcpd(archive, path)) is not None:
            matrix = motion.with_gaps(matrix, censored)
        moved = motion.read_motion(archive, file) if (file := motions[path]) else None
        if moved and len(moved.displacement) == len(matrix) + courses.empty_rows:
            matrix = np.pad(matrix, [(0, courses.empty_rows), (0, 0)], constant_values=np.nan)
        tr = images.stated_tr(archive, path, courses.tr)
        is_known = courses.rows_are_time or censored is not None
        if names.GIFT.search(path.name):  # which counts its components from 1
            components = [f"IC{at + 1}" for at in range(matrix.shape[1])]
            courses, is_known = courses._replace(names=components), True
        return courses._replace(matrix=matrix, tr=tr, rows_are_time=is_known), moved

    files, moves = zip(*read_each(read, paths), strict=True)
    # Empty cells at the end of a row are regions as far as a file of the same width fills them.
    widths: dict[int, int] = defaultdict(int)
    for matrix, _, empty, *_ in files:
        widths[matrix.shape[1] + empty] = max(widths[matrix.shape[1] + empty], matrix.shape[1])
    matrices = [
        np.pad(matrix, [(0, 0), (0, widths[matrix.shape[1] + empty] - matrix.shape[1])])
        for matrix, _, empty, *_ in files
    ]
    is_known = all(each.rows_are_time for each in files)
    scans = orient(list(paths), matrices, [each.names for each in files], is_known)
    scans.with_motion = sum(each is not None for each in moves)
    runs = [
        run._replace(tr=file.tr, motion=moved)
        for run, file, moved in zip(runs, files, moves, strict=True)
    ]
    return TimeCourses(table, runs, matrices), scans


def _read_images(
    archive: Archive, table: Table, paths: dict[str, PurePosixPath], runs: list[Run]
) -> tuple[ImageScans, Scans]:
    def read(path: PurePosixPath) -> tuple[ImageFile, float | None]:
        image, tr = images.describe_image(archive, path)
        return image, images.stated_tr(archive, path, tr)

    require_imaging()
    described, trs = zip(*read_each(read, paths), strict=True)
    lengths = [each.volumes for each in described]
    unlisted = archive.members.keys() - paths.values()
    others = (path for path in unlisted if not path.name.startswith(("sub-", "._")))
    scans = Scans(
        shortest=min(lengths),
        longest=max(lengths),
        samples=sum(lengths),
        other_images=sorted(str(path) for path in others if images.is_image(path.name)),
        with_motion=sum(bool(each.confounds) for each in described),
    )
    runs = [run._replace(tr=tr) for run, tr in zip(runs, trs, strict=True)]
    return ImageScans(table, runs, list(described)), scans


def _check_gaps(matrix: Floats) -> None:
    """A region may have no signal at all and a sample be censored; no other gap is filled."""
    missing = np.isnan(matrix)
    is_empty = missing.all(axis=0) | missing.all(axis=1, keepdims=True)
    if (wrong := ~(np.abs(matrix) < LARGEST_SIGNAL) & ~is_empty).any():
        row, column = np.argwhere(wrong)[0]
        raise InputError(f"Row {row + 1} of the values is missing or infinite in column {column}.")
