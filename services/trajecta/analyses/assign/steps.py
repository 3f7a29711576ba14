"""The one step of `assign`."""

import numpy as np

from trajecta.analyses.assign.placers import InClasses, InClusters, Placer
from trajecta.analyses.assign.result import AssignResult
from trajecta.analyses.assign.spec import AssignSpec
from trajecta.analysis import Result, Workspace, kept_table, library_versions
from trajecta.cohort.labels import labels_table, with_measures
from trajecta.cohort.patients import Sources
from trajecta.cohort.saved import sketch
from trajecta.cohort.survival.reading import read_outcomes
from trajecta.cohort.warnings import about_cohort
from trajecta.latent.saved import SavedClasses
lazy from trajecta.outcomes.survival.landmark import Study


def assign(work: Workspace[AssignSpec]) -> Result:
    spec, dataset = work.spec, work.table(work.spec.required_dataset())
    saved = spec.saved_model(work)
    visits = saved.open(dataset, spec.preparation(saved), spec.time_origin)
    biomarkers = saved.read_biomarkers(visits)
    sources = Sources.open(visits, spec.patient_table, work.table)
    placer: Placer
    if isinstance(saved, SavedClasses):
        placer = InClasses(work, saved, sources, biomarkers)
    else:
        placer = InClusters(work, saved, sources, biomarkers)
    cohort, (labels, margin, unusual) = placer.cohort, placer.placement

    table = labels_table(visits.ids.to_pandas(), cohort, labels)
    filled = cohort.observed.missing_share()
    patients = with_measures(table, margin=margin, unusual=unusual, filled_share=filled)
    tables = {"labels": table, "patients": patients, **placer.tables(patients["patient"])}
    for name, each in tables.items():
        work.save(kept_table(name), each)
    warnings = about_cohort(cohort.summary, visits.spec, placer.any_value)
    warnings += placer.warnings()
    if unusual.sum() > max(1, len(labels) / 10):
        said = "Over a tenth of the patients are unlike every cluster. Are the units the same?"
        warnings.insert(0, said)
    result = AssignResult(
        cohort=cohort.summary,
        model=saved.model,
        rule=placer.rule,
        origin=saved.origin,
        preparation=visits.spec,
        clusters=sketch(cohort, labels),
        any_value=placer.any_value,
        is_latent=isinstance(saved, SavedClasses),
        sizes=np.bincount(labels + 1, minlength=saved.n_clusters + 1)[1:].tolist(),
        noise=int((labels < 0).sum()),
        unusual=int(unusual.sum()),
        validation=placer.validate() if spec.recluster else None,
        warnings=warnings,
        spec=spec,
        data_sha256=dataset.summary.sha256,
        versions=library_versions("scipy", "pandas"),
        table_names=list(tables),
    )
    if spec.survival:
        values = [each.values for each in biomarkers.values()]
        outcomes = read_outcomes(sources, spec.survival, values)
        study = Study(sources, biomarkers, outcomes, cohort, labels)
        compared = placer.survival(study, spec.survival)
        result.survival = compared.figures
        result.warnings += compared.warnings
        result.table_names += ["survival", "landmark"]
    result.warnings += visits.warnings
    return result
