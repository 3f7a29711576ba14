"""Fitting and scoring the methods that see a cohort alike."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from trajecta.arrays import Ints, Singles
from trajecta.clustering.methods import Method, SearchOptions
from trajecta.clustering.representations import View
from trajecta.control import Control
from trajecta.distances.silhouette import mean_silhouettes, silhouette_samples
from trajecta.distances.space import Space
from trajecta.models.admissibility import Admissibility
from trajecta.models.base import Model, Unfitted
from trajecta.schema import finite


@dataclass
class Candidate:
    """One model of a search, or the reason why there is none, and how it fared."""

    method: int  # its place in the list of methods
    view: View
    outcome: Model | Unfitted
    silhouettes: Singles | None = None  # for each patient; NaN for those who were not scored
    silhouette: float | None = None
    silhouette_sample: int | None = None
    admissible: bool = False
    separated: bool | None = None

    @property
    def model(self) -> Model | None:
        return self.outcome if isinstance(self.outcome, Model) else None


def methods_by_view(
    methods: Iterable[tuple[int, Method]], typical_length: float
) -> dict[View, list[int]]:
    """The methods of one view share its matrix, and one pass over it to score them."""
    by_view = defaultdict(list)
    for index, method in methods:
        by_view[method.view(typical_length)].append(index)
    return by_view


def fit_methods(
    space: Space,
    view: View,
    methods: list[int],
    options: SearchOptions,
    seed: int,
    control: Control,
) -> list[Candidate]:
    candidates = []
    for at, index in enumerate(methods):
        method = options.methods[index]
        model = method.model(seed, options.admissibility)
        outcomes = model.fit_each_k(space, method.ks, control.piece(at, len(methods)))
        candidates += [Candidate(index, view, outcome) for outcome in outcomes]
    return candidates


def score(
    candidates: list[Candidate],
    space: Space,
    sample: Ints | None,
    admissibility: Admissibility,
    control: Control,
) -> None:
    """Set their silhouettes, whether they are admissible, and their models' usual distances.

    `space` holds the patients of `sample`, or else all of them.
    """
    scored = slice(None) if sample is None else sample
    alike = defaultdict(list)  # different methods often find the same clusters
    for candidate in candidates:
        if model := candidate.model:
            alike[model.labels_[scored].tobytes()].append((candidate, model))
    if not alike:
        return
    labelings = [np.frombuffer(labels, np.int64) for labels in alike]
    samples = silhouette_samples(space.distances(control), labelings, control)
    for group, row, mean in zip(alike.values(), samples, mean_silhouettes(samples), strict=True):
        for candidate, model in group:
            candidate.admissible = admissibility.allows(model.sizes_, len(model.labels_))
            candidate.silhouettes = np.full(len(model.labels_), np.nan, np.float32)
            candidate.silhouettes[scored], candidate.silhouette = row, finite(mean)
            candidate.silhouette_sample = None if sample is None else len(sample)
            model.measure_usual_distances(space, model.labels_[scored], control.silent())


def draw_samples(patients: int, size: int, count: int, seed: int) -> list[Ints]:
    """The first is the validation sample, whatever the count."""
    rng = np.random.default_rng([seed, 4])
    return [np.sort(rng.choice(patients, size, replace=False)) for _ in range(count)]
