"""The one step of `assign`."""

import numpy as np

from trajecta.analyses.assign.result import AssignResult, Validation
from trajecta.analyses.assign.spec import AssignSpec
from trajecta.analysis import Result, Workspace, kept_table, library_versions
from trajecta.arrays import Ints
from trajecta.clustering.saved import SavedModel
from trajecta.cohort.cohort import Biomarker, build_cohort, read_biomarker
from trajecta.cohort.labels import labels_table, with_measures
from trajecta.cohort.origin import follow_origin
from trajecta.cohort.patients import Sources
from trajecta.cohort.units import spelling
from trajecta.cohort.visits import Visits, read_visits
from trajecta.cohort.warnings import about_cohort
from trajecta.distances.space import Space
from trajecta.errors import InputError
from trajecta.models import model_class
from trajecta.models.base import Unfitted
from trajecta.outcomes.survival.reading import read_outcomes
from trajecta.schema import finite
from trajecta.statistics.agreement import match_clusters


def assign(work: Workspace[AssignSpec]) -> Result:
    spec, dataset = work.spec, work.table(work.spec.required_dataset())
    saved = spec.saved_model(work)
    visits = read_visits(dataset, spec.preparation(saved), saved.time_unit)
    _check_time(visits, saved)
    visits.usual_ranges = saved.ranges
    about_origin = follow_origin(
        visits, saved.preparation.time_origin, saved.dates, spec.time_origin
    )
    biomarkers = _read_biomarkers(visits, saved)
    _check_units(visits, saved)
    # A model of the cohort can stand for the rest of a course; a value carried forward cannot.
    any_value = spec.min_visits is None and saved.preparation.fill == "model"
    cohort = build_cohort(visits, biomarkers, {}, work.memory, any_value)
    space = saved.space_of(cohort)
    labels, margin, unusual = saved.place(space, work.control)

    table = labels_table(visits.ids.to_pandas(), cohort, labels)
    work.save(kept_table("labels"), table)
    filled = cohort.observed.missing_share()
    patients = with_measures(table, margin=margin, unusual=unusual, filled_share=filled)
    work.save(kept_table("patients"), patients)
    warnings = about_origin + about_cohort(cohort.summary, visits.spec, any_value)
    if unusual.sum() > max(1, len(labels) / 10):
        said = "Over a tenth of the patients are unlike every cluster. Are the units the same?"
        warnings.insert(0, said)
    result = AssignResult(
        cohort=cohort.summary,
        model=saved.model,
        rule=model_class(saved).rule,
        sizes=np.bincount(labels + 1, minlength=saved.n_clusters + 1)[1:].tolist(),
        noise=int((labels < 0).sum()),
        unusual=int(unusual.sum()),
        validation=_validate(work, saved, space, labels) if spec.recluster else None,
        warnings=warnings,
        spec=spec,
        data_sha256=dataset.summary.sha256,
        versions=library_versions("scipy", "pandas"),
        table_names=["labels", "patients"],
    )
    if spec.survival:
        # Here, since statsmodels loads slowly.
        from trajecta.outcomes.survival.landmark import Study, analyse_survival

        sources = Sources.open(visits, spec.patient_table, work.table)
        values = [each.values for each in biomarkers.values()]
        outcomes = read_outcomes(sources, spec.survival, values)
        study = Study(sources, biomarkers, outcomes, cohort, labels)
        compared = analyse_survival(work, study, saved, spec.survival, [])
        result.survival = compared.figures
        result.warnings += compared.warnings
        result.table_names += ["survival", "landmark"]
    result.warnings += visits.warnings
    return result


def _check_time(visits: Visits, saved: SavedModel) -> None:
    ours, theirs = visits.time_unit, saved.time_unit
    if ours and theirs and ours != theirs:
        message = f"The model counts time in {theirs}, and this data in {ours}."
        raise InputError(message, field="columns.time")
    if ours and not theirs:
        visits.warn([f"This data counts time in {ours}, and the model's is taken to be that too."])


def _check_units(visits: Visits, saved: SavedModel) -> None:
    for name in visits.units.keys() & saved.units.keys():
        ours, theirs = visits.units[name], saved.units[name]
        if spelling(ours) != spelling(theirs):
            message = f"The model has {name!r} in {theirs!r}, and this data in {ours!r}."
            raise InputError(f"{message} Convert it, or spell it alike.", field="columns.unit")


def _read_biomarkers(visits: Visits, saved: SavedModel) -> dict[str, Biomarker]:
    """Those of the model. The channels of ready series are taken in order."""
    names = saved.preparation.biomarkers or []
    channels = [column.name for column in visits.dataset.summary.columns[1:]]
    columns = channels if saved.kind == "series" else names
    return {name: read_biomarker(visits, at) for name, at in zip(names, columns, strict=True)}


def _validate(
    work: Workspace[AssignSpec], saved: SavedModel, space: Space | None, labels: Ints
) -> Validation:
    from sklearn.metrics import adjusted_rand_score  # slow to import, and seldom needed

    if space is None or len(space) < 2:
        return Validation(reason="Clustering needs two patients or more.")
    estimator = saved.method.model(work.spec.seed, saved.admissibility)
    found = estimator.fit_copy(space, work.control)
    if isinstance(found, Unfitted):
        return Validation(reason=found.reason)
    jaccard, _ = match_clusters(labels, found.labels_, saved.n_clusters)
    return Validation(
        adjusted_rand_index=adjusted_rand_score(labels, found.labels_),
        jaccard=[finite(each) for each in jaccard],
        sizes=found.sizes_,
    )
