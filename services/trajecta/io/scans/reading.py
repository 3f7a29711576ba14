"""From an archive to a dataset of scans."""

from collections import Counter, defaultdict
from pathlib import PurePosixPath
from typing import Literal

import numpy as np

from trajecta.arrays import Floats
from trajecta.errors import InputError, some
from trajecta.io import limits
from trajecta.io.scans import images
from trajecta.io.scans.archive import Archive
from trajecta.io.scans.courses import Courses, read_courses
from trajecta.io.scans.dataset import ImageScans, TimeCourses
from trajecta.io.scans.matching import find_table, match_files
from trajecta.io.scans.orientation import time_by_values
from trajecta.io.scans.participants import (
    NAMED,
    SITE_NAMES,
    categories_of,
    filled_cells,
    read_each,
    repetition_times,
    texts,
)
from trajecta.io.scans.regions import find_regions, read_regions
from trajecta.io.summary import Scans, loosely
from trajecta.io.tables.reading import read_table
from trajecta.io.tables.table import Table

MOST_CATEGORIES = 100
LARGEST_SIGNAL = 1e15


def read_scans(archive: Archive, digest: str) -> TimeCourses | ImageScans:
    """People without a scan are left out of the table."""
    where = find_table(archive)
    listed = read_table(archive.read(where), digest)
    matched = match_files(archive, listed, where)
    if not matched.paths:
        raise InputError(
            "No participant has a file in the zip. Name the files in a column `file`, or put each "
            "participant's id in their file's name."
        )
    table = listed.take(list(matched.paths))
    ids = texts(table, matched.ids.name)
    _refuse_repeats(ids, ids, "is listed twice")
    _refuse_repeats(
        ids, list(map(str, matched.paths.values())), "is given a file that is listed twice"
    )
    paths = dict(zip(ids, matched.paths.values(), strict=True))
    read = _read_images if images.is_image(paths[ids[0]].name) else _read_courses
    dataset, scans = read(archive, table, paths)

    listed_ids = filled_cells(listed, matched.ids)
    scans.without_scan = [
        listed_ids.get(at, f"row {row}")
        for at, row in enumerate(listed.rows)
        if at not in matched.paths
    ]
    scans.id_column, scans.unlisted_files = matched.ids.name, matched.unlisted
    scans.trs, scans.categories = sorted(set(repetition_times(dataset) or [])), _categories(table)
    for counts, names in ((scans.groups, ["group"]), (scans.sites, SITE_NAMES)):
        if column := next(filter(None, map(table.summary.find, names)), None):
            counts.update(Counter(categories_of(table, column.name)))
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


def _refuse_repeats(ids: list[str], values: list[str], fault: str) -> None:
    counts = Counter(values)
    if twice := [person for person, value in zip(ids, values, strict=True) if counts[value] > 1]:
        raise InputError(f"Participant {some(dict.fromkeys(twice))} {fault}.")


def _read_courses(
    archive: Archive, table: Table, paths: dict[str, PurePosixPath]
) -> tuple[TimeCourses, Scans]:
    unpacked = 0

    def read(path: PurePosixPath) -> Courses:
        nonlocal unpacked
        courses = read_courses(archive.read(path))
        limits.check_bytes(unpacked := unpacked + courses.matrix.nbytes)
        _check_gaps(courses.matrix)
        return courses

    files = list(read_each(read, paths))
    # Empty cells at the end of a row are regions as far as a file of the same width fills them.
    widths: dict[int, int] = defaultdict(int)
    for matrix, _, empty in files:
        widths[matrix.shape[1] + empty] = max(widths[matrix.shape[1] + empty], matrix.shape[1])
    matrices = [
        np.pad(matrix, [(0, 0), (0, widths[matrix.shape[1] + empty] - matrix.shape[1])])
        for matrix, _, empty in files
    ]
    scans = _orient(list(paths), matrices, [each.names for each in files])
    return TimeCourses(table, matrices), scans


