"""The mean course and the trend of each cluster, in original units.

The mean of whoever is still observed flatters a cluster that loses its sickest. So with `by_model`,
a cluster that has gaps is described by a mixed model of its own.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from trajecta.arrays import Floats, Ints
from trajecta.distance.series import Series
from trajecta.trajectories import mixed_model
from trajecta.trajectories.mixed_model import Knots

TIME_BINS = 20
OWN_KNOTS = 4


class _Part(NamedTuple):
    """One biomarker in one cluster: the observed values, with their times."""

    name: str
    cluster: int
    observed: Series
    times: Floats
    is_balanced: bool  # everyone has a value at the same times


def mean_courses(
    observed: Series, times: Floats, names: list[str], labels: Ints, by_model: bool
) -> pd.DataFrame:
    """The mean at each time with its 95% interval, and the `count` of what was observed there."""
    on_timeline = mixed_model.share_times(observed, times)
    if not by_model:
        times = _binned(observed, times)
    tables = []
    for part in _parts(observed, times, names, labels):
        is_modelled = by_model and not part.is_balanced
        course = _modelled_course(part, on_timeline) if is_modelled else _observed_course(part)
        margin = course.pop("error") * stdtrit(course["count"] - 1, 0.975)
        course = course.assign(low=course["mean"] - margin, high=course["mean"] + margin)
        course.insert(0, "cluster", part.cluster)
        course.insert(0, "biomarker", part.name)
        tables.append(course)
    return pd.concat(tables, ignore_index=True)


def trends(
    observed: Series, times: Floats, names: list[str], labels: Ints, by_model: bool
) -> pd.DataFrame:
    """A straight line for each cluster. In the mixed model, each patient has their own too."""
    rows = []
    for part in _parts(observed, times, names, labels):
        x, y = part.times[:, 0], part.observed.values[:, 0]
        if by_model and not part.is_balanced and np.ptp(x):
            x = np.array([x.min(), x.max()])
            y = _mean_curve(part, Knots(mean=x.tolist(), own=x.tolist())).values
        slope = np.mean((x - x.mean()) * y) / x.var() if np.ptp(x) else np.nan
        rows.append((part.name, part.cluster, slope, y.mean() - slope * x.mean()))
    return pd.DataFrame(rows, columns=["biomarker", "cluster", "slope", "intercept"])


def _parts(observed: Series, times: Floats, names: list[str], labels: Ints) -> Iterator[_Part]:
    members = [np.flatnonzero(labels == cluster) for cluster in np.unique(labels)]
    rows = [observed.rows_of(patients) for patients in members]
    for channel, name in enumerate(names):
        for patients, their_rows in zip(members, rows, strict=True):
            values = observed.values[their_rows, channel, None]
            seen, lengths = ~np.isnan(values[:, 0]), observed.lengths[patients]
            counts = np.add.reduceat(seen, np.cumsum(lengths) - lengths, dtype=np.int64)
            series = Series.from_lengths(values[seen], counts)
            when = times[their_rows[seen], channel, None]
            balanced = mixed_model.share_times(series, when)
            yield _Part(name, int(labels[patients[0]]), series, when, balanced)


def _observed_course(part: _Part) -> pd.DataFrame:
    by_time = pd.Series(part.observed.values[:, 0]).groupby(part.times[:, 0])
    course = by_time.agg(count="count", mean="mean", error="sem")
    return course.rename_axis("time").reset_index()


def _modelled_course(part: _Part, on_timeline: bool) -> pd.DataFrame:
    knots = mixed_model.choose_knots(part.times[:, 0], on_timeline, OWN_KNOTS)
    curve, size = _mean_curve(part, knots), len(knots.mean)
    nearest = np.interp(part.times[:, 0], knots.mean, np.arange(size)).round().astype(np.int64)
    once_a_patient = np.diff(part.observed.owners * size + nearest, prepend=-1) != 0
    count = np.bincount(nearest[once_a_patient], minlength=size)
    columns = {"time": knots.mean, "count": count, "mean": curve.values, "error": curve.errors}
    return pd.DataFrame(columns)


def _mean_curve(part: _Part, knots: Knots) -> mixed_model.MeanCurve:
    observed, times = mixed_model.thinned(part.observed, part.times, mixed_model.CHUNK)
    return mixed_model.mean_curve(mixed_model.fit(observed, times, [knots]), observed, times)


def _binned(observed: Series, times: Floats) -> Floats:
    """Irregular times become the middles of equal bins."""
    binned = times.copy()
    for time, values in zip(binned.T, observed.values.T, strict=True):
        seen = ~np.isnan(values)
        if len(pd.unique(time[seen])) > max(observed.lengths.max(), TIME_BINS):
            bins = pd.cut(time[seen], TIME_BINS)
            time[seen] = pd.IntervalIndex(bins.categories).mid[bins.codes]
    return binned
