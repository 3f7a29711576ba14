"""Survival by cluster, from a landmark on, through statsmodels.

The clusters are built from visits up to the landmark. Whoever has those visits has lived until
then, so only what happens afterwards can be compared fairly.
"""

import warnings

import numpy as np
import pandas as pd
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight, survdiff

from trajecta.arrays import Ints
from trajecta.errors import InputError
from trajecta.evaluation.groups import MAX_CATEGORIES
from trajecta.schema import finite
from trajecta.trajectories.cohort import Cohort
from trajecta.trajectories.evidence.result import HazardRatio, Survival
from trajecta.trajectories.outcomes import COMPETING, EVENT

Z = 1.959964
MOST_CLUSTERS = 20
MOST_COX_PATIENTS = 20_000


def analyse_survival(
    cohort: Cohort,
    labels: Ints,
    outcomes: pd.DataFrame,
    covariates: pd.DataFrame,
    landmark: float | None,
    **about: str,
) -> tuple[Survival, pd.DataFrame]:
    """`outcomes` and `covariates` have a row for each included patient. Returns the curves too."""
    notes, owners = [], cohort.observed.owners
    seen = ~np.isnan(cohort.observed.values)
    last_visit = np.fmax.reduceat(
        np.fmax.reduce(np.where(seen, cohort.times, np.nan), axis=1), cohort.observed.offsets[:-1]
    )
    if (outcomes["time"].to_numpy() < last_visit / 2).mean() > 0.5:
        raise InputError(
            "Most patients have visits long after their survival time. Are the units the same?",
            field="survival.scale",
        )
    if landmark is None:
        landmark = float(cohort.times.max() if cohort.summary.timeline else np.median(last_visit))
    if (last_visit > landmark).any():
        notes.append("The clusters use visits after the landmark, which biases these comparisons.")

    table = outcomes.assign(cluster=labels)
    known = table.dropna().query("cluster >= 0")
    at_risk = known[known["time"] > landmark].astype({"status": int})
    ended = outcomes["time"].where(outcomes["status"] > 0).to_numpy()

    def by_cluster(rows: pd.DataFrame) -> list[int]:
        return [int(n) for n in np.bincount(rows["cluster"], minlength=labels.max() + 1)]

    survival = Survival(
        model=about["model"],
        clock=about["clock"],
        landmark=landmark,
        at_risk=by_cluster(at_risk),
        events=by_cluster(at_risk[at_risk["status"] == EVENT]),
        competing_events=by_cluster(at_risk[at_risk["status"] == COMPETING]),
        ended_before_landmark=len(known) - len(at_risk),
        without_outcome=int(table.isna().any(axis=1).sum()),
        filled_after_event=int((~seen & (cohort.times > ended[owners, None])).sum()),
        notes=notes,
    )
    with warnings.catch_warnings():
        warnings.simplefilter(
            "ignore"
        )  # what does not converge shows in the figures, checked below
        if 2 <= at_risk["cluster"].nunique() <= MOST_CLUSTERS and any(survival.events):
            _compare(survival, at_risk, covariates)
        else:
            survival.notes.append("After the landmark there are no events or clusters to compare.")
        curves = [
            _curve(rows, landmark).assign(cluster=k) for k, rows in at_risk.groupby("cluster")
        ]
    columns = ["cluster", "time", "at_risk", "survival", "low", "high", "incidence"]
    return survival, pd.concat(curves or [pd.DataFrame(columns=columns)])[columns].reset_index(
        drop=True
    )


def _compare(survival: Survival, at_risk: pd.DataFrame, covariates: pd.DataFrame) -> None:
    event = (at_risk["status"] == EVENT).astype(int)
    try:
        survival.log_rank_p_value = finite(survdiff(at_risk["time"], event, at_risk["cluster"])[1])
    except np.linalg.LinAlgError:
        survival.notes.append(
            "A cluster has nobody at risk at any event, so there is no log-rank test."
        )

    usable = [
        n for n, c in covariates.items() if c.dtype.kind == "f" or c.nunique() <= MAX_CATEGORIES
    ]
    terms = pd.concat(
        [at_risk["cluster"].astype("category"), covariates.loc[at_risk.index, usable]], axis=1
    ).dropna()
    if len(terms) > MOST_COX_PATIENTS:
        terms = terms.sample(MOST_COX_PATIENTS, random_state=0)
        survival.notes.append(f"The Cox model uses a sample of {MOST_COX_PATIENTS:,} patients.")
    design = pd.get_dummies(terms, prefix_sep="=", drop_first=True, dtype=float)
    design = design.loc[:, design.nunique() > 1]
    survival.cox_patients = len(design)
    try:
        fitted = PHReg(
            at_risk["time"][design.index], design - design.mean(), event[design.index], ties="efron"
        ).fit()
        figures = np.column_stack(
            [np.exp(fitted.params), np.exp(fitted.conf_int()), fitted.pvalues]
        )
    except (np.linalg.LinAlgError, ValueError, IndexError):
        figures = np.full((1, 4), np.nan)
    if not np.isfinite(figures).all():
        survival.notes.append(
            "The Cox model cannot be fitted: too few events, or covariates that repeat each other."
        )
        return
    survival.cox = [
        HazardRatio(term=term, hazard_ratio=ratio, low=low, high=high, p_value=p)
        for term, (ratio, low, high, p) in zip(design.columns, figures, strict=True)
    ]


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
