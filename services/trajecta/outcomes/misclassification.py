"""Comparing latent classes with allowance for the patients who are assigned to a wrong one.

Taking assigned classes as known mixes the classes, which shrinks every difference between them.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from trajecta.arrays import Floats, Ints
from trajecta.control import Control
from trajecta.errors import FitError
from trajecta.latent import tables
from trajecta.latent.courses import Courses
from trajecta.latent.design import Design
from trajecta.latent.fit import finish
from trajecta.latent.learning import is_independent
from trajecta.latent.likelihood import Likelihood
from trajecta.latent.membership import Membership
from trajecta.latent.parts import at_first_visit
from trajecta.latent.search import from_rough
from trajecta.latent.terms import encode, learn_terms
from trajecta.statistics.groups import MAX_CATEGORIES, Z, adjust

MOST_TERMS = 60


def confusion(posteriors: Floats, assigned: Ints) -> Floats:
    """For each true class, the chance of being assigned to each."""
    counts = np.array([np.bincount(assigned, each, len(posteriors)) for each in posteriors])
    if np.linalg.cond(chances := counts / counts.sum(axis=1, keepdims=True).clip(1e-300)) > 1e3:
        raise FitError("The classes are too hard to tell apart.")
    return np.asarray(chances)


def weighted_means(covariates: pd.DataFrame, assigned: Ints, chances: Floats) -> pd.DataFrame:
    """Each class's mean or shares by the method of Bolck, Croon and Hagenaars (BCH).

    The Wald test that they are equal stands in each row of a covariate.
    """
    weights, k = np.linalg.inv(chances)[assigned], len(chances)
    found, tests = [], {}
    for name, values, words in _usable(covariates):
        known = ~np.isnan(values)
        columns = values[known, None] if words is None else values[known, None] == range(len(words))
        shares = weights[known] / weights[known].sum(axis=0)
        means = shares.T @ columns
        influence = (shares[:, :, None] * (columns[:, None] - means)).reshape(known.sum(), -1)
        covariance = influence.T @ influence
        # The shares of the categories add up to 1, so the last says nothing new.
        tested = np.eye(columns.shape[1])[: max(columns.shape[1] - 1, 1)]
        contrasts = np.kron(np.diff(np.eye(k), axis=0), tested)
        differences, spread = contrasts @ means.ravel(), contrasts @ covariance @ contrasts.T
        statistic = differences @ np.linalg.pinv(spread, hermitian=True) @ differences
        tests[name] = chdtrc(np.linalg.matrix_rank(spread, hermitian=True), statistic)
        mean, error = means.ravel(), np.sqrt(covariance.diagonal())
        ends = (-np.inf, np.inf) if words is None else (0, 1)
        table = {"covariate": name, "cluster": np.repeat(range(k), columns.shape[1])}
        table["level"] = pd.Series(words * k if words else [None] * k, dtype="str")
        table |= {"mean": mean.clip(*ends), "se": error}
        table |= {"low": (mean - Z * error).clip(*ends), "high": (mean + Z * error).clip(*ends)}
        found.append(pd.DataFrame(table))
    if not found:
        raise FitError("No covariate varies.")
    p_values = pd.DataFrame({"covariate": list(tests), "p_value": list(tests.values())})
    p_values["p_holm"] = adjust(p_values["p_value"].to_numpy())
    return pd.concat(found).merge(p_values, on="covariate")


def odds_ratios(
    covariates: pd.DataFrame, assigned: Ints, chances: Floats, control: Control
) -> pd.DataFrame:
    """A multinomial model of the true class, on all covariates together (Vermunt 2010).

    It is fitted to the patients who have them all, and compares with class 0.
    """
    complete = covariates.notna().all(axis=1).to_numpy()
    terms, columns, everyone = [], [], np.arange(complete.sum())
    for name, values, words in _usable(covariates[complete]):
        terms += (own := learn_terms(name, values, words, everyone))
        columns.append(encode(values, words, own))
    if not 0 < len(terms) <= min(MOST_TERMS, len(everyone) / len(chances) / 2):
        raise FitError(f"{len(everyone):,} patients have all covariates, for {len(terms)} terms.")
    courses, used = Courses.without_visits(np.hstack(columns)), list(range(len(terms)))
    if not is_independent(at_first_visit(courses, used)):
        raise FitError("A covariate follows from the others.")
    design = Design(terms=terms, membership=Membership(name="membership", terms=used))
    with np.errstate(divide="ignore"):
        likelihood = Likelihood(design, courses, control, np.log(chances[:, assigned[complete]]))
    start = from_rough(likelihood, np.zeros((len(chances), len(design.roles)))).parameters
    table = tables.estimates(design, finish(likelihood, start))
    table = table[table.index >= len(chances) - 1].reset_index(drop=True)  # without intercepts
    with np.errstate(over="ignore"):
        ratios = (
            table[["estimate", "low", "high"]]
            .apply(np.exp)
            .rename(columns={"estimate": "odds_ratio"})
        )
    table = pd.concat([table[["term", "cluster"]], ratios, table["p_value"]], axis=1)
    table.insert(1, "against", table["term"].map({term.name: term.reference for term in terms}))
    return table.assign(patients=len(everyone))


def _usable(covariates: pd.DataFrame) -> Iterator[tuple[str, Floats, list[str] | None]]:
    """Each that varies, as numbers, or as the numbers of its categories with those."""
    for name, column in covariates.items():
        if column.dtype.kind == "f" and column.nunique() > 1:
            yield str(name), column.to_numpy(), None
        elif 1 < column.nunique() <= MAX_CATEGORIES:
            codes, words = pd.factorize(column, sort=True)
            yield str(name), np.where(codes < 0, np.nan, codes), list(words)
