"""Which axis of a study's matrices is time, and which of their columns are the same region."""

from collections import Counter
from typing import Literal

import numpy as np

from trajecta.arrays import Floats
from trajecta.errors import InputError, some
from trajecta.io.scans.participants import NAMED
from trajecta.io.summary import Scans, loosely

Axis = Literal["rows", "columns"]

MOST_FILES, MOST_PLACES = 40, 300


def time_by_values(matrices: list[Floats]) -> Axis | None:
    """For matrices of one shape. None if their values do not tell.

    Pairs of regions each have a correlation of their own, alike in all people, while that of two
    moments depends only on the time between them. Failing that, time is the autocorrelated axis.
    """
    chosen = matrices[:: -(-len(matrices) // MOST_FILES)]
    stack = np.nan_to_num([matrix[:MOST_PLACES, :MOST_PLACES] for matrix in chosen])
    # First volumes that are censored in everyone would pass for a pattern of regions.
    stack = stack[:, stack.any(axis=2).mean(axis=0) > 0.5][
        :, :, stack.any(axis=1).mean(axis=0) > 0.5
    ]
    if min(stack.shape[1:]) < 3:
        return None
    by_rows, by_columns = stack, stack.transpose(0, 2, 1)
    rows, columns = _shared_pattern(by_rows), _shared_pattern(by_columns)
    if max(rows, columns) > 5 * min(rows, columns):
        return "rows" if columns > rows else "columns"
    rows, columns = _autocorrelation(by_rows), _autocorrelation(by_columns)
    # Neighbouring regions correlate too, so it takes more to make the shorter axis time.
    is_longer = (rows > columns) == (stack.shape[1] > stack.shape[2])
    if max(rows, columns) > max(0.2 if is_longer else 0.5, 3 * min(rows, columns)):
        return "rows" if rows > columns else "columns"
    return None


def _shared_pattern(stack: Floats) -> float:
    """How much the rows' correlations vary beyond their lag, alike in two halves of the files."""
    if len(stack) < 2:
        return 0
    unit = stack - stack.mean(axis=2, keepdims=True)
    unit /= np.maximum(np.linalg.norm(unit, axis=2, keepdims=True), 1e-300)
    first, second = np.triu_indices(stack.shape[1], 1)
    lag, halves = second - first - 1, []
    for half in (unit[::2], unit[1::2]):
        pairs = (half @ half.transpose(0, 2, 1)).mean(axis=0)[first, second]
        halves.append(pairs - (np.bincount(lag, pairs) / np.bincount(lag))[lag])
    products = halves[0] * halves[1]
    is_clear = products.mean() > 0.5 * np.sqrt(np.mean(halves[0] ** 2) * np.mean(halves[1] ** 2))
    return float(products.mean()) if is_clear and len(products) >= 28 else 0


def _autocorrelation(stack: Floats) -> float:
    """Of each column, from one row to the next."""
    centred = stack - stack.mean(axis=1, keepdims=True)
    centred -= centred.mean(axis=2, keepdims=True)
    lagged = (centred[:, 1:] * centred[:, :-1]).sum() / max((centred**2).sum(), 1e-300)
    return float(max(lagged, 0))


def orient(
    ids: list[str], matrices: list[Floats], headers: list[list[str] | None], rows_are_time: bool
) -> Scans:
    """Turn the matrices that show themselves to be transposed, and align the regions by name."""
    shapes = [matrix.shape for matrix in matrices]
    heights, widths = {shape[0] for shape in shapes}, Counter(shape[1] for shape in shapes)
    regions, agreeing = widths.most_common(1)[0]  # all have the same regions, unlike lengths
    turned = [at for at, shape in enumerate(shapes) if shape[1] != regions and shape[0] == regions]
    shown_by: Literal["shapes", "values", "nothing"] = "shapes"
    if rows_are_time:
        turned = []
    elif len({tuple(sorted(shape)) for shape in shapes}) == 1:  # equally long scans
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
    matrices[:] = [np.nan_to_num(matrix) for matrix in matrices]  # empty is constant, or censored
    odd = [person for person, m in zip(ids, matrices, strict=True) if m.shape[1] != regions]
    if odd and (len(heights) > 1 or rows_are_time):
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
