"""The mean course and the trend of each cluster, in original units.

The mean of whoever is still observed flatters a cluster that loses its sickest. So with `"fill":
"model"`, a cluster that has gaps is described by a mixed model of its own.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from trajecta.arrays import Floats, Ints
from trajecta.cohort import mixed_model
from trajecta.cohort.mixed_model import Knots
from trajecta.cohort.options import Preparation
from trajecta.cohort.scaling import bounds
from trajecta.cohort.transforms import Transform, transform_named
from trajecta.series import Series

TIME_BINS = 20
# An intercept and a slope for each patient. Within a cluster, which is a slice of the cohort, a
# freer model underrates how those who left would have gone on.
OWN_KNOTS = 2


class _Part(NamedTuple):
    """One biomarker in one cluster: the observed values, with their times."""

    name: str
    cluster: int
    observed: Series
    times: Floats
    is_balanced: bool  # everyone has a value at the same times
    bounds: tuple[float, float]  # of the biomarker in all clusters


def mean_courses(
    observed: Series, times: Floats, names: list[str], labels: Ints, spec: Preparation
) -> pd.DataFrame:
    """The mean at each time with its 95% interval, and the `count` of what was observed there."""
    on_timeline, by_model = mixed_model.share_times(observed, times), spec.fill == "model"
    if not by_model:
        times = _binned(observed, times)
    tables = []
    for part in _parts(observed, times, names, labels):
        if is_modelled := by_model and not part.is_balanced:
            transform = transform_named(spec.transform.get(part.name))
            course = _modelled_course(part, on_timeline, transform)
        else:
            course = _observed_course(part)
        margin = course.pop("error") * stdtrit(course["count"] - 1, 0.975)
        course = course.assign(
            low=course["mean"] - margin, high=course["mean"] + margin, modelled=is_modelled
        )
        course.insert(0, "cluster", part.cluster)
        course.insert(0, "biomarker", part.name)
        tables.append(course)
    return pd.concat(tables, ignore_index=True)


def trends(
    observed: Series, times: Floats, names: list[str], labels: Ints, spec: Preparation
) -> pd.DataFrame:
    """A straight line for each cluster. In the mixed model, each patient has their own too."""
    rows = []
    for part in _parts(observed, times, names, labels):
        x, y = part.times[:, 0], part.observed.values[:, 0]
        if spec.fill == "model" and not part.is_balanced and np.ptp(x):
            x = np.array([x.min(), x.max()])
            sample = mixed_model.thinned(part.observed, part.times, mixed_model.CHUNK)
            model = mixed_model.fit(*sample, [Knots(mean=x.tolist(), own=x.tolist())])
            y = mixed_model.mean_curve(model, *sample).values
        slope = np.mean((x - x.mean()) * y) / x.var() if np.ptp(x) else np.nan
        rows.append((part.name, part.cluster, slope, y.mean() - slope * x.mean()))
    return pd.DataFrame(rows, columns=["biomarker", "cluster", "slope", "intercept"])


def _parts(observed: Series, times: Floats, names: list[str], labels: Ints) -> Iterator[_Part]:
    members = [np.flatnonzero(labels == cluster) for cluster in np.unique(labels)]
    rows = [observed.rows_of(patients) for patients in members]
    for channel, name in enumerate(names):
        limits = bounds(observed.values[~np.isnan(observed.values[:, channel]), channel])
        for patients, their_rows in zip(members, rows, strict=True):
            values = observed.values[their_rows, channel, None]
            seen, lengths = ~np.isnan(values[:, 0]), observed.lengths[patients]
            counts = np.add.reduceat(seen, np.cumsum(lengths) - lengths, dtype=np.int64)
            series = Series.from_lengths(values[seen], counts)
            when = times[their_rows[seen], channel, None]
            balanced = mixed_model.share_times(series, when)
            yield _Part(name, int(labels[patients[0]]), series, when, balanced, limits)


def _observed_course(part: _Part) -> pd.DataFrame:
    by_time = pd.Series(part.observed.values[:, 0]).groupby(part.times[:, 0])
    course = by_time.agg(count="count", mean="mean", error="sem")
    return course.rename_axis("time").reset_index()


def _modelled_course(part: _Part, on_timeline: bool, transform: Transform) -> pd.DataFrame:
    """The mean of what was observed and, for the rest, expected on the transformed scale."""
    knots = mixed_model.choose_knots(part.times[:, 0], on_timeline, OWN_KNOTS)
    observed, times = mixed_model.thinned(part.observed, part.times, mixed_model.CHUNK)
    values = Series(transform.function(observed.values), observed.offsets)
    curve = mixed_model.mean_curve(mixed_model.fit(values, times, [knots]), values, times)

    def mean_if(shift: Floats | float) -> Floats:
        expected = transform.mean_of(curve.patients + shift, curve.variances)
        return np.clip(expected, *part.bounds)

    place = np.interp(times[:, 0], knots.mean, np.arange(len(knots.mean)))
    at_knot = place % 1 == 0
    seen = observed.owners[at_knot], place[at_knot].astype(np.int64)
    completed, on_scale = mean_if(0), curve.patients.copy()
    completed[seen], on_scale[seen] = observed.values[at_knot, 0], values.values[at_knot, 0]
    # The error of a plain mean, and what the model's error adds for the values that are lacking.
    n = len(observed)
    added = np.sqrt(np.maximum(curve.errors**2 - on_scale.var(axis=0) / max(n - 1, 1), 0))
    lacking = np.ones(completed.shape)
    lacking[seen] = 0
    change = ((mean_if(added) - mean_if(-added)) * lacking).sum(axis=0) / 2
    added = change / np.maximum(lacking.sum(axis=0), 1)
    errors = np.sqrt(completed.var(axis=0) / max(n - 1, 1) + added**2)
    columns = {"count": _patients_near(knots.mean, part), "mean": completed.mean(axis=0)}
    return pd.DataFrame({"time": knots.mean, **columns, "error": errors})


def _patients_near(knots: list[float], part: _Part) -> Ints:
    nearest = np.interp(part.times[:, 0], knots, np.arange(len(knots))).round().astype(np.int64)
    once_a_patient = np.diff(part.observed.owners * len(knots) + nearest, prepend=-1) != 0
    return np.bincount(nearest[once_a_patient], minlength=len(knots))


def _binned(observed: Series, times: Floats) -> Floats:
    """Irregular times become the middles of equal bins."""
    binned = times.copy()
    for time, values in zip(binned.T, observed.values.T, strict=True):
        seen = ~np.isnan(values)
        if len(pd.unique(time[seen])) > max(int(observed.lengths.max()), TIME_BINS):
            bins = pd.cut(time[seen], TIME_BINS)
            time[seen] = pd.IntervalIndex(bins.categories).mid[bins.codes]
    return binned
