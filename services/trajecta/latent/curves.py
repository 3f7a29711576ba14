"""The columns that a biomarker's curve is a sum of: those of time, and then of the covariates."""

import math
from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from trajecta.arrays import Floats
from trajecta.errors import FitError
from trajecta.latent.courses import Term
from trajecta.latent.options import Shape

DEGREES = {"linear": 1, "quadratic": 2, "cubic": 3, "spline": 1}
POWERS = ("intercept", "time", "time^2", "time^3")


class Curve(BaseModel):
    """Time is centred and scaled, so that days and years give the same fit."""

    degree: int = Field(ge=1, le=3, description="Of its polynomial.")
    knots: list[float] = Field([], description="Of a natural cubic spline, with both ends.")
    centre: float = Field(description="What is subtracted from time.")
    spread: float = Field(gt=0, description="What it is then divided by.")
    terms: list[int] = Field([], description="The places in the model's terms that shift it.")
    with_time: list[int] = Field([], description="Those that change its slope too.")

    @classmethod
    def learn(
        cls,
        time: Floats,
        shape: Shape,
        knots: int | list[float],
        terms: list[int],
        with_time: list[int],
    ) -> Self:
        if np.ptp(time) == 0:
            raise FitError("All values are at one time, so there is no course to fit.")
        if isinstance(knots, int) and shape == "spline":
            knots = np.unique(np.quantile(time, np.linspace(0, 1, knots))).tolist()
        return cls(
            degree=DEGREES[shape],
            knots=knots if shape == "spline" else [],
            centre=time.mean(),
            spread=time.std(),
            terms=terms,
            with_time=with_time,
        )

    @property
    def size(self) -> int:
        """How many of its columns are of time alone. Each class has its own coefficients there."""
        return self.degree + 1 + max(len(self.knots) - 2, 0)

    @property
    def columns(self) -> int:
        return self.size + len(self.terms) + len(self.with_time)

    def matrix(self, time: Floats, covariates: Floats) -> Floats:
        """By column and visit. The first few columns are a simpler curve."""
        time = (time - self.centre) / self.spread
        rows = [np.ones(len(time))]
        for _ in range(self.degree):
            rows.append(rows[-1] * time)
        if len(self.knots) > 2:
            rows += list(_bends(time, (np.array(self.knots) - self.centre) / self.spread))
        rows += [covariates[:, at] for at in self.terms]
        return np.array(rows + [covariates[:, at] * time for at in self.with_time])

    def names(self, terms: list[Term]) -> list[str]:
        return [
            *POWERS[: self.degree + 1],
            *(f"bend at {knot:g}" for knot in self.knots[1:-1]),
            *(terms[at].name for at in self.terms),
            *(f"{terms[at].name}*time" for at in self.with_time),
        ]

    def to_own_units(self, terms: list[Term]) -> Floats:
        """The matrix that turns coefficients into those of time and the terms as they are given."""
        change = np.eye(self.columns)
        for power in range(self.degree + 1):
            for lower in range(power + 1):
                shift = (-self.centre) ** (power - lower)
                change[lower, power] = math.comb(power, lower) * shift / self.spread**power
        for column, at in enumerate(self.terms, self.size):
            change[[0, column], column] = np.array([-terms[at].centre, 1]) / terms[at].spread
        for column, at in enumerate(self.with_time, self.size + len(self.terms)):
            own = self.size + self.terms.index(at)
            product = np.outer(change[[0, own], own], change[:2, 1])
            change[[0, 1, own, column], column] = product.ravel()
        return change


def _bends(time: Floats, knots: Floats) -> Floats:
    """For each inner knot, the natural cubic spline that is 1 there and 0 at the other knots.

    So its coefficient is how far the curve lies above the line through its two ends.
    """

    def basis(at: Floats) -> Floats:
        beyond = np.maximum(at - knots[:, None], 0)
        cubes = beyond * beyond * beyond
        bends = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
        return np.vstack([np.ones(len(at)), at, bends[:-1] - bends[-1]])  # straight beyond the ends

    return np.linalg.inv(basis(knots))[1:-1] @ basis(time)
