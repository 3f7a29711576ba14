"""The last steps to a maximum on all patients, and how sure its parameters are."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.errors import FitError
from trajecta.latent.climbing import FLAT, Climbers, information, uphill_inverse
from trajecta.latent.likelihood import Likelihood
from trajecta.latent.surface import Surface

ROUNDS, ITERATIONS = 3, 300
CONVERGED = 1e-4  # what a step of Newton's may still be expected to gain
STEP = 1e-6  # of the differences that carry standard errors over to other figures
SPURIOUS = (
    "Every maximum is spurious: the values of a class lie on their curves with hardly any noise. "
    "Values that seldom change, such as scores at a ceiling, need another family."
)


@dataclass
class Fit:
    parameters: Floats  # by class and parameter
    log_likelihood: float
    axes: Floats  # of the information, each in the shape of `parameters`
    curvatures: Floats  # along them

    @property
    def n_parameters(self) -> int:
        return len(self.axes)

    def reordered(self, order: Ints) -> Fit:
        return replace(self, parameters=self.parameters[order], axes=self.axes[:, order])

    def with_errors(self, function: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
        """Figures that follow from the parameters, and their standard errors by the delta method.

        `function` takes parameters by try. An error is NaN where the data leave the figure open.
        """
        steps = STEP * self.axes
        with np.errstate(all="ignore"):
            found = function(self.parameters + np.vstack([0 * steps[:1], steps, -steps]))
            ahead, behind = np.split(found[1:], 2)
            variances = ((ahead - behind).T / (2 * STEP)) ** 2 / np.maximum(self.curvatures, FLAT)
            total, flat = (
                variances.sum(axis=-1),
                variances[..., self.curvatures < FLAT].sum(axis=-1),
            )
            return found[0], np.where(flat > total / 2, np.nan, np.sqrt(total)).T


def finish(likelihood: Likelihood, start: Floats, of_sample: Likelihood | None = None) -> Fit:
    """From near a maximum, which `of_sample` may have been used to find.

    Raises FitError if it does not converge.
    """
    surface, guide = Surface(likelihood, len(start)), of_sample or likelihood
    point = surface.points(start)
    curvature = information(Surface(guide, len(start)), point) * (
        likelihood.patients / guide.patients
    )
    climbers = Climbers(surface, point[None], uphill_inverse(curvature))
    for _ in range(ROUNDS):
        climbers.climb(ITERATIONS, CONVERGED / 1000)
        parameters, value = surface.parameters(climbers.points), climbers.values[0]
        if likelihood.design.is_spurious(parameters, likelihood.patients)[0] or np.isinf(value):
            raise FitError(SPURIOUS)
        curvature = information(surface, climbers.points[0])
        climbers = Climbers(surface, climbers.points, uphill_inverse(curvature))
        if climbers.gains[0] < CONVERGED:
            curvatures, axes = np.linalg.eigh(curvature)
            if curvatures[0] < -1e-3 - 1e-7 * curvatures[-1]:
                raise FitError("It did not converge: the best start ended at a saddle point.")
            return Fit(parameters[0], value, surface.parameters(axes.T), curvatures)
    raise FitError(
        "It did not converge: the likelihood keeps rising slowly, as it does where a model has "
        "more parameters than the data can settle."
    )
