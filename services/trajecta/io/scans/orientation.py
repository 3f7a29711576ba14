"""Which axis of a study's matrices is time, where their shapes leave that open."""

from typing import Literal

import numpy as np

from trajecta.arrays import Floats

Axis = Literal["rows", "columns"]

MOST_FILES, MOST_PLACES = 40, 300


def time_by_values(matrices: list[Floats]) -> Axis | None:
    """For matrices of one shape. None if their values do not tell.

    Pairs of regions each have a correlation of their own, alike in all people, while that of two
    moments depends only on the time between them. Failing that, time is the autocorrelated axis.
    """
    chosen = matrices[:: -(-len(matrices) // MOST_FILES)]
    stack = np.nan_to_num([matrix[:MOST_PLACES, :MOST_PLACES] for matrix in chosen])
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
