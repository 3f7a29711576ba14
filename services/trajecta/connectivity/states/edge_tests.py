"""Whether connectivity differs within each state: edge by edge, and between networks."""

import numpy as np
import pandas as pd

from trajecta.connectivity.comparisons import Comparison, tabulate
from trajecta.connectivity.states.frames import Connectivity, sum_by
from trajecta.statistics.adjusted import compare_many
from trajecta.statistics.groups import adjust

NO_NETWORK = "other"
LEVEL = 0.05


def compare_edges(
    connectivity: Connectivity, networks: list[str | None], comparisons: list[Comparison], seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tests of edges, with regions by their place, and those of each pair of networks' mean."""
    names = np.array([each or (NO_NETWORK if any(networks) else "all") for each in networks])
    a, b = np.triu_indices(len(names), 1)
    edges = pd.DataFrame({"region_a": a, "region_b": b})
    between = pd.DataFrame(
        np.sort([names[a], names[b]], axis=0).T, columns=["network_a", "network_b"]
    )
    pairs = between.groupby(["network_a", "network_b"])
    pair, sizes = np.asarray(pairs.ngroup(), np.int64), pairs.size()
    people, k, _ = connectivity.sums.shape
    pooled = sum_by(pair, connectivity.sums.reshape(people * k, -1).T, len(sizes)).T / np.asarray(
        sizes, np.float32
    )

    def tests(of: Connectivity, about: pd.DataFrame) -> pd.DataFrame:
        return tabulate(
            comparisons,
            pd.DataFrame({"state": range(k)}).merge(about, how="cross"),
            lambda each: compare_many(
                (each.of(of.of_state(s)) for s in range(k)), each.model, seed
            ),
        ).drop(columns=["test", "effect_measure"])

    by_edge = tests(connectivity, edges)
    by_edge["q_value"] = adjust(by_edge["p_value"].to_numpy(np.float64), "fdr_bh")
    by_network = tests(
        connectivity._replace(sums=np.asarray(pooled.reshape(people, k, -1), np.float32)),
        sizes.reset_index(name="edges"),
    )
    # Both tables have their blocks, one for each term and state, in the same order.
    block, edge = np.divmod(np.arange(len(by_edge)), len(edges))
    signs = np.sign(by_edge["difference"]) * (
        by_edge[["q_value", "p_adjusted"]].min(axis=1) <= LEVEL
    )
    for name, sign in (("higher", 1), ("lower", -1)):
        places = (block * len(sizes) + pair[edge])[signs == sign]
        by_network[name] = np.bincount(places, minlength=len(by_network))
    return by_edge, by_network
