"""One person's time courses, from text, `.npy`, `.mat`, GIFT's NIfTI or parcellated CIFTI."""

import importlib.util
import io
import itertools
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy
lazy import nibabel

from trajecta.arrays import Bools, Floats
from trajecta.errors import InputError
from trajecta.io import limits
from trajecta.io.tables.cells import ABSENT, mask, without
from trajecta.io.tables.delimited import decode
from trajecta.io.tables.numbers import decimal_marks, parse_numbers


class Courses(NamedTuple):
    matrix: Floats  # as the file has it
    names: list[str] | None = None  # in its header
    empty_cells: int = 0  # that end each row: regions without values, or a stray separator
    empty_rows: int = 0  # that end the file: censored samples, or a spreadsheet's
    rows_are_time: bool = False  # by the format
    tr: float | None = None  # if the file states it


def require_imaging() -> None:
    if not all(map(importlib.util.find_spec, ("nilearn", "picard"))):
        raise InputError(
            "NIfTI and CIFTI files need the imaging extra. In Trajecta's folder: "
            "pip install '.[imaging]'."
        )


def read_courses(data: bytes) -> Courses:
    if data[4:8] == b"n+2\0" or data[344:348] == b"n+1\0":
        return _from_nifti(data)
    if not data.startswith((b"\x93NUMPY", b"MATLAB")):
        return _from_text(decode(data)[0].decode())
    try:
        matrix = np.load(io.BytesIO(data)) if data.startswith(b"\x93") else _from_matlab(data)
    except InputError:
        raise
    except Exception:  # each library has errors of its own
        raise InputError("The file is cut off, damaged, or in MATLAB's version 7.3.") from None
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiu":
        raise InputError("The file must hold a two-dimensional matrix of real numbers.")
    return Courses(matrix.astype(np.float64))


def _from_nifti(data: bytes) -> Courses:
    require_imaging()
    is_cifti = data[4:8] == b"n+2\0"
    try:
        image: Any = (nibabel.Cifti2Image if is_cifti else nibabel.Nifti1Image).from_bytes(data)
        limits.check_bytes(8 * int(np.prod(image.shape, dtype=float)))
        matrix = image.get_fdata()
        time, parcels = map(image.header.get_axis, range(2)) if is_cifti else (None, None)
    except InputError:
        raise
    except Exception:  # nibabel has errors of its own
        raise InputError("The file is damaged or cut off.") from None
    if max(matrix.shape[2:], default=1) > 1 or matrix.ndim < 2:
        raise InputError("The file must hold time courses, as the others do, and not an image.")
    if not is_cifti:
        return Courses(matrix.reshape(matrix.shape[:2]), rows_are_time=True)
    if not (
        isinstance(parcels, nibabel.cifti2.ParcelsAxis)
        and isinstance(time, nibabel.cifti2.SeriesAxis)
    ):
        raise InputError("A CIFTI file must be a parcellated series, a .ptseries.nii.")
    tr = float(time.step) if time.unit == "SECOND" else None
    return Courses(matrix, list(map(str, parcels.name)), rows_are_time=True, tr=tr)


def _from_matlab(data: bytes) -> np.ndarray:
    listed = scipy.io.whosmat(io.BytesIO(data))
    matrices = [(name, shape) for name, shape, kind in listed if min(shape) > 1 and kind != "char"]
    matrices = [each for each in matrices if each[0] == "tc"] or matrices  # GIFT's, beside maps
    if len(matrices) != 1:
        raise InputError(f"The file must hold one matrix, and holds {len(matrices)}.")
    name, shape = matrices[0]
    limits.check_bytes(8 * int(np.prod(shape)))
    return np.asarray(scipy.io.loadmat(io.BytesIO(data), variable_names=[name])[name])


