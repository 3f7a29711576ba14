"""Differences between groups in a linear model, tested by permutation within sites.

The residuals of the model without the groups are permuted (Freedman and Lane 1983), and the least
p-value of each permutation corrects for the number of tests (Westfall and Young 1993). For changes
within people, their signs are flipped instead.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.linalg import orth
from scipy.special import chdtrc, stdtr

from trajecta.arrays import Bools, Floats, Ints

PERMUTATIONS, PERMUTATIONS_OF_MANY = 1999, 999
FEWEST_PEOPLE = 3  # in each group
# What is left of a group's contrast once the rest of the model is allowed for, in people. Three
# against three, with nothing else in the model, have 1.5.
LEAST_CONTRAST, LEAST_SHARE = 1.0, 0.05
AT_ONCE = 256  # measures, whose permutations then stay in the cache


class Differences(NamedTuple):
    """A row for each measure and a column for each term. NaN where there can be no test."""

    difference: Floats  # the group minus the controls; or for one unit more, or the mean change
    effect: Floats  # in standard deviations of the residuals
    p_value: Floats
    p_adjusted: Floats


class LinearModel(NamedTuple):
    """A row for each person."""

    terms: Bools | Floats  # that are tested: each group but the controls, or an outcome's z-scores
    design: Floats  # what is allowed for, with a constant
    sites: Ints
    is_paired: bool = False  # then the one term is the constant, and the design has none

    def among(self, known: Bools) -> LinearModel:
        return LinearModel(self.terms[known], self.design[known], self.sites[known], self.is_paired)

    def rest(self, term: int) -> Floats:
        """A basis of all else in the model."""
        return np.asarray(orth(np.column_stack([self.design, np.delete(self.terms, term, axis=1)])))

    def contrasts(self) -> Floats:
        """Each term's column, less what the design and the other terms explain of it."""
        columns = self.terms.T.astype(np.float64)
        return np.column_stack(
            [c - (b := self.rest(at)) @ (b.T @ c) for at, c in enumerate(columns)]
        )

    def are_separable(self) -> Bools:
        """For each term, whether the design leaves enough of it to be tested."""
        bare = self._replace(design=np.full((len(self.sites), 1), float(not self.is_paired)))
        left, whole = ((each.contrasts() ** 2).sum(axis=0) for each in (self, bare))
        least = np.maximum(LEAST_SHARE * whole, np.minimum(LEAST_CONTRAST, whole / 2))
        return np.asarray(left >= np.maximum(least, 1e-9))

    def are_testable(self) -> Bools:
        sizes = np.full(self.terms.shape[1], len(self.sites) // 2)
        if self.terms.dtype == bool:
            sizes = np.minimum(self.terms.sum(axis=0), (~self.terms.any(axis=1)).sum())
        if not (enough := sizes >= FEWEST_PEOPLE).any():
            return enough
        return np.asarray(enough & self.are_separable() & (self.freedom() >= 2))

    def basis(self) -> Floats:
        return np.asarray(orth(np.column_stack([self.design, self.terms])))

    def freedom(self) -> int:
        return len(self.sites) - int(self.basis().shape[1])

    def shuffled(self, values: Floats, keys: Floats) -> Floats:
        """A row for each row of `random_keys`."""
        if self.is_paired:
            return np.where(keys > 0.5, -values, values)
        return values[shuffles_within(self.sites, keys)]


def residuals(values: Floats, design: Floats) -> Floats:
    basis = orth(design)
    return np.asarray(values - basis @ (basis.T @ values))


def random_keys(draws: int, people: int, seed: int) -> Floats:
    """The first row leaves the people as they are."""
    keys = np.random.default_rng(seed).random((draws + 1, people))
    keys[0] = np.linspace(0, 0.5, people)
    return keys


def shuffles_within(sites: Ints, keys: Floats) -> Ints:
    """A permutation for each row of random `keys` from 0 to 1, that keeps people in their site."""
    orders = np.empty(keys.shape, np.int64)
    orders[:, np.argsort(sites, kind="stable")] = np.argsort(sites + keys, axis=1)
    return orders


def compare_adjusted(measures: Floats, everyone: LinearModel, seed: int) -> Differences:
    """`measures` has a row for each, with NaN for people who lack it."""
    keys = random_keys(PERMUTATIONS, len(everyone.sites), seed)
    difference, effect = np.full((2, len(measures), everyone.terms.shape[1]), np.nan)
    p_values = np.full((*difference.shape, len(keys)), np.nan)
    for at, values in enumerate(measures):
        model = everyone.among(known := ~np.isnan(values))
        if not (testable := model.are_testable()).any() or np.ptp(values[known]) == 0:
            continue
        whole, freedom = model.basis(), model.freedom()
        shuffled = model.shuffled(residuals(values[known], model.design), keys[:, known])
        errors = shuffled - shuffled @ whole @ whole.T
        contrasts = model.contrasts()[:, testable]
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


def compare_many(blocks: Iterable[np.ndarray], everyone: LinearModel, seed: int) -> Differences:
    """For thousands of measures, in blocks of rows that the same people lack.

    Here the term itself is permuted, so that two products give all the statistics: each is a score
    over its sandwich standard error. The largest corrects for the number of tests. Permuting the
    term's residuals would give that too light a tail.
    """
    keys, found = random_keys(PERMUTATIONS_OF_MANY, len(everyone.sites), seed), []
    largest = np.zeros(len(keys), np.float32)
    for block in blocks:
        model = everyone.among(known := ~np.isnan(block[0]))
        found.append(figures := np.full((4, len(block), everyone.terms.shape[1]), np.nan))
        for term in np.flatnonzero(model.are_testable()).tolist():
            rest, contrast, values = model.rest(term), model.contrasts()[:, term], block[:, known]
            left = values - values @ rest @ rest.T
            drawn = model.shuffled(model.terms[:, term].astype(np.float64), keys[:, known])
            drawn = (drawn - drawn @ rest @ rest.T).astype(np.float32)
            freedom = model.freedom()
            size, squares = contrast @ contrast, (left**2).sum(axis=1)
            varies = np.flatnonzero(squares > 1e-12 * (values**2).sum(axis=1))
            for rows in np.split(varies, range(AT_ONCE, len(varies), AT_ONCE)):
                part = (left[rows] / np.sqrt(squares[rows, None])).astype(np.float32)
                scores = (part @ drawn.T) ** 2 / (part**2 @ drawn.T**2 + np.float32(1e-30))
                observed = scores[:, :1] * np.float32(1 - 1e-5)
                np.maximum(largest, scores.max(axis=0, initial=0), out=largest)
                difference = left[rows] @ contrast / size
                errors = np.maximum(squares[rows] - difference**2 * size, 1e-300) / freedom
                p_value = (scores >= observed).mean(axis=1)
                # Beyond all permutations, the normal tail lets a false discovery rate tell more.
                tail = chdtrc(1, observed[:, 0] / scores[:, 1:].mean(axis=1).clip(1))
                p_value = np.where(p_value * len(keys) < 1.5, np.minimum(p_value, tail), p_value)
                figures[:, rows, term] = (
                    difference,
                    difference / np.sqrt(errors),
                    p_value,
                    observed[:, 0],
                )
    difference, effect, p_value, observed = np.concatenate(found, axis=1)
    p_adjusted = 1 - np.searchsorted(np.sort(largest), observed) / len(keys)
    return Differences(
        difference, effect, p_value, np.where(np.isnan(observed), np.nan, p_adjusted)
    )
