"""Finding the participants table of a zip, and each participant's file."""

import re
from collections import Counter, defaultdict
from pathlib import PurePosixPath
from typing import NamedTuple

from trajecta.errors import InputError, some
from trajecta.io.scans import images
from trajecta.io.scans.archive import Archive, safe_path
from trajecta.io.scans.participants import filled_cells
from trajecta.io.scans.regions import find_regions
from trajecta.io.summary import Column
from trajecta.io.tables.table import Table

_TABLE = re.compile(r"(participants|subjects|phenotyp|demograph).*\.(?!json)\w+(\.gz)?")
_COURSES = (".1d", ".csv", ".tsv", ".txt", ".npy", ".mat")


class Matched(NamedTuple):
    ids: Column
    paths: dict[int, PurePosixPath]  # by the row's place in the table
    unlisted: int = 0  # files that are nobody's


def find_table(archive: Archive) -> PurePosixPath:
    tables = [path for path in archive.members if _TABLE.fullmatch(path.name.lower())]
    tables = [path for path in tables if path.name.lower().startswith("participants.")] or tables
    top = min((len(path.parts) for path in tables), default=0)
    if len(tables := [path for path in tables if len(path.parts) == top]) != 1:
        found = f" It could be {some(tables)}." if tables else ""
        raise InputError(f"A zip of scans needs one participants.tsv or participants.csv.{found}")
    return tables[0]


def match_files(archive: Archive, table: Table, where: PurePosixPath) -> Matched:
    """By the column `file`, or else by the ids that the files' names hold."""
    own_ids = table.summary.find("participant_id")
    if column := table.summary.find("file"):
        files = filled_cells(table, column)
        found = {row: archive.find(where.parent / safe_path(file)) for row, file in files.items()}
        return Matched(own_ids or column, {row: path for row, path in found.items() if path})

    scans = _scan_files(archive, where)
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
    paths = {row: images.in_standard_space(found) for row, found in named.items()}
    cells = filled_cells(table, ids)
    if several := [cells[row] for row, found in paths.items() if len(found) > 1]:
        raise InputError(
            f"Participant {some(several)} has several files. Name one in a column `file`."
        )
    chosen = {row: found[0] for row, found in paths.items()}
    if odd := _named_unlike_the_rest(table, chosen):
        raise InputError(
            f"{some(chosen[row].name for row in odd)} is named unlike the other scans, so it may "
            f"not be that of participant {some(cells[row] for row in odd)}. Remove it, or name the "
            "files in a column `file`."
        )
    used = {path for found in named.values() for path in found}
    return Matched(ids, chosen, len(set(scans) - used))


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


def _scan_files(archive: Archive, table: PurePosixPath) -> list[PurePosixPath]:
    """fMRIPrep's preprocessed images, or else time courses, or else any images."""
    tables = table, find_regions(archive)
    paths = [
        path for path in archive.members if path not in tables and not path.name.startswith(".")
    ]
    courses = [path for path in paths if path.name.lower().removesuffix(".gz").endswith(_COURSES)]
    courses = [path for path in courses if "confounds" not in path.name]
    pictures = [path for path in paths if images.is_image(path.name)]
    preprocessed = [path for path in pictures if images.PREPROCESSED in path.name]
    return preprocessed or max(courses, pictures, key=len)


def _keys(path: PurePosixPath) -> set[str]:
    """Each run of words in the file's name or folder. In BIDS names, only the subject."""
    if subject := re.match(r"sub-[^_.]+", path.name):
        return {_key(subject[0]), _key(path.name.split(".")[0])}
    keys = set()
    for name in (path.name.split(".")[0], path.parent.name):
        words = _key(name).split()
        keys |= {
            " ".join(words[a:b]) for a in range(len(words)) for b in range(a + 1, len(words) + 1)
        }
    return keys


def _key(text: str) -> str:
    """Without letter case, BIDS's sub-, and the zeros that a spreadsheet drops."""
    words = re.findall(r"[^\W\d_]+|\d+", text.casefold().removeprefix("sub-"))
    return " ".join(word.lstrip("0") or "0" for word in words)
