"""Spreading a large DTW matrix over workers, as stretches of its rows."""

import itertools
import math

import numpy as np

from trajecta.analysis import Step, Workspace
from trajecta.arrays import Floats
from trajecta.distance import dtw
from trajecta.distance.condensed import row_start
from trajecta.trajectories.cohort import Cohort
from trajecta.trajectories.filling import complete
from trajecta.trajectories.search import methods_by_view
from trajecta.trajectories.spec import TrajectoriesSpec

Work = Workspace[TrajectoriesSpec]

# In cells times channels. Below the first, storing a distance costs about as much as computing it.
LEAST_PAIR_COST, TILE_COST, MOST_TILES = 2000, 5e9, 1000


def _plan(spec: TrajectoriesSpec, cohort: Cohort) -> list[tuple[int | None, range]]:
    """The radius and rows of each tile. A matrix that is better made in one place has none."""
    series, n = cohort.observed, len(cohort.observed)
    tiles = []
    views = methods_by_view(spec.methods, series) if n > 1 else {}
    for radius in (view.radius for view in views if view.representation == "dtw"):
        cost, starts = dtw.pair_cost(series, radius), row_start(n, np.arange(n))
        count = min(math.ceil(cost * starts[-1] / TILE_COST), MOST_TILES)
        if cost >= LEAST_PAIR_COST and count > 2:
            cuts = np.unique(np.searchsorted(starts, np.linspace(0, starts[-1], count + 1)))
            tiles += [(radius, range(*pair)) for pair in itertools.pairwise(cuts.tolist())]
    return tiles


def steps(spec: TrajectoriesSpec, index: int, cohort: Cohort, share: float) -> list[Step]:
    tiles = [
        {"radius": r, "start": rows.start, "stop": rows.stop} for r, rows in _plan(spec, cohort)
    ]
    stage = "measuring distances"
    return [Step.of(compute, stage, share / len(tiles), index=index, **tile) for tile in tiles]


def compute(work: Work, index: int, radius: int | None, start: int, stop: int) -> None:
    cohort = Cohort.from_plain(work.load(f"cohort-{index}"))
    series, _ = complete(cohort.observed, cohort.times, cohort.summary.biomarkers, work.spec)
    tile = dtw.pairwise(series, radius, work.control, range(start, stop))
    work.save(f"tile-{index}-{radius}-{start}", tile)


def gather(work: Work, index: int, cohort: Cohort, radius: int | None) -> Floats | None:
    """The whole matrix, if it was made in tiles."""
    if not (stretches := [rows for of, rows in _plan(work.spec, cohort) if of == radius]):
        return None
    n = len(cohort.observed)
    condensed = np.empty(row_start(n, n - 1))
    for rows in stretches:
        work.control.report(0)
        tile = work.load(f"tile-{index}-{radius}-{rows.start}")
        condensed[row_start(n, rows.start) : row_start(n, rows.stop)] = tile
    return condensed
