"""Cohorts too large for a full matrix, after CLARA (Kaufman and Rousseeuw 1990).

Several samples are clustered. For each model, the centres with the least loss on a validation
sample then place everyone, a batch of patients at a time. That sample also gives the silhouettes.
Samples and batches are steps, and each loads only its own patients.
"""

import math
from collections.abc import Iterator

import numpy as np

from trajecta.analyses.trajectories import artifacts
from trajecta.analyses.trajectories.artifacts import SampleFit
from trajecta.analyses.trajectories.spec import TrajectoriesSpec, Work
from trajecta.analyses.trajectories.tiles import MOST_TILES, TILE_COST
from trajecta.arrays import Ints
from trajecta.artifact import Artifact
from trajecta.clustering.capacity import SAMPLES
from trajecta.clustering.representations import View, represent
from trajecta.clustering.search import Candidate, draw_samples, fit_methods, methods_by_view, score
from trajecta.cohort.cohort import Cohort
from trajecta.cohort.preparation import learn_preparation
from trajecta.distances.space import Space
from trajecta.models.base import Model, Unfitted
from trajecta.models.centres import CentreModel, predict_together
from trajecta.series import Series
from trajecta.steps import Step

BATCH = 125_000  # patients, or fewer if their series are long


def plan(work: Work, index: int, cohort: Cohort, share: float) -> tuple[list[Step], list[Step]]:
    """Save each step's patients. Returns the steps that cluster, and those that place."""
    spec, sampling, n = work.spec, cohort.summary.sampling, cohort.summary.included
    assert sampling is not None
    preparation, series = learn_preparation(cohort, spec)
    if spec.evidence:
        work.save(artifacts.SERIES.of(index), series)
    # The search saves the views that other methods have too.
    others = {m.view(series.typical_length) for m in spec.methods if not spec.is_for_samples(m)}
    items, cells = [], 0.0
    for view, methods in _views(spec, series.typical_length).items():
        space, feature_scaling = represent(view, series, cohort.times)
        if view not in others:
            kept = artifacts.PreparedView(preparation, feature_scaling)
            work.save(artifacts.VIEW.of(index, view.key), kept)
        items.append(space.items)
        centres = sum(sum(spec.methods[at].ks) for at in methods)
        cells += n * centres * view.distance.pair_cost(space.items)

    def save(artifact: Artifact[list[Series]], patients: Ints) -> None:
        work.control.silent().report(0)
        work.save(artifact, [each.take(patients) for each in items])

    validation_sample, *samples = draw_samples(n, sampling.size, SAMPLES + 1, spec.seed)
    batches = min(math.ceil(max(n / BATCH, cells / TILE_COST)), MOST_TILES, n)
    save(artifacts.VALIDATION_SAMPLE.of(index), validation_sample)
    for number, patients in enumerate(samples):
        save(artifacts.SAMPLE.of(index, number), patients)
    for number, patients in enumerate(np.array_split(np.arange(n), batches)):
        save(artifacts.BATCH.of(index, number), patients)
    planned = artifacts.SamplingPlan(series.typical_length, validation_sample, batches)
    work.save(artifacts.SAMPLING_PLAN.of(index), planned)
    clustering = [
        Step.of(cluster_sample, "clustering samples", share / 2 / SAMPLES, index=index, number=at)
        for at in range(SAMPLES)
    ]
    placing = [
        Step.of(place_batch, "placing everyone", share / 2 / batches, index=index, number=at)
        for at in range(batches)
    ]
    return clustering, placing


