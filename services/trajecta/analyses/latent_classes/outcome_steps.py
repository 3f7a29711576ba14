"""The steps that compare the selected classes by covariates and by survival."""

import numpy as np

from trajecta.analyses.latent_classes import artifacts
from trajecta.analyses.latent_classes.result import DRAFT
from trajecta.analyses.latent_classes.spec import Work
from trajecta.analysis import kept_table
from trajecta.cohort.options import as_covariates
from trajecta.cohort.patients import Sources
from trajecta.errors import FitError
from trajecta.latent.reading import open_visits, read
from trajecta.outcomes import descriptions, misclassification
from trajecta.outcomes.survival.classes import analyse_survival
from trajecta.outcomes.survival.landmark import Study


def compare_covariates(work: Work) -> None:
    draft = work.load(DRAFT).attach(work.load)
    posteriors, saved = draft.posteriors(draft.model()), draft.fitted(draft.model())
    covariates = work.load(artifacts.PATIENTS).covariates
    assert covariates is not None
    covariates = covariates[work.load(artifacts.COHORT).reason < 0]
    tables = {"covariates": descriptions.covariates(covariates, posteriors.argmax(axis=0))}
    warnings = []
    if saved.n_clusters > 1:
        # The corrections hold only if a covariate has no say in where a patient is assigned.
        membership, courses = saved.design.membership, work.load(artifacts.COURSES)
        odds = np.array(saved.parameters)[None, :, saved.design.place_of(membership)]
        shifts = membership.density(courses)(odds)[0][0] - odds[0, :, :1]
        assigned = (posteriors * np.exp(shifts.min(axis=0) - shifts)).argmax(axis=0)
        try:
            chances = misclassification.confusion(posteriors, assigned)
            tables["comparisons"] = misclassification.weighted_means(covariates, assigned, chances)
            tables["odds_ratios"] = misclassification.odds_ratios(
                covariates, assigned, chances, work.control
            )
        except FitError as error:
            lacking = " or ".join(
                name for name in ("comparisons", "odds_ratios") if name not in tables
            )
            warnings.append(f"There is no table {lacking}. {error}")
    for name, table in tables.items():
        work.save(kept_table(name), table)
    work.save(artifacts.COMPARED, artifacts.Compared(list(tables), warnings))


def compare_survival(work: Work) -> None:
    spec, draft = work.spec, work.load(DRAFT).attach(work.load)
    visits = open_visits(work.table(spec.required_dataset()), spec)
    sources = Sources.open(visits, spec.patient_table, work.table)
    reading = read(sources, spec, work.memory)
    assert spec.survival is not None and reading.outcomes is not None
    labels = draft.included_labels(draft.model())
    study = Study(sources, reading.biomarkers, reading.outcomes, reading.included.cohort, labels)
    covariates = as_covariates(spec.covariates)
    compared = analyse_survival(work, study, draft.fitted(draft.model()), spec.survival, covariates)
    work.save(artifacts.SURVIVAL, compared)
