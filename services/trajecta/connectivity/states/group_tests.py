"""Whether the groups differ in their states, once site, age, sex and motion are allowed for."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from trajecta.arrays import Bools, Floats, Ints, Singles
from trajecta.connectivity.states import features
from trajecta.statistics.adjusted import are_separable, compare_adjusted, residuals, shuffles_within

SHUFFLES, SHUFFLES_AT_ONCE = 199, 50
STRATA = 5
BETAS_SHARE = 0.2  # of the 5% of false findings that all tests together may have


class LinearModel(NamedTuple):
    """A row for each person."""

    groups: list[str]  # all but the controls
    members: Bools  # a column for each of those
    design: Floats
    sites: Ints

    @classmethod
    def of(cls, people: pd.DataFrame, design: Floats, sites: pd.Series[str]) -> LinearModel:
        groups = sorted(people["group"][people["is_case"]].unique())
        members = np.column_stack([people["group"] == group for group in groups])
        return cls(groups, members, design, np.asarray(pd.factorize(sites)[0]))

    def inseparable(self) -> list[str]:
        """The groups that cannot be told apart from what is adjusted for."""
        separable = are_separable(self.members, self.design)
        return [group for group, can in zip(self.groups, separable, strict=True) if not can]


def compare_groups(
    visited: features.Visited, sums: Singles, model: LinearModel, seed: int
) -> pd.DataFrame:
    statistics = _compare_statistics(visited, model, seed)
    statistics["p_adjusted"] /= 1 - BETAS_SHARE
    betas = _compare_betas(sums, visited.windows, model, seed)
    betas["p_adjusted"] /= BETAS_SHARE
    tests = pd.concat([statistics, betas], ignore_index=True).astype({"state": "Int64"})
    return tests.assign(p_adjusted=tests["p_adjusted"].clip(upper=1))


def _compare_statistics(visited: features.Visited, model: LinearModel, seed: int) -> pd.DataFrame:
    k = visited.windows.shape[1]
    measures = np.vstack([visited.fraction.T, visited.dwell_if_visited.T, visited.change_rate])
    found = compare_adjusted(measures, model.members, model.design, model.sites, seed)
    about = {
        "measure": ["fraction"] * k + ["dwell"] * k + ["changes"],
        "state": [*range(k), *range(k), None],
    }
    return pd.concat(
        pd.DataFrame(
            about
            | {"group": group, "test": "freedman_lane", "p_value": found.p_value[:, at]}
            | {"difference": found.difference[:, at], "effect_measure": "cohen_d"}
            | {"effect": found.effect[:, at], "p_adjusted": found.p_adjusted[:, at]}
        )
        for at, group in enumerate(model.groups)
    )


def _compare_betas(sums: Singles, counts: Floats, model: LinearModel, seed: int) -> pd.DataFrame:
    """Betas are built from the labels, so an ordinary test would find differences in pure noise.

    Each shuffle of the labels builds them anew, from windows that are rid of the design's effects.
    """
    is_case, k = np.asarray(model.members.any(axis=1)), counts.shape[1]
    tests = pd.DataFrame(
        {
            "measure": np.repeat(["beta_control", "beta_case"], k),
            "state": np.tile(np.arange(k), 2),
            "group": " + ".join(model.groups),
            "test": "permutation",
        }
    )
    if not are_separable(is_case[:, None], model.design).all():
        return tests.assign(p_value=np.nan, p_adjusted=np.nan)
    means = sums.sum(axis=1, dtype=np.float64) / counts.sum(axis=1, keepdims=True)
    effects = (means - residuals(means, model.design) - means.mean(axis=0)).astype(np.float32)
    adjusted = sums - counts[:, :, None].astype(np.float32) * effects[:, None, :]

    # Labels are swapped only between people whom the design makes about as likely to be patients.
    propensity = is_case - residuals(is_case.astype(np.float64), model.design)
    fifth = (scipy.stats.rankdata(propensity.round(9), "min") - 1) * STRATA // len(is_case)
    strata = STRATA * model.sites + fifth
    keys = np.random.default_rng(seed).random((SHUFFLES, len(is_case)))
    labellings = np.vstack([is_case, is_case[shuffles_within(strata, keys)]])
    batches = np.split(labellings, range(SHUFFLES_AT_ONCE, SHUFFLES, SHUFFLES_AT_ONCE))
    everyone = np.ones(len(is_case), bool)
    betas = np.concatenate([features.betas(adjusted, counts, each, everyone) for each in batches])
    # With fixed group sizes, t rises with this correlation.
    labels = residuals(labellings.T.astype(np.float64), model.design).T
    spread = np.maximum(betas.std(axis=1) * labels.std(axis=1, keepdims=True), 1e-12)
    size = np.abs(np.einsum("sp,spb->sb", labels, betas)) / spread
    return tests.assign(
        p_value=(size >= size[0] - 1e-9).mean(axis=0),
        p_adjusted=(size.max(axis=1, keepdims=True) >= size[0] - 1e-9).mean(axis=0),
    )


def relate_to_nuisances(fraction: Floats, nuisances: pd.DataFrame) -> pd.DataFrame:
    """How the time in each state goes with each column, by ranks."""
    rows = []
    for name, column in nuisances.items():
        known = column.notna().to_numpy()
        for state, time in enumerate(fraction[known].T):
            if (
                column.nunique() < 2
                or np.ptp(time) == 0
                or known.sum() <= column.nunique() * (column.dtype.kind != "f")
            ):
                continue
            if column.dtype.kind == "f":
                measure, (effect, p) = "spearman_rho", scipy.stats.spearmanr(column[known], time)
            else:
                samples = (time[column[known] == level] for level in column[known].unique())
                statistic, p = scipy.stats.kruskal(*samples)
                measure, effect = "epsilon_squared", statistic / (known.sum() - 1)
            rows.append((state, name, measure, effect, p))
    return pd.DataFrame(rows, columns=["state", "variable", "effect_measure", "effect", "p_value"])
