"""Finding the participants table of a zip, and each participant's file."""

import re
from collections import Counter, defaultdict
from pathlib import PurePosixPath
from typing import NamedTuple

from trajecta.errors import InputError, some
from trajecta.io.scans import images, names
from trajecta.io.scans.archive import Archive, safe_path
from trajecta.io.scans.participants import RUN_NAMES, SESSION_NAMES, filled_cells, first_column
from trajecta.io.scans.regions import find_regions
from trajecta.io.summary import Column
from trajecta.io.tables.table import Table

_TABLE = re.compile(r"(participants|subjects|phenotyp|demograph).*\.(?!json)\w+(\.gz)?")
_ABOUT_A_SCAN = re.compile(r"confounds|^sub-.*_(motion|outliers|sessions|scans)\.tsv")
_COURSES = (".1d", ".csv", ".tsv", ".txt", ".npy", ".mat", ".ptseries.nii")
MOTION_FILE = "motion_file"


class Matched(NamedTuple):
    ids: Column
    paths: list[tuple[int, PurePosixPath]]  # each with its row's place in the table
    unlisted: int = 0  # files that are nobody's


def find_table(archive: Archive) -> PurePosixPath:
    tables = [path for path in archive.members if _TABLE.fullmatch(path.name.lower())]
    tables = [path for path in tables if path.name.lower().startswith("participants.")] or tables
    top = min((len(path.parts) for path in tables), default=0)
    if len(tables := [path for path in tables if len(path.parts) == top]) != 1:
        found = f" It could be {some(tables)}." if tables else ""
        raise InputError(f"A zip of scans needs one participants.tsv or participants.csv.{found}")
    return tables[0]


def match_files(archive: Archive, table: Table, where: PurePosixPath, atlas: str | None) -> Matched:
    """By the column `file`, or else by the ids that the files' names hold."""
    own_ids = table.summary.find("participant_id")
    if column := table.summary.find("file"):
        found = named_files(archive, table, column, where)
        return Matched(own_ids or column, [(row, path) for row, path in found.items() if path])

    scans = _scan_files(archive, table, where, atlas)
    if len({names.entities(path).get("gift") for path in scans}) > 1:
        return _by_gift_numbers(table, scans, own_ids or table.summary.columns[0])
    by_key = defaultdict(list)
    for path in scans:
        for key in _keys(path):
            by_key[key].append(path)

    def candidates(column: Column) -> dict[int, list[PurePosixPath]]:
        keys = {row: _key(cell) for row, cell in filled_cells(table, column).items()}
        counts = Counter(keys.values())
        is_id = column is own_ids
        return {r: by_key[k] for r, k in keys.items() if k in by_key and (is_id or counts[k] == 1)}

    # The column that names the most files. Of two, the first: ABIDE's SUB_ID before its FILE_ID.
    columns = [own_ids] if own_ids else table.summary.columns
    ids, named = max(((each, candidates(each)) for each in columns), key=lambda pair: len(pair[1]))
    runs = _runs_of_rows(table, ids, named)
    chosen, cells = {row: found[0] for row, found in runs.items()}, filled_cells(table, ids)
    if odd := _named_unlike_the_rest(table, chosen):
        raise InputError(
            f"{some(chosen[row].name for row in odd)} is named unlike the other scans, so it may "
            f"not be that of participant {some(cells[row] for row in odd)}. Remove it, or name the "
            "files in a column `file`."
        )
    used = {path for found in named.values() for path in found}
    paths = [(row, path) for row, found in runs.items() for path in found]
    return Matched(ids, paths, len(set(scans) - used))


def named_files(
    archive: Archive, table: Table, column: Column, where: PurePosixPath
) -> dict[int, PurePosixPath | None]:
    files = filled_cells(table, column)
    return {row: archive.find(where.parent / safe_path(file)) for row, file in files.items()}


def _runs_of_rows(
    table: Table, ids: Column, named: dict[int, list[PurePosixPath]]
) -> dict[int, list[PurePosixPath]]:
    """Where a person has several rows, each has the files of its session and run."""
    cells, runs, several = filled_cells(table, ids), dict[int, list[PurePosixPath]](), []
    rows_of = Counter(map(_key, cells.values()))
    columns = {"ses": first_column(table, SESSION_NAMES), "run": first_column(table, RUN_NAMES)}
    parts = {key: filled_cells(table, column) for key, column in columns.items() if column}
    for row, paths in named.items():
        for key, values in parts.items() if rows_of[_key(cells[row])] > 1 else ():
            paths = [path for path in paths if _is_of(path, key, values.get(row, ""))]
        files = [images.in_standard_space(each) for each in names.by_run(paths)]
        several += [cells[row]] * any(len(each) > 1 for each in files)
        runs |= {row: [each[0] for each in files]} if files else {}
    if several:
        raise InputError(
            f"Participant {some(several)} has several files. Name one in a column `file`, or give "
            "each a row, with its `session` or `run`."
        )
    return runs


