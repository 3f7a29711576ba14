"""A biomarker that is normal around a patient's own curve: a linear mixed model."""

from functools import cached_property
from typing import Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field

from trajecta.arrays import Floats, Ints
from trajecta.lanes import LANES, aligned_zeros
from trajecta.latent import kernels
from trajecta.latent.biomarker import Biomarker, Distribution, Function
from trajecta.latent.courses import Courses, Measured, Term
from trajecta.latent.parts import Density, Estimate, Gradient, Role


class Normal(Biomarker):
    """After the curve's parameters come the log of the noise's SD, by how much a class's random
    effects exceed the common ones, and their Cholesky factor, by rows and in units of the noise.
    """

    family: Literal["normal"] = Field("normal", description="The kind of part.")
    effects: int = Field(ge=0, description="How many of the curve's first columns are random.")
    by_class: bool = Field(description="Whether the variances differ between classes.")

    def roles(self) -> list[Role]:
        noise = Role.OWN if self.by_class else Role.SHARED
        excess = Role.RELATIVE if self.by_class and self.effects else Role.FIXED
        return [*super().roles(), noise, excess, *[Role.SHARED] * len(self._triangle[0])]

    def start(self, courses: Courses) -> Floats:
        start = super().start(courses)
        start[self.curve.columns] = np.log(0.5) if self.effects else 0
        start[self._factor] = np.diag(1.5 / 3.0 ** np.arange(self.effects))[self._triangle]
        return start

    def density(self, courses: Courses) -> Density:
        measured, patients = courses.measured(self.channel), len(courses)
        products = self._products(measured, patients)
        counts = np.bincount(measured.patient, minlength=patients).astype(np.float64)
        constant, noise = np.log(2 * np.pi * self.spread**2) / 2, self.curve.columns

        def evaluate(parameters: Floats) -> tuple[Floats, Gradient]:
            tries, classes, _ = parameters.shape
            log_sd = parameters[..., noise, None]
            sd, common = np.exp(log_sd), self._common_factor(parameters)
            vectors, size = self._residual_weights(parameters) / sd, 1 + parameters[..., noise + 1]
            factors = common * size[..., None, None]
            # Classes that share their variances share the work on them.
            sharing = 1 if self.by_class else classes
            sets = tries * classes // sharing
            given = (
                products,
                np.ascontiguousarray(factors[:, ::sharing]).reshape(sets, *factors.shape[2:]),
                vectors.reshape(sets, sharing, -1),
            )
            room = aligned_zeros(kernels.vectors_of_room(vectors.shape[2], self.effects, sharing))
            squares, determinants = kernels.squares(*given, room)
            scales = (log_sd[:, ::sharing] + constant) * counts
            if self.effects:
                scales += np.log(determinants[..., :patients]).reshape(scales.shape) / 2
            densities = squares.reshape(tries, classes, -1)[..., :patients] - scales

            def gradient(weights: Floats) -> Floats:
                padded = np.zeros((tries, classes, len(products) * LANES))
                padded[..., :patients] = weights
                sums, excess = kernels.slopes(*given, padded, room)
                sums, of_factors = (
                    sums.reshape(vectors.shape),
                    excess.reshape(factors.shape) @ factors,
                )
                found = self._of_residual_weights(parameters, -sums / sd)
                found[..., noise] = (sums * vectors).sum(axis=2) - weights @ counts
                found[..., noise + 1] = (of_factors * common).sum(axis=(2, 3))
                found[..., self._factor] = of_factors[..., *self._triangle] * size[..., None]
                return found

            return densities, gradient

        return evaluate

    def estimates(self, parameters: Floats, terms: list[Term]) -> list[Estimate]:
        return super().estimates(parameters, terms) + self._variances(
            parameters, terms, self.spread
        )

    def simulate(
        self, parameters: Floats, classes: Ints, courses: Courses, rng: Generator
    ) -> Floats:
        owners, matrix = courses.values.owners, self.curve.matrix(courses.time, courses.covariates)
        draws = rng.normal(size=(len(courses), self.effects))
        effects = np.einsum("iab,ib->ia", self._factors(parameters)[classes], draws)
        deviations = (effects[owners] * matrix[: self.effects].T).sum(axis=1)
        deviations += rng.normal(size=len(owners))
        deviations *= self.noise(parameters)[classes[owners]]
        latent = self._at_visits(parameters, classes, courses) + deviations
        return self._from_latent(parameters[0], latent, is_bounded=False)

    def forecast(
        self, parameters: Floats, courses: Courses, times: Floats, untransform: Function
    ) -> Distribution:
        vectors, effects = self._residual_weights(parameters), self.effects
        packed = self._products(courses.measured(self.channel), len(courses))
        packed = packed.transpose(0, 2, 1).reshape(-1, packed.shape[1])[: len(courses)]
        products = np.zeros((len(courses), vectors.shape[1], vectors.shape[1]))
        rows, columns = np.tril_indices(vectors.shape[1])
        products[:, rows, columns] = products[:, columns, rows] = packed

        # The random effects, given the values: by class and patient, in units of the noise.
        factors = self._factors(parameters)[:, None]
        precision = np.eye(effects) + factors.mT @ products[:, :effects, :effects] @ factors
        covariance = factors @ np.linalg.solve(precision, factors.mT)
        expected = -covariance @ (products[:, :effects] @ vectors[:, None, :, None])
        random = self.curve.matrix(times, courses.covariates[[0] * len(times)])[:effects]
        mean = self.linear_ahead(parameters, courses, times) + expected[..., 0] @ random
        variance = 1 + (covariance @ random * random).sum(axis=2)
        sd = self.noise(parameters)[:, None, None] * np.sqrt(variance)
        return Distribution.normal(
            mean, sd, lambda latent: untransform(self._from_latent(parameters[0], latent))
        )

    def noise(self, parameters: Floats) -> Floats:
        return np.exp(parameters[..., self.curve.columns])

    def _products(self, measured: Measured, patients: int) -> Floats:
        matrix = self.curve.matrix(measured.time, measured.covariates)
        columns = np.vstack([matrix, self._value_columns(measured.value)])
        return kernels.cross_products(columns, measured.patient, patients)

    def _value_columns(self, values: Floats) -> Floats:
        return (values - self.centre) / self.spread

    def _residual_weights(self, parameters: Floats) -> Floats:
        """The sum of the curve's columns and the values' by these is the residual, negated."""
        vectors = parameters[..., : self.curve.columns + 1].copy()
        vectors[..., -1] = -1
        return vectors

    def _of_residual_weights(self, parameters: Floats, gradient: Floats) -> Floats:
        """Their gradient, as that of the parameters."""
        found = np.empty(parameters.shape)
        found[..., : self.curve.columns] = gradient[..., : self.curve.columns]
        return found

    def _from_latent(self, parameters: Floats, latent: Floats, is_bounded: bool = True) -> Floats:
        return self.centre + self.spread * latent

    @cached_property
    def _triangle(self) -> tuple[Ints, Ints]:
        return np.tril_indices(self.effects)

    @cached_property
    def _factor(self) -> slice:
        return slice(self.curve.columns + 2, self.curve.columns + 2 + len(self._triangle[0]))

    def _common_factor(self, parameters: Floats) -> Floats:
        factor = np.zeros((*parameters.shape[:-1], self.effects, self.effects))
        factor[..., *self._triangle] = parameters[..., self._factor]
        return factor

    def _factors(self, parameters: Floats) -> Floats:
        size = 1 + parameters[..., self.curve.columns + 1, None, None]
        return self._common_factor(parameters) * size

    def _variances(
        self, parameters: Floats, terms: list[Term], unit: Floats | float
    ) -> list[Estimate]:
        sd, effects = unit * self.noise(parameters), self.effects
        factors = self.curve.to_own_units(terms)[:effects, :effects] @ self._factors(parameters)
        covariance = factors @ factors.mT * sd[..., None, None] ** 2
        names, found = self.curve.names(terms), []
        for row, column in zip(*self._triangle, strict=True):
            values = covariance[..., row, column]
            if row == column:
                found.append(Estimate(f"variance of {names[row]}", values, "positive"))
            else:
                name = f"covariance of {names[column]} and {names[row]}"
                found.append(Estimate(name, values, "other"))
        found.append(Estimate("residual SD", sd, "positive"))
        return found if self.by_class else [e._replace(values=e.values[:, 0]) for e in found]
