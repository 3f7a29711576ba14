"""A `trajectories` result in words. Each sentence rests on a field of the result that records it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from trajecta.analyses.trajectories.model_summary import ModelSummary
from trajecta.analyses.trajectories.result import TrajectoriesResult
from trajecta.cohort.warnings import reasons_for_exclusion
from trajecta.errors import counted
from trajecta.evidence.result import Evidence
from trajecta.models import MODELS
from trajecta.report import cohort, survival
from trajecta.report.cohort import MOST_BIOMARKERS, MOST_CLUSTERS
from trajecta.report.naming import Naming
from trajecta.report.words import listed, number, percent, settings, spoken, verdict
from trajecta.schema import p_text

SCALES = {
    "standard": "standardised over the cohort",
    "minmax": "scaled to the range 0 to 1 over the cohort",
    "per_series": "standardised within each patient",
    "none": "not scaled",
}
CENTRES = {
    "sbd": "those of k-Shape, the leading eigenvectors of the shifted members",
    "soft_dtw": "moved along the gradient of the divergences",
}


def method_name(model: ModelSummary) -> str:
    return f"{MODELS[model.algorithm].title} on {model.view.title}"


def finding(result: TrajectoriesResult, courses: pd.DataFrame, naming: Naming) -> list[str]:
    model, patients = result.model(), result.cohort
    which = (
        f"Model {model.id}, which was not selected," if result.described else "The selected model"
    )
    if model.rank is None:
        who = which if result.described else "The search"
        noise = f" It leaves {model.noise:,} of them as noise." if model.noise else ""
        return [
            f"{who} does not split the {counted(patients.included, 'included patient')} into groups.{noise}"
        ]
    noise = f", leaving {model.noise:,} in none" if model.noise else ""
    found = [
        " ".join(
            [
                f"{which} splits {sum(model.sizes):,} of {patients.patients:,} patients into {len(model.sizes)} groups{noise}.",
                *cohort.use_of_values(naming),
            ]
        )
    ]
    if evidence := result.evidence:
        found.append(verdict(evidence.verdict, evidence.sentence))
        separated = [
            m for m in result.models if m.separated and m.admissible and m.cohort == model.cohort
        ]
        if evidence.verdict == "no_evidence" and separated:
            other = min(separated, key=lambda m: m.rank or 0)
            found[-1] += (
                f" But model {other.id} has gaps between all its {other.k} clusters, so these ones may mix distinct groups."
            )
    else:
        found[0] += " Whether the groups are real was not tested."
    if model.progression_accuracy is not None:
        found.append(_progression(model))
    for cluster, size in enumerate(model.sizes[:MOST_CLUSTERS]):
        own = courses[courses["cluster"] == cluster]
        changes = (
            f"{naming.title(name)} {_change(own[own['biomarker'] == name], size, naming)}"
            for name in model.biomarkers[:MOST_BIOMARKERS]
        )
        found.append(
            f"In cluster {cluster} ({counted(size, 'patient')}), on average, {'; '.join(changes)}."
        )
    more = {
        "smaller cluster": len(model.sizes) - MOST_CLUSTERS,
        "further biomarker": len(model.biomarkers) - MOST_BIOMARKERS,
    }
    if rest := [counted(count, what) for what, count in more.items() if count > 0]:
        found.append(f"This report does not describe {listed(rest)}; the table “courses” has all.")
    return found + survival.finding(result.survival, naming)


def _progression(model: ModelSummary) -> str:
    assert model.progression_accuracy and model.progression_chance and model.progression_p_value
    verb = "tell" if model.progression_p_value < 0.05 else "do not clearly tell"
    return f"The clusters {verb} whose diagnosis worsens: Progression Accuracy is {percent(model.progression_accuracy)}, against {percent(model.progression_chance)} by chance ({p_text(model.progression_p_value)}, allowing for all models that were tried)."


def _change(course: pd.DataFrame, size: int, naming: Naming) -> str:
    """Between the first and the last time at which enough patients were seen to give a mean."""
    most = course["count"].max()
    enough = course[course["count"] >= min(max(most / 10, 3), most)]
    first, last = enough.iloc[0], enough.iloc[-1]
    if len(enough) == 1:
        return f"is {number(first['mean'])} at {naming.at(first['time'])}"
    said = f"goes from {number(first['mean'])} at {naming.at(first['time'])} to {number(last['mean'])} at {naming.at(last['time'])}"
    if min(first["count"], last["count"]) < size:
        said += f" ({first['count']:,} and {last['count']:,} observed)"
    return said


def methods(result: TrajectoriesResult, courses: pd.DataFrame, naming: Naming) -> list[str]:
    paragraphs = (
        _preparation(result, naming),
        _clustering(result),
        _description(result, courses, naming),
    )
    return [*(" ".join(each) for each in paragraphs), survival.methods(result.survival, naming)]


def _preparation(result: TrajectoriesResult, naming: Naming) -> Iterator[str]:
    spec, patients = result.spec, result.cohort
    names = listed(map(naming.title, patients.biomarkers))
    if spec.columns is None:
        yield f"Each patient’s series of {names} was taken as it was given."
    else:
        yield f"The biomarker{'s were' if len(patients.biomarkers) > 1 else ' was'} {names}. {_times(naming)}"
        reasons = reasons_for_exclusion(spec, any_value=False)
        if rules := listed(
            f"{reasons[step]} ({patients.excluded.get(step, 0):,})"
            for step in patients.steps
            if patients.excluded.get(step)
        ):
            yield f"Patients were excluded for having {rules}, which left {patients.included:,} of {patients.patients:,}."
        else:
            yield f"No patient had {listed(reasons[step] for step in patients.steps).replace(' and ', ' or ')}, so none was excluded."
        yield from cohort.about_values(naming)
        yield _filling(result)
    yield f"Values were {SCALES[spec.scale]}."


def _times(naming: Naming) -> str:
    patients = naming.cohort
    said = f"Time counted from {naming.origin}."
    if not patients.timeline:
        return f"{said} Visits were taken as observed: each patient’s series had their own visits in order, with no common timeline."

    def shown(points: list[float]) -> str:
        times = (
            listed(map(number, points))
            if len(points) <= 8
            else f"{number(points[0])} to {number(points[-1])}"
        )
        return f"{times} {naming.unit or ''}".strip()

    first, *others = patients.timeline.values()
    times = (
        shown(first)
        if all(each == first for each in others)
        else "; ".join(f"{shown(points)} for {name}" for name, points in patients.timeline.items())
    )
    beyond, superseded = np.sum(
        [(each.off_timeline, each.superseded) for each in patients.values.values()], axis=0
    )
    lost = [f"{counted(beyond, 'value')} beyond it"] * bool(beyond) + [
        f"{counted(superseded, 'value')} with a nearer one"
    ] * bool(superseded)
    return f"{said} Visits were matched to the nearest of {len(first):,} points on a timeline ({times}){f', leaving out {listed(lost)}' if lost else ''}."


def _filling(result: TrajectoriesResult) -> str:
    spec = result.spec
    filled, used = np.sum(
        [(each.filled, each.used) for each in result.cohort.values.values()], axis=0
    )
    if filled == 0:
        return "No value had to be filled in."
    gaps = f"Of the series’ points, {percent(filled / (filled + used))} were not measured. Gaps between a patient’s values were interpolated linearly in time."
    if result.prepared_view(result.model()).preparation.filling.mixed_models:
        return f"{gaps} Those before the first value or after the last took their expected value, given that patient’s values, under a linear mixed model of the cohort."
    start = "the cohort’s mean" if spec.fill_baseline == "cohort_mean" else "the first value"
    return f"{gaps} The last value was carried forward, and a missing baseline took {start}."


def _clustering(result: TrajectoriesResult) -> Iterator[str]:
    spec, model = result.spec, result.model()
    options = "; ".join(
        filter(None, [settings(dict(model.parameters)), f"k = {model.k}" * bool(model.k)])
    )
    yield f"Patients were clustered by {method_name(model)} ({options})."
    if model.algorithm == "kmeans" and model.view.distance.is_elastic:
        yield f"The centres were {CENTRES.get(model.representation, 'the means of the values that were aligned with them')}."
    if model.searched:
        yield f"Of these settings, {listed(map(spoken, model.searched))} {'were' if len(model.searched) > 1 else 'was'} found from the data."
    if (sampling := result.cohort.sampling) and model.from_samples(spec):
        yield f"It was fitted to {sampling.samples} random samples of {sampling.size:,} patients; the fit with the lowest cost on a further sample, which also gave the silhouette, placed every patient by the nearest centre."
    if (
        isinstance(size := model.parameters.get("graph_size"), int)
        and size < result.cohort.included
    ):
        yield f"The graph held {size:,} random patients, and each of the others joined the cluster of their nearest in it."
    if model.silhouette_sample and not (sampling and model.from_samples(spec)):
        yield f"Its silhouette is that of {model.silhouette_sample:,} random patients."
    if len(result.models) > 1:
        yield from _selection(result)
    if evidence := result.evidence:
        yield _test(evidence, model)
        if any(evidence.stability.jaccard):
            yield f"Stability was the mean Jaccard index over {counted(evidence.stability.resamples, 'bootstrap sample')}."


def _selection(result: TrajectoriesResult) -> Iterator[str]:
    model, rule, how = result.model(), result.spec.admissibility, result.selection
    fitted = [each for each in result.models if not each.reason]
    sets = f" for {len(result.cohorts):,} sets of biomarkers" * (len(result.cohorts) > 1)
    yield f"Of {len(result.models):,} models that were tried{sets}, {len(fitted):,} could be fitted."
    if model.rank is None:
        return
    least = percent(rule.smallest_allowed(len(model.sizes), 1))
    limit = f" (the limit is {percent(rule.min_cluster)}, or 1/2k where that is less)"
    noise = f" and at most {percent(rule.max_noise)} noise" * any(each.noise for each in fitted)
    yield f"To be admissible, this model needed at least {least} of the patients in each cluster{limit}{noise}; it was{'' if model.admissible else ' not'}."
    if result.described:
        yield f"It was asked for by name, and the selected model is {result.selected}."
    elif how:
        rivals = "admissible models" if model.admissible else "models, none of them admissible"
        if how.by_order:
            yield f"Scores do not compare across biomarkers or representations, so those that stood first in the spec{' and had an admissible model' * model.admissible} were used."
        yield {
            "nothing": f"No other {'admissible ' * model.admissible}model {'of those ' * how.by_order}had two clusters or more.",
            "separation": f"Of {how.among:,} {rivals}{' of those' * how.by_order}, it was selected as having the most clusters that were all separated by gaps.",
            "silhouette": f"Of {how.among:,} {rivals}{' of those' * how.by_order}, it was selected for the highest silhouette{', since none had gaps between all its clusters' * (model.separated is False and model.admissible)}.",
            "progression_accuracy": f"Of {how.among:,} {rivals}, it was selected for the highest Progression Accuracy.",
        }[how.by]


def _test(evidence: Evidence, model: ModelSummary) -> str:
    if evidence.distinct_groups is None and model.admissible:  # a stored result of version 0.1
        return f"Its silhouette was compared with the best in each of {len(evidence.null_silhouettes)} cohorts of {evidence.patients} patients drawn from a Gaussian copula with unimodal margins and the observed gaps ({p_text(evidence.p_value)}). {evidence.covers}"
    if evidence.gap is None:
        return "No test decided the verdict, since the clusters were too small, too many or too alike for one."
    return f"Clusters were tested for gaps in {evidence.patients:,} patients, by whether fewer lay between two centres than at either, with few neighbours reaching across; those without a gap counted as one group. {evidence.covers}"


def _description(
    result: TrajectoriesResult, courses: pd.DataFrame, naming: Naming
) -> Iterator[str]:
    if courses["modelled"].any():
        yield "Where a cluster’s patients were not all seen at the same times, its mean course was estimated by a linear mixed model."
    if result.model().progression_accuracy is not None and result.spec.diagnosis:
        yield f"A diagnosis had worsened if its last stage was later than its first, in the order {listed(result.spec.diagnosis.stages)}. Progression Accuracy was tested by permutation."
    if "covariates" in result.table_names:
        yield from cohort.about_covariates(result.table("covariates"), naming)
