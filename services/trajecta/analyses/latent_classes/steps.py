"""The analysis as steps: prepare, climb from the starts, finish each model, select, conclude."""

from trajecta.analyses.latent_classes import artifacts, bootstrap_step, fit_steps, warnings
from trajecta.analyses.latent_classes.model_summary import ClassModel
from trajecta.analyses.latent_classes.result import DRAFT, LatentClassesResult
from trajecta.analyses.latent_classes.spec import Work
from trajecta.analyses.selected import ERASED
from trajecta.analysis import Result, library_versions
from trajecta.cohort.options import as_covariates
from trajecta.cohort.patients import Patients, Sources
from trajecta.cohort.warnings import about_cohort
from trajecta.errors import FitError, InputError
from trajecta.latent.design import Design
from trajecta.latent.learning import learn_design
from trajecta.latent.reading import open_visits, read
from trajecta.latent.search import searched
from trajecta.steps import Split, Step

BOOTSTRAP_SHARE = 0.6  # of the progress bar

# These are named and not imported, since their libraries load slowly.
EXAMINE = Step("analyses.latent_classes.evidence_step:examine", "weighing the evidence", 0.1)
COMPARE = Step("analyses.latent_classes.outcome_steps:compare_covariates", "comparing classes", 0)
FOLLOW = Step("analyses.latent_classes.outcome_steps:compare_survival", "comparing survival", 0)


def prepare(work: Work) -> Split:
    spec, dataset = work.spec, work.table(work.spec.required_dataset())
    sources = Sources.open(open_visits(dataset, spec), spec.patient_table, work.table)
    reading = read(sources, spec, work.memory)
    cohort, courses, _ = reading.included
    patients = Patients.read(sources, reading.biomarkers, as_covariates(spec.covariates))
    designs: list[Design | str] = []
    for method in spec.methods:
        try:
            designs.append(learn_design(method, courses, reading.variables))
        except FitError as error:
            designs.append(str(error))
    if all(isinstance(design, str) for design in designs):
        raise InputError(str(designs[0]))

    sample = searched(courses, spec.seed)
    about_data = sources.visits.warnings + warnings.about_values(spec, sample)
    about_data += warnings.about_times(courses.time)
    about_data += about_cohort(cohort.summary, sources.visits.spec, spec.min_visits == 1)
    about_data += reading.outcomes.warnings if reading.outcomes else []
    prepared = artifacts.Prepared(
        cohort.summary, reading.variables, designs, len(sample), dataset.summary.sha256, about_data
    )
    work.save(artifacts.PREPARED, prepared)
    work.save(artifacts.PATIENTS, patients)
    work.save(artifacts.COHORT, cohort)
    work.save(artifacts.COURSES, courses)
    work.save(artifacts.SAMPLE, sample)
    share = 0.8 - (BOOTSTRAP_SHARE if spec.bootstrap else 0)
    return Split.in_rounds(fit_steps.plan(spec, prepared, share), Step.of(select, "selecting", 0))


def select(work: Work) -> Split | Result:
    spec, prepared = work.spec, work.load(artifacts.PREPARED)
    models = fit_steps.gather(work, prepared)
    if not (converged := [model for model in models if model.converged]):
        raise InputError(f"No model could be fitted. {models[0].reason}")
    selected = _rank(converged)
    table_names = ["labels", "posteriors", "models", "classes", "estimates", "curves", "values"]
    result = LatentClassesResult(
        cohort=prepared.cohort,
        models=models,
        selected=selected.id,
        searched_patients=prepared.searched,
        warnings=warnings.about_selection(spec, models, selected) + prepared.warnings,
        data_warnings=prepared.warnings,
        spec=spec,
        data_sha256=prepared.sha256,
        versions=library_versions("scipy", "pandas"),
        table_names=table_names,
    ).attach(work.load)
    result.warnings += warnings.about_outliers(result)
    return _examine(work, result, bootstrap_step.plan(result, BOOTSTRAP_SHARE))


def examine_model(work: Work, model: str) -> Split:
    """The first step for another model of a finished job."""
    earlier = work.examined()
    assert isinstance(earlier, LatentClassesResult)
    return _examine(work, earlier.blank_for(model).attach(work.load), [])


def _examine(work: Work, result: LatentClassesResult, draws: list[Step]) -> Split:
    """What is worked out for one model only."""
    spec, model = work.spec, result.model()
    result.warnings[:0] = warnings.about_model(model, result.table("estimates"))
    result.table_names += ["incidence"] * model.joint
    with_survival = spec.survival is not None and not model.joint
    if not work.has_data():
        result.warnings.append(
            ERASED.format("the agreement with DTW" + " and survival" * with_survival)
        )
        with_survival = False
    parts = [EXAMINE] * spec.evidence + [COMPARE] * bool(spec.covariates) + [FOLLOW] * with_survival
    work.save(DRAFT, result)
    return Split(parts + draws, Step.of(conclude, "concluding", 0, with_survival=with_survival))


def _rank(models: list[ClassModel]) -> ClassModel:
    """The admissible first, each by BIC, among those that compare with the first method's."""
    alike = [model for model in models if model.likelihood_of == models[0].likelihood_of]
    alike.sort(key=lambda model: (not model.admissible, model.bic))
    for rank, model in enumerate(alike, 1):
        model.rank = rank
    return alike[0]


def conclude(work: Work, with_survival: bool) -> Result:
    spec, result = work.spec, work.load(DRAFT)
    if result.described is None:
        bootstrap_step.gather(work, result)
    if spec.evidence:
        result.evidence = work.load(artifacts.EVIDENCE)
    if spec.covariates:
        compared = work.load(artifacts.COMPARED)
        result.table_names += compared.table_names
        result.warnings += compared.warnings
    if with_survival:
        outlived = work.load(artifacts.SURVIVAL)
        result.survival = outlived.figures
        result.warnings += [each for each in outlived.warnings if each not in result.warnings]
        result.table_names += ["survival", "landmark"]
    return result
