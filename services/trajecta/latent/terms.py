"""Covariates as columns of numbers."""

from typing import NamedTuple

import numpy as np

from trajecta.arrays import Bools, Floats, Ints
from trajecta.cohort.options import Covariate
from trajecta.cohort.patients import Sources, covariate_values, spelling
from trajecta.cohort.timeline import starts_of_runs
from trajecta.cohort.visits import Values
from trajecta.errors import InputError, some
from trajecta.latent.courses import Term
from trajecta.statistics.groups import MAX_CATEGORIES


class Known(NamedTuple):
    """What a table has of a covariate."""

    column: str
    values: Values
    words: list[str] | None  # of a category, which the values number

    @classmethod
    def read(cls, sources: Sources, covariate: Covariate) -> Known:
        return cls(covariate.column, *covariate_values(sources, covariate))

    def is_lacking(self, patients: int) -> Bools:
        return np.asarray(np.bincount(self.values.patient, minlength=patients) == 0)

    def known_late(self, patient: Ints, first_time: Floats) -> int:
        """How many of these patients had no value yet, where the covariate changes in any."""
        owner = self.values.patient
        if starts_of_runs(owner, self.values.value).sum() == starts_of_runs(owner).sum():
            return 0
        return int((self.values.time[np.searchsorted(owner, patient)] > first_time).sum())

    def at(self, patient: Ints, time: Floats) -> Floats:
        """The latest value by then, or else the patient's first."""
        values = self.values.where(starts_of_runs(self.values.patient, self.values.value))
        is_first = starts_of_runs(values.patient)
        if is_first.all():
            return values.value[np.searchsorted(values.patient, patient)]
        # Complex numbers sort by their real part first. A value with no time stands last.
        since = np.where(is_first, -1e300, np.nan_to_num(values.time, nan=1e300))
        place = np.searchsorted(values.patient + 1j * since, patient + 1j * time, "right")
        return values.value[place - 1]


def learn_terms(column: str, values: Floats, words: list[str] | None, usual: Ints) -> list[Term]:
    """The first category in the alphabet is the reference. Means are those of the rows `usual`."""

    def term(numbers: Floats, **names: str) -> Term:
        return Term(column=column, centre=numbers[usual].mean(), spread=numbers.std() or 1, **names)

    if words is None:
        return [term(values)]
    present = sorted(np.unique(values).astype(int), key=lambda at: words[at].casefold())
    if not 2 <= len(present) <= MAX_CATEGORIES:
        raise InputError(
            f"The covariate {column!r} has {len(present):,} categories in the included patients; "
            f"a model takes 2 to {MAX_CATEGORIES}."
        )
    reference = words[present[0]]
    return [term(1.0 * (values == at), level=words[at], reference=reference) for at in present[1:]]


def encode(values: Floats, words: list[str] | None, terms: list[Term]) -> Floats:
    """A standardised column for each of one covariate's terms."""
    column, columns = terms[0].column, values[:, None]
    if (words is None) != (terms[0].level is None):
        raise InputError(f"The model takes the covariate {column!r} as a number, and it is none.")
    if words is not None:
        levels = [terms[0].reference or "", *(term.level or "" for term in terms)]
        place = {spelling(level): at for at, level in enumerate(levels)}
        codes = np.array([place.get(spelling(word), -1) for word in words], int)[values.astype(int)]
        if (codes < 0).any():
            raise InputError(
                f"{(codes < 0).sum():,} visits have a category of {column!r} that the model does "
                f"not know. It has {some(levels)}."
            )
        columns = 1.0 * (codes[:, None] == np.arange(1, len(levels)))
    return (columns - [term.centre for term in terms]) / [term.spread for term in terms]
