"""Values that may not be measurements, each with the change to `missing` that would settle it."""

import numpy as np

from trajecta.advice.look import Remedy, Suspicion
from trajecta.cohort.codes import Doubts, codes_apart
from trajecta.cohort.options import VisitOptions
from trajecta.cohort.visits import Visits
from trajecta.errors import Doubt, in_rows, some
from trajecta.io.summary import loosely
from trajecta.io.tables.table import MOST_DOUBTED, spell

Missing = list[float | str] | dict[str, list[float | str]]
FAR = 1.5  # times the range of the middle 90%, beyond it


def as_missing(spec: VisitOptions, name: str, values: list[float] | list[str]) -> Missing:
    """The spec's `missing` with these too. With none, the variable's values count as true."""
    if isinstance(given := spec.missing, list):
        if given and values:
            return [*given, *values]
        given = dict.fromkeys(spec.variables() if given else [], given)
    key = next((each for each in given if loosely(each) == loosely(name)), name)
    return given | {key: [*given.get(key, []), *values]}


def _treat_as_missing(spec: VisitOptions, name: str, values: list[float] | list[str]) -> Remedy:
    return Remedy(label="Treat as missing", spec={"missing": as_missing(spec, name, values)})


def about_doubt(spec: VisitOptions, doubt: Doubt) -> Suspicion:
    """Of values that reading refuses."""
    name, values, rows = doubt
    remedies, what = [_treat_as_missing(spec, name, values)], "is not a number"
    if not isinstance(values[0], str):
        remedies.append(Remedy(label="Keep as true", spec={"missing": as_missing(spec, name, [])}))
        what = "looks like a code for a missing value"
    sentence = f"In {name!r}, {in_rows(rows)}: {some(map(spell, values), MOST_DOUBTED)} {what}."
    return Suspicion(sentence=sentence, must_answer=True, remedies=remedies)


def about_extremes(spec: VisitOptions, visits: Visits, name: str) -> list[Suspicion]:
    """Of values that would be used as they are."""
    patient, _, values = visits.numbers(name, over_time=True)[0]
    if not len(values):
        return []
    low, high = np.quantile(values, [0.05, 0.95])
    # A long tail to the right is usual, so a high value must be far by its logarithm too.
    highest = max(
        high + FAR * (high - low), high * high / low if low > 0 else high + 3 * FAR * (high - low)
    )
    is_far = ((values < low - FAR * (high - low)) | (values > highest)) & (high > low)
    is_far |= np.isin(values, np.concatenate(codes_apart(values, Doubts(is_answered=False))))
    if not 0 < len(found := np.unique(values[is_far]).tolist()) <= MOST_DOUBTED:
        return []  # many make a long tail
    who = some(visits.ids.take(np.unique(patient[is_far])).to_pylist())
    sentence = (
        f"In {name!r}, {some(map(spell, found), MOST_DOUBTED)} lies far from most values, which "
        f"are from {low:.3g} to {high:.3g} (patient {who})."
    )
    return [
        Suspicion(
            sentence=sentence, must_answer=False, remedies=[_treat_as_missing(spec, name, found)]
        )
    ]