def _from_text(text: str) -> Courses:
    every = [line for line in text.replace("−", "-").splitlines() if line.strip(" ")]
    is_filled = np.array([bool(line.strip(" \t,;")) for line in every])
    lines = list(itertools.compress(every, is_filled))
    if len(lines) < 3:
        raise InputError("The file is empty, or has fewer than three rows.")
    middle = len(lines) // 2
    separator = next((mark for mark in ";\t," if mark in lines[middle].strip()), None)
    with_empty_cells = len(lines[middle].split(separator))
    lines = [line.rstrip("\t ,;") for line in lines]
    width, rows = len(lines[middle].split(separator)), (line.split(separator) for line in lines)
    above = list(itertools.takewhile(lambda row: not _is_data(row, width), rows))
    if not (body := lines[len(above) :]):
        raise InputError("The file has no row of numbers.")
    try:
        matrix = np.loadtxt(body, delimiter=separator, comments=None).reshape(len(body), width)
    except ValueError:
        matrix = _cell_by_cell([line.split(separator) for line in body], width, len(above))
    header = above[-1] if above and len(above[-1]) >= width else []
    if width < len(header) <= with_empty_cells:  # the last regions have names but no values
        matrix = np.pad(matrix, ((0, 0), (0, len(header) - width)), constant_values=np.nan)
        width = len(header)
    names = [name.strip(' "#') for name in header[-width:]] or None
    labelled = len(matrix)
    matrix, names = _without_labels(matrix, names)
    # A row of nothing but separators is a censored sample, as pandas writes it.
    filled, headers = np.flatnonzero(is_filled), len(above) + labelled - len(matrix)
    places = filled[headers:] - (filled[headers - 1] + 1 if headers else 0)
    whole = np.full((places[-1] + 1, matrix.shape[1]), np.nan)
    whole[places] = matrix
    return Courses(whole, names, with_empty_cells - width, int(len(every) - 1 - filled[-1]))


def _cell_by_cell(rows: list[list[str]], width: int, above: int) -> Floats:
    """Reads decimal commas, quotes and missing values, or names the row that is wrong."""
    for at, row in enumerate(rows, start=above + 1):
        if len(row) != width:
            fault = "cut off" if at == above + len(rows) else "uneven"
            raise InputError(f"The file is {fault}: row {at} has {len(row)} of {width} values.")
    values, is_text = _numbers([cell for row in rows for cell in row])
    if is_text.any():
        row_number = above + 1 + is_text.argmax() // width
        raise InputError(f"Row {row_number} has text that is not a number.")
    return values.reshape(len(rows), width)


def _numbers(cells: list[str]) -> tuple[Floats, Bools]:
    """The values, and which cells are neither a plain number nor missing."""
    words = without(pc.utf8_trim(pa.array(cells, pa.string()), ' "'), ABSENT)
    # Programs write these files without thousands separators, so 1,234 alone is a fraction.
    has_commas = mask(pc.match_substring(words, ",")).any()
    decimal = None if not has_commas or "." in decimal_marks(words) else ","
    numbers = parse_numbers(words, decimal)
    return numbers.values, numbers.unreadable | numbers.ambiguous | numbers.censored


def _without_labels(matrix: Floats, names: list[str] | None) -> tuple[Floats, list[str] | None]:
    """Takes off a header of numbers, and a column of row numbers."""
    labels = matrix[0, int(np.isnan(matrix[0, 0])) :]  # above row numbers there is none
    if names is None and len(labels) > 1 and _counts_up(labels) and (matrix[1:] % 1).any():
        names, matrix = [f"{label:g}" for label in matrix[0]], matrix[1:]
    if (np.diff(matrix[:, 0]) == 1).all() and matrix[0, 0] in (0, 1):
        names, matrix = names and names[1:], matrix[:, 1:]
    return matrix, names


def _is_data(row: list[str], width: int) -> bool:
    """One bad cell must not make the first row of values pass for a header."""
    if row[0].startswith("# ") or row[0] == "#":
        return False
    _, is_text = _numbers([cell for cell in row if cell.strip()])
    return bool((~is_text).sum() > width / 2)


def _counts_up(row: Floats) -> bool:
    return bool(not (row % 1).any() and (np.diff(row) > 0).all())
