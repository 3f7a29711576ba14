"""Choosing a common timeline, and moving visits onto it."""

import numpy as np

from trajecta.arrays import Bools, Floats, Ints
from trajecta.cohort.options import MAX_POINTS
from trajecta.cohort.visits import Values
from trajecta.errors import InputError

SURVEYED_VALUES, FEWEST_SURVEYED = 100_000, 200  # a larger cohort shows its schedule in a sample
ON_SCHEDULE = 0.7  # the share of visits that must keep to a schedule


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


def set_repeats_apart(values: Values) -> Values:
    """Each value at a time of its own, by a shift that is too small to matter."""
    rows = np.arange(len(values.time))
    earlier = rows - np.maximum.accumulate(rows * starts_of_runs(values.patient, values.time))
    return values._replace(time=values.time + earlier * np.spacing(np.abs(values.time) + 1))


def one_per_visit(values: Values, time_unit: str | None) -> Values:
    """Leave out repeats: values that follow another much sooner than visits follow each other."""
    surveyed = _surveyed(values)
    gaps = np.sort(np.diff(surveyed.time)[~starts_of_runs(surveyed.patient)[1:]])
    if len(gaps) == 0:
        return values
    # Half of all follow-up passes in gaps up to this long, however many repeats there are.
    long_gap = gaps[np.searchsorted(np.cumsum(gaps), gaps.sum() / 2)]
    shortest = max(long_gap / 50, 0.75 if time_unit == "days" and long_gap >= 6 else 0)
    gap = np.diff(values.time, prepend=-np.inf)
    repeat = (gap < shortest) & ~starts_of_runs(values.patient)
    if repeat.any():
        # A time that many share is a visit of the protocol, such as the day after surgery.
        times, sharing = np.unique(surveyed.time, return_counts=True)
        shared = times[sharing >= max(starts_of_runs(surveyed.patient).sum() / 4, 2)]
        repeat &= ~(np.isin(values.time, shared) & (gap >= long_gap / 400))
    return values.where(~repeat)


def choose_timeline(biomarkers: list[Values], patients: int, min_visits: int) -> Floats:
    """The study's schedule if visits keep to one, or else a grid at the usual gap.

    Each biomarker has one value per visit. The one with the fewest decides.
    """
    counts = [np.bincount(values.patient, minlength=patients) for values in biomarkers]
    eligible = np.min(counts, axis=0) >= min_visits
    eligible_values = (values.where(eligible[values.patient]) for values in biomarkers)
    visits = _surveyed(min(eligible_values, key=lambda values: len(values.time)))
    first, least = starts_of_runs(visits.patient), max(min_visits, 2)
    if first.all():  # nobody has two visits, so the spacing makes no difference
        return (_start(visits.time) if len(first) else 0) + np.arange(least, dtype=np.float64)
    last_times = np.sort(visits.time[np.roll(first, -1)])
    end = last_times[len(last_times) // 2]  # half of the patients get this far

    points = _schedule(visits, end)
    if len(points) < least:
        start, gap = _start(visits.time[first]), np.median(np.diff(visits.time)[~first[1:]])
        count = int(min((end - start) / gap + 1.5, MAX_POINTS + 1))
        points = np.round(start + gap * np.arange(max(count, least)), 9)
    # Whoever has a visit that will be moved to a point has reached it.
    reached = 1 + np.sum((points[:-1] + points[1:]) / 2 < end)
    points = points[: max(least, reached)]
    if len(points) > MAX_POINTS:
        raise InputError(f"The timeline would have over {MAX_POINTS:,} points. Give a coarser one.")
    return np.asarray(points)


def _surveyed(values: Values) -> Values:
    if len(values.time) <= SURVEYED_VALUES:
        return values
    patients = values.patient[-1] + 1
    share = max(SURVEYED_VALUES / len(values.time), FEWEST_SURVEYED / patients)
    return values.where((np.random.default_rng(0).random(patients) < share)[values.patient])


def _start(first_times: Floats) -> float:
    """Where most patients start, or else where the earliest tenth has."""
    middle = np.quantile(first_times, 0.5, method="lower")
    is_shared = np.mean(first_times == middle) > 0.5
    return float(middle if is_shared else np.quantile(first_times, 0.1, method="lower"))


def _schedule(visits: Values, end: float) -> Floats:
    """The times that visits crowd around, or none if too few of those up to `end` do."""
    first = starts_of_runs(visits.patient)
    before = np.where(first, np.inf, np.diff(visits.time, prepend=0))
    to_neighbour = np.minimum(before, np.roll(before, -1))
    order = np.argsort(visits.time, kind="stable")
    order = order[np.isfinite(to_neighbour[order])]
    times, patients = visits.time[order], len(np.unique(visits.patient[order]))

    # Blocks of visits are the candidates. A visit may be early or late by a quarter of the time to
    # the nearest other one, so a schedule can be dense at first and sparse later.
    size = max(patients // 8, 1)
    blocks = order[: len(order) // size * size].reshape(-1, size)
    centres = visits.time[blocks[:, size // 2]]
    leeway = np.median(to_neighbour[blocks], axis=1) / 4

    def within(reach: Floats) -> tuple[Ints, Ints]:
        low = np.searchsorted(times, centres - reach)
        return low, np.searchsorted(times, centres + reach, "right") - low

    for _ in range(3):  # each moves to the median of the visits around it
        low, near = within(leeway)
        centres = times[low + (near - 1) // 2]
    (_, near), (_, nearby) = within(leeway), within(2 * leeway)
    crowded = (near >= patients / 4) & (near >= 2.5 * (nearby - near))

    chosen: list[int] = []
    for at in np.flatnonzero(crowded)[np.argsort(centres[crowded], kind="stable")]:
        if not chosen or centres[at] - centres[chosen[-1]] > leeway[at] + leeway[chosen[-1]]:
            chosen.append(at)
        elif near[at] > near[chosen[-1]]:
            chosen[-1] = at
    in_period = [at for at in chosen if centres[at] - leeway[at] <= end]
    last = max([end, *(centres + leeway)[in_period]])
    keeping_to_it = near[in_period].sum() / np.searchsorted(times, last, "right")
    return np.asarray(centres[chosen if keeping_to_it >= ON_SCHEDULE else []])


def is_covered(time: Floats, timeline: Floats) -> Bools:
    """A timeline covers half its spacing beyond each end."""
    half = np.diff(timeline) / 2
    return np.asarray((time >= timeline[0] - half[0]) & (time <= timeline[-1] + half[-1]))


def snap(values: Values, timeline: Floats) -> tuple[Values, Ints, int]:
    """Keep the value nearest to each point, within half the spacing there; ties go to the earlier.

    Returns those values, their points, and how many values were beyond the timeline.
    """
    inside = is_covered(values.time, timeline)
    values = values.where(inside)
    slot = np.searchsorted(timeline[:-1] + np.diff(timeline) / 2, values.time)
    starts = starts_of_runs(values.patient, slot)
    if not starts.all():
        away, group = np.abs(values.time - timeline[slot]), np.cumsum(starts) - 1
        nearest = np.flatnonzero(away == np.minimum.reduceat(away, np.flatnonzero(starts))[group])
        winners = nearest[starts_of_runs(group[nearest])]
        values, slot = values.where(winners), slot[winners]
    return values, slot, int((~inside).sum())
