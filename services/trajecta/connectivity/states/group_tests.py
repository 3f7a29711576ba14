"""Whether the groups differ in their states, once site, age, sex and motion are allowed for."""

import numpy as np
import pandas as pd
import scipy

from trajecta.arrays import Floats
from trajecta.connectivity.comparisons import Comparison, tabulate
from trajecta.connectivity.states import features
from trajecta.connectivity.states.frames import Connectivity
from trajecta.statistics.adjusted import compare_adjusted, residuals, shuffles_within

SHUFFLES, SHUFFLES_AT_ONCE = 199, 50
STRATA = 5
BETAS_SHARE = 0.2  # of the 5% of false findings that all tests together may have


def compare_measures(
    measures: Floats, about: pd.DataFrame, comparisons: list[Comparison], seed: int
) -> pd.DataFrame:
    return tabulate(comparisons, about, lambda c: compare_adjusted(c.of(measures), c.model, seed))


def compare_groups(
    visited: features.Visited, connectivity: Connectivity, comparisons: list[Comparison], seed: int
) -> pd.DataFrame:
    k = visited.windows.shape[1]
    measures = np.vstack([visited.fraction.T, visited.dwell_if_visited.T, visited.change_rate])
    about = pd.DataFrame(
        {
            "measure": ["fraction"] * k + ["dwell"] * k + ["changes"],
            "state": pd.array([*range(k), *range(k), None], "Int64"),
        }
    )
    tests = compare_measures(measures, about, comparisons, seed)
    if of_groups := [each for each in comparisons if each.is_of_groups and each.before is None]:
        betas = pd.concat(_compare_betas(connectivity, each, seed) for each in of_groups)
        betas["p_adjusted"] *= len(of_groups) / BETAS_SHARE
        tests["p_adjusted"] /= 1 - BETAS_SHARE
        tests = pd.concat([tests, betas], ignore_index=True)
    return tests.assign(p_adjusted=tests["p_adjusted"].clip(upper=1))


def _compare_betas(everyone: Connectivity, comparison: Comparison, seed: int) -> pd.DataFrame:
    """Betas are built from the labels, so an ordinary test would find differences in pure noise.

    Each shuffle of the labels builds them anew, from windows that are rid of the design's effects.
    """
    model = comparison.model
    own = Connectivity(everyone.sums[comparison.rows], everyone.counts[comparison.rows])
    is_case, k = np.asarray(model.terms.any(axis=1)), own.counts.shape[1]
    tests = pd.DataFrame(
        {
            "measure": np.repeat(["beta_control", "beta_case"], k),
            "state": np.tile(np.arange(k), 2),
            **comparison.sessions(),
            "group": " + ".join(comparison.terms),
            "test": "permutation",
        }
    )
    if not model._replace(terms=is_case[:, None]).are_separable().all():
        return tests.assign(p_value=np.nan, p_adjusted=np.nan)
    means = own.means()
    effects = (means - residuals(means, model.design) - means.mean(axis=0)).astype(np.float32)
    adjusted = own._replace(
        sums=own.sums - own.counts[:, :, None].astype(np.float32) * effects[:, None, :]
    )

    # Labels are swapped only between people whom the design makes about as likely to be patients.
    propensity = is_case - residuals(is_case.astype(np.float64), model.design)
    fifth = (scipy.stats.rankdata(propensity.round(9), "min") - 1) * STRATA // len(is_case)
    strata = STRATA * model.sites + fifth
    keys = np.random.default_rng(seed).random((SHUFFLES, len(is_case)))
    labellings = np.vstack([is_case, is_case[shuffles_within(strata, keys)]])
    batches = np.split(labellings, range(SHUFFLES_AT_ONCE, SHUFFLES, SHUFFLES_AT_ONCE))
    training = np.ones(len(is_case), bool)
    betas = np.concatenate([features.betas(adjusted, each, training) for each in batches])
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