def cluster_sample(work: Work, index: int, number: int) -> None:
    spec, views, fits = work.spec, _planned_views(work, index), []
    samples = _spaces(work, views, artifacts.SAMPLE.of(index, number))
    validations = _spaces(work, views, artifacts.VALIDATION_SAMPLE.of(index))
    for at, (view, sample, validation) in enumerate(zip(views, samples, validations, strict=True)):
        control = work.control.piece(at, len(views))
        for each in fit_methods(sample, view, views[view], spec, spec.seed + number, control):
            if isinstance(outcome := each.outcome, Unfitted):
                fits.append(SampleFit(each.method, outcome.k, reason=outcome.reason))
            else:
                assert isinstance(outcome, CentreModel)
                loss = outcome.loss(validation, control.silent())
                fits.append(SampleFit(each.method, outcome.n_clusters_, outcome.state(), loss))
    work.save(artifacts.SAMPLE_FITS.of(index, number), fits)


def place_batch(work: Work, index: int, number: int) -> None:
    best, views = _best_fits(work, index), _planned_views(work, index)
    labels: dict[str, np.ndarray] = {}
    batches = _spaces(work, views, artifacts.BATCH.of(index, number))
    for at, (methods, batch) in enumerate(zip(views.values(), batches, strict=True)):
        if fits := [fit for fit in best if fit.method in methods and fit.state]:
            models = [_restored(work.spec, fit) for fit in fits]
            rows = predict_together(models, batch, work.control.piece(at, len(views)))
            labels |= {_name(fit): row for fit, row in zip(fits, rows, strict=True)}
    work.save(artifacts.BATCH_LABELS.of(index, number), labels)


def gather(work: Work, index: int) -> list[Candidate]:
    """The best models, each with the labels of everyone."""
    planned, best = work.load(artifacts.SAMPLING_PLAN.of(index)), _best_fits(work, index)
    placed = [work.load(artifacts.BATCH_LABELS.of(index, at)) for at in range(planned.batches)]

    def with_everyone(fit: SampleFit) -> Model | Unfitted:
        if fit.state is None:
            return Unfitted(fit.k, f"In every sample: {fit.reason}")
        labels = np.concatenate([batch[_name(fit)] for batch in placed], dtype=np.int64)
        return _restored(work.spec, fit).take_labels(labels).with_all_clusters()

    views, candidates = _views(work.spec, planned.typical_length), []
    validations = _spaces(work, views, artifacts.VALIDATION_SAMPLE.of(index))
    for at, (view, validation) in enumerate(zip(views, validations, strict=True)):
        fits = [fit for fit in best if fit.method in views[view]]
        found = [Candidate(fit.method, view, with_everyone(fit)) for fit in fits]
        control = work.control.piece(at, len(views))
        score(found, validation, planned.validation_sample, work.spec.admissibility, control)
        candidates += found
    return candidates


def _views(spec: TrajectoriesSpec, typical_length: float) -> dict[View, list[int]]:
    methods = [
        (at, method) for at, method in enumerate(spec.methods) if spec.is_for_samples(method)
    ]
    return methods_by_view(methods, typical_length)


def _planned_views(work: Work, index: int) -> dict[View, list[int]]:
    return _views(work.spec, work.load(artifacts.SAMPLING_PLAN.of(index)).typical_length)


def _spaces(
    work: Work, views: dict[View, list[int]], patients: Artifact[list[Series]]
) -> Iterator[Space]:
    """They come one by one, so that each matrix is let go before the next."""
    for view, items in zip(views, work.load(patients), strict=True):
        yield Space(items, view.distance)


def _best_fits(work: Work, index: int) -> list[SampleFit]:
    """For each model, the fit of the sample with the least loss."""
    samples = [
        sorted(work.load(artifacts.SAMPLE_FITS.of(index, at)), key=lambda f: (f.method, f.k))
        for at in range(SAMPLES)
    ]
    return [
        min(rivals, key=lambda fit: math.inf if fit.loss is None else fit.loss)
        for rivals in zip(*samples, strict=True)
    ]


def _restored(spec: TrajectoriesSpec, fit: SampleFit) -> Model:
    assert fit.state is not None
    return spec.methods[fit.method].model().with_k(fit.k).restore(fit.state)


def _name(fit: SampleFit) -> str:
    return f"{fit.method}-{fit.k}"
