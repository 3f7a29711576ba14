"""Spreading a large matrix of distances over workers, as tiles of whole rows."""

import itertools
import math

import numpy as np

from trajecta.analyses.trajectories import artifacts
from trajecta.analyses.trajectories.spec import TrajectoriesSpec, Work
from trajecta.arrays import Floats
from trajecta.clustering.capacity import MOST_SCORED
from trajecta.clustering.representations import FEATURES, View, represent
from trajecta.clustering.search import methods_by_view
from trajecta.cohort.cohort import Cohort
from trajecta.cohort.preparation import learn_preparation
from trajecta.distances.condensed import row_start
from trajecta.steps import Step

# In cells times channels. Below the first, storing a distance costs about as much as computing it.
LEAST_PAIR_COST, TILE_COST, MOST_TILES = 2000, 5e9, 1000


def steps(spec: TrajectoriesSpec, index: int, cohort: Cohort, share: float) -> list[Step]:
    if (n := len(cohort.observed)) < 2:
        return []
    all_are_scored = spec.keep_distances or n <= (spec.sample_size or MOST_SCORED)
    on_matrix = [
        (at, each) for at, each in enumerate(spec.methods) if each.matrices or all_are_scored
    ]
    views = methods_by_view(on_matrix, cohort.observed.typical_length)
    tiles = [
        {"method": methods[0], "start": rows.start, "stop": rows.stop}
        for view, methods in views.items()
        for rows in _rows_of_tiles(cohort, view)
    ]
    stage = "measuring distances"
    return [Step.of(compute, stage, share / len(tiles), index=index, **tile) for tile in tiles]


def compute(work: Work, index: int, method: int, start: int, stop: int) -> None:
    cohort = work.load(artifacts.COHORT.of(index))
    _, series = learn_preparation(cohort, work.spec)
    view = work.spec.methods[method].view(series.typical_length)
    items = represent(view, series, cohort.times)[0].items
    tile = view.distance.pairwise(items, work.control, range(start, stop))
    work.save(artifacts.TILE.of(index, view.key, start), tile)


def gather(work: Work, index: int, cohort: Cohort, view: View) -> Floats | None:
    """The whole matrix, if it was made in tiles."""
    if not (tiles := _rows_of_tiles(cohort, view)):
        return None
    n = len(cohort.observed)
    condensed = np.empty(row_start(n, n - 1))
    for rows in tiles:
        work.control.report(0)
        tile = work.load(artifacts.TILE.of(index, view.key, rows.start))
        condensed[row_start(n, rows.start) : row_start(n, rows.stop)] = tile
    return condensed


def _rows_of_tiles(cohort: Cohort, view: View) -> list[range]:
    """A matrix that is better made in one place has none."""
    if view.representation in FEATURES:
        return []
    n = len(cohort.observed)
    cost, starts = view.distance.pair_cost(cohort.observed), row_start(n, np.arange(n))
    count = min(math.ceil(cost * starts[-1] / TILE_COST), MOST_TILES)
    if cost < LEAST_PAIR_COST or count <= 2:
        return []
    cuts = np.unique(np.searchsorted(starts, np.linspace(0, starts[-1], count + 1)))
    return [range(*pair) for pair in itertools.pairwise(cuts.tolist())]
