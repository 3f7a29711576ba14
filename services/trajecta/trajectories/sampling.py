"""Cohorts too large for a full matrix, after CLARA (Kaufman and Rousseeuw 1990).

Several samples are clustered. For each model, the prototypes that cost least on one more sample,
the jury, then place everyone, a stretch of patients at a time. The jury also gives the silhouettes.
Samples and stretches are steps, and each loads only its own patients.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from trajecta.analysis import Step, Workspace
from trajecta.arrays import Ints
from trajecta.clustering.contract import Fit, Space
from trajecta.clustering.fitting import fit, renumbered
from trajecta.clustering.options import ALGORITHMS
from trajecta.clustering.placing import nearest_prototypes, usual_distances
from trajecta.distance.dtw import pair_cost
from trajecta.distance.series import Series
from trajecta.trajectories.capacity import SAMPLES
from trajecta.trajectories.cohort import Cohort
from trajecta.trajectories.keeping import fill_cohort, keep_space
from trajecta.trajectories.representations import represent
from trajecta.trajectories.search import Candidate, methods_by_view, score
from trajecta.trajectories.spec import TrajectoriesSpec, View
from trajecta.trajectories.tiles import MOST_TILES, TILE_COST

Work = Workspace[TrajectoriesSpec]

STRETCH = 125_000  # patients, or fewer if their series are long


def plan(work: Work, index: int, cohort: Cohort, share: float) -> tuple[list[Step], list[Step]]:
    """Save each step's patients. Returns the steps that cluster, and those that place."""
    spec, sampling, n = work.spec, cohort.summary.sampling, cohort.summary.included
    assert sampling is not None
    series, scaling = fill_cohort(work, index, cohort)
    views, spaces = methods_by_view(spec.methods, series), []
    for view in views:
        space, feature_scaling = represent(view, series, cohort.times)
        keep_space(work, index, view, scaling, feature_scaling)
        spaces.append(space)

    def save(name: str, patients: Ints) -> None:
        work.control.silent().report(0)
        taken = [
            (each.items.take(patients).to_plain(), each.metric, each.radius) for each in spaces
        ]
        work.save(name, taken)

    rng = np.random.default_rng([spec.seed, 4])
    jury, *samples = (np.sort(rng.choice(n, sampling.size, False)) for _ in range(SAMPLES + 1))
    cells = n * sum(
        pair_cost(space.items, space.radius) * sum(sum(spec.methods[at].ks) for at in methods)
        for space, methods in zip(spaces, views.values(), strict=True)
    )
    count = min(math.ceil(max(n / STRETCH, cells / TILE_COST)), MOST_TILES, n)
    save(f"jury-{index}", jury)
    for number, patients in enumerate(samples):
        save(f"sample-{index}-{number}", patients)
    for number, patients in enumerate(np.array_split(np.arange(n), count)):
        save(f"stretch-{index}-{number}", patients)
    listed = [(*view, methods) for view, methods in views.items()]
    work.save(f"plan-{index}", {"jury": jury, "stretches": count, "views": listed})
    return (
        [
            Step.of(
                cluster_sample, "clustering samples", share / 2 / SAMPLES, index=index, number=at
            )
            for at in range(SAMPLES)
        ],
        [
            Step.of(place_stretch, "placing everyone", share / 2 / count, index=index, number=at)
            for at in range(count)
        ],
    )


def cluster_sample(work: Work, index: int, number: int) -> None:
    spec, views, rows = work.spec, work.load(f"plan-{index}")["views"], []
    spaces = zip(
        _spaces(work, f"sample-{index}-{number}"), _spaces(work, f"jury-{index}"), strict=True
    )
    for at, (space, jury) in enumerate(spaces):
        methods = views[at][2]
        for place, method in enumerate(methods):
            options = spec.methods[method]
            control = work.control.piece(at, len(views)).piece(place, len(methods))
            for found in fit(space, options, spec.seed + number, spec.admissibility, control):
                row = {"view": at, "method": method, "k": found.k, "reason": found.reason}
                if found.prototypes is not None:
                    nearest = jury.distances_to(found.prototypes, control.silent()).min(axis=1)
                    power = ALGORITHMS[options.algorithm].cost_power or 1
                    row |= {"cost": (nearest**power).sum(), **found.prototypes.to_plain()}
                rows.append(row)
    work.save(f"fits-{index}-{number}", rows)


def place_stretch(work: Work, index: int, number: int) -> None:
    best = _best(work, index)
    labels: dict[str, np.ndarray] = {}
    for at, space in enumerate(_spaces(work, f"stretch-{index}-{number}")):
        models = [each for each in best if each["view"] == at and not each["reason"]]
        if models:
            control = work.control.piece(at, best[-1]["view"] + 1)
            rows = nearest_prototypes(space, [_prototypes(each) for each in models], control)
            labels |= {_name(each): row for each, row in zip(models, rows, strict=True)}
    work.save(f"placed-{index}-{number}", labels)


def gather(work: Work, index: int) -> Iterator[Candidate]:
    planned, best = work.load(f"plan-{index}"), _best(work, index)
    placed = [work.load(f"placed-{index}-{number}") for number in range(planned["stretches"])]
    views, patients = planned["views"], planned["jury"]

    def with_everyone(model: dict[str, Any]) -> Fit:
        if model["reason"]:
            return Fit(k=model["k"], reason=f"In every sample: {model['reason']}")
        labels = np.concatenate([stretch[_name(model)] for stretch in placed], dtype=np.int64)
        return renumbered(Fit(labels, _prototypes(model), k=model["k"]))

    for at, jury in enumerate(_spaces(work, f"jury-{index}")):
        view, control = View(*views[at][:2]), work.control.piece(at, len(views))
        candidates = [
            Candidate(each["method"], view, with_everyone(each))
            for each in best
            if each["view"] == at
        ]
        score(jury, candidates, work.spec.admissibility, control, patients)
        for candidate in candidates:
            if (labels := candidate.fit.labels) is not None:
                on_jury = replace(candidate.fit, labels=labels[patients])
                candidate.usual_distances = usual_distances(jury, on_jury, control.silent())
        yield from candidates


def _spaces(work: Work, name: str) -> Iterator[Space]:
    """One for each view. They come one by one, so that each matrix is let go before the next."""
    return (Space(Series(**items), metric, radius) for items, metric, radius in work.load(name))


def _best(work: Work, index: int) -> list[dict[str, Any]]:
    """For each model, the fit of the sample that cost least."""
    samples = [
        sorted(work.load(f"fits-{index}-{number}"), key=lambda m: (m["view"], m["method"], m["k"]))
        for number in range(SAMPLES)
    ]
    rivals = zip(*samples, strict=True)
    return [min(fits, key=lambda model: model.get("cost", math.inf)) for fits in rivals]


def _prototypes(model: dict[str, Any]) -> Series:
    return Series(model["values"], model["offsets"])


def _name(model: dict[str, Any]) -> str:
    return f"{model['method']}-{model['k']}"
