"""Everyone's features, as a table of who, `measure`, `window`, `network` and `value`."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from trajecta.arrays import Floats, for_kernel
from trajecta.compiled import kernel
from trajecta.connectivity.hoeffding import in_windows
from trajecta.connectivity.record import who
from trajecta.errors import InputError, some
from trajecta.io.scans.participants import texts
from trajecta.io.tables.table import Table

# By network: seeds as (samples, seeds), and the regions of each as (samples, seeds, regions).
Signals = dict[str, tuple[Floats, Floats]]
# Of one scan, by measure, length of window and network: a value for each window.
Dependence = dict[tuple[str, int, str], Floats]


def signals_of(courses: Floats, seed: list[int], others: list[int]) -> tuple[Floats, Floats]:
    """Without a seed, each region has the mean of the rest for one."""
    regions = courses[:, others]
    if seed:
        return courses[:, seed].mean(axis=1, keepdims=True), regions[:, None]
    return (regions.sum(axis=1, keepdims=True) - regions) / (len(others) - 1), regions[:, :, None]


def dependence(signals: Signals, lengths: list[int]) -> Dependence:
    """The length 0 stands for the whole scan."""
    found = {}
    for network, (seeds, regions) in signals.items():
        found["static", 0, network] = _by_window(in_windows, seeds, regions, len(seeds))
        for length in lengths:
            for name, measure in (("phi2", in_windows), ("pearson", _pearson)):
                found[name, length, network] = _by_window(measure, seeds, regions, length)
    return found


def measured(named: pd.DataFrame, sessions: list[list[Dependence]]) -> pd.DataFrame:
    """The windows of a session's runs are pooled."""
    rows = [
        (*person, measure, length, network, pooled.std(ddof=1) if length else pooled.mean())
        for person, runs in zip(named.itertuples(index=False), sessions, strict=True)
        for measure, length, network in runs[0]
        for pooled in [np.concatenate([run[measure, length, network] for run in runs])]
    ]
    return pd.DataFrame(rows, columns=[*named, "measure", "window", "network", "value"])


def from_columns(
    named: pd.DataFrame, table: Table, key: str, columns: list[str], rows: pd.Series[int] | None
) -> pd.DataFrame:
    """Each column stands in for a network, under the measure `other`.

    `rows` are those of each session in the participants table. Another table has one for a person.
    """
    values = {
        name: table.numbers(table.summary.column(name, "compare_with")).values for name in columns
    }
    if rows is None:
        listed, ids = pd.Index(texts(table, key)), pd.Index(named["participant"])
        if len(wrong := listed[listed.duplicated()].union(ids.difference(listed))):
            raise InputError(
                f"Participant {some(wrong)} needs exactly one row there.", field="compare_with"
            )
        rows = pd.Series(listed.get_indexer(ids))
    wide = pd.DataFrame(values).iloc[rows].set_index(pd.MultiIndex.from_frame(named))
    long = wide.melt(var_name="network", ignore_index=False).reset_index()
    return long.assign(measure="other", window=0)


def _by_window(
    measure: Callable[[Floats, Floats], Floats], seeds: Floats, regions: Floats, length: int
) -> Floats:
    """The mean over all seeds and their regions, in each window that the samples fill."""
    (samples, count, each), windows = regions.shape, len(seeds) // length
    used = samples - samples % length
    x = seeds[:used].reshape(windows, length, count).transpose(0, 2, 1).reshape(-1, length)
    ys = (
        regions[:used]
        .reshape(windows, length, count * each)
        .transpose(0, 2, 1)
        .reshape(-1, each, length)
    )
    return np.asarray(
        measure(for_kernel(x), for_kernel(ys)).reshape(windows, count * each).mean(axis=1)
    )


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


def by_session(table: pd.DataFrame, people: pd.DataFrame) -> pd.DataFrame:
    """A row for each of `people` and a column for each feature."""
    named = who(people)
    wide = table.pivot(index=named, columns=["measure", "window", "network"], values="value")
    return wide.reindex(people.set_index(named).index)
