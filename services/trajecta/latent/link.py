"""The spline link: a rising function that makes a skewed or bounded score normal."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np
import scipy
from pydantic import Field

from trajecta.arrays import Floats
from trajecta.latent.courses import Courses, Term
from trajecta.latent.normal import Normal
from trajecta.latent.parts import Density, Estimate, Gradient, Role


class ISplines:
    """Functions that each rise from 0 to 1, with quadratic slopes (Ramsay 1988).

    The link is their sum, with weights that are not negative. Beyond the knots it is straight.
    """

    def __init__(self, knots: Sequence[float]) -> None:
        padded = np.r_[knots[0], knots[0], knots, knots[-1], knots[-1]]
        self.straight_weights: Floats = (padded[3:] - padded[:-3]) / 3  # of the identity
        self._knots, self._ends = knots, (knots[0], knots[-1])
        self._slopes = scipy.interpolate.BSpline(padded, np.diag(1 / self.straight_weights), 2)
        self._heights = self._slopes.antiderivative()

    def slopes(self, values: Floats) -> Floats:
        """By function and value."""
        return np.asarray(self._slopes(np.clip(values, *self._ends)).T)

    def heights(self, values: Floats) -> Floats:
        inside = np.clip(values, *self._ends)
        return np.asarray(self._heights(inside).T + self.slopes(values) * (values - inside))

    def inverse(self, weights: Floats, heights: Floats, is_bounded: bool) -> Floats:
        """The values at which the link has these heights, up to its ends or far beyond them."""
        grid, on_grid = self._grid
        used = slice(1, -1) if is_bounded else slice(None)
        return np.asarray(np.interp(heights, (weights @ on_grid)[used], grid[used]))

    @cached_property
    def _grid(self) -> tuple[Floats, Floats]:
        knots, beyond = self._knots, 10 * np.ptp(self._knots)
        inside = np.interp(np.linspace(0, len(knots) - 1, 2000), range(len(knots)), knots)
        grid = np.r_[knots[0] - beyond, inside, knots[-1] + beyond]
        return grid, self.heights(grid)


class SplineLink(Normal):
    """The square roots of the link's weights come last. The link sets the scale of the noise."""

    family: Literal["spline_link"] = Field("spline_link", description="The kind of part.")  # type: ignore[assignment]
    knots: list[float] = Field(min_length=2, description="Of the link, in transformed values.")

    def roles(self) -> list[Role]:
        roles = super().roles() + [Role.SHARED] * (len(self.knots) + 1)
        roles[self.curve.columns] = Role.RELATIVE if self.by_class else Role.FIXED
        return roles

    def start(self, courses: Courses) -> Floats:
        start, values = super().start(courses), courses.measured(self.channel).value
        noise, start[self.curve.columns] = self.noise(start), 0
        weights = self._splines.straight_weights / values.std() / noise
        start[0], start[self._roots] = (
            (values - self.knots[0]).mean() / values.std() / noise,
            weights**0.5,
        )
        return start

    def density(self, courses: Courses) -> Density:
        """That of the linked values, times the link's slope at each."""
        of_linked, measured = super().density(courses), courses.measured(self.channel)
        # Scores take few values, so each is worked out once.
        distinct, place = np.unique(measured.value, return_inverse=True)
        basis, shape = self._splines.slopes(distinct), (len(courses), len(distinct))
        counts = scipy.sparse.csr_array((np.ones(len(place)), (measured.patient, place)), shape)
        totals = counts.sum(axis=0)

        def evaluate(parameters: Floats) -> tuple[Floats, Gradient]:
            densities, without_slopes = of_linked(parameters)
            roots = parameters[:, 0, self._roots]
            slopes = roots**2 @ basis

            def gradient(weights: Floats) -> Floats:
                found = without_slopes(weights)  # and each patient's weights add up to 1
                found[:, 0, self._roots] += 2 * roots * (totals / slopes @ basis.T)
                return found

            return densities + (counts @ np.log(slopes).T).T[:, None], gradient

        return evaluate

    def course(self, parameters: Floats, time: Floats, covariates: Floats) -> Floats:
        linear = self.linear(parameters, time, covariates)
        return np.array(list(map(self._from_latent, parameters[:, 0], linear, strict=True)))

    def to_values(self, course: Floats) -> Floats:
        return np.clip(course, self.knots[0], self.knots[-1])

    def estimates(self, parameters: Floats, terms: list[Term]) -> list[Estimate]:
        """On the scale where the first class's intercept is 0, and its residual SD is 1."""
        unit = 1 / self.noise(parameters)[:, :1]
        coefficients = parameters[..., : self.curve.columns] @ self.curve.to_own_units(terms).T
        coefficients *= unit[..., None]
        link = [Estimate("link intercept", -coefficients[:, 0, 0], "other")]
        for at, weight in enumerate((unit * parameters[:, 0, self._roots] ** 2).T, 1):
            link.append(Estimate(f"link weight {at}", weight, "positive"))
        coefficients[..., 0] -= coefficients[:, :1, 0]
        return self._of_curve(coefficients, terms) + self._variances(parameters, terms, unit) + link

    @cached_property
    def _splines(self) -> ISplines:
        return ISplines(self.knots)

    @property
    def _roots(self) -> slice:
        return slice(self._factor.stop, None)

    def _value_columns(self, values: Floats) -> Floats:
        return self._splines.heights(values)

    def _residual_weights(self, parameters: Floats) -> Floats:
        curve, roots = parameters[..., : self.curve.columns], parameters[..., self._roots]
        return np.concatenate([curve, -(roots**2)], axis=-1)

    def _of_residual_weights(self, parameters: Floats, gradient: Floats) -> Floats:
        found = super()._of_residual_weights(parameters, gradient)
        of_weights = -gradient[..., self.curve.columns :]
        found[..., self._roots] = 2 * parameters[..., self._roots] * of_weights
        return found

    def _from_latent(self, parameters: Floats, latent: Floats, is_bounded: bool = True) -> Floats:
        return self._splines.inverse(parameters[self._roots] ** 2, latent, is_bounded)
