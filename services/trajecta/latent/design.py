"""A method, settled for one cohort: the parts of its model, with their knots and scales."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field
from scipy.special import softmax

from trajecta.arrays import Bools, Floats
from trajecta.latent.courses import Courses, Term
from trajecta.latent.families import Binary, CensoredNormal, Poisson, ZeroInflatedPoisson
from trajecta.latent.hazards import Hazard
from trajecta.latent.link import SplineLink
from trajecta.latent.membership import Membership
from trajecta.latent.normal import Normal
from trajecta.latent.parts import Part, Role

FEW_PATIENTS = 10
LEAST_NOISE = 1e-5  # of the values' standard deviation; below it, rounding takes over

AnyBiomarker = Annotated[
    Normal | SplineLink | CensoredNormal | Poisson | ZeroInflatedPoisson | Binary,
    Field(discriminator="family"),
]


class Design(BaseModel):
    """A class's parameters are those of `membership`, each biomarker and each hazard, in turn."""

    terms: list[Term] = Field([], description="The covariates, as numbers.")
    membership: Membership = Field(description="How likely each class is beforehand.")
    biomarkers: list[AnyBiomarker] = Field([], description="They are independent within a class.")
    hazards: list[Hazard] = Field([], description="Of a joint model, one for each cause.")

    @property
    def parts(self) -> list[Part]:
        return [self.membership, *self.biomarkers, *self.hazards]

    @cached_property
    def roles(self) -> np.ndarray:
        return np.array([role for part in self.parts for role in part.roles()])

    def place_of(self, part: Part) -> slice:
        """Among a class's parameters."""
        at = [each is part for each in self.parts].index(True)
        start = sum(len(each.roles()) for each in self.parts[:at])
        return slice(start, start + len(part.roles()))

    def each[AnyPart: Part](
        self, parts: list[AnyPart], parameters: Floats
    ) -> Iterator[tuple[AnyPart, Floats]]:
        """These parts, each with its own parameters."""
        return ((part, parameters[..., self.place_of(part)]) for part in parts)

    def without_events(self) -> Design:
        """Its parameters are the first of this one's."""
        return Design(terms=self.terms, membership=self.membership, biomarkers=self.biomarkers)

    def start(self, courses: Courses) -> Floats:
        return np.concatenate([part.start(courses) for part in self.parts])

    def is_spurious(self, parameters: Floats, patients: int) -> Bools:
        """For each try, whether a class has no noise, or is a few patients with very little.

        The likelihood can be made as high as one likes in that way.
        """
        is_few = patients * softmax(parameters[..., 0], axis=1) < FEW_PATIENTS
        found = np.zeros(len(parameters), bool)
        for part, own in self.each(self.biomarkers, parameters):
            noise = part.noise(own)
            least = np.where(is_few, 0.2, 0.01) * noise.max(axis=1, keepdims=True)
            found |= (noise < np.maximum(least, LEAST_NOISE)).any(axis=1)
        return found

    def layout(self, k: int) -> Floats:
        """Ones that say where each free parameter stands, by class and parameter."""
        rows = []
        for at, role in enumerate(self.roles):
            first = {Role.FIXED: k, Role.RELATIVE: 1}.get(role, 0)
            for each in [slice(None)] if role == Role.SHARED else range(first, k):
                rows.append(np.zeros((k, len(self.roles))))
                rows[-1][each, at] = 1
        return np.array(rows).reshape(len(rows), k, len(self.roles))
