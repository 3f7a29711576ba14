"""A `trajectories` result in words: the finding, and a methods paragraph."""

import numpy as np
import pandas as pd

from trajecta.analyses.trajectories.result import TrajectoriesResult
from trajecta.analyses.trajectories.spec import TrajectoriesSpec
from trajecta.cohort.summary import CohortSummary
from trajecta.evidence.result import Evidence
from trajecta.models import MODELS
from trajecta.report import survival
from trajecta.report.blocks import number, verdict
from trajecta.report.cohort import about_values, measured
from trajecta.schema import p_text

SCALES = {
    "standard": "standardised over the cohort",
    "minmax": "scaled to the range 0 to 1 over the cohort",
    "per_series": "standardised within each patient",
    "none": "not scaled",
}


def finding(result: TrajectoriesResult, courses: pd.DataFrame) -> list[str]:
    model, cohort = result.model(), result.cohort
    if result.selected is None:
        return [f"No method split the {cohort.included:,} included patients into groups."]
    noise = f", leaving {model.noise:,} in none" if model.noise else ""
    found = [
        f"The best model splits {cohort.included:,} of {cohort.patients:,} patients into {len(model.sizes)} groups{noise}."
    ]
    if evidence := result.evidence:
        found.append(verdict(evidence.verdict, evidence.sentence))
    else:
        found[0] += " Whether they are real was not tested."
    for cluster, size in enumerate(model.sizes[:6]):
        own = courses[courses["cluster"] == cluster]
        changes = (
            f"{measured(result.spec, name)} {_change(own[own['biomarker'] == name], size)}"
            for name in model.biomarkers[:3]
        )
        found.append(f"In cluster {cluster} ({size:,} patients), on average, {'; '.join(changes)}.")
    return found + survival.finding(result.survival)


def _change(course: pd.DataFrame, size: int) -> str:
    """Between the first and the last time at which enough patients were seen to give a mean."""
    most = course["count"].max()
    enough = course[course["count"] >= min(max(most / 10, 3), most)]
    first, last = enough.iloc[0], enough.iloc[-1]
    said = f"goes from {number(first['mean'])} to {number(last['mean'])} between times {number(first['time'])} and {number(last['time'])}"
    if min(first["count"], last["count"]) < size:
        said += f" ({first['count']:,} and {last['count']:,} observed)"
    return said


def _filling(spec: TrajectoriesSpec, cohort: CohortSummary) -> str:
    filled, used = np.sum([(each.filled, each.used) for each in cohort.values.values()], axis=0)
    if filled == 0:
        return "No value had to be filled in."
    gaps = f"Gaps ({filled / (filled + used):.0%} of values) were interpolated linearly in time"
    if spec.fill == "model":
        return f"{gaps} between a patient's values. Before the first and after the last, they took their expected value given that patient's values, under a linear mixed model of the cohort."
    start = "the cohort's mean" if spec.fill_baseline == "cohort_mean" else "the first value"
    return f"{gaps}, with the last value carried forward and {start} used for a missing baseline."


def _selection(result: TrajectoriesResult) -> str:
    model, by = result.model(), result.spec.select_by
    if by != "separation":
        return f"by {by.replace('_', ' ')}"
    if model.separated is None:
        return "by silhouette"
    if model.separated:
        return "as having the most clusters that were all separated by gaps"
    return "by silhouette, as no model of its kind had gaps between all its clusters"


def _test(evidence: Evidence) -> str:
    if evidence.distinct_groups is None:  # a stored result of version 0.1
        return f"Its silhouette was compared with the best in each of {len(evidence.null_silhouettes)} cohorts of {evidence.patients} patients drawn from a Gaussian copula with unimodal margins and the observed gaps ({p_text(evidence.p_value)})."
    if evidence.gap is None:
        return "Its clusters could not be tested for gaps."
    return f"Clusters were tested for gaps in {evidence.patients:,} patients, by whether fewer lay between two centres than at either, with few neighbours reaching across, and those without a gap were joined ({p_text(evidence.p_value)})."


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
        origin = " after each patient's first visit" if cohort.time_origin == "first_visit" else ""
        origin = f" after {cohort.dates.start:%Y-%m-%d}" if cohort.dates else origin
        parts.append(
            f"Visits were matched to the nearest of {len(points)} time points ({shown}{unit}{origin}{'' if alike else f' for {name}, and their own for the other biomarkers'})."
        )
    if spec.columns:
        period = " in that period" if cohort.timeline else ""
        others = "".join(f", then for {name.replace('_', ' ')}" for name in spec.filters)
        parts.append(
            f"Patients were excluded for having fewer than {spec.min_visits} values of a biomarker{period}{others}, which left {cohort.included} of {cohort.patients}."
        )
        parts += about_values(spec, model.biomarkers)
        parts.append(_filling(spec, cohort))
    settings = ", ".join(
        f"{name.replace('_', ' ')} {'none' if v is None else v if isinstance(v, str) else number(v)}"
        for name, v in model.parameters.items()
    )
    settings += "; " if settings else ""
    rule = spec.admissibility
    parts += [
        f"Values were {SCALES[spec.scale]}.",
        f"Of {len(result.models)} models, {MODELS[model.algorithm].title} on {model.view.title} ({settings}k = {model.k}) was selected {_selection(result)},",
        f"preferring models with at most {rule.max_noise:.0%} noise and no cluster under {rule.min_cluster:.0%} of patients.",
    ]
    if (sampling := cohort.sampling) and model.from_samples(spec):
        parts.append(
            f"It was fitted to {sampling.samples} random samples of {sampling.size:,} patients; the fit with the lowest cost on a further sample, which also gave the silhouette, placed every patient by the nearest prototype."
        )
    elif model.silhouette_sample:
        parts.append(f"Its silhouette is that of {model.silhouette_sample:,} random patients.")
    if evidence := result.evidence:
        parts.append(_test(evidence))
        parts.append(
            f"{evidence.covers} Stability was the mean Jaccard index over {evidence.stability.resamples} bootstrap samples."
        )
    if spec.fill == "model" and (
        not cohort.timeline or any(n.filled for n in cohort.values.values())
    ):
        parts.append(
            "Where a cluster's patients were not all seen at the same times, its mean course was estimated by a linear mixed model."
        )
    if result.survival:
        parts.append(survival.methods(result.survival))
    if spec.covariates:
        parts.append(
            "Covariates were compared by Welch's tests, or chi-square or exact tests, with Holm's correction."
        )
    return " ".join(parts)
