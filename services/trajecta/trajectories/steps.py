"""The analysis as steps: prepare, search each set of biomarkers, select."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from trajecta.analysis import Result, Split, Step, Workspace, library_versions
from trajecta.arrays import Bools
from trajecta.clustering.contract import Fit, Space
from trajecta.clustering.placing import usual_distances
from trajecta.control import Control
from trajecta.errors import InputError
from trajecta.trajectories import evidence, sampling, selection, tiles
from trajecta.trajectories.capacity import sampling_for
from trajecta.trajectories.cohort import Biomarker, Cohort, build_cohort, read_biomarker
from trajecta.trajectories.filling import complete
from trajecta.trajectories.keeping import keep_models, keep_space
from trajecta.trajectories.outcomes import read_outcomes
from trajecta.trajectories.patients import Sources, read_covariate, read_diagnoses
from trajecta.trajectories.progression import score_progression
from trajecta.trajectories.representations import represent
from trajecta.trajectories.result import CohortSummary, Model, TrajectoriesResult, view_name
from trajecta.trajectories.search import Candidate, search
from trajecta.trajectories.spec import TrajectoriesSpec, View
from trajecta.trajectories.visits import Visits, read_visits

Work = Workspace[TrajectoriesSpec]


def prepare(work: Work) -> Split:
    spec, sets = work.spec, work.spec.sets()
    dataset = work.dataset(spec.required_dataset())
    visits = read_visits(dataset, spec)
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
        summaries.append(cohort.summary.model_dump())
        if cohort.summary.sampling:
            samples, stretches = sampling.plan(work, index, cohort, 0.9 * share / len(sets))
            first, second = first + samples, second + stretches
        elif work.is_shared_out:
            first += tiles.steps(spec, index, cohort, 0.9 * share / len(sets))
    work.save("prepared", {"cohorts": summaries, "sha256": dataset.summary.sha256})
    rest = (share - sum(step.share for step in first + second)) / len(sets)
    searches = [Step.of(search_set, "clustering", rest, index=at) for at in range(len(sets))]
    return Split.in_rounds([first, second, searches], Step.of(select, "selecting", 0.05))


def _keep_patients(
    work: Work, visits: Visits, biomarkers: dict[str, Biomarker]
) -> dict[str, Bools | None]:
    """Save what describes the patients, and return whom each of the spec's filters drops."""
    spec = work.spec
    second = work.dataset(spec.patient_table.dataset) if spec.patient_table else None
    sources = Sources.open(visits, spec, second)
    kept = {"ids": pa.table({"patient": visits.ids})}
    firsts = {name: sources.per_patient(each.values) for name, each in biomarkers.items()}
    kept["first_values"] = pd.DataFrame(firsts)
    if spec.survival:
        kept["outcomes"], kept["clock"] = read_outcomes(sources, spec.survival)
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
    keep_models(work, index, candidates, summary.included)


def _search_everyone(work: Work, index: int) -> Iterator[Candidate]:
    spec, cohort = work.spec, Cohort.from_plain(work.load(f"cohort-{index}"))
    series, scaling = complete(cohort.observed, cohort.times, cohort.summary.biomarkers, spec)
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
        warnings=selection.warnings(spec, models, selected, cohort),
        spec=spec,
        data_sha256=prepared["sha256"],
        versions=library_versions("scipy", "scikit-learn", "pandas", "minisom", "statsmodels"),
        table_names=["labels", "patients", "models", "values", "courses", "trends"]
        + ["transitions"] * bool(spec.diagnosis)
        + ["covariates"] * bool(spec.covariates),
    )
    return _follow_up(work, result) if selected else result


def _follow_up(work: Work, result: TrajectoriesResult) -> Split | Result:
    """What is worked out for the selected model only."""
    spec, model = work.spec, result.model()
    if not (spec.survival or spec.evidence):
        return result
    cohort = Cohort.from_plain(work.load(f"cohort-{model.cohort}"))
    labels = work.load(f"models-{model.cohort}")["labels"][result.row_of(model)].astype(np.int64)
    if spec.survival:
        from trajecta.trajectories.survival import analyse_survival  # statsmodels loads slowly

        patients, included = work.load("patients"), cohort.reason < 0
        outcomes = patients["outcomes"][included]
        # A last value comes after the landmark, so it cannot adjust for anything.
        early = [each.name for each in spec.covariate_options() if each.at == "first"]
        covariates = patients.get("covariates", outcomes)[early]
        about = {"model": model.id, "clock": patients["clock"]}
        result.survival, curves = analyse_survival(
            cohort, labels, outcomes, covariates, spec.survival.landmark, **about
        )
        work.save("survival", curves, keep=True)
        result.table_names.append("survival")
    if not spec.evidence:
        return result
    from trajecta.trajectories.evidence.steps import plan  # scikit-learn loads slowly

    work.save("selected", labels)
    return plan(work, result, cohort, labels)


def _all_failed(spec: TrajectoriesSpec, cohort: CohortSummary) -> Iterator[Candidate]:
    lost = "".join(f", {count} excluded as {name}" for name, count in cohort.excluded.items())
    reason = (
        f"Clustering needs two patients or more, and {', '.join(cohort.biomarkers)} has "
        f"{cohort.included}{lost}. Check the timeline and min_visits."
    )
    for index, method in enumerate(spec.methods):
        for k in method.ks or [0]:
            yield Candidate(index, View(method.representation), Fit(k=k or None, reason=reason))
