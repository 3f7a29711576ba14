"""Values that may not be measurements, each with the change to `missing` that would settle it."""

from dataclasses import replace

import numpy as np

from trajecta.advice.look import Remedy, Suspicion
from trajecta.cohort.codes import Doubts, codes_apart
from trajecta.cohort.options import VisitOptions
from trajecta.cohort.visits import Visits
from trajecta.errors import Doubt, in_rows, some
from trajecta.io.summary import loosely
from trajecta.io.tables.table import MOST_DOUBTED, spell

Missing = list[float | str] | dict[str, list[float | str]]
LIKE_A_CODE = "looks like a code for a missing value"
FAR = 1.5  # times the range of the middle 90%, beyond it


def as_missing(spec: VisitOptions, name: str, values: list[float] | list[str]) -> Missing:
    """The spec's `missing` with these too. With none, the variable's values count as true."""
    if isinstance(given := spec.missing, list):  # a code of one variable may be true in another
        names = [*spec.variables(), *filter(None, [spec.columns.time if spec.columns else None])]
        given = dict.fromkeys(names if given else [], given)
    key = next((each for each in given if loosely(each) == loosely(name)), name)
    return given | {key: [*given.get(key, []), *values]}


def _suspicion(
    spec: VisitOptions, name: str, values: list[float] | list[str], what: str, must_answer: bool
) -> Suspicion:
    answers: dict[str, list[float] | list[str]] = {"Treat as missing": values}
    answers |= {} if isinstance(values[0], str) else {"Keep as true": []}
    about = f"In {name!r}, {some(map(spell, values), MOST_DOUBTED)}"
    return Suspicion(
        sentence=f"{about} {what}.",
        about=about,
        must_answer=must_answer,
        remedies=[
            Remedy(label=label, spec={"missing": as_missing(spec, name, each)}, is_final=not each)
            for label, each in answers.items()
        ],
    )


def about_doubt(spec: VisitOptions, doubt: Doubt) -> Suspicion:
    """Of values that reading refuses."""
    what = "is not a number" if isinstance(doubt.values[0], str) else LIKE_A_CODE
    return _suspicion(spec, doubt.name, doubt.values, f"{what} ({in_rows(doubt.rows)})", True)


def about_extremes(spec: VisitOptions, visits: Visits, name: str) -> list[Suspicion]:
    """Of values that would be used as they are, such as codes beside those that `missing` lists."""
    patient, _, values = visits.numbers(name, over_time=True)[0]
    if not len(values):
        return []
    low, high = np.quantile(values, [0.05, 0.95])
    # A long tail to the right is usual, so a high value must be far by its logarithm too.
    highest = max(
        high + FAR * (high - low), high * high / low if low > 0 else high + 3 * FAR * (high - low)
    )
    is_far = ((values < low - FAR * (high - low)) | (values > highest)) & (high > low)
    sure, doubtful = codes_apart(values, Doubts(is_answered=False))
    far = np.setdiff1d(np.union1d(values[is_far], doubtful), sure).tolist()
    if len(far) > MOST_DOUBTED:  # so many make a tail
        far = []
    if far:  # a limit such as <5 is no code, and stays whatever `missing` lists
        without = visits.spec.model_copy(update={"missing": as_missing(visits.spec, name, far)})
        left = replace(visits, spec=without, warnings=[]).numbers(name, over_time=True)[0].value
        far = np.setdiff1d(far, left).tolist()

    def where(found: list[float]) -> str:
        who = np.unique(patient[np.isin(values, found)])
        return f"(patient {some(visits.ids.take(who).to_pylist())})"

    kinds = (
        (sure, LIKE_A_CODE),
        (far, f"lies far from most values, which are from {low:.3g} to {high:.3g}"),
    )
    return [
        _suspicion(spec, name, list(map(float, found)), f"{what} {where(found)}", found is sure)
        for found, what in kinds
        if found
    ]
