"""The step that fits and scores all models of one set of biomarkers."""

from collections.abc import Iterator

import numpy as np

from trajecta.analyses.trajectories import artifacts, sampling, tiles
from trajecta.analyses.trajectories.model_summary import ModelSummary
from trajecta.analyses.trajectories.separation import mark_separated
from trajecta.analyses.trajectories.spec import TrajectoriesSpec, Work
from trajecta.clustering.capacity import most_scored
from trajecta.clustering.representations import View, represent
from trajecta.clustering.search import Candidate, draw_samples, fit_methods, methods_by_view, score
from trajecta.cohort.cohort import Cohort
from trajecta.cohort.preparation import learn_preparation
from trajecta.cohort.summary import CohortSummary
from trajecta.control import Control
from trajecta.distances.space import Space
from trajecta.models.base import Unfitted

# From this many patients on, the starts of a fit are compared on the validation sample.
MANY_PATIENTS = 100_000


def search_set(work: Work, index: int) -> None:
    cohort = work.load(artifacts.COHORT.of(index))
    summary = cohort.summary
    if summary.included < 2:
        candidates = list(_all_failed(work.spec, summary))
    else:
        candidates = sampling.gather(work, index) if summary.sampling else []
        candidates += _search_everyone(work, index, cohort)
    if work.spec.select_by == "separation":
        mark_separated(work, index, candidates)
    _keep(work, index, summary, sorted(candidates, key=lambda candidate: candidate.method))


def _search_everyone(work: Work, index: int, cohort: Cohort) -> list[Candidate]:
    """The methods that do not work on samples."""
    spec, summary = work.spec, cohort.summary
    methods = [
        (at, method)
        for at, method in enumerate(spec.methods)
        if not (summary.sampling and spec.is_for_samples(method))
    ]
    if not methods:
        return []
    preparation, series = learn_preparation(cohort, spec)
    if spec.evidence and not summary.sampling:
        work.save(artifacts.SERIES.of(index), series)
    by_view, candidates = methods_by_view(methods, series.typical_length), []
    for at, (view, indexes) in enumerate(by_view.items()):
        space, feature_scaling = represent(view, series, cohort.times)
        control = work.control.piece(at, len(by_view))
        found = _search_view(work, index, cohort, view, space, indexes, control)
        has_members = any(each.model and each.model.refers_to_members_ for each in found)
        kept = artifacts.PreparedView(
            preparation, feature_scaling, space.items if has_members else None
        )
        work.save(artifacts.VIEW.of(index, view.key), kept)
        candidates += found
        del space  # before the next matrix is made
    return candidates


def _search_view(
    work: Work,
    index: int,
    cohort: Cohort,
    view: View,
    space: Space,
    methods: list[int],
    control: Control,
) -> list[Candidate]:
    spec, n = work.spec, len(space)
    needs_matrix = any(spec.methods[at].matrices for at in methods)
    scored = n if needs_matrix else most_scored(spec, n, work.memory)
    # Distances are a small part of the work for short series, and nearly all for long ones.
    measuring = float(np.clip(view.distance.pair_cost(space.items) / 500, 0.1, 0.9))
    sample = None
    if scored == n:
        if work.is_shared_out:
            space = Space(space.items, space.distance, tiles.gather(work, index, cohort, view))
        space.distances(control.between(0, measuring))
    else:
        (sample,) = draw_samples(n, scored, 1, spec.seed)
        space.exemplars = sample if n >= MANY_PATIENTS else None
    rest = control.between(measuring, 1)
    fitting = len(methods) / (len(methods) + 1)
    candidates = fit_methods(space, view, methods, spec, spec.seed, rest.between(0, fitting))
    scored_space = space if sample is None else space.subset(sample)
    score(candidates, scored_space, sample, spec.admissibility, rest.between(fitting, 1))
    if spec.keep_distances:
        work.save(artifacts.DISTANCES.of(index, view.key), space.distances(control))
    return candidates


def _all_failed(spec: TrajectoriesSpec, cohort: CohortSummary) -> Iterator[Candidate]:
    lost = "".join(f", {count} excluded as {name}" for name, count in cohort.excluded.items())
    reason = (
        f"Clustering needs two patients or more, and {', '.join(cohort.biomarkers)} has "
        f"{cohort.included}{lost}. Check the timeline and min_visits."
    )
    for index, method in enumerate(spec.methods):
        view = View(method.representation, method.chosen_distance())
        for k in method.k_of_each_model:
            yield Candidate(index, view, Unfitted(k, reason))


def _keep(work: Work, index: int, cohort: CohortSummary, candidates: list[Candidate]) -> None:
    shape = len(candidates), cohort.included
    kept = artifacts.FittedModels(
        labels=np.full(shape, -1, np.int32),
        silhouettes=np.full(shape, np.nan, np.float32),
        states=[None] * len(candidates),
        layouts=[None] * len(candidates),
    )
    for row, candidate in enumerate(candidates):
        if model := candidate.model:
            kept.labels[row], kept.silhouettes[row] = model.labels_, candidate.silhouettes
            kept.states[row] = model.state(with_members=False)
            if row == 0 or candidate.method != candidates[row - 1].method:
                kept.layouts[row] = model.layout_
    work.save(artifacts.MODELS.of(index), kept)
    earlier = index * work.spec.models_per_set()
    summaries = [
        _summary(f"m{earlier + number}", index, cohort, work.spec, candidate)
        for number, candidate in enumerate(candidates, start=1)
    ]
    work.save(artifacts.SUMMARIES.of(index), summaries)


def _summary(
    model_id: str, index: int, cohort: CohortSummary, spec: TrajectoriesSpec, candidate: Candidate
) -> ModelSummary:
    method, outcome = spec.methods[candidate.method], candidate.outcome
    options = {name: value for name, value in method.model_options().items() if value is not None}
    summary = ModelSummary(
        id=model_id,
        cohort=index,
        biomarkers=cohort.biomarkers,
        method=candidate.method,
        representation=method.representation,
        algorithm=method.algorithm,
        parameters=dict(candidate.view.distance) | options,
        silhouette=candidate.silhouette,
        silhouette_sample=candidate.silhouette_sample,
        admissible=candidate.admissible,
        separated=candidate.separated,
    )
    if isinstance(outcome, Unfitted):
        summary.k, summary.reason = outcome
    else:
        summary.searched = [name for name in outcome.settings_ if name not in options]
        summary.parameters |= outcome.settings_
        summary.scores, summary.k, summary.sizes = (
            outcome.scores_,
            outcome.n_clusters_,
            outcome.sizes_,
        )
        summary.noise = cohort.included - sum(outcome.sizes_)
    return summary
