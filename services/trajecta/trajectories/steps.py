"""The analysis as steps: prepare, search each set of biomarkers, select."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa

from trajecta.analysis import Result, Split, Step, Workspace, library_versions
from trajecta.arrays import Bools
from trajecta.clustering.contract import Fit, Space
from trajecta.clustering.placing import usual_distances
from trajecta.control import Control
from trajecta.errors import InputError
from trajecta.trajectories import evidence, sampling, selection, tiles, warnings
from trajecta.trajectories.capacity import sampling_for
from trajecta.trajectories.cohort import Biomarker, Cohort, build_cohort, read_biomarker
from trajecta.trajectories.evidence.result import Evidence
from trajecta.trajectories.evidence.separation import mark_separated
from trajecta.trajectories.keeping import fill_cohort, keep_models, keep_space, load_draft
from trajecta.trajectories.origin import choose_origin
from trajecta.trajectories.patients import Sources, read_covariate, read_diagnoses
from trajecta.trajectories.progression import score_progression
from trajecta.trajectories.representations import represent
from trajecta.trajectories.result import CohortSummary, Model, TrajectoriesResult, view_name
from trajecta.trajectories.search import Candidate, search
from trajecta.trajectories.spec import TrajectoriesSpec, View
from trajecta.trajectories.survival.outcomes import read_outcomes
from trajecta.trajectories.survival.result import Survival
from trajecta.trajectories.visits import Visits, read_visits

Work = Workspace[TrajectoriesSpec]


def prepare(work: Work) -> Split:
    spec, sets = work.spec, work.spec.sets()
    dataset = work.dataset(spec.required_dataset())
    visits = read_visits(dataset, spec)
    about_origin = choose_origin(visits)
    names = dict.fromkeys(name for group in sets for name in group)
    biomarkers = {name: read_biomarker(visits, name) for name in names}
    filters = _keep_patients(work, visits, biomarkers)
    share = 0.9 - evidence.SHARE * spec.evidence
    summaries = []
    first: list[Step] = []
    second: list[Step] = []
    for index, group in enumerate(sets):
        work.control.report(index / len(sets))
        cohort = build_cohort(
            visits, {name: biomarkers[name] for name in group}, filters, work.memory
        )
        cohort.summary.sampling = sampling_for(spec, cohort.summary.included, work.memory)
        work.save(f"cohort-{index}", cohort.to_plain(), keep=True)
        summaries.append(cohort.summary.model_dump(mode="json"))
        if cohort.summary.sampling:
            samples, stretches = sampling.plan(work, index, cohort, 0.9 * share / len(sets))
            first, second = first + samples, second + stretches
        elif work.is_shared_out:
            first += tiles.steps(spec, index, cohort, 0.9 * share / len(sets))
    prepared = {
        "cohorts": summaries,
        "sha256": dataset.summary.sha256,
        "warnings": about_origin + visits.warnings,
    }
    work.save("prepared", prepared)
    rest = (share - sum(step.share for step in first + second)) / len(sets)
    searches = [Step.of(search_set, "clustering", rest, index=at) for at in range(len(sets))]
    return Split.in_rounds([first, second, searches], Step.of(select, "selecting", 0.05))


def _keep_patients(
    work: Work, visits: Visits, biomarkers: dict[str, Biomarker]
) -> dict[str, Bools | None]:
    """Save what describes the patients, and return whom each of the spec's filters drops."""
    spec = work.spec
    sources = Sources.open(visits, spec.patient_table, work.dataset)
    kept = {"ids": pa.table({"patient": visits.ids})}
    firsts = {name: sources.per_patient(each.values) for name, each in biomarkers.items()}
    kept["first_values"] = pd.DataFrame(firsts)
    if spec.survival:
        # Now, so that outcomes that cannot be read end the job before it has clustered.
        values = [each.values for each in biomarkers.values()]
        work.save("outcomes", read_outcomes(sources, spec.survival, values)._asdict())
    dropped: dict[str, Bools] = {}
    if spec.diagnosis:
        kept["diagnoses"], dropped = read_diagnoses(sources, spec.diagnosis)
    if spec.covariates:
        columns = {each.name: read_covariate(sources, each) for each in spec.covariate_options()}
        kept["covariates"] = pd.DataFrame(columns)
    work.save("patients", kept, keep=True)
    return {name: dropped.get(name) for name in spec.filters}


