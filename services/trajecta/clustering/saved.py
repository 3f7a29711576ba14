"""A saved model: the steps that prepare patients' visits, and the model that then places them."""

from typing import Any

import numpy as np
from pydantic import Field, model_validator

from trajecta.arrays import Ints
from trajecta.clustering.methods import AnyMethod
from trajecta.clustering.representations import FEATURES, FeatureScaling, represent
from trajecta.cohort.cohort import Cohort
from trajecta.cohort.preparation import LearnedPreparation
from trajecta.cohort.saved import SavedReading
from trajecta.control import Control
from trajecta.distances.space import Space
from trajecta.errors import InputError
from trajecta.models import from_state
from trajecta.models.admissibility import Admissibility
from trajecta.models.placing import Placement
from trajecta.models.state import State


class SavedModel(SavedReading, LearnedPreparation, State):
    """All that it takes to go from raw visits to a label. No label depends on another's."""

    feature_scaling: FeatureScaling | None = Field(description="For `polynomial` and `twe`.")
    method: AnyMethod = Field(description="The one that gives this model, to cluster afresh.")
    admissibility: Admissibility = Field(description="Likewise.")

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, stored: Any) -> Any:
        """Before version 3, every model placed patients by the nearest reference."""
        if not isinstance(stored, dict) or stored.get("version") not in (1, 2):
            return stored
        method = stored.get("method")
        method = method if isinstance(method, dict) else {}
        distance = earlier_distance(method.get("representation"), method.get("radius"))
        return (
            stored | distance | {"version": 3, "algorithm": None, "filling": stored.get("scaling")}
        )

    @property
    def n_clusters(self) -> int:
        return len(self.usual_distances)

    def space_of(self, cohort: Cohort) -> Space | None:
        """The cohort's included patients, prepared as the model's own were; None if it has none."""
        if cohort.summary.included == 0:
            return None
        series = self.apply(cohort, self.preparation)
        size = np.size(self.references[0])
        if self.method.needs_equal_lengths and (series.lengths * series.channels != size).any():
            raise InputError("The series must be as long as those that the model was fitted to.")
        view = self.method.view(series.typical_length)
        return represent(view, series, cohort.times, self.feature_scaling)[0]

    def place(self, space: Space | None, control: Control, own: Ints | None = None) -> Placement:
        """`own` gives for each patient a reference that is themselves, or -1."""
        if space is None:
            return Placement(np.zeros(0, np.int64), np.zeros(0), np.zeros(0, bool))
        return from_state(self).place(space, control, own)


def earlier_distance(representation: object, radius: object) -> dict[str, Any]:
    """As a `State` names it, for a model that was stored before version 3."""
    if str(representation) in FEATURES:
        return {"distance": "euclidean"}
    return {"distance": "dtw", "distance_options": {"radius": radius}}
