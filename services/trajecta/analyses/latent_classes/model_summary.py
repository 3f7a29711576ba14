"""A row of the result's list of models."""

from pydantic import BaseModel, Field

from trajecta.latent.options import Family, Random, Shape
from trajecta.latent.summary import Figures


class BootstrapTest(BaseModel):
    """Of a model against that with one class fewer."""

    statistic: float = Field(description="Twice the gain in log-likelihood.")
    p_value: float = Field(description="The share of draws with as much gain, counting the data.")
    draws: int = Field(description="Cohorts simulated from the model with one class fewer.")
    patients: int = Field(description="In each of them.")


class _Form(BaseModel):
    id: str = Field(description="For `?model=`.")
    method: int = Field(description="Its place in the spec's `methods`.")
    curve: Shape = Field(description="Of each class.")
    random: Random = Field(description="What varies between the patients of a class.")
    variances: str = Field(description="Whether the classes share them.")
    families: list[Family] = Field(description="One for each biomarker.")
    joint: bool = Field(description="Whether it includes the events.")
    k: int = Field(description="The number of classes.")


class ClassModel(Figures, _Form):  # in this order, the id comes first
    """One model of the search."""

    starts: int = Field(0, description="How many were tried.")
    starts_at_best: int = Field(0, description="How many of them reached the highest.")
    admissible: bool = Field(False, description="Whether it keeps to the spec's `admissibility`.")
    rank: int | None = Field(None, description="From 1, among the models whose BIC compares.")
    bootstrap: BootstrapTest | None = Field(None, description="With `bootstrap` in the spec.")

    @property
    def likelihood_of(self) -> tuple[bool, list[str]]:
        """Criteria compare only between likelihoods of the same data, in the same measure."""
        alike = {"spline_link": "normal", "zero_inflated_poisson": "poisson", "binary": "poisson"}
        return self.joint, [alike.get(family, family) for family in self.families]
