"""A `trajectories` result in words: the finding, and a methods paragraph."""

import numpy as np
import pandas as pd

from trajecta.clustering.options import ALGORITHMS
from trajecta.report.blocks import number, p_text
from trajecta.trajectories.result import TrajectoriesResult
from trajecta.trajectories.spec import TrajectoriesSpec

REPRESENTATIONS = {
    "dtw": "dynamic time warping distances",
    "visits": "the values at all time points",
    "baseline": "the first values",
    "polynomial": "standardised quadratic coefficients",
}
SCALES = {
    "standard": "standardised over the cohort",
    "minmax": "scaled to the range 0 to 1 over the cohort",
    "per_series": "standardised within each patient",
    "none": "not scaled",
}
VERDICTS = {
    "supported": "supported",
    "no_evidence": "no evidence of distinct groups",
    "confounded": "confounded by follow-up",
}


def clock(spec: TrajectoriesSpec) -> str:
    if spec.columns is None:
        return "Step"
    return f"Time (in the unit of “{spec.columns.time}”)" if spec.columns.time else "Time"


def measured(spec: TrajectoriesSpec, name: str) -> str:
    return f"{name} / {spec.divide_by[name]}" if name in spec.divide_by else name


def finding(result: TrajectoriesResult, courses: pd.DataFrame) -> list[str]:
    model, cohort = result.model(), result.cohort
    if result.selected is None:
        return [f"No method split the {cohort.included:,} included patients into groups."]
    noise = f", leaving {model.noise:,} in none" if model.noise else ""
    found = [
        f"The best model splits {cohort.included:,} of {cohort.patients:,} patients into {len(model.sizes)} groups{noise}."
    ]
    if evidence := result.evidence:
        found.append(f"Verdict: {VERDICTS[evidence.verdict]}. {evidence.sentence}")
    else:
        found[0] += " Whether they are real was not tested."
    ends = courses.groupby(["cluster", "biomarker"])["mean"].agg(["first", "last"])
    for cluster, size in enumerate(model.sizes[:6]):
        changes = (
            f"{measured(result.spec, name)} goes from {' to '.join(map(number, np.ravel(ends.loc[[(cluster, name)]])))}"
            for name in model.biomarkers[:3]
        )
        found.append(f"In cluster {cluster} ({size:,} patients), on average, {'; '.join(changes)}.")
    if result.survival and (p := result.survival.log_rank_p_value) is not None:
        found.append(
            f"Afterwards, their survival {'differs' if p < 0.05 else 'shows no clear difference'} ({p_text(p)})."
        )
    return found


def methods(result: TrajectoriesResult) -> str:
    spec, model, cohort = result.spec, result.model(), result.cohort
    parts = []
    for name, points in list((cohort.timeline or {}).items())[:1]:
        alike = all(each == points for each in (cohort.timeline or {}).values())
        shown = (
            ", ".join(map(number, points))
            if len(points) <= 8
            else f"{number(points[0])} to {number(points[-1])}"
        )
        unit = f" {cohort.time_unit}" if cohort.time_unit else ""
        origin = " after each patient's first visit" * (cohort.time_origin == "first_visit")
        parts.append(
            f"Visits were matched to the nearest of {len(points)} time points ({shown}{unit}{origin}{'' if alike else f' for {name}, and their own for the other biomarkers'})."
        )
    if spec.columns:
        others = "".join(f", then for {name.replace('_', ' ')}" for name in spec.filters)
        parts.append(
            f"Patients were excluded for having fewer than {spec.min_visits} values of a biomarker{others}, which left {cohort.included} of {cohort.patients}."
        )
        parts += [
            f"{n} was divided by {spec.divide_by[n]}."
            for n in model.biomarkers
            if n in spec.divide_by
        ]
        parts += [f"{n} was log-transformed." for n in model.biomarkers if n in spec.transform]
        filled, used = np.sum([(each.filled, each.used) for each in cohort.values.values()], axis=0)
        start = "the cohort's mean" if spec.fill_baseline == "cohort_mean" else "the first value"
        parts.append(
            f"Gaps ({filled / (filled + used):.0%} of values) were interpolated linearly in time, with the last value carried forward and {start} used for a missing baseline."
        )
    settings = ", ".join(
        f"{name.replace('_', ' ')} {'none' if v is None else v if isinstance(v, str) else number(v)}"
        for name, v in model.parameters.items()
    )
    rule = spec.admissibility
    parts += [
        f"Values were {SCALES[spec.scale]}.",
        f"Of {len(result.models)} models, {ALGORITHMS[model.algorithm].title} on {REPRESENTATIONS[model.representation]} ({settings}; k = {model.k}) was selected by {spec.select_by.replace('_', ' ')},",
        f"preferring models with at most {rule.max_noise:.0%} noise and no cluster under {rule.min_cluster:.0%} of patients.",
    ]
    if sampling := cohort.sampling:
        parts.append(
            f"Each model was fitted to {sampling.samples} random samples of {sampling.size:,} patients; the fit with the lowest cost on a further sample, which also gave the silhouette, placed every patient by the nearest prototype."
        )
    if evidence := result.evidence:
        parts.append(
            f"Its silhouette was compared with the best in each of {len(evidence.null_silhouettes)} cohorts of {evidence.patients} patients drawn from a Gaussian copula with unimodal margins and the observed gaps ({p_text(evidence.p_value)})."
        )
        parts.append(
            f"{evidence.covers} Stability was the mean Jaccard index over {evidence.stability.resamples} bootstrap samples."
        )
    if result.survival:
        parts.append(
            f"Survival was compared from a landmark at time {result.survival.landmark:g} by Kaplan-Meier curves, the log-rank test and a Cox model."
        )
    if spec.covariates:
        parts.append(
            "Covariates were compared by Welch's tests, or chi-square or exact tests, with Holm's correction."
        )
    return " ".join(parts)
