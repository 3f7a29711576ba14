"""What survival times count from. Nobody is seen after their follow-up has ended, which tells."""

import numpy as np

from trajecta.arrays import Bools, Floats
from trajecta.cohort.visits import Visits
from trajecta.errors import InputError


def on_clock(time: Floats, clock: str, visits: Visits) -> Floats:
    """Survival times, counted like the visits from their origin."""
    if clock == "visit_clock":
        time = time - visits.origins
    elif clock == "since_first_visit":
        time = time + visits.first_and_last_times()[0]
    return np.round(time, 9)


def choose_clock(
    time: Floats, censored: Bools, last_value: Floats, visits: Visits
) -> tuple[str, list[str]]:
    """The visits' own clock, unless the visits rule it out. Also returns warnings."""
    from_first_visit = visits.time_origin == "first_visit"
    own = "visit_clock" if from_first_visit and not visits.is_dated else "since_origin"
    other = "since_origin" if from_first_visit else "since_first_visit"
    # From each patient's last value to their end, by each reading.
    wait, other_wait = (on_clock(time, each, visits) - last_value for each in (own, other))
    known = ~np.isnan(wait + other_wait)
    if not known.any():
        return own, []
    wait, other_wait, censored = wait[known], other_wait[known], censored[known]
    leeway, shift = rounding_leeway(last_value), other_wait - wait
    if np.quantile(np.abs(shift), 0.9) <= leeway:
        return own, []  # it makes no difference

    def only_other_explains(patients: Bools) -> bool:
        seen_later, still = ((each < -leeway)[patients].sum() for each in (wait, other_wait))
        return bool(seen_later > max(1, 0.02 * patients.sum()) and still <= seen_later / 10)

    before_entry = wait + last_value[known] < visits.first_and_last_times()[0][known]
    if only_other_explains(censored) or before_entry.mean() > 0.5:
        warning = (
            f"Survival times are taken to count from each patient's first visit: on the clock of "
            f"the visits, {(wait < -leeway).sum():,} patients would have been seen after their end."
        )
        return other, [warning]
    # Visits can follow an event that is not fatal. An age read as a duration is far off.
    far_off = np.median(other_wait) > 5 * np.median(np.abs(wait))
    if only_other_explains(~censored) and not far_off:
        raise InputError(
            f"If survival times are on the clock of the visits, {(wait < -leeway).sum():,} "
            "patients were seen after their event. Set clock to visit_clock if that can be, or to "
            "since_first_visit if the times count from each patient's first visit.",
            field="survival.clock",
        )
    warning = (
        f"Survival times are taken to be on the clock of the visits. If they count from each "
        f"patient's first visit, which would move {(np.abs(shift) > leeway).sum():,} of them, set "
        "survival.clock to since_first_visit."
    )
    # By the other reading, some of those who end this soon would seem to have been seen later.
    is_shown = np.mean(wait < shift) >= 0.05 or np.median(shift) < 0
    return own, [] if is_shown else [warning]


def rounding_leeway(last_value: Floats) -> float:
    """How long after their end a patient may seem to be seen, because times are rounded."""
    return float(0.02 * np.abs(np.nan_to_num(last_value)).mean())
