"""The part of a model that describes one biomarker, whatever its family."""

from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from pydantic import Field
from scipy.special import ndtr

from trajecta.arrays import Floats, Ints
from trajecta.latent.courses import Courses, Term
from trajecta.latent.curves import Curve
from trajecta.latent.parts import Estimate, Part, Role

NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(21)

Function = Callable[[Floats], Floats]


class Distribution(NamedTuple):
    """Of new values, by class, patient and time."""

    mean: Floats
    share_below: Function  # the distribution function, on a scale that suits the family
    low: Floats  # on that scale, nearly all values lie between these two
    high: Floats
    to_values: Function

    @classmethod
    def normal(cls, mean: Floats, sd: Floats, to_values: Function) -> Distribution:
        average = sum(w * to_values(mean + x * sd) for x, w in zip(NODES, WEIGHTS, strict=True))
        return cls(
            np.asarray(average / WEIGHTS.sum()),
            lambda at: ndtr((at - mean) / sd),
            mean - 4 * sd,
            mean + 4 * sd,
            to_values,
        )


class Biomarker(Part):
    """Its parameters begin with the coefficients of the curve's columns."""

    channel: int = Field(ge=0, description="Its place among the biomarkers.")
    curve: Curve = Field(description="What its course is made of.")
    centre: float = Field(0, description="What is subtracted from its values.")
    spread: float = Field(1, gt=0, description="What they are then divided by.")

    def roles(self) -> list[Role]:
        size = self.curve.size
        return [Role.CURVE] * size + [Role.SHARED] * (self.curve.columns - size)

    def noise(self, parameters: Floats) -> Floats:
        """Each class's standard deviation around a patient's curve, in units of `spread`."""
        return np.ones(parameters.shape[:-1])

    def check(self, values: Floats) -> None:
        """Raise FitError for values that the family cannot have."""

    def linear(self, parameters: Floats, time: Floats, covariates: Floats) -> Floats:
        """The sum of the curve's columns, by class and visit."""
        return parameters[..., : self.curve.columns] @ self.curve.matrix(time, covariates)

    def linear_ahead(self, parameters: Floats, courses: Courses, times: Floats) -> Floats:
        """The same by class, patient and time, with the covariates of the last visit."""
        covariates = np.repeat(courses.covariates[courses.last], len(times), axis=0)
        linear = self.linear(parameters, np.tile(times, len(courses)), covariates)
        return linear.reshape(len(parameters), len(courses), len(times))

    def course(self, parameters: Floats, time: Floats, covariates: Floats) -> Floats:
        """Each class's typical course, on a scale where its estimate is about normal."""
        return self.centre + self.spread * self.linear(parameters, time, covariates)

    def to_values(self, course: Floats) -> Floats:
        """From that scale to the values'."""
        return course

    def estimates(self, parameters: Floats, terms: list[Term]) -> list[Estimate]:
        coefficients = self.spread * parameters[..., : self.curve.columns]
        coefficients[..., 0] += self.centre
        return self._of_curve(coefficients @ self.curve.to_own_units(terms).T, terms)

    def _of_curve(self, coefficients: Floats, terms: list[Term]) -> list[Estimate]:
        return [
            Estimate(
                name, coefficients[..., at] if at < self.curve.size else coefficients[:, 0, at]
            )
            for at, name in enumerate(self.curve.names(terms))
        ]

    @abstractmethod
    def simulate(
        self, parameters: Floats, classes: Ints, courses: Courses, rng: Generator
    ) -> Floats:
        """A value at every visit, for patients of these classes."""

    @abstractmethod
    def forecast(
        self, parameters: Floats, courses: Courses, times: Floats, untransform: Function
    ) -> Distribution:
        """Given each patient's values so far."""

    def _at_visits(self, parameters: Floats, classes: Ints, courses: Courses) -> Floats:
        linear = self.linear(parameters, courses.time, courses.covariates)
        return linear[classes[courses.values.owners], np.arange(len(courses.time))]
