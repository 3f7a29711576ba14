"""The analysis as steps: prepare, search each set of biomarkers, select."""

from trajecta.analyses.selected import ERASED
from trajecta.analyses.trajectories import artifacts, sampling, selection, tiles, warnings
from trajecta.analyses.trajectories.model_summary import ModelSummary
from trajecta.analyses.trajectories.result import DRAFT, TrajectoriesResult
from trajecta.analyses.trajectories.search_step import search_set
from trajecta.analyses.trajectories.spec import Work
from trajecta.analysis import Result, library_versions
from trajecta.arrays import Bools
from trajecta.clustering.capacity import sampling_for
from trajecta.cohort.cohort import Biomarker, build_cohort, read_biomarker
from trajecta.cohort.origin import choose_origin
from trajecta.cohort.patients import Patients, Sources, read_diagnoses
from trajecta.cohort.survival.reading import read_outcomes
from trajecta.cohort.visits import Visits, read_visits
from trajecta.cohort.warnings import about_cohort
from trajecta.errors import InputError
from trajecta.outcomes.progression import score_progression
from trajecta.steps import Split, Step

EVIDENCE_SHARE = 0.3  # of the progress bar

# These two are named and not imported, since their libraries load slowly.
EXAMINE = Step(
    "analyses.trajectories.evidence_step:examine", "weighing the evidence", EVIDENCE_SHARE
)
COMPARE_SURVIVAL = Step("analyses.trajectories.survival_step:compare", "comparing survival", 0)


def prepare(work: Work) -> Split:
    spec, sets = work.spec, work.spec.sets()
    visits, biomarkers, filters, about_origin = read_data(work)
    share = 0.9 - (EVIDENCE_SHARE if spec.evidence else 0)
    summaries = []
    first: list[Step] = []
    second: list[Step] = []
    for index, group in enumerate(sets):
        work.control.report(index / len(sets))
        cohort = build_cohort(
            visits, {name: biomarkers[name] for name in group}, filters, work.memory
        )
        cohort.summary.sampling = sampling_for(spec, cohort.summary.included, work.memory)
        work.save(artifacts.COHORT.of(index), cohort)
        summaries.append(cohort.summary)
        if cohort.summary.sampling:
            samples, batches = sampling.plan(work, index, cohort, 0.9 * share / len(sets))
            first, second = first + samples, second + batches
        elif work.is_shared_out:
            first += tiles.steps(spec, index, cohort, 0.9 * share / len(sets))
    prepared = artifacts.Prepared(
        summaries, visits.dataset.summary.sha256, about_origin + visits.warnings
    )
    work.save(artifacts.PREPARED, prepared)
    rest = (share - sum(step.share for step in first + second)) / len(sets)
    searches = [Step.of(search_set, "clustering", rest, index=at) for at in range(len(sets))]
    return Split.in_rounds([first, second, searches], Step.of(select, "selecting", 0.05))


def read_data(
    work: Work,
) -> tuple[Visits, dict[str, Biomarker], dict[str, Bools | None], list[str]]:
    """Also returns whom each filter drops, and warnings on what time counts from."""
    spec = work.spec
    visits = read_visits(work.table(spec.required_dataset()), spec)
    about_origin = choose_origin(visits)
    names = dict.fromkeys(name for group in spec.sets() for name in group)
    biomarkers = {name: read_biomarker(visits, name) for name in names}
    return visits, biomarkers, _keep_patients(work, visits, biomarkers), about_origin


def _keep_patients(
    work: Work, visits: Visits, biomarkers: dict[str, Biomarker]
) -> dict[str, Bools | None]:
    """Save what describes the patients, and return whom each of the spec's filters drops."""
    spec = work.spec
    sources = Sources.open(visits, spec.patient_table, work.table)
    kept = Patients.read(sources, biomarkers, spec.covariate_options())
    if spec.survival:
        # Now, so that outcomes that cannot be read end the job before it has clustered.
        values = [each.values for each in biomarkers.values()]
        read_outcomes(sources, spec.survival, values)
    dropped: dict[str, Bools] = {}
    if spec.diagnosis:
        kept.diagnoses, dropped = read_diagnoses(sources, spec.diagnosis)
    work.save(artifacts.PATIENTS, kept)
    return {name: dropped.get(name) for name in spec.filters}


