"""How likely each class is before any value is seen: a multinomial logit."""

import numpy as np
from pydantic import Field
from scipy.special import softmax

from trajecta.arrays import Floats
from trajecta.latent.courses import Courses, Term
from trajecta.latent.parts import (
    Density,
    Estimate,
    Gradient,
    Part,
    Role,
    at_first_visit,
    in_own_units,
)


class Membership(Part):
    """Its parameters are a class's log odds, and the effects of the terms on them."""

    terms: list[int] = Field([], description="Places in the model's terms.")

    def roles(self) -> list[Role]:
        return [Role.RELATIVE] * (1 + len(self.terms))

    def density(self, courses: Courses) -> Density:
        """Not normalised. Without terms, one column stands for all patients."""
        if not self.terms:
            return lambda odds: (odds, lambda weights: weights.sum(axis=2, keepdims=True))
        matrix = at_first_visit(courses, self.terms)

        def log_odds(parameters: Floats) -> tuple[Floats, Gradient]:
            return parameters @ matrix, lambda weights: weights @ matrix.T

        return log_odds

    def estimates(self, parameters: Floats, terms: list[Term]) -> list[Estimate]:
        """Against the first class."""
        if parameters.shape[1] == 1:
            return []
        used = [terms[at] for at in self.terms]
        effects = in_own_units(parameters - parameters[:, :1], used)
        names = ["intercept", *(term.name for term in used)]
        found = list(map(Estimate, names, np.moveaxis(effects, -1, 0), strict=True))
        shares = Estimate("share", softmax(parameters[..., 0], axis=1), "share")
        return found if used else [*found, shares]
