"""Figures of each state's connectivity, with the groups side by side."""

import itertools

import numpy as np
import pandas as pd
lazy from scipy.spatial.distance import squareform

from trajecta.analyses.connectivity_states.result import States, StatesResult
from trajecta.arrays import Floats
from trajecta.connectivity.states.edge_tests import NO_NETWORK
from trajecta.report.blocks import Blocks, Table
from trajecta.report.figures import Axis, Cells, Figure, Line, Mark, segments

MOST_CELLS = 450_000  # of all matrices together
SIDE_BY_SIDE, MOST_NAMED = 2, 30


def _regions(result: StatesResult) -> pd.DataFrame:
    """In the order in which they are drawn, which is by network."""
    table = pd.DataFrame({"Region": result.region_names or result.regions})
    if not any(result.networks):
        return table
    table["Network"] = [each or NO_NETWORK for each in result.networks]
    return table.iloc[
        np.lexsort((pd.factorize(table["Network"])[0], table["Network"] == NO_NETWORK))
    ]


def figures(result: StatesResult, states: States) -> Blocks:
    regions, means = _regions(result), result.mean_connectivity(states)
    matrices = len(means) * sum(each.k for each in result.states)
    stride = int(np.ceil(len(regions) * np.sqrt(matrices / MOST_CELLS)))
    shown = regions[::stride]
    limit = float(np.nanquantile(np.abs(list(means.values())), 0.99)) or 1
    step = len(shown) + 1 + len(shown) // 15  # from one matrix to the next
    y, borders = _axis(shown)
    found: Blocks = []
    for state, groups in itertools.product(
        range(states.k), list(itertools.batched(means, SIDE_BY_SIDE, strict=False))
    ):
        values = np.hstack([_square(means[group][state], shown, step) for group in groups])[
            :, : len(shown) - step
        ]
        lefts = step * np.arange(len(groups))
        lines: list[Mark] = []
        for left in lefts if len(borders) else ():
            across = (
                segments(left - 0.5 + 0 * borders, left + len(shown) - 0.5),
                segments(borders, borders),
            )
            down = (
                segments(left + borders, left + borders),
                segments(-0.5 + 0 * borders, len(shown) - 0.5),
            )
            lines += [Line(*across, width=0.6), Line(*down, width=0.6)]
        ticks = dict(zip((lefts + len(shown) / 2 - 0.5).tolist(), groups, strict=True))
        x = Axis(
            "Group, with the regions in the same order",
            ends=(-0.5, values.shape[1] - 0.5),
            ticks=ticks,
            has_grid=False,
        )
        cells = Cells(
            values,
            "Fisher z" if result.spec.fisher_z else "Correlation",
            -limit,
            limit,
            "two_sided",
            are_square=True,
        )
        of = f" of {states.id}" * (len(result.spec.methods) > 1)
        title = f"State {state}{of}" + f": {', '.join(groups)}" * (len(means) > SIDE_BY_SIDE)
        found.append(
            Figure(
                title,
                lines,
                x,
                y,
                cells=cells,
                is_wide=True,
                height=400 if len(shown) > 20 else 320,
            )
        )
    found[
        0
    ].note = "Mean connectivity between each pair of regions. A blank matrix means that the group was never in the state."
    found[0].note += f" One region in {stride} is shown; the table “matrices” has all." * (
        stride > 1
    )
    return found


def _axis(regions: pd.DataFrame) -> tuple[Axis, Floats]:
    """Also returns where one network ends and the next begins."""
    networks = regions.get("Network", pd.Series("", regions.index)).to_numpy()
    starts = np.flatnonzero(np.r_[True, networks[1:] != networks[:-1]])
    axis = Axis.of_names(list(regions["Region"]), "Region", downwards=True)
    if "Network" in regions and len(regions) <= MOST_NAMED:
        axis.ticks = dict(enumerate(regions["Region"] + " (" + regions["Network"] + ")"))
    elif "Network" in regions:
        sizes = np.diff(starts, append=len(regions))
        axis.title, axis.ticks = (
            "Network",
            dict(zip((starts + sizes / 2 - 0.5).tolist(), networks[starts], strict=True)),
        )
    elif axis.ticks:
        axis.ticks = dict(list(axis.ticks.items())[:: -(-len(regions) // MOST_NAMED)])
    return axis, starts[1:].astype(np.float64) - 0.5


def _square(edges: np.ndarray, regions: pd.DataFrame, width: int) -> Floats:
    """With a blank diagonal, and a gap to its right."""
    square = squareform(edges.astype(np.float64), checks=False)[
        np.ix_(list(regions.index), list(regions.index))
    ]
    np.fill_diagonal(square, np.nan)
    return np.pad(square, ((0, 0), (0, width - len(square))), constant_values=np.nan)


def legend(result: StatesResult) -> Blocks:
    """For matrices with too many regions to name each."""
    regions = _regions(result)
    if "Network" not in regions or len(regions) <= MOST_NAMED:
        return []
    names = regions.groupby("Network", sort=False)["Region"].agg(", ".join)
    return [
        Table(
            "The regions of each network",
            names.reset_index(name="Regions, as the matrices have them from the top"),
        )
    ]
