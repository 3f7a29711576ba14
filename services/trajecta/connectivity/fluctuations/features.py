"""Everyone's features, as a table of `participant`, `measure`, `window`, `network` and `value`."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from trajecta.arrays import Floats, for_kernel
from trajecta.compiled import kernel
from trajecta.connectivity.hoeffding import in_windows
from trajecta.errors import InputError, some
from trajecta.io.scans.participants import texts
from trajecta.io.tables.table import Table

Signals = dict[str, tuple[Floats, Floats]]  # by network: the seed, and a column for each region


def measured(ids: pd.Series[str], signals: Iterable[Signals], lengths: list[int]) -> pd.DataFrame:
    rows = [
        (person, kind, window, network, value)
        for person, networks in zip(ids, signals, strict=True)
        for network, (seed, regions) in networks.items()
        for (kind, window), value in _measure(seed, regions, lengths).items()
    ]
    return pd.DataFrame(rows, columns=["participant", "measure", "window", "network", "value"])


def from_columns(ids: pd.Series[str], table: Table, key: str, columns: list[str]) -> pd.DataFrame:
    """Each column stands in for a network, under the measure `other`."""
    values = {
        name: table.numbers(table.summary.column(name, "compare_with")).values for name in columns
    }
    listed = pd.Index(texts(table, key), name="participant")
    if len(wrong := listed[listed.duplicated()].union(pd.Index(ids).difference(listed))):
        raise InputError(
            f"Participant {some(wrong)} needs exactly one row there.", field="compare_with"
        )
    wide = pd.DataFrame(values, listed).loc[ids.tolist()]
    long = wide.melt(var_name="network", ignore_index=False).reset_index()
    return long.assign(measure="other", window=0)


def _measure(seed: Floats, regions: Floats, lengths: list[int]) -> dict[tuple[str, int], float]:
    """By measure and window length, which is 0 for the whole scan."""
    found = {("static", 0): float(in_windows(seed[None], regions.T[None]).mean())}
    for length in lengths:
        used = len(seed) // length * length
        x = seed[:used].reshape(-1, length)
        ys = for_kernel(regions[:used].reshape(len(x), length, -1).transpose(0, 2, 1))
        for name, dependence in (("phi2", in_windows), ("pearson", _pearson)):
            found[name, length] = float(dependence(x, ys).mean(axis=1).std(ddof=1))
    return found


@kernel
def _pearson(x: Floats, ys: Floats) -> Floats:
    """Shaped as for `in_windows`. A constant correlates 0 with anything."""
    windows, m, n = ys.shape
    out = np.empty((windows, m))
    for window in range(windows):
        shifted = x[window] - x[window, 0]  # so that a constant is exactly 0, whatever its level
        seed = shifted - shifted.mean()
        seed_squares = (seed * seed).sum()
        for series in range(m):
            total, squares, product = 0.0, 0.0, 0.0
            for at in range(n):
                value = ys[window, series, at] - ys[window, series, 0]
                total += value
                squares += value * value
                product += value * seed[at]
            lengths = np.sqrt(seed_squares) * np.sqrt(squares - total * total / n)
            out[window, series] = product / lengths if lengths > 0 else 0.0
    return out
