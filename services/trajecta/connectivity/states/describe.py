"""The tables that describe one method's states, fitted to everyone."""

from typing import Any

import numpy as np
import pandas as pd

from trajecta.arrays import Ints, Singles, draw
from trajecta.connectivity.adjustment import Adjustment
from trajecta.connectivity.record import who
from trajecta.connectivity.states import features
from trajecta.connectivity.states.edge_tests import compare_edges
from trajecta.connectivity.states.fitting import principal_scores
from trajecta.connectivity.states.frames import Frames
from trajecta.connectivity.states.group_tests import (
    compare_groups,
    compare_measures,
    relate_to_nuisances,
)
from trajecta.connectivity.states.meta_states import MEASURES, meta_states
from trajecta.connectivity.states.results import StateTables

PLOTTED_WINDOWS = 5000


def describe(
    frames: Frames,
    labels: Ints,
    k: int,
    people: pd.DataFrame,
    adjustment: Adjustment,
    networks: list[str | None],
    seed: int,
) -> StateTables:
    visited = features.visits_to_states(labels, frames, k)
    connectivity = frames.connectivity(labels, k)
    groups, everyone = sorted(people["group"].unique()), np.ones(len(people), bool)
    members = np.array([everyone, *(people["group"] == group for group in groups)])
    named, comparisons = people[[*who(people), "group"]], adjustment.comparisons(people)

    def by_person(values: dict[str, Any], *axes: str) -> pd.DataFrame:
        shape = next(iter(values.values())).shape
        rows, *places = np.indices(shape).reshape(len(shape), -1)
        flat = {name: each.ravel() for name, each in values.items()}
        return (
            named.iloc[rows]
            .reset_index(drop=True)
            .assign(**dict(zip(axes, places, strict=True)), **flat)
        )

    statistics = {"fraction": visited.fraction, "dwell": visited.dwell_if_visited}
    changes = {"changes": visited.changes, "change_rate": visited.change_rate}
    changes = {name: values[:, None].repeat(k, 1) for name, values in changes.items()}
    moves = {
        "count": visited.moves.astype(np.int64),
        "share": features.transition_shares(visited.moves),
    }
    betas = features.betas(connectivity, people["is_case"].to_numpy()[None], everyone)[0]
    betas = betas[: len(people) * people["is_case"].any()]
    sequences = people[who(people)].iloc[frames.person].reset_index(drop=True)
    sequences = sequences.assign(start=frames.index["start"], state=labels)
    tables = StateTables(
        groups=["all", *groups],
        means=features.group_means(connectivity, members),
        sequences=sequences,
        statistics=by_person(statistics | changes, "state"),
        transitions=by_person(moves, "from", "to"),
        betas=by_person({"control": betas[:, :k], "case": betas[:, k:]}, "state"),
        group_tests=compare_groups(visited, connectivity, comparisons, seed),
        pca=sequences.join(_coordinates(frames.clustered, seed), how="inner").reset_index(
            drop=True
        ),
    )
    firsts = ~people["participant"].duplicated()
    others = dict(adjustment.usual.items()) | dict(adjustment.others.items())
    nuisances = pd.DataFrame({"site": people["site"], **others})
    tables.nuisances = relate_to_nuisances(visited.fraction[firsts], nuisances[firsts])
    tables.edge_tests, tables.network_tests = compare_edges(
        connectivity, networks, comparisons, seed
    )
    if frames.kind != "windows":
        centres = frames.centres(labels, k, everyone[frames.person])
        state, region = np.indices(centres.shape).reshape(2, -1)
        tables.centres = pd.DataFrame({"state": state, "region": region, "value": centres.ravel()})
    # A hidden Markov model's states differ in spread, which no distance to a centre shows.
    if frames.kind != "samples":
        roaming = meta_states(frames, labels, k, everyone)
        about = pd.DataFrame({"measure": MEASURES})
        tables.meta_states = named.assign(windows=np.bincount(frames.person)).join(roaming)
        tables.meta_state_tests = compare_measures(
            roaming.to_numpy(float).T, about, comparisons, seed
        )
    return tables


def _coordinates(windows: Singles, seed: int) -> pd.DataFrame:
    """Of a sample of the windows, on the principal components of every fifth of those."""
    shown = draw(np.arange(len(windows)), PLOTTED_WINDOWS, seed)
    scores = principal_scores(windows[shown], np.arange(0, len(shown), 5), 3, seed)
    return pd.DataFrame(scores, shown).add_prefix("pc")
