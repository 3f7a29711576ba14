"""Choosing a common timeline, and moving visits onto it."""

import numpy as np

from trajecta.arrays import Bools, Floats, Ints
from trajecta.errors import InputError
from trajecta.trajectories.spec import MAX_POINTS
from trajecta.trajectories.visits import Values


def starts_of_runs(*keys: np.ndarray) -> Bools:
    """True where any of the sorted keys differs from the entry before."""
    starts = np.ones(len(keys[0]), bool)
    starts[1:] = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return starts


def average_repeats(values: Values) -> Values:
    """One value for each patient and time."""
    starts = starts_of_runs(values.patient, values.time)
    if starts.all():
        return values
    group = np.cumsum(starts) - 1
    return values.where(starts)._replace(
        value=np.bincount(group, values.value) / np.bincount(group)
    )


def choose_timeline(
    biomarkers: list[Values], patients: int, min_visits: int, start: float
) -> Floats:
    """The study's schedule if visits keep to one, or else a grid at the usual gap."""
    counts = [np.bincount(values.patient, minlength=patients) for values in biomarkers]
    eligible = np.min(counts, axis=0) >= min_visits
    eligible_values = (values.where(eligible[values.patient]) for values in biomarkers)
    sparsest = min(eligible_values, key=lambda values: len(values.time))
    first = starts_of_runs(sparsest.patient)
    least = max(min_visits, 2)
    if first.all():  # nobody has two visits, so the spacing makes no difference
        return start + np.arange(least, dtype=np.float64)
    last_times = sparsest.time[np.roll(first, -1)]

    times, sharing = np.unique(sparsest.time, return_counts=True)
    common = sharing >= eligible.sum() / 4
    if sharing[common].sum() >= 0.9 * sharing.sum() and common.sum() >= least:
        points = times[common]
    else:
        gap = float(np.median(np.diff(sparsest.time)[~first[1:]]))
        count = min((np.median(last_times) - start) / gap + 2, MAX_POINTS + 1)
        points = np.round(start + gap * np.arange(max(int(count), least)), 9)
    reaching = len(last_times) - np.searchsorted(np.sort(last_times), points)
    points = points[: max(least, (reaching >= len(last_times) / 2).sum())]
    if len(points) > MAX_POINTS:
        raise InputError(f"The timeline would have over {MAX_POINTS:,} points. Give a coarser one.")
    return np.asarray(points)


def snap(values: Values, timeline: Floats) -> tuple[Values, Ints, int]:
    """Keep the value nearest to each point, within half the spacing there; ties go to the earlier.

    Returns those values, their points, and how many values were beyond the timeline.
    """
    half = np.diff(timeline) / 2
    inside = (values.time >= timeline[0] - half[0]) & (values.time <= timeline[-1] + half[-1])
    values = values.where(inside)
    slot = np.searchsorted(timeline[:-1] + half, values.time)
    starts = starts_of_runs(values.patient, slot)
    if not starts.all():
        away, group = np.abs(values.time - timeline[slot]), np.cumsum(starts) - 1
        nearest = np.flatnonzero(away == np.minimum.reduceat(away, np.flatnonzero(starts))[group])
        winners = nearest[starts_of_runs(group[nearest])]
        values, slot = values.where(winners), slot[winners]
    return values, slot, int((~inside).sum())