def _read_images(
    archive: Archive, table: Table, paths: dict[str, PurePosixPath]
) -> tuple[ImageScans, Scans]:
    images.require_imaging()
    described = list(read_each(lambda path: images.describe_image(archive, path), paths))
    lengths = [each.volumes for each in described]
    unlisted = archive.members.keys() - paths.values()
    others = (path for path in unlisted if not path.name.startswith(("sub-", "._")))
    listed = sorted(str(path) for path in others if images.is_image(path.name))
    scans = Scans(
        shortest=min(lengths), longest=max(lengths), samples=sum(lengths), other_images=listed
    )
    return ImageScans(table, described), scans


def _check_gaps(matrix: Floats) -> None:
    """A region may have no signal at all, but a gap in one has no safe filling."""
    missing = np.isnan(matrix)
    is_empty = missing.all(axis=0) | missing.all(axis=1, keepdims=True)
    if (wrong := ~(np.abs(matrix) < LARGEST_SIGNAL) & ~is_empty).any():
        row, column = np.argwhere(wrong)[0]
        raise InputError(f"Row {row + 1} of the values is missing or infinite in column {column}.")


def _orient(ids: list[str], matrices: list[Floats], headers: list[list[str] | None]) -> Scans:
    """Turn the matrices that show themselves to be transposed, and align the regions by name."""
    shapes = [matrix.shape for matrix in matrices]
    heights, widths = {shape[0] for shape in shapes}, Counter(shape[1] for shape in shapes)
    regions, agreeing = widths.most_common(1)[0]  # all have the same regions, unlike lengths
    turned = [at for at, shape in enumerate(shapes) if shape[1] != regions and shape[0] == regions]
    shown_by: Literal["shapes", "values", "nothing"] = "shapes"
    if len({tuple(sorted(shape)) for shape in shapes}) == 1:  # equally long scans
        alike = [matrix.T if at in turned else matrix for at, matrix in enumerate(matrices)]
        axis = time_by_values(alike)
        shown_by = "values" if axis else "nothing"
        if axis == "columns":
            regions, turned = len(alike[0]), [at for at in range(len(ids)) if at not in turned]
    elif len(heights) == 1:  # scans of several lengths, turned over, or some that lack regions
        axis, turned = time_by_values([matrix[:, : min(widths)] for matrix in matrices]), []
        if axis == "columns" or (axis is None and agreeing <= len(ids) / 2):
            regions, turned = shapes[0][0], list(range(len(ids)))
    for at in turned:
        matrices[at], headers[at] = matrices[at].T, None
    if gappy := [
        who for who, m in zip(ids, matrices, strict=True) if np.isnan(m).all(axis=1).any()
    ]:
        raise InputError(f"Participant {some(gappy, NAMED)} has a sample without any value.")
    matrices[:] = [np.nan_to_num(matrix) for matrix in matrices]  # so an empty region is constant
    odd = [person for person, m in zip(ids, matrices, strict=True) if m.shape[1] != regions]
    if odd and len(heights) > 1:
        raise InputError(odd_regions(odd, regions))

    names = next((header for header in headers if header and len(header) == regions), None)
    for at, header in enumerate(headers):
        if names and header and header != names and not odd:
            matrices[at] = matrices[at][:, _order_of(names, header, ids[at])]
    lengths = [len(matrix) for matrix in matrices]
    return Scans(
        regions=regions,
        region_names=names,
        shortest=min(lengths),
        longest=max(lengths),
        samples=sum(lengths),
        transposed=len(turned),
        time_axis_by=shown_by,
        odd_shapes=odd,
        with_constant_regions=sum(bool((np.ptp(matrix, axis=0) == 0).any()) for matrix in matrices),
    )


def _order_of(names: list[str], header: list[str], person: str) -> list[int]:
    """Letter case counts only where it tells two regions apart."""
    if len(set(map(loosely, names))) == len(names):
        names, header = list(map(loosely, names)), list(map(loosely, header))
    if sorted(header) != sorted(names) or len(set(names)) < len(names):
        raise InputError(f"Participant {person!r} has other region names than the rest.")
    return [header.index(name) for name in names]


def odd_regions(people: list[str], regions: int) -> str:
    return f"Participant {some(people, NAMED)} does not have the {regions} regions of the rest."
