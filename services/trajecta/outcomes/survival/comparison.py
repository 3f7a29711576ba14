"""Comparing the survival of those at risk, through statsmodels.

Each function takes their `time`, `status` and `cluster`.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import chi2, rankdata
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight, survdiff

from trajecta.arrays import Floats
from trajecta.cohort.survival.reading import EVENT
from trajecta.errors import some
from trajecta.outcomes.survival.result import HazardRatio, Survival
from trajecta.schema import finite
from trajecta.statistics.groups import MAX_CATEGORIES, Z

MOST_CLUSTERS = 20
MOST_COX_PATIENTS = 20_000


def compare_clusters(survival: Survival, at_risk: pd.DataFrame, covariates: pd.DataFrame) -> None:
    """Add the log-rank test and the Cox models to `survival`, or notes on why there are none."""
    if not any(survival.events):
        survival.notes.append("Survival is not tested, since no event came after the landmark.")
        return
    if at_risk["cluster"].nunique() < 2:
        survival.notes.append(
            "Survival is not tested, since the values up to the landmark put everyone at risk in "
            "the same group. Try a later survival.landmark."
        )
        return
    if at_risk["cluster"].nunique() > MOST_CLUSTERS:
        survival.notes.append(f"Survival is not tested for over {MOST_CLUSTERS} groups.")
        return
    survival.reference = int(at_risk["cluster"].min())
    # What does not converge shows in the figures, which are checked.
    with warnings.catch_warnings(action="ignore"):
        _log_rank(survival, at_risk)
        _cox_models(survival, at_risk, covariates)


def _log_rank(survival: Survival, at_risk: pd.DataFrame) -> None:
    event = (at_risk["status"] == EVENT).astype(int)
    try:
        statistic, _ = survdiff(at_risk["time"], event, at_risk["cluster"])  # its p rounds to 0
        survival.log_rank_p_value = finite(chi2.sf(statistic, at_risk["cluster"].nunique() - 1))
    except np.linalg.LinAlgError:
        survival.notes.append(
            "A group has nobody at risk at any event, so there is no log-rank test."
        )


def _cox_models(survival: Survival, at_risk: pd.DataFrame, covariates: pd.DataFrame) -> None:
    notes = survival.notes
    if len(at_risk) > MOST_COX_PATIENTS:
        at_risk = at_risk.sample(MOST_COX_PATIENTS, random_state=0)
        notes.append(f"The Cox models use a sample of {MOST_COX_PATIENTS:,} patients.")
    survival.adjusted_for = [
        str(name)
        for name, values in covariates.items()
        if 1 < values.nunique() <= (np.inf if values.dtype.kind == "f" else MAX_CATEGORIES)
    ]
    clusters = at_risk[["cluster"]].astype("category")
    terms = pd.concat([clusters, covariates.loc[at_risk.index, survival.adjusted_for]], axis=1)
    terms = terms.dropna()
    if lacking := len(at_risk) - len(terms):
        notes.append(
            f"The adjusted Cox model leaves out {lacking:,} of {len(at_risk):,} patients, who lack "
            "a covariate at the landmark."
        )
    crude = _cox(at_risk, clusters)
    survival.crude, survival.cox_patients = crude[0], len(terms)
    adjusted = _cox(at_risk.loc[terms.index], terms) if survival.adjusted_for else crude
    survival.cox, survival.proportional_p_value = adjusted
    if not survival.cox:
        is_eventless = any(
            n and not had for n, had in zip(survival.at_risk, survival.events, strict=True)
        )
        why = (
            "a group has no events, so its hazard ratio would be 0 or infinite"
            if is_eventless
            else "a group or category has too few events, or covariates repeat each other"
        )
        notes.append(
            f"The {'adjusted ' if survival.crude else ''}Cox model cannot be fitted: {why}."
        )
    elif unusable := [name for name in covariates if name not in survival.adjusted_for]:
        notes.append(
            f"The Cox model is not adjusted for {some(unusable)}: among those at risk it has "
            f"fewer than two values, or over {MAX_CATEGORIES} categories."
        )
    if changing := [row.term for row in survival.cox if (row.proportional_p_value or 1) < 0.05]:
        notes.append(
            f"The hazard ratio of {some(changing)} changes with time (p < 0.05), so read it as an "
            "average over the follow-up."
        )


def _cox(at_risk: pd.DataFrame, terms: pd.DataFrame) -> tuple[list[HazardRatio], float | None]:
    """The hazard ratios, and the p-value of the check that they are all constant."""
    if not terms.iloc[:, 0].value_counts().all():  # a cluster has lost all its patients
        return [], None
    design = pd.get_dummies(terms, prefix_sep="=", drop_first=True, dtype=float)
    design = design.loc[:, design.nunique() > 1]
    time, event = at_risk["time"].to_numpy(), (at_risk["status"] == EVENT).to_numpy()
    try:
        fitted = PHReg(time, design - design.mean(), event.astype(int), ties="efron").fit()
        figures = np.column_stack(
            [np.exp(fitted.params), np.exp(fitted.conf_int()), fitted.pvalues]
        )
    except np.linalg.LinAlgError, ValueError, IndexError:
        return [], None
    if not np.isfinite(figures).all():
        return [], None
    by_term, overall = _proportional_hazards(fitted, time, event)
    references = {
        f"{name}={level}": str(levels[0])
        for name, column in terms.select_dtypes(exclude="number").items()
        for levels in [column.astype("category").cat.categories]
        for level in levels
    }
    ratios = [
        HazardRatio(
            term=term,
            against=references.get(str(term)),
            hazard_ratio=ratio,
            low=low,
            high=high,
            p_value=p,
            proportional_p_value=finite(constant),
        )
        for term, (ratio, low, high, p), constant in zip(design, figures, by_term, strict=True)
    ]
    return ratios, finite(overall)


def _proportional_hazards(fitted: Any, time: Floats, event: np.ndarray) -> tuple[Floats, float]:
    """Whether the Schoenfeld residuals trend with the rank of time (Grambsch and Therneau 1994)."""
    residuals, ranks = fitted.schoenfeld_residuals[event], rankdata(time[event])
    ranks -= ranks.mean()
    covariance, trend = fitted.cov_params(), ranks @ residuals
    scale = event.sum() / (ranks @ ranks)
    by_term = scale * (covariance @ trend) ** 2 / covariance.diagonal()
    return chi2.sf(by_term, 1), chi2.sf(scale * trend @ covariance @ trend, len(trend))


def kaplan_meier(at_risk: pd.DataFrame, landmark: float) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore"):  # a curve may reach zero
        curves = [
            _curve(rows, landmark).assign(cluster=k) for k, rows in at_risk.groupby("cluster")
        ]
    columns = ["cluster", "time", "at_risk", "survival", "low", "high", "incidence"]
    return pd.concat(curves or [pd.DataFrame(columns=columns)], ignore_index=True)[columns]


def _curve(rows: pd.DataFrame, landmark: float) -> pd.DataFrame:
    """Kaplan-Meier with a log-log interval, and the incidence that allows for competing events."""
    time, status = rows["time"].to_numpy(), rows["status"].to_numpy()
    times = np.append(landmark, np.unique(time))
    estimate = SurvfuncRight(time, (status == EVENT).astype(int))
    step = np.searchsorted(estimate.surv_times, times, "right")
    share, error = np.append(1, estimate.surv_prob)[step], np.append(0, estimate.surv_prob_se)[step]
    power = np.exp(Z * np.nan_to_num(error / share / -np.log(share)))
    incidence = np.zeros(len(times))
    if (status == EVENT).any():
        competing = CumIncidenceRight(time, status)
        incidence = np.append(0, competing.cinc[0])[
            np.searchsorted(competing.times, times, "right")
        ]
    at_risk = len(time) - np.searchsorted(np.sort(time), times)
    interval = {"low": share**power, "high": share ** (1 / power)}
    return pd.DataFrame(
        {"time": times, "at_risk": at_risk, "survival": share, **interval, "incidence": incidence}
    )
