"""Differences between groups in a linear model, tested by permutation within sites.

The residuals of the model without the groups are permuted (Freedman and Lane 1983), and the least
p-value of each permutation corrects for the number of tests (Westfall and Young 1993).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import orth
from scipy.special import stdtr

from trajecta.arrays import Bools, Floats, Ints

PERMUTATIONS = 1999
FEWEST_PEOPLE = 3  # in each group
# What is left of a group's contrast once the rest of the model is allowed for, in people. Three
# against three, with nothing else in the model, have 1.5.
LEAST_CONTRAST, LEAST_SHARE = 1.0, 0.05


class Differences(NamedTuple):
    """A row for each measure and a column for each group. NaN where there can be no test."""

    difference: Floats  # the group minus the controls
    effect: Floats  # in standard deviations of the residuals
    p_value: Floats
    p_adjusted: Floats


def residuals(values: Floats, design: Floats) -> Floats:
    basis = orth(design)
    return np.asarray(values - basis @ (basis.T @ values))


def are_separable(groups: Bools, design: Floats) -> Bools:
    """For each group (a column), whether the design leaves enough of it to be tested."""
    left, whole = ((_contrasts(groups, each) ** 2).sum(axis=0) for each in (design, design[:, :0]))
    return np.asarray(
        left >= np.maximum(LEAST_SHARE * whole, np.minimum(LEAST_CONTRAST, whole / 2))
    )


def shuffles_within(sites: Ints, keys: Floats) -> Ints:
    """A permutation for each row of random `keys` from 0 to 1, that keeps people in their site."""
    orders = np.empty(keys.shape, np.int64)
    orders[:, np.argsort(sites, kind="stable")] = np.argsort(sites + keys, axis=1)
    return orders


def compare_adjusted(
    measures: Floats, groups: Bools, design: Floats, sites: Ints, seed: int
) -> Differences:
    """`measures` has a row for each, with NaN for people who lack it.

    `groups` has a column for each group but the controls, and `design` holds a constant.
    """
    keys = np.random.default_rng(seed).random((PERMUTATIONS + 1, len(sites)))
    keys[0] = np.linspace(0, 0.5, len(sites))  # the people as they are
    difference, effect = np.full((2, len(measures), groups.shape[1]), np.nan)
    p_values = np.full((*difference.shape, len(keys)), np.nan)
    for at, values in enumerate(measures):
        known = ~np.isnan(values)
        members, model = groups[known], design[known]
        if (~members.any(axis=1)).sum() < FEWEST_PEOPLE or np.ptp(values[known]) == 0:
            continue
        testable = (members.sum(axis=0) >= FEWEST_PEOPLE) & are_separable(members, model)
        whole = orth(np.column_stack([model, members]))
        if not testable.any() or (freedom := known.sum() - whole.shape[1]) < 2:
            continue
        shuffled = residuals(values[known], model)[shuffles_within(sites[known], keys[:, known])]
        errors = shuffled - shuffled @ whole @ whole.T
        contrasts = _contrasts(members, model)[:, testable]
        sizes = (contrasts**2).sum(axis=0)
        estimates = shuffled @ contrasts / sizes
        # A sandwich variance, since those who move more also vary more.
        variances = errors**2 @ contrasts**2 / sizes**2 * known.sum() / freedom
        t = np.abs(estimates) / np.sqrt(np.maximum(variances, 1e-300))
        p_values[at, testable] = 2 * stdtr(freedom, -t.T)
        difference[at, testable] = estimates[0]
        effect[at, testable] = estimates[0] / max(np.sqrt(errors[0] @ errors[0] / freedom), 1e-300)

    observed = p_values[..., :1] * (1 + 1e-9)
    least = np.fmin.reduce(p_values, axis=(0, 1), initial=1)
    untested = np.where(np.isnan(difference), np.nan, 1)
    return Differences(
        difference,
        effect,
        (p_values <= observed).mean(axis=2) * untested,
        (least <= observed).mean(axis=2) * untested,
    )


def _contrasts(groups: Bools, design: Floats) -> Floats:
    """Each group's column, less what the design and the other groups explain of it."""
    columns = []
    for at, group in enumerate(groups.T):
        rest = np.column_stack([np.ones(len(group)), design, np.delete(groups, at, axis=1)])
        columns.append(residuals(group.astype(np.float64), rest))
    return np.column_stack(columns)
