"""The tables that describe one method's states, fitted to everyone."""

from typing import Any

import numpy as np
import pandas as pd

from trajecta.arrays import Ints, Singles, draw
from trajecta.connectivity.states import features
from trajecta.connectivity.states.fitting import principal_scores
from trajecta.connectivity.states.group_tests import LinearModel, compare_groups
from trajecta.connectivity.states.results import StateTables

PLOTTED_WINDOWS = 5000


def describe(
    windows: Singles,
    labels: Ints,
    visited: features.Visited,
    index: pd.DataFrame,
    people: pd.DataFrame,
    model: LinearModel,
    seed: int,
) -> StateTables:
    """`index` has each window's `person` and `start`."""
    person, ids = index["person"].to_numpy(), people["participant"].to_numpy()
    k = visited.windows.shape[1]
    sums = features.state_sums(windows, labels, person, k)
    groups, is_case = sorted(people["group"].unique()), people["is_case"].to_numpy()
    members = np.array([np.ones(len(ids), bool), *(people["group"] == group for group in groups)])

    def by_person(values: dict[str, Any], *axes: str) -> pd.DataFrame:
        shape = next(iter(values.values())).shape
        who, *places = np.indices(shape).reshape(len(shape), -1)
        columns = {"participant": ids[who], "group": people["group"].to_numpy()[who]}
        flat = {name: each.ravel() for name, each in values.items()}
        return pd.DataFrame(columns | dict(zip(axes, places, strict=True)) | flat)

    statistics = {"fraction": visited.fraction, "dwell": visited.dwell_if_visited}
    changes = {"changes": visited.changes, "change_rate": visited.change_rate}
    changes = {name: values[:, None].repeat(k, 1) for name, values in changes.items()}
    moves = {
        "count": visited.moves.astype(np.int64),
        "share": features.transition_shares(visited.moves),
    }
    betas = features.betas(sums, visited.windows, is_case[None], members[0])[0]
    sequences = pd.DataFrame({"participant": ids[person], "start": index["start"], "state": labels})
    return StateTables(
        groups=["all", *groups],
        means=features.group_means(sums, visited.windows, members),
        sequences=sequences,
        statistics=by_person(statistics | changes, "state"),
        transitions=by_person(moves, "from", "to"),
        betas=by_person({"control": betas[:, :k], "case": betas[:, k:]}, "state"),
        group_tests=compare_groups(visited, sums, model, seed),
        pca=sequences.join(_coordinates(windows, seed), how="inner").reset_index(drop=True),
    )


def _coordinates(windows: Singles, seed: int) -> pd.DataFrame:
    """Of a sample of the windows, on the principal components of every fifth of those."""
    shown = draw(np.arange(len(windows)), PLOTTED_WINDOWS, seed)
    scores = principal_scores(windows[shown], np.arange(0, len(shown), 5), 3, seed)
    return pd.DataFrame(scores, shown).add_prefix("pc")
