"""The analysis as steps: prepare, search each set of biomarkers, select."""

from typing import Any

import numpy as np
import pyarrow as pa

from trajecta.analysis import Result, Split, Step, Workspace, library_versions
from trajecta.clustering.contract import Fit, Space
from trajecta.control import Control
from trajecta.errors import InputError
from trajecta.trajectories import selection
from trajecta.trajectories.cohort import Cohort, build_cohort, read_biomarker
from trajecta.trajectories.filling import complete
from trajecta.trajectories.result import CohortSummary, Model, TrajectoriesResult, distances_name
from trajecta.trajectories.search import Candidate, View, search
from trajecta.trajectories.spec import TrajectoriesSpec
from trajecta.trajectories.visits import read_visits

Work = Workspace[TrajectoriesSpec]


def prepare(work: Work) -> Split:
    spec, sets = work.spec, work.spec.sets()
    dataset = work.dataset(spec.dataset)
    visits = read_visits(dataset, spec)
    names = dict.fromkeys(name for group in sets for name in group)
    biomarkers = {name: read_biomarker(visits, name) for name in names}
    work.save("patients", {"ids": pa.table({"patient": visits.ids})}, keep=True)
    summaries = []
    for index, group in enumerate(sets):
        work.control.report(index / len(sets))
        cohort = build_cohort(visits, {name: biomarkers[name] for name in group}, {}, work.memory)
        work.save(f"cohort-{index}", cohort.to_plain(), keep=True)
        summaries.append(cohort.summary.model_dump())
    work.save("prepared", {"cohorts": summaries, "sha256": dataset.summary.sha256})
    parts = [Step.of(search_set, "clustering", 0.9 / len(sets), index=i) for i in range(len(sets))]
    return Split(parts, Step.of(select, "selecting", 0.05))


def search_set(work: Work, index: int) -> None:
    spec, cohort = work.spec, Cohort.from_plain(work.load(f"cohort-{index}"))
    if cohort.summary.included < 2:
        candidates = _all_failed(spec, cohort.summary)
    else:
        series, _ = complete(cohort.transformed(spec), cohort.times, spec.fill_baseline, spec.scale)

        def space_of(view: View, control: Control) -> Space:
            space = Space(series, "dtw", view[1])
            space.distances(control)
            if spec.keep_distances:
                work.save(distances_name(index, *view), space.condensed, keep=True)
            return space

        found = search(series, spec.methods, space_of, spec.admissibility, spec.seed, work.control)
        candidates = sorted(found, key=lambda candidate: candidate.method)

    labels = np.full((len(candidates), cohort.summary.included), -1, np.int32)
    silhouettes = np.full(labels.shape, np.nan, np.float32)
    for row, candidate in enumerate(candidates):
        if candidate.fit.labels is not None:
            labels[row], silhouettes[row] = candidate.fit.labels, candidate.silhouettes
    prototypes = [candidate.fit.prototypes for candidate in candidates]
    kept = {
        "rows": [_row(spec, candidate, cohort.summary.included) for candidate in candidates],
        "labels": labels,
        "silhouettes": silhouettes,
        "prototypes": [None if each is None else each.to_lists() for each in prototypes],
    }
    work.save(f"models-{index}", kept, keep=True)


def select(work: Work) -> Result:
    spec, prepared = work.spec, work.load("prepared")
    cohorts = [CohortSummary(**summary) for summary in prepared["cohorts"]]
    models: list[Model] = []
    for index, cohort in enumerate(cohorts):
        for row in work.load(f"models-{index}")["rows"]:
            models.append(
                Model(id=f"m{len(models) + 1}", cohort=index, biomarkers=cohort.biomarkers, **row)
            )
    if not (fitted := [model for model in models if not model.reason]):
        raise InputError(str(models[0].reason))
    selected = selection.rank(models, spec.select_by)
    cohort = cohorts[(selected or fitted[0]).cohort]
    return TrajectoriesResult(
        cohort=cohort,
        cohorts=cohorts,
        models=models,
        selected=selected.id if selected else None,
        warnings=selection.warnings(spec, models, selected, cohort),
        spec=spec,
        data_sha256=prepared["sha256"],
        versions=library_versions("scipy", "scikit-learn", "pandas"),
        table_names=["labels", "models"],
    )


def _all_failed(spec: TrajectoriesSpec, cohort: CohortSummary) -> list[Candidate]:
    lost = "".join(f", {count} excluded as {name}" for name, count in cohort.excluded.items())
    reason = (
        f"Clustering needs two patients or more, and {', '.join(cohort.biomarkers)} has "
        f"{cohort.included}{lost}. Check the timeline and min_visits."
    )
    return [
        Candidate(index, (method.representation, None), Fit(k=k or None, reason=reason))
        for index, method in enumerate(spec.methods)
        for k in method.ks or [0]
    ]


def _row(spec: TrajectoriesSpec, candidate: Candidate, included: int) -> dict[str, Any]:
    method, found = spec.methods[candidate.method], candidate.fit
    options = method.model_dump(exclude={"algorithm", "k", "representation", "radius"})
    radius = {"radius": candidate.view[1]} if method.representation == "dtw" else {}
    return {
        "method": candidate.method,
        "representation": method.representation,
        "algorithm": method.algorithm,
        "parameters": radius
        | {k: v for k, v in options.items() if v is not None}
        | found.parameters,
        "k": found.k,
        "sizes": found.sizes,
        "noise": 0 if found.reason else included - sum(found.sizes),
        "silhouette": candidate.silhouette,
        "admissible": candidate.admissible,
        "reason": found.reason,
    }
