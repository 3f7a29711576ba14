"""Biomarkers without random effects, whose visits are independent within a class."""

from abc import abstractmethod
from typing import Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field
from scipy.special import expit, gammaln, log_expit, log_ndtr, logit, pdtr

from trajecta.arrays import Bools, Floats, Ints
from trajecta.errors import FitError, counted
from trajecta.latent.biomarker import Biomarker, Distribution, Function
from trajecta.latent.courses import Courses, Term
from trajecta.latent.exponential import exp
from trajecta.latent.parts import Density, Estimate, Gradient, Role

LOG_ROOT_TWO_PI = np.log(2 * np.pi) / 2


class ByVisit(Biomarker):
    """After the curve's parameters, a family may have one of its own."""

    def density(self, courses: Courses) -> Density:
        patient, time, values, covariates = courses.measured(self.channel)
        matrix, columns = self.curve.matrix(time, covariates), self.curve.columns
        counts = np.bincount(patient, minlength=len(courses))
        firsts, constant = (np.cumsum(counts) - counts)[counts > 0], self._constant(values)
        constants = np.bincount(patient, constant * np.ones(len(values)), len(courses))

        def evaluate(parameters: Floats) -> tuple[Floats, Gradient]:
            linear = parameters[..., :columns] @ matrix
            by_visit, slope, *of_own = self._terms(values, linear, parameters[..., columns:])
            densities = np.zeros((*parameters.shape[:2], len(courses)))
            densities[..., counts > 0] = np.add.reduceat(by_visit, firsts, axis=2)

            def gradient(weights: Floats) -> Floats:
                weights = np.repeat(weights, counts, axis=2)
                own = [np.vecdot(weights, each)[..., None] for each in of_own]
                return np.concatenate([weights * slope @ matrix.T, *own], axis=2)

            return densities + constants, gradient

        return evaluate

    @abstractmethod
    def _terms(self, values: Floats, linear: Floats, own: Floats) -> list[Floats]:
        """Each visit's log density, and its derivatives by `linear` and by any `own`."""

    def _constant(self, values: Floats) -> Floats | float:
        """What `_terms` leaves out of the log density, since no parameter changes it."""
        return 0


class CensoredNormal(ByVisit):
    """A value at a limit stands for any beyond it. Its own parameter is the log of the SD."""

    family: Literal["censored_normal"] = Field("censored_normal", description="The kind of part.")
    by_class: bool = Field(description="Whether the variances differ between classes.")
    floor: float | None = Field(description="In transformed values; null if there is none.")
    ceiling: float | None = Field(description="Likewise.")

    def roles(self) -> list[Role]:
        return [*super().roles(), Role.OWN if self.by_class else Role.SHARED]

    def noise(self, parameters: Floats) -> Floats:
        return np.exp(parameters[..., -1])

    def check(self, values: Floats) -> None:
        _refuse(self.name, self.to_values(values) != values, "within its limits")

    def _sides(self, values: Floats) -> Floats:
        """-1 at the floor, 1 at the ceiling, and 0 between."""
        floor, ceiling = self.to_values(np.array([-np.inf, np.inf]))
        return np.select([values <= floor, values >= ceiling], [-1.0, 1.0])

    def _constant(self, values: Floats) -> Floats:
        return np.where(self._sides(values), 0, -LOG_ROOT_TWO_PI - np.log(self.spread))

    def _terms(self, values: Floats, linear: Floats, own: Floats) -> list[Floats]:
        sides, precision = self._sides(values), np.exp(-own)
        z = ((self.to_values(values) - self.centre) / self.spread - linear) * precision
        densities, pull = z * z / -2 - own, z.copy()
        at = np.flatnonzero(sides)
        beyond = -sides[at] * z[..., at]
        densities[..., at] = tail = log_ndtr(beyond)
        pull[..., at] = sides[at] * exp(beyond * beyond / -2 - LOG_ROOT_TWO_PI - tail)
        return [densities, pull * precision, pull * z - (sides == 0)]

    def to_values(self, course: Floats) -> Floats:
        return np.asarray(np.clip(course, self.floor, self.ceiling))

    def estimates(self, parameters: Floats, terms: list[Term]) -> list[Estimate]:
        sd = self.spread * self.noise(parameters)
        noise = Estimate("residual SD", sd if self.by_class else sd[:, 0], "positive")
        return [*super().estimates(parameters, terms), noise]

    def simulate(
        self, parameters: Floats, classes: Ints, courses: Courses, rng: Generator
    ) -> Floats:
        sd = self.noise(parameters)[classes[courses.values.owners]]
        latent = rng.normal(self._at_visits(parameters, classes, courses), sd)
        return self.to_values(self.centre + self.spread * latent)

    def forecast(
        self, parameters: Floats, courses: Courses, times: Floats, untransform: Function
    ) -> Distribution:
        mean = self.centre + self.spread * self.linear_ahead(parameters, courses, times)
        sd = self.spread * self.noise(parameters)[:, None, None]
        return Distribution.normal(mean, sd, lambda latent: untransform(self.to_values(latent)))


