"""What the parts of a model have in common.

A part describes one class. Its parameters come as an array by try, class and parameter, so that
all starts of a search, or all steps of a derivative, are worked out in one call.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum, auto
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from trajecta.arrays import Floats
from trajecta.latent.courses import Courses, Term

# From a weight for each try, class and patient to the gradient of the weighted log densities.
Gradient = Callable[[Floats], Floats]
# From parameters to the log density for each try, class and patient.
Density = Callable[[Floats], tuple[Floats, Gradient]]


class Role(Enum):
    """How a parameter differs between the classes."""

    CURVE = auto()  # each has its own, and a start takes it from a patient
    OWN = auto()
    RELATIVE = auto()  # each has its own, but one class's is 0
    SHARED = auto()
    FIXED = auto()  # 0 in all


class Estimate(NamedTuple):
    """A parameter as it is reported."""

    term: str
    values: Floats  # by try and class, or by try alone if the classes share it
    kind: Literal["effect", "positive", "share", "other"] = (
        "effect"  # an effect is tested against 0
    )


class Part(BaseModel, ABC):
    name: str = Field(description="A biomarker, a cause of events, or `membership`.")

    @abstractmethod
    def roles(self) -> list[Role]:
        """One for each parameter."""

    def start(self, courses: Courses) -> Floats:
        """Rough parameters for one class."""
        return np.zeros(len(self.roles()))

    @abstractmethod
    def density(self, courses: Courses) -> Density: ...

    @abstractmethod
    def estimates(self, parameters: Floats, terms: list[Term]) -> list[Estimate]: ...


def at_first_visit(courses: Courses, terms: list[int]) -> Floats:
    """A row of ones and a row for each of the terms, with a column for each patient."""
    return np.vstack([np.ones(len(courses)), courses.covariates[courses.first][:, terms].T])


def in_own_units(coefficients: Floats, terms: list[Term]) -> Floats:
    """An intercept and the effects of standardised terms, as those of the terms as given."""
    effects = coefficients[..., 1:] / [term.spread for term in terms]
    intercept = coefficients[..., 0] - effects @ [term.centre for term in terms]
    return np.concatenate([intercept[..., None], effects], axis=-1)
