"""Testing whether a variable differs between groups."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy
lazy from statsmodels.stats.multitest import multipletests

from trajecta.arrays import Floats

MAX_CATEGORIES = 50
Z = 1.959964  # standard errors to either end of a 95% interval


class Comparison(NamedTuple):
    test: str | None = None
    p_value: float = np.nan
    effect_measure: str | None = None
    effect: float = np.nan


def compare(values: pd.Series[Any], groups: np.ndarray) -> Comparison:
    """Missing values are left out. There is no test where the data cannot support one."""
    known = values.notna().to_numpy()
    if pd.api.types.is_numeric_dtype(values):
        numbers, groups = values.to_numpy(np.float64)[known], groups[known]
        return _compare_numbers([numbers[groups == group] for group in np.unique(groups)])
    rows, columns = (pd.factorize(each[known], sort=True)[0] for each in (groups, values))
    if not 2 <= columns.max(initial=0) + 1 <= MAX_CATEGORIES or rows.max() == 0:
        return Comparison()
    table = np.zeros((rows.max() + 1, columns.max() + 1), np.int64)
    np.add.at(table, (rows, columns), 1)
    return _compare_counts(table)


def adjust(p_values: Floats, method: str = "holm") -> Floats:
    """Correct for multiplicity among the tests that were made."""
    adjusted, made = np.full(len(p_values), np.nan), ~np.isnan(p_values)
    if method == "holm":  # statsmodels collects garbage in each call, which can take 0.3 s
        order = np.argsort(p_values)[: made.sum()]
        scaled = p_values[order] * np.arange(len(order), 0, -1)
        adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    elif made.any():
        adjusted[made] = multipletests(p_values[made], method=method)[1]
    return adjusted


def _compare_numbers(samples: list[Floats]) -> Comparison:
    samples = [sample for sample in samples if len(sample) > 1]
    varying = [np.ptp(sample) > 0 for sample in samples]
    if len(samples) < 2 or not any(varying):
        return Comparison()
    everyone = np.concatenate(samples)
    within = sum(len(sample) * sample.var() for sample in samples)
    if len(samples) == 2:
        (a, b), pooled = samples, np.sqrt(within / (len(everyone) - 2))
        moments = [(sample.mean(), sample.std(ddof=1), len(sample)) for sample in samples]
        p_value = scipy.stats.ttest_ind_from_stats(*moments[0], *moments[1], equal_var=False).pvalue
        return Comparison("welch_t", p_value, "cohen_d", (b.mean() - a.mean()) / pooled)
    # Welch's weights divide by each group's variance.
    p_value = scipy.stats.f_oneway(*samples, equal_var=not all(varying)).pvalue
    explained = 1 - within / (len(everyone) * everyone.var())
    return Comparison("welch_anova" if all(varying) else "anova", p_value, "eta_squared", explained)


def _compare_counts(table: np.ndarray) -> Comparison:
    effect = scipy.stats.contingency.association(table, method="cramer")
    if scipy.stats.contingency.expected_freq(table).min() >= 5:
        test, p_value = "chi_square", scipy.stats.chi2_contingency(table, correction=False).pvalue
    elif table.shape == (2, 2):
        test, p_value = "fisher_exact", scipy.stats.fisher_exact(table).pvalue
    else:
        test, p_value = "fisher_monte_carlo", _fisher_by_draws(table)
    return Comparison(test, p_value, "cramer_v", effect)


def _fisher_by_draws(table: np.ndarray, draws: int = 9999, batch: int = 500) -> float:
    """SciPy's own way fails where a table has more cells than patients, or far fewer."""
    tables = scipy.stats.random_table(
        table.sum(axis=1), table.sum(axis=0), seed=np.random.default_rng(0)
    )
    observed, as_rare = tables.logpmf(table) + 1e-9, 0
    for start in range(0, draws, batch):
        as_rare += (tables.logpmf(tables.rvs(min(batch, draws - start))) <= observed).sum()
    return (as_rare + 1) / (draws + 1)
