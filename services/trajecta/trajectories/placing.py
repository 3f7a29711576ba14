"""From patients' values to their clusters, by a saved model. No label depends on another's."""

from typing import NamedTuple

import numpy as np

from trajecta.arrays import Bools, Floats, Ints
from trajecta.clustering.contract import Space
from trajecta.clustering.placing import distances_to_clusters
from trajecta.control import Control
from trajecta.distance.series import pack
from trajecta.errors import InputError
from trajecta.trajectories.cohort import Cohort
from trajecta.trajectories.filling import complete
from trajecta.trajectories.representations import represent
from trajecta.trajectories.saved import SavedModel
from trajecta.trajectories.search import view_of


class Placement(NamedTuple):
    """Of the included patients."""

    labels: Ints
    margin: Floats
    unusual: Bools
    space: Space | None


def place(
    cohort: Cohort, saved: SavedModel, control: Control, own: Ints | None = None
) -> Placement:
    """`own` gives for each patient a reference that is their own series, or -1."""
    if cohort.summary.included == 0:
        return Placement(np.zeros(0, np.int64), np.zeros(0), np.zeros(0, bool), None)
    names, references = cohort.summary.biomarkers, pack(saved.references)
    series, _ = complete(cohort.observed, cohort.times, names, saved.preparation, saved.scaling)
    view = view_of(saved.method, series)
    widths = series.lengths * len(names)
    if view.representation == "visits" and (widths != references.channels).any():
        raise InputError("The series must be as long as those that the model was fitted to.")
    space, _ = represent(view, series, cohort.times, saved.feature_scaling)
    known = np.array(saved.reference_labels)
    distances, clusters = distances_to_clusters(space, references, known, control, own)
    nearest, second = np.sort(np.column_stack([distances, np.full(len(space), np.inf)])).T[:2]
    return Placement(
        labels=clusters[distances.argmin(axis=1)],
        margin=1 - np.divide(nearest, second, out=np.ones(len(space)), where=second > 0),
        unusual=np.asarray((distances[:, clusters >= 0] > saved.usual_distances).all(axis=1)),
        space=space,
    )