def search_set(work: Work, index: int) -> None:
    summary = CohortSummary(**work.load("prepared")["cohorts"][index])
    if summary.included < 2:
        candidates = _all_failed(work.spec, summary)
    elif summary.sampling:
        candidates = sampling.gather(work, index)
    else:
        candidates = _search_everyone(work, index)
    found = list(candidates)
    if work.spec.select_by == "separation":
        mark_separated(work, index, found)
    keep_models(work, index, found, summary.included)


def _search_everyone(work: Work, index: int) -> Iterator[Candidate]:
    spec, cohort = work.spec, Cohort.from_plain(work.load(f"cohort-{index}"))
    series, scaling = fill_cohort(work, index, cohort)
    learned = {}

    def space_of(view: View, control: Control) -> Space:
        space, learned[view] = represent(view, series, cohort.times)
        if work.is_shared_out and view.representation == "dtw":
            space.condensed = tiles.gather(work, index, cohort, view.radius)
        space.distances(control)
        return space

    def keep(space: Space, candidates: list[Candidate]) -> None:
        view, fitted = candidates[0].view, [each for each in candidates if not each.fit.reason]
        for candidate in fitted:
            candidate.usual_distances = usual_distances(space, candidate.fit, work.control.silent())
        members = space.items if any(each.fit.prototypes is None for each in fitted) else None
        keep_space(work, index, view, scaling, learned[view], members)
        if spec.keep_distances:
            work.save(view_name("distances", index, view), space.condensed, keep=True)

    return search(series, spec.methods, space_of, spec.admissibility, spec.seed, work.control, keep)


def select(work: Work) -> Split | Result:
    spec, prepared = work.spec, work.load("prepared")
    cohorts = [CohortSummary(**summary) for summary in prepared["cohorts"]]
    models: list[Model] = []
    sets = []
    for index, cohort in enumerate(cohorts):
        kept = work.load(f"models-{index}")
        of_set = [
            Model(id=f"m{number}", cohort=index, biomarkers=cohort.biomarkers, **row)
            for number, row in enumerate(kept["rows"], start=len(models) + 1)
        ]
        models += of_set
        if spec.diagnosis:
            sets.append((of_set, kept["labels"], work.load(f"cohort-{index}")["reason"] < 0))
    if spec.diagnosis:
        stages = work.load("patients")["diagnoses"]
        change = (stages["last"] - stages["first"]).to_numpy()
        score_progression(sets, change, spec.seed, work.control)
    if not (fitted := [model for model in models if not model.reason]):
        raise InputError(str(models[0].reason))
    selected = selection.rank(models, spec.select_by)
    cohort = cohorts[(selected or fitted[0]).cohort]
    result = TrajectoriesResult(
        cohort=cohort,
        cohorts=cohorts,
        models=models,
        selected=selected.id if selected else None,
        warnings=warnings.about_selection(spec, models, selected, cohort)
        + prepared["warnings"]
        + warnings.about_cohort(cohort, spec),
        spec=spec,
        data_sha256=prepared["sha256"],
        versions=library_versions("scipy", "scikit-learn", "pandas", "minisom", "statsmodels"),
        table_names=["labels", "patients", "models", "values", "courses", "trends"]
        + ["transitions"] * bool(spec.diagnosis)
        + ["covariates"] * bool(spec.covariates),
    )
    # What is worked out for the selected model only. Their libraries load slowly, hence the names.
    parts = []
    if selected and spec.evidence:
        parts += [
            Step("trajectories.evidence.steps:examine", "weighing the evidence", evidence.SHARE)
        ]
    if selected and spec.survival:
        parts += [Step("trajectories.survival.steps:compare", "comparing survival", 0)]
    if not parts:
        return result
    work.save("draft", {"json": result.model_dump_json()})
    return Split(parts, Step.of(conclude, "concluding", 0))


def conclude(work: Work) -> Result:
    result = load_draft(work)
    if work.spec.evidence:
        result.evidence = Evidence(**work.load("evidence"))
    if work.spec.survival:
        compared = work.load("compared")
        result.survival = Survival(**compared["survival"])
        result.warnings += compared["warnings"]
        result.table_names += ["survival", "landmark"]
    return result


def _all_failed(spec: TrajectoriesSpec, cohort: CohortSummary) -> Iterator[Candidate]:
    lost = "".join(f", {count} excluded as {name}" for name, count in cohort.excluded.items())
    reason = (
        f"Clustering needs two patients or more, and {', '.join(cohort.biomarkers)} has "
        f"{cohort.included}{lost}. Check the timeline and min_visits."
    )
    for index, method in enumerate(spec.methods):
        for k in method.ks or [0]:
            yield Candidate(index, View(method.representation), Fit(k=k or None, reason=reason))
