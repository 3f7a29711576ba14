"""Reading survival times and statuses onto the clock of the visits."""

import numpy as np
import pandas as pd

from trajecta.arrays import Floats
from trajecta.errors import InputError, some
from trajecta.tables.dataset import ambiguous_dates, spell
from trajecta.tables.summary import loosely
from trajecta.trajectories.patients import Sources
from trajecta.trajectories.spec import SurvivalOptions

CENSORED, EVENT, COMPETING = 0, 1, 2


def read_outcomes(sources: Sources, options: SurvivalOptions) -> tuple[pd.DataFrame, str]:
    """Each patient's `time` and `status`, NaN if unknown, and how the times were read."""
    time, clock = _times(sources, options)
    if (negative := time < 0).any():
        named = some(sources.visits.ids.filter(negative).to_pylist())
        raise InputError(
            f"The survival time of patient {named} is negative. A code belongs under `missing`.",
            field="survival.time",
        )
    return pd.DataFrame({"time": time, "status": _statuses(sources, options)}), clock


def _times(sources: Sources, options: SurvivalOptions) -> tuple[Floats, str]:
    visits, table = sources.visits, sources.holding(options.time)
    column = table.dataset.summary.find(options.time)
    if column and column.kind == "date":
        if visits.time_unit != "days":
            raise InputError("A date needs the visits to be dates too.", field="survival.time")
        if column.date_order == "ambiguous" and not visits.spec.date_order:
            raise ambiguous_dates(column)
        days, _ = table.dataset.times(
            column, visits.spec.date_order, table.spec.missing_codes(options.time)
        )
        latest = np.full(len(visits.ids) + 1, np.nan)
        np.fmax.at(latest, table.patient, days)
        return latest[:-1] - visits.origins, "visit_clock"
    time = options.scale * sources.per_patient(table.numbers(options.time)[0], "last")
    clock: str = options.clock
    if clock == "auto":
        # An age at death is later than the age at entry; years since entry are not.
        both = ~np.isnan(time + visits.origins)
        is_later = both.any() and np.mean(time[both] >= visits.origins[both]) >= 0.9
        clock = "visit_clock" if is_later and visits.time_unit is None else "since_origin"
    return np.round(time - visits.origins * (clock == "visit_clock"), 9), clock


def _statuses(sources: Sources, options: SurvivalOptions) -> Floats:
    table = sources.holding(options.status)
    values, words = table.texts(options.status)
    column = table.dataset.summary.find(options.status)
    labels = (column and column.labels) or {}

    def spellings(given: list[float | str] | float | str) -> set[str]:
        names = [spell(each) for each in (given if isinstance(given, list) else [given])]
        return {loosely(labels.get(name, name).removesuffix(".0")) for name in names}

    found = [loosely(word.removesuffix(".0")) for word in words]
    events = spellings(options.event)
    if not events & set(found):
        raise InputError(
            f"No patient has this event in {options.status!r}.", field="survival.event"
        )
    others = set(found) - events
    censored = spellings(0 if options.censored is None else options.censored)
    if options.censored is None and not censored & others:
        if len(others) > 1:
            raise InputError("Say which status means censored.", field="survival.censored")
        censored = others
    kinds = np.array(
        [EVENT if w in events else CENSORED if w in censored else COMPETING for w in found], float
    )
    return sources.per_patient(values._replace(value=kinds[values.value.astype(np.int64)]), "last")
