"""A row of the result's list of models."""

from pydantic import BaseModel, Field

from trajecta.clustering.methods import Method, SearchOptions
from trajecta.clustering.representations import View


class ModelSummary(BaseModel):
    """One model of the search."""

    id: str = Field(description="For `?model=`.")
    cohort: int = Field(description="Its place in `cohorts`.")
    biomarkers: list[str] = Field(description="Those that it was fitted to.")
    method: int = Field(description="Its place in the spec's `methods`.")
    representation: str = Field(description="How patients were compared.")
    algorithm: str = Field(description="How they were clustered.")
    parameters: dict[str, bool | int | float | str | None] = Field(
        {}, description="Its settings, given or found."
    )
    searched: list[str] = Field([], description="Those of them that were found from the data.")
    scores: dict[str, float] = Field({}, description="Of its own kind, such as a mixture's bic.")
    k: int | None = Field(None, description="The number of clusters.")
    sizes: list[int] = Field([], description="The patients in each cluster.")
    noise: int = Field(0, description="The patients in none.")
    silhouette: float | None = Field(
        None, description="The mean over the clustered patients, from -1 to 1."
    )
    silhouette_sample: int | None = Field(
        None, description="How many patients the silhouette is from, if not from all."
    )
    progression_accuracy: float | None = Field(
        None, description="How well the clusters part those whose diagnosis worsens from the rest."
    )
    progression_chance: float | None = Field(None, description="Its mean with shuffled diagnoses.")
    progression_majority: float | None = Field(None, description="The commoner outcome's share.")
    progression_p_value: float | None = Field(None, description="Allows for all models tried.")
    admissible: bool = Field(False, description="Whether it keeps to the spec's `admissibility`.")
    separated: bool | None = Field(
        None, description="Whether gaps part all its clusters, if tested."
    )
    best: bool = Field(False, description="The best of its biomarkers and representation.")
    rank: int | None = Field(
        None, description="From 1, among the models with two clusters or more."
    )
    reason: str | None = Field(None, description="Why it could not be fitted.")

    @property
    def view(self) -> View:
        return View.from_parameters(self.representation, self.parameters)

    def as_method(self, spec: SearchOptions) -> Method:
        """The method that gives this model alone."""
        method = spec.methods[self.method]
        k = {"k": self.k} if method.ks else {}
        return method.model_copy(update=k | self.view.distance.model_dump())

    def from_samples(self, spec: SearchOptions) -> bool:
        """In a cohort with `sampling`, whether it was fitted to the samples or to everyone."""
        return spec.is_for_samples(spec.methods[self.method])
