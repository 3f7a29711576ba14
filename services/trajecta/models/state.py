"""What a fitted model has learned, as plain data. Nothing here needs a pickle to be stored."""

from typing import Any, Literal

from pydantic import BaseModel, Field


class State(BaseModel):
    """All that it takes to give new series a cluster."""

    version: Literal[3] = Field(3, description="Of this format. Earlier ones are still read.")
    algorithm: str | None = Field(
        description="Whose rule places new patients. If null, the nearest reference does."
    )
    options: dict[str, Any] = Field({}, description="The algorithm's own, such as `n_clusters`.")
    distance: str = Field(description="Between the references and new patients.")
    distance_options: dict[str, Any] = Field({}, description="Such as the radius of DTW.")
    references: list[list[list[float]]] = Field(
        description="The centres, or else the training patients' scaled series, without ids."
    )
    reference_labels: list[int] = Field(description="The cluster of each reference.")
    usual_distances: list[float] = Field(description="Within which 99% of each cluster lies.")
    learned: dict[str, Any] = Field({}, description="Other arrays, such as a mixture's weights.")


class Layout(BaseModel):
    """For drawing how a model arranges its items: in small groups."""

    members: list[int]  # one item of each group
    sizes: list[int]


class Dendrogram(Layout):
    merges: list[list[float]]  # of the groups, in the form of SciPy's `linkage`


class NeuronMap(Layout):
    neurons: list[int]  # each group's place on the map, row by row
    side: int