def _is_of(path: PurePosixPath, key: str, cell: str) -> bool:
    if (named := names.entities(path).get(key)) is not None:
        return _key(cell) in (_key(named), _key(f"{key} {named}"))
    return _key(cell) in _keys(path)


def _by_gift_numbers(table: Table, scans: list[PurePosixPath], ids: Column) -> Matched:
    """GIFT counts the subjects in the order in which it was given them, whatever their ids."""
    by_number = defaultdict(list)
    for path in scans:
        by_number[names.entities(path)["gift"]].append(path)
    stated = table.summary.find("gift_subject")
    cells = filled_cells(table, stated or ids)
    numbers = {row: _key(cell).rpartition(" ")[2] for row, cell in cells.items()}
    if not stated and set(numbers.values()) != by_number.keys():
        raise InputError(
            f"GIFT numbers its {len(by_number):,} subjects in the order of its input, and the ids "
            "are other numbers. Give the participants a column gift_subject with GIFT's."
        )
    named = {row: by_number[number] for row, number in numbers.items() if number in by_number}
    runs = _runs_of_rows(table, ids, named)
    paths = [(row, path) for row, found in runs.items() for path in found]
    return Matched(ids, paths, len(scans) - len(paths))


def _named_unlike_the_rest(table: Table, paths: dict[int, PurePosixPath]) -> list[int]:
    """Such as rp_8.txt among 7_rois.1D and 9_rois.1D: it holds an id only by chance.

    Words that stand in the person's row, such as their site, do not count.
    """
    columns = [filled_cells(table, each) for each in table.summary.columns if each.kind == "text"]
    wording = {}
    for row, path in paths.items():
        known = _key(" ".join(cells.get(row, "") for cells in columns)).split()
        words = _key(path.name.split(".")[0]).split()
        wording[row] = tuple(word for word in words if not word.isdigit() and word not in known)
    if len(paths) < 4:
        return []
    usual = Counter(wording.values()).most_common(1)[0][0]
    odd = [row for row, words in wording.items() if words != usual]
    if len(odd) > max(1, len(paths) // 10):  # then the study has several ways to name its files
        return []
    return [row for row in odd if wording[row] and not paths[row].name.startswith("sub-")]


def _scan_files(
    archive: Archive, table: Table, where: PurePosixPath, atlas: str | None
) -> list[PurePosixPath]:
    """Those of fMRIPrep, XCP-D or GIFT, or else time courses, or else any images."""
    others = {where, find_regions(archive)}
    if column := table.summary.find(MOTION_FILE):
        others |= set(named_files(archive, table, column, where).values())
    paths = [
        path for path in archive.members if path not in others and not path.name.startswith(".")
    ]
    courses = [path for path in paths if path.name.lower().removesuffix(".gz").endswith(_COURSES)]
    courses = [path for path in courses if not _ABOUT_A_SCAN.search(path.name)]
    pictures = [path for path in paths if images.is_image(path.name)]
    gift = [path for path in paths if names.GIFT.search(path.name)]
    gift = [path for path in gift if images.is_nifti(path.name)] or gift
    preprocessed = [path for path in pictures if images.PREPROCESSED in path.name]
    if preprocessed and not atlas:
        return preprocessed
    return names.parcellated(paths, atlas) or gift or max(courses, pictures, key=len)


def _keys(path: PurePosixPath) -> set[str]:
    """Each run of words in the file's name or folder. In BIDS names, only the subject."""
    if subject := re.match(r"sub-[^_.]+", path.name):
        return {_key(subject[0]), _key(path.name.split(".")[0])}
    keys = set()
    # Where GIFT ran for each person alone, all are its first subject.
    is_gift = names.GIFT.search(path.name)
    for name in path.parts[:-1] if is_gift else (path.name.split(".")[0], path.parent.name):
        words = _key(name).split()
        keys |= {
            " ".join(words[a:b]) for a in range(len(words)) for b in range(a + 1, len(words) + 1)
        }
    return keys


def _key(text: str) -> str:
    """Without letter case, BIDS's sub-, and the zeros that a spreadsheet drops."""
    words = re.findall(r"[^\W\d_]+|\d+", text.casefold().removeprefix("sub-"))
    return " ".join(word.lstrip("0") or "0" for word in words)
