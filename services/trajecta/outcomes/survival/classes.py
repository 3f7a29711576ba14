"""The survival of latent classes, from a landmark."""

import contextlib
from typing import Any

import numpy as np
from scipy.special import ndtr

from trajecta.analysis import Workspace, kept_table
from trajecta.arrays import Bools, Floats
from trajecta.cohort.options import Covariate
from trajecta.cohort.survival.options import SurvivalOptions
from trajecta.cohort.survival.reading import EVENT
from trajecta.errors import FitError
from trajecta.latent.saved import SavedClasses
from trajecta.outcomes.misclassification import confusion
from trajecta.outcomes.survival.landmark import AtLandmark, Study, compare_from
from trajecta.outcomes.survival.result import HazardRatio, SurvivalComparison
from trajecta.statistics.groups import Z

VALUES = 3  # by default, the landmark is when most patients have so many


def analyse_survival(
    work: Workspace[Any],
    study: Study,
    saved: SavedClasses,
    options: SurvivalOptions,
    covariates: list[Covariate],
) -> SurvivalComparison:
    time = options.landmark
    if time is None:
        time = study.time_of_value(max(VALUES, saved.preparation.min_visits))
    if time is None:
        time = study.usual_last_time()
    cohort, courses, _ = saved.include(*study.until(time), work.memory)
    cluster = np.full(len(cohort.reason), np.nan)
    posteriors = saved.posteriors(courses, work.control).probabilities
    cluster[cohort.reason < 0] = posteriors.argmax(axis=0)
    placed = AtLandmark(saved.model, saved.n_clusters, time, cluster)
    compared = compare_from(work, study, placed, options, covariates)

    if compared.figures.crude and compared.figures.reference == 0:
        at_risk = work.load(kept_table("landmark"))["excluded"].isna().to_numpy()
        end, status = study.outcomes.table[["time", "status"]].to_numpy()[at_risk].T
        posteriors = posteriors[:, at_risk[cohort.reason < 0]]
        with contextlib.suppress(FitError):
            compared.figures.corrected = rate_ratios(posteriors, status == EVENT, end - time)
    return compared


def rate_ratios(posteriors: Floats, had_event: Bools, at_risk_for: Floats) -> list[HazardRatio]:
    """Events for each unit of time at risk, against class 0, with the weights of the BCH method.

    A model that left the class latent would be more exact where it is right, but takes any other
    cause of early events for a class, and then gives ratios in the hundreds.
    """
    assigned = posteriors.argmax(axis=0)
    weights = np.linalg.inv(confusion(posteriors, assigned))[assigned]
    events, times = had_event @ weights, at_risk_for @ weights
    is_known, found = (events >= 1) & (times > 0), []
    with np.errstate(all="ignore"):
        influence = weights * (had_event[:, None] / events - at_risk_for[:, None] / times)
    for cluster in np.flatnonzero(is_known & is_known[0])[1:]:
        ratio = events[cluster] / times[cluster] / (events[0] / times[0])
        error = np.linalg.norm(influence[:, cluster] - influence[:, 0])
        low, high = ratio * np.exp([-Z * error, min(Z * error, 100)])
        p_value = 2 * ndtr(-abs(np.log(ratio)) / error)
        found.append(
            HazardRatio(
                term=f"cluster={cluster}", hazard_ratio=ratio, low=low, high=high, p_value=p_value
            )
        )
    return found
