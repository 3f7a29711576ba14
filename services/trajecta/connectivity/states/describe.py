"""The tables that describe one method's states, fitted to everyone."""

from typing import Any

import numpy as np
import pandas as pd

from trajecta.arrays import Bools, Floats, Ints, Singles
from trajecta.connectivity.states import features
from trajecta.connectivity.states.fitting import draw, principal_scores
from trajecta.evaluation.groups import adjust, compare

SHUFFLES, SHUFFLES_AT_ONCE = 199, 50
PLOTTED_WINDOWS = 5000


def describe(
    windows: Singles, labels: Ints, k: int, index: pd.DataFrame, people: pd.DataFrame, seed: int
) -> dict[str, Any]:
    """`index` has each window's `person` and `start`."""
    person, ids = index["person"].to_numpy(), people["participant"].to_numpy()
    visited = features.visits_to_states(labels, person, k, people["window_lasts"].to_numpy())
    sums = features.state_sums(windows, labels, person, k)
    groups, is_case = sorted(people["group"].unique()), people["is_case"].to_numpy()
    members = np.array([np.ones(len(ids), bool), *(people["group"] == group for group in groups)])

    def by_person(values: dict[str, Any], *axes: str) -> pd.DataFrame:
        shape = next(iter(values.values())).shape
        who, *places = np.indices(shape).reshape(len(shape), -1)
        columns = {"participant": ids[who], "group": people["group"].to_numpy()[who]}
        flat = {name: each.ravel() for name, each in values.items()}
        return pd.DataFrame(columns | dict(zip(axes, places, strict=True)) | flat)

    statistics = {"fraction": visited.fraction, "dwell": visited.dwell}
    changes = {"changes": visited.changes[:, None].repeat(k, 1)}
    moves = {
        "count": visited.moves.astype(np.int64),
        "share": features.transition_shares(visited.moves),
    }
    betas, beta_tests = _test_betas(sums, visited.windows, is_case, seed)
    tests = [_test_statistics(visited, people["group"].to_numpy()), beta_tests]
    sequences = pd.DataFrame({"participant": ids[person], "start": index["start"], "state": labels})
    return {
        "groups": ["all", *groups],
        "means": features.group_means(sums, visited.windows, members),
        "sequences": sequences,
        "statistics": by_person(statistics | changes, "state"),
        "transitions": by_person(moves, "from", "to"),
        "betas": by_person({"control": betas[:, :k], "case": betas[:, k:]}, "state"),
        "group_tests": pd.concat(tests, ignore_index=True).astype({"state": "Int64"}),
        "pca": sequences.join(_coordinates(windows, seed), how="inner").reset_index(drop=True),
    }


def _coordinates(windows: Singles, seed: int) -> pd.DataFrame:
    """Of a sample of the windows, on the principal components of every fifth of those."""
    shown = draw(np.arange(len(windows)), PLOTTED_WINDOWS, seed)
    scores = principal_scores(windows[shown], np.arange(0, len(shown), 5), 3, seed)
    return pd.DataFrame(scores, shown).add_prefix("pc")


def _test_statistics(visited: features.Visited, groups: np.ndarray) -> pd.DataFrame:
    variables = [
        *(("fraction", state, values) for state, values in enumerate(visited.fraction.T)),
        *(("dwell", state, values) for state, values in enumerate(visited.dwell.T)),
        ("changes", None, visited.changes),
    ]
    tests = pd.DataFrame(
        {"measure": name, "state": state, **compare(pd.Series(values), groups)._asdict()}
        for name, state, values in variables
    )
    return tests.assign(p_adjusted=adjust(tests["p_value"].to_numpy(np.float64)))


def _test_betas(
    sums: Singles, counts: Floats, is_case: Bools, seed: int
) -> tuple[Floats, pd.DataFrame]:
    """Betas are built from the labels, so an ordinary test would find differences in pure noise.

    Each shuffle of the labels builds them anew, and the largest t corrects for their number.
    """
    shuffled = np.random.default_rng(seed).permuted(np.tile(is_case, (SHUFFLES, 1)), axis=1)
    labellings, everyone = np.vstack([is_case, shuffled]), np.ones(len(is_case), bool)
    batches = np.split(labellings, range(SHUFFLES_AT_ONCE, SHUFFLES, SHUFFLES_AT_ONCE))
    betas = np.concatenate([features.betas(sums, counts, batch, everyone) for batch in batches])
    centred = betas - betas.mean(axis=1, keepdims=True)
    # With fixed group sizes, t rises with this correlation.
    spread = np.maximum(centred.std(axis=1) * is_case.std(), 1e-12)
    r = np.einsum("sp,spb->sb", labellings, centred) / len(is_case) / spread
    size, k = np.abs(r), counts.shape[1]
    tests = {
        "measure": np.repeat(["beta_control", "beta_case"], k),
        "state": np.tile(np.arange(k), 2),
        "test": "permutation",
        "p_value": (size >= size[0] - 1e-9).mean(axis=0),
        "p_adjusted": (size.max(axis=1, keepdims=True) >= size[0] - 1e-9).mean(axis=0),
    }
    return betas[0], pd.DataFrame(tests)
