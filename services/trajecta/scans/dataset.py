"""From an archive to a dataset of scans."""

import contextlib
import dataclasses
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

import numpy as np

from trajecta.arrays import Floats
from trajecta.errors import InputError, some
from trajecta.scans import images
from trajecta.scans.archive import Archive, safe_path
from trajecta.scans.courses import read_courses
from trajecta.tables import limits
from trajecta.tables.dataset import Dataset
from trajecta.tables.summary import Scans, loosely

LARGEST_SIGNAL = 1e15


def read_scans(archive: Archive, read_table: Callable[[bytes], Dataset]) -> Dataset:
    tables = [path for path in archive.members if path.name.lower().split(".")[0] == "participants"]
    if not (tables := [path for path in tables if path.suffix != ".json"]):
        raise InputError("A zip of scans needs a participants.tsv or participants.csv.")
    where = min(tables, key=lambda path: len(path.parts))
    table = read_table(archive.read(where))
    ids, groups = texts(table, "participant_id"), texts(table, "group")
    paths = _find_files(archive, table, ids, where.parent)
    read = _read_images if images.is_image(paths[ids[0]].name) else _read_courses
    dataset, scans = read(archive, table, paths)
    scans.groups, scans.trs = dict(Counter(groups)), sorted(set(repetition_times(dataset) or []))
    scans.sites = dict(Counter(texts(table, "site"))) if table.summary.find("site") else {}
    return dataclasses.replace(
        dataset, summary=table.summary.model_copy(update={"kind": "scans", "scans": scans})
    )


@contextlib.contextmanager
def naming(person: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"Participant {person!r}: {error}", field=error.field) from None


def _find_files(
    archive: Archive, table: Dataset, ids: list[str], folder: PurePosixPath
) -> dict[str, PurePosixPath]:
    """By the column `file`, or for images without one by fMRIPrep's names."""
    _refuse_repeats(ids, ids, "is listed twice")
    paths = {}
    if not table.summary.find("file") and any(images.is_image(p.name) for p in archive.members):
        runs = images.preprocessed_runs(archive)
        for person in ids:
            with naming(person):
                paths[person] = images.only_run(runs, person)
        return paths
    files = texts(table, "file")
    _refuse_repeats(ids, files, "is given a file that is listed twice")
    for person, file in zip(ids, files, strict=True):
        with naming(person):
            if (path := archive.find(folder / safe_path(file))) is None:
                raise InputError("The file is not in the zip.")
        paths[person] = path
    return paths


def _refuse_repeats(ids: list[str], values: list[str], fault: str) -> None:
    counts = Counter(values)
    if twice := [person for person, value in zip(ids, values, strict=True) if counts[value] > 1]:
        raise InputError(f"Participant {some(dict.fromkeys(twice))} {fault}.")


def _read_courses(
    archive: Archive, table: Dataset, paths: dict[str, PurePosixPath]
) -> tuple[Dataset, Scans]:
    matrices, headers, unpacked = [], [], 0
    for person, path in paths.items():
        with naming(person):
            matrix, header = read_courses(archive.read(path))
            matrices.append(_without_gaps(matrix))
        headers.append(header)
        limits.check_bytes(unpacked := unpacked + matrix.nbytes)
    scans = _orient(list(paths), matrices, headers)
    return dataclasses.replace(table, matrices=matrices), scans


def _read_images(
    archive: Archive, table: Dataset, paths: dict[str, PurePosixPath]
) -> tuple[Dataset, Scans]:
    images.require_imaging()
    described = []
    for person, path in paths.items():
        with naming(person):
            described.append(images.describe_image(archive, path))
    lengths = [each["volumes"] for each in described]
    unlisted = archive.members.keys() - paths.values()
    others = (path for path in unlisted if not path.name.startswith(("sub-", "._")))
    listed = sorted(str(path) for path in others if images.is_image(path.name))
    scans = Scans(
        shortest=min(lengths), longest=max(lengths), samples=sum(lengths), other_images=listed
    )
    return dataclasses.replace(table, images=described), scans


def texts(table: Dataset, name: str) -> list[str]:
    """A column that every participant must fill. Groups and sites may differ in letter case."""
    codes, words = table.texts(table.summary.column(name, "participants"))
    if (codes < 0).any():
        raise InputError(f"Row {table.rows[codes.argmin()]} of the participants has no {name}.")
    if name in ("group", "site"):
        spelling = {loosely(word): word for word in sorted(words)}
        words = [spelling[loosely(word)] for word in words]
    return [words[code] for code in codes]


def repetition_times(table: Dataset) -> list[float] | None:
    if (column := table.summary.find("tr")) is None or column.kind == "empty":
        stated = [each["tr"] for each in table.images]
        return stated if stated and None not in stated else None
    seconds = table.numbers(column).values
    if (wrong := ~((seconds > 0) & (seconds < images.LONGEST_TR))).any():
        raise InputError(
            f"Row {table.rows[wrong.argmax()]} of the participants needs tr, in seconds."
        )
    return [float(each) for each in seconds]


def _without_gaps(matrix: Floats) -> Floats:
    """A region without any signal counts as constant; a gap in one has no safe filling."""
    missing = np.isnan(matrix)
    matrix = np.where(missing.all(axis=0), 0, matrix)
    if (wrong := ~(np.abs(matrix) < LARGEST_SIGNAL)).any():
        row, column = np.argwhere(wrong)[0]
        raise InputError(f"Row {row + 1} of the values is missing or infinite in column {column}.")
    return matrix


def _orient(ids: list[str], matrices: list[Floats], headers: list[list[str] | None]) -> Scans:
    """Turn the matrices that show themselves to be transposed, and align the regions by name."""
    heights, widths = (Counter(matrix.shape[axis] for matrix in matrices) for axis in (0, 1))
    regions, agreeing = widths.most_common(1)[0]
    # One odd file among equally long scans is more likely a mistake than a sign of transposition.
    if len(heights) == 1 and len(ids) - agreeing > max(1, len(ids) // 10):
        regions = matrices[0].shape[0]
    turned = [
        at for at, m in enumerate(matrices) if m.shape[1] != regions and m.shape[0] == regions
    ]
    if len(heights) == 1 and turned:
        turned = list(range(len(ids)))
    for at in turned:
        matrices[at], headers[at] = matrices[at].T, None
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
    return f"Participant {some(people)} does not have the {regions} regions that the others have."