def select(work: Work) -> Split | Result:
    spec, prepared = work.spec, work.load(artifacts.PREPARED)
    sets = range(len(prepared.cohorts))
    models = [model for index in sets for model in work.load(artifacts.SUMMARIES.of(index))]
    if not (fitted := [model for model in models if not model.reason]):
        raise InputError(str(models[0].reason))
    table_names = ["labels", "patients", "models", "values", "courses", "trends"]
    if spec.diagnosis:
        _score_progression(work, sets, models)
        table_names.append("transitions")
    if spec.covariates:
        table_names.append("covariates")
    selected = selection.rank(models, spec.select_by)
    cohort = prepared.cohorts[(selected or fitted[0]).cohort]
    result = TrajectoriesResult(
        cohort=cohort,
        cohorts=prepared.cohorts,
        models=models,
        selected=selected.id if selected else None,
        selection=selected and selection.how_selected(selected, models, spec.select_by),
        data_warnings=prepared.warnings,
        warnings=warnings.about_selection(spec, models, selected, cohort)
        + prepared.warnings
        + about_cohort(cohort, spec)
        + warnings.about_irregular_visits(spec, cohort),
        spec=spec,
        data_sha256=prepared.sha256,
        versions=library_versions("scipy", "scikit-learn", "pandas", "minisom", "statsmodels"),
        table_names=table_names,
    )
    return _examine(work, result, bool(spec.survival)) if selected else result


def examine_model(work: Work, model: str) -> Split | Result:
    """The first step for another model of a finished job."""
    earlier = work.examined()
    assert isinstance(earlier, TrajectoriesResult)
    spec, result = work.spec, earlier.blank_for(model).attach(work.load)
    found = result.model()
    result.cohort = result.cohorts[found.cohort]
    own = warnings.about_model(spec, found, result.cohort) + about_cohort(result.cohort, spec)
    result.warnings = list(dict.fromkeys(own + result.warnings))
    if found.rank is None:
        return result
    if spec.evidence:
        series = result.prepared_view(found).preparation.apply(result.observed(found), spec)
        work.save(artifacts.SERIES.of(found.cohort), series)
    has_data = work.has_data()
    if spec.survival and not has_data:
        result.warnings.append(ERASED.format("survival"))
    return _examine(work, result, bool(spec.survival) and has_data)


def _examine(work: Work, result: TrajectoriesResult, with_survival: bool) -> Split | Result:
    """What is worked out for one model only."""
    if not (parts := [EXAMINE] * work.spec.evidence + [COMPARE_SURVIVAL] * with_survival):
        return result
    work.save(DRAFT, result)
    return Split(parts, Step.of(conclude, "concluding", 0, with_survival=with_survival))


def _score_progression(work: Work, sets: range, models: list[ModelSummary]) -> None:
    stages = work.load(artifacts.PATIENTS).diagnoses
    assert stages is not None
    change = (stages["last"] - stages["first"]).to_numpy()
    labelled = [
        (work.load(artifacts.MODELS.of(at)).labels, work.load(artifacts.COHORT.of(at)).reason < 0)
        for at in sets
    ]
    scores = score_progression(labelled, change, work.spec.seed, work.control)
    for model, score in zip(models, scores, strict=True):
        if score:
            model.progression_accuracy, model.progression_chance = score.accuracy, score.chance
            model.progression_majority, model.progression_p_value = score.majority, score.p_value


def conclude(work: Work, with_survival: bool) -> Result:
    result = work.load(DRAFT)
    if work.spec.evidence:
        result.evidence = work.load(artifacts.EVIDENCE)
    if with_survival:
        compared = work.load(artifacts.SURVIVAL)
        result.survival = compared.figures
        result.warnings += compared.warnings
        result.table_names += ["survival", "landmark"]
    return result
