"""From raw visits to a label, by a saved model. No patient's label depends on another's."""

import numpy as np

from trajecta.analysis import Result, Workspace, library_versions
from trajecta.arrays import Ints
from trajecta.assign.spec import AssignResult, AssignSpec, Validation
from trajecta.clustering.contract import Space
from trajecta.clustering.fitting import fit
from trajecta.clustering.placing import distances_to_clusters
from trajecta.distance.series import pack
from trajecta.errors import InputError
from trajecta.evaluation.agreement import match_clusters
from trajecta.schema import finite
from trajecta.trajectories.cohort import build_cohort, read_biomarker
from trajecta.trajectories.filling import complete
from trajecta.trajectories.representations import represent
from trajecta.trajectories.result import labels_table, with_measures
from trajecta.trajectories.saved import SavedModel
from trajecta.trajectories.search import view_of
from trajecta.trajectories.visits import read_visits


def assign(work: Workspace[AssignSpec]) -> Result:
    spec, dataset = work.spec, work.dataset(work.spec.required_dataset())
    saved = spec.saved_model(work)
    preparation = spec.preparation(saved)
    visits, names = read_visits(dataset, preparation), preparation.biomarkers or []
    if saved.time_unit and visits.time_unit not in (None, saved.time_unit):
        message = (
            f"The model counts time in {saved.time_unit}, and this data in {visits.time_unit}."
        )
        raise InputError(message, field="columns.time")
    columns = (
        [column.name for column in dataset.summary.columns[1:]] if saved.kind == "series" else names
    )
    biomarkers = {name: read_biomarker(visits, at) for name, at in zip(names, columns, strict=True)}
    cohort = build_cohort(visits, biomarkers, {}, work.memory)

    labels, measures, validation = np.zeros(0, np.int64), {"margin": np.zeros(0)}, None
    unusual = np.zeros(0, bool)
    if cohort.summary.included:
        series, _ = complete(cohort.observed, cohort.times, names, preparation, saved.scaling)
        view, references = view_of(saved.method, series), pack(saved.references)
        if (
            view.representation == "visits"
            and (series.lengths * len(names) != references.channels).any()
        ):
            raise InputError("The series must be as long as those that the model was fitted to.")
        space, _ = represent(view, series, cohort.times, saved.feature_scaling)
        known = np.array(saved.reference_labels)
        distances, clusters = distances_to_clusters(space, references, known, work.control)
        labels = clusters[distances.argmin(axis=1)]
        nearest, second = np.sort(
            np.column_stack([distances, np.full(len(labels), np.inf)]), axis=1
        ).T[:2]
        measures["margin"] = 1 - np.divide(
            nearest, second, out=np.ones(len(labels)), where=second > 0
        )
        unusual = np.asarray((distances[:, clusters >= 0] > saved.usual_distances).all(axis=1))
        if spec.recluster:
            validation = _validate(work, saved, space, labels)

    table = labels_table(visits.ids.to_pandas(), cohort.reason, list(cohort.summary.steps), labels)
    work.save("labels", table, keep=True)
    filled = cohort.observed.missing_share()
    work.save(
        "patients",
        with_measures(table, **measures, unusual=unusual, filled_share=filled),
        keep=True,
    )
    return AssignResult(
        cohort=cohort.summary,
        model=saved.model,
        sizes=np.bincount(labels + 1, minlength=len(saved.usual_distances) + 1)[1:].tolist(),
        noise=int((labels < 0).sum()),
        unusual=int(unusual.sum()),
        validation=validation,
        warnings=["Over a tenth of the patients are unlike every cluster. Are the units the same?"]
        * bool(unusual.sum() > max(1, len(labels) / 10)),
        spec=spec,
        data_sha256=dataset.summary.sha256,
        versions=library_versions("scipy", "pandas"),
        table_names=["labels", "patients"],
    )


def _validate(
    work: Workspace[AssignSpec], saved: SavedModel, space: Space, labels: Ints
) -> Validation:
    from sklearn.metrics import adjusted_rand_score  # slow to import, and seldom needed

    if len(space) < 2:
        return Validation(reason="Clustering needs two patients or more.")
    (found,) = fit(space, saved.method, work.spec.seed, saved.admissibility, work.control)
    if found.labels is None:
        return Validation(reason=found.reason)
    jaccard, _ = match_clusters(labels, found.labels, len(saved.usual_distances))
    return Validation(
        adjusted_rand_index=adjusted_rand_score(labels, found.labels),
        jaccard=[finite(each) for each in jaccard],
        sizes=found.sizes,
    )
