"""Fitting and scoring every method of a spec on one cohort."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from trajecta.arrays import Floats
from trajecta.clustering.contract import Fit, Space
from trajecta.clustering.fitting import fit
from trajecta.clustering.options import Admissibility
from trajecta.control import Control
from trajecta.distance.series import Series
from trajecta.evaluation.silhouette import mean_silhouettes, silhouette_samples
from trajecta.trajectories.spec import Method, View


@dataclass
class Candidate:
    method: int  # its place in the list of methods
    view: View
    fit: Fit
    silhouettes: Floats | None = None
    silhouette: float | None = None
    admissible: bool = False
    usual_distances: list[float] | None = None


def view_of(method: Method, series: Series) -> View:
    if method.representation != "dtw":
        return View(method.representation)
    if method.radius == "auto":
        return View("dtw", math.ceil(np.median(series.lengths) / 10))
    return View("dtw", method.radius)


def search(
    series: Series,
    methods: list[Method],
    space_of: Callable[[View, Control], Space],
    admissibility: Admissibility,
    seed: int,
    control: Control,
    finish: Callable[[Space, list[Candidate]], None] = lambda _space, _candidates: None,
) -> Iterator[Candidate]:
    """Methods that see the patients alike share one matrix and one pass to score them.

    `finish` sees each space and its candidates before the matrix is let go.
    """
    by_view = defaultdict(list)
    for index, method in enumerate(methods):
        by_view[view_of(method, series)].append(index)
    for position, (view, indexes) in enumerate(by_view.items()):
        piece = control.piece(position, len(by_view))
        # Distances are a small part of the work for short series, and nearly all for long ones.
        measured = (
            float(np.clip(series.lengths.mean() / 50, 0.2, 0.9))
            if view.representation == "dtw"
            else 0.1
        )
        space = space_of(view, piece.between(0, measured))
        rest = piece.between(measured, 1)
        candidates = [
            Candidate(index, view, found)
            for at, index in enumerate(indexes)
            for found in fit(
                space, methods[index], seed, admissibility, rest.piece(at, len(indexes) + 1)
            )
        ]
        _score(space, candidates, admissibility, rest.piece(len(indexes), len(indexes) + 1))
        finish(space, candidates)
        del space  # before the next matrix is made
        yield from candidates


def _score(
    space: Space, candidates: list[Candidate], admissibility: Admissibility, control: Control
) -> None:
    # Different methods often find the same clusters, which are then scored once.
    alike = defaultdict(list)
    for candidate in candidates:
        if candidate.fit.labels is not None:
            alike[candidate.fit.labels.tobytes()].append(candidate)
    if not alike:
        return
    labelings = [np.frombuffer(labels, np.int64) for labels in alike]
    samples = silhouette_samples(space.distances(control), labelings, control)
    for group, row, mean in zip(alike.values(), samples, mean_silhouettes(samples), strict=True):
        for candidate in group:
            candidate.silhouettes = row
            candidate.silhouette = None if np.isnan(mean) else float(mean)
            candidate.admissible = admissibility.allows(candidate.fit.sizes, len(space))
