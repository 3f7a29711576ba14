"""Fitting and scoring every method of a spec on one cohort."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from trajecta.arrays import Ints, Singles
from trajecta.clustering.contract import Fit, Space
from trajecta.clustering.fitting import fit
from trajecta.clustering.options import Admissibility
from trajecta.control import Control
from trajecta.distance.series import Series
from trajecta.evaluation.silhouette import mean_silhouettes, silhouette_samples
from trajecta.schema import finite
from trajecta.trajectories.spec import Method, View


@dataclass
class Candidate:
    method: int  # its place in the list of methods
    view: View
    fit: Fit
    silhouettes: Singles = field(default_factory=lambda: np.empty(0, np.float32))
    silhouette: float | None = None
    admissible: bool = False
    separated: bool | None = None
    usual_distances: list[float] | None = None


def view_of(method: Method, series: Series) -> View:
    if method.representation != "dtw":
        return View(method.representation)
    if method.radius == "auto":
        return View("dtw", math.ceil(np.median(series.lengths) / 10))
    return View("dtw", method.radius)


def methods_by_view(methods: list[Method], series: Series) -> dict[View, list[int]]:
    by_view = defaultdict(list)
    for index, method in enumerate(methods):
        by_view[view_of(method, series)].append(index)
    return by_view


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
    by_view = methods_by_view(methods, series)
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
        score(space, candidates, admissibility, rest.piece(len(indexes), len(indexes) + 1))
        finish(space, candidates)
        del space  # before the next matrix is made
        yield from candidates


def score(
    space: Space,
    candidates: list[Candidate],
    admissibility: Admissibility,
    control: Control,
    scored: Ints | slice = slice(None),
) -> None:
    """`space` holds the patients `scored`, who alone get a silhouette."""
    # Different methods often find the same clusters, which are then scored once.
    alike = defaultdict(list)
    for candidate in candidates:
        if (labels := candidate.fit.labels) is not None:
            alike[labels[scored].tobytes()].append(candidate)
            candidate.admissible = admissibility.allows(candidate.fit.sizes, len(labels))
            candidate.silhouettes = np.full(len(labels), np.nan, np.float32)
    if not alike:
        return
    labelings = [np.frombuffer(labels, np.int64) for labels in alike]
    samples = silhouette_samples(space.distances(control), labelings, control)
    for group, row, mean in zip(alike.values(), samples, mean_silhouettes(samples), strict=True):
        for candidate in group:
            candidate.silhouettes[scored], candidate.silhouette = row, finite(mean)