class Poisson(ByVisit):
    """The curve is the log of the mean count."""

    family: Literal["poisson"] = Field("poisson", description="The kind of part.")

    def start(self, courses: Courses) -> Floats:
        start = super().start(courses)
        start[0] = np.log(courses.measured(self.channel).value.mean() + 1e-3)
        return start

    def check(self, values: Floats) -> None:
        _refuse(self.name, (values < 0) | (values % 1 != 0), "whole numbers from 0 up")

    def _constant(self, values: Floats) -> Floats:
        return np.asarray(-gammaln(values + 1))

    def _terms(self, values: Floats, linear: Floats, own: Floats) -> list[Floats]:
        mean = exp(linear)
        return [values * linear - mean, values - mean]

    def _extra_zeros(self, parameters: Floats) -> Floats:
        """Each class's share of them."""
        return np.zeros(parameters.shape[:-1])

    def course(self, parameters: Floats, time: Floats, covariates: Floats) -> Floats:
        counted = np.log1p(-self._extra_zeros(parameters))[..., None]
        return self.linear(parameters, time, covariates) + counted

    def to_values(self, course: Floats) -> Floats:
        return np.exp(np.minimum(course, 700))

    def simulate(
        self, parameters: Floats, classes: Ints, courses: Courses, rng: Generator
    ) -> Floats:
        counts = rng.poisson(np.exp(self._at_visits(parameters, classes, courses).clip(max=40)))
        zeros = self._extra_zeros(parameters)[classes[courses.values.owners]]
        return np.where(rng.random(len(counts)) < zeros, 0.0, counts)

    def forecast(
        self, parameters: Floats, courses: Courses, times: Floats, untransform: Function
    ) -> Distribution:
        mean = np.exp(self.linear_ahead(parameters, courses, times).clip(max=40))
        zeros = self._extra_zeros(parameters)[:, None, None]
        return Distribution(
            (1 - zeros) * mean,
            lambda at: zeros + (1 - zeros) * pdtr(np.floor(at), mean),
            0 * mean,
            mean + 5 * np.sqrt(mean) + 5,
            np.floor,
        )


class ZeroInflatedPoisson(Poisson):
    """Its own parameter is the log odds that a visit has a zero whatever the mean."""

    family: Literal["zero_inflated_poisson"] = Field(  # type: ignore[assignment]
        "zero_inflated_poisson", description="The kind of part."
    )

    def roles(self) -> list[Role]:
        return [*super().roles(), Role.OWN]

    def _extra_zeros(self, parameters: Floats) -> Floats:
        return np.asarray(expit(parameters[..., -1]))

    def _terms(self, values: Floats, linear: Floats, own: Floats) -> list[Floats]:
        densities, slope = super()._terms(values, linear, own)
        zeros, is_extra = np.flatnonzero(values == 0), np.zeros(linear.shape)
        odds = own - densities[..., zeros]  # that such a zero is an extra one
        softplus, is_extra[..., zeros] = _softplus(odds)
        densities[..., zeros] += softplus
        return [densities + log_expit(-own), slope * (1 - is_extra), is_extra - expit(own)]

    def estimates(self, parameters: Floats, terms: list[Term]) -> list[Estimate]:
        zeros = Estimate("log odds of an extra zero", parameters[..., -1], "other")
        return [*super().estimates(parameters, terms), zeros]


class Binary(ByVisit):
    """The curve is the log odds of a 1."""

    family: Literal["binary"] = Field("binary", description="The kind of part.")

    def start(self, courses: Courses) -> Floats:
        start = super().start(courses)
        start[0] = logit(np.clip(courses.measured(self.channel).value.mean(), 1e-3, 0.999))
        return start

    def check(self, values: Floats) -> None:
        _refuse(self.name, (values != 0) & (values != 1), "0 or 1")

    def _terms(self, values: Floats, linear: Floats, own: Floats) -> list[Floats]:
        softplus, chance = _softplus(linear)
        return [values * linear - softplus, values - chance]

    def to_values(self, course: Floats) -> Floats:
        return np.asarray(expit(course))

    def simulate(
        self, parameters: Floats, classes: Ints, courses: Courses, rng: Generator
    ) -> Floats:
        chance = expit(self._at_visits(parameters, classes, courses))
        return np.asarray(rng.random(len(chance)) < chance, np.float64)

    def forecast(
        self, parameters: Floats, courses: Courses, times: Floats, untransform: Function
    ) -> Distribution:
        chance = expit(self.linear_ahead(parameters, courses, times))
        return Distribution(
            chance, lambda at: np.where(at < 1, 1 - chance, 1), 0 * chance, 0 * chance + 1, np.floor
        )


def _refuse(name: str, is_wrong: Bools, allowed: str) -> None:
    if is_wrong.any():
        raise FitError(
            f"For its family the values of {name!r} must be {allowed}, and "
            f"{counted(is_wrong.sum(), 'is', 'are')} not.",
            field="family",
        )


def _softplus(x: Floats) -> tuple[Floats, Floats]:
    """log(1 + exp(x)) and its derivative. SciPy's own take several times as long."""
    softplus = np.maximum(x, 0) + np.log(1 + exp(-np.abs(x)))
    return softplus, exp(x - softplus)
