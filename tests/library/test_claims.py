"""Every sentence in the report of a cohort is checked against the result, over many specs."""

import re

import numpy as np
import pandas as pd
import pytest

import trajecta
from tests import mixtures
from tests.claims import AT, GROUP, GROUPS, N, P, add, all_say, check, claim, numbers, says
from tests.examples import SIMPLE, two_groups, walks
from tests.reports import Page
from trajecta.simulate.classes import simulate_classes
from trajecta.simulate.examples import EXAMPLES

pytestmark = pytest.mark.slow


def total(r, field):
    return sum(getattr(each, field) for each in r.cohort.values.values())


def rivals(r):
    model = r.model()
    alike = [m for m in r.models if m.rank and m.admissible == model.admissible]
    return alike, [
        m for m in alike if (m.cohort, m.representation) == (model.cohort, model.representation)
    ]


def is_separated(r):
    return r.model().k == max(
        (m.k for m in rivals(r)[1] if m.separated and m.admissible), default=0
    )


def design(r):
    return r.saved_model().design


def tells_the_tests(r, holm, said):
    made = r.table("covariates").dropna(subset="test")
    words = {"Welch": "welch", "chi-square": "chi", "Fisher": "fisher"}
    return (
        bool(holm) == (made.covariate.nunique() > 1)
        and all(name in said for name in made.covariate)
        and all(
            (word in said) == made.test.str.contains(part).any() for word, part in words.items()
        )
    )


# What every cohort's report may say.
add({
    rf"It uses {N} of the {N} values that were measured, and leaves out {N}\.": lambda r, *n: all_say(
        n, [used := len(r.table("values")), read := total(r, "read"), 1 - used / read]),
    r"Whether the \w+ are real was not tested\.": lambda r: r.evidence is None,
    r"The values of (\w+) were divided by (\w+)\.": lambda r, name, by: r.spec.divide_by[name] == by,
    r"The values of (\w+) were log-transformed\.": lambda r, name: getattr(r, "preparation", r.spec).transform[name] == "log",
    rf"Some values \({N}\) repeated a patient’s time, and were averaged\.": lambda r, n: says(n, total(r, "averaged")),
    rf"Covariates were compared between the {GROUPS}(, with Holm’s correction)?: (.*)\.": tells_the_tests,
    rf"(?:Clusters|Classes) were tested for gaps in {N} patients, [^.]*\.": lambda r, n: r.evidence.gap and says(n, r.evidence.patients),
})  # fmt: skip

# Survival.
add({
    rf"Survival is compared from the landmark at {AT}, with {N} patients? at risk and {N} events?\.": lambda r, *n: all_say(
        n, [r.survival.landmark, len(kept := r.table("landmark").query("excluded.isna()")), (kept.status == "event").sum()]),
    rf"That leaves out {N} earlier events?\.": lambda r, n: says(
        n, len(r.table("landmark").query("status == 'event' and time <= @r.survival.landmark"))),
    r"It could not be tested\.": lambda r: r.survival.log_rank_p_value is None,
    rf"It (differs|does not clearly differ) between the {GROUPS} \(log-rank {P}\)\.": lambda r, verb, p: (
        says(p, r.survival.log_rank_p_value) and (verb == "differs") == (r.survival.log_rank_p_value < 0.05)),
    r"The event came to (.*)\.": lambda r, text: not r.survival.crude and all_say(
        numbers(text), [x for at, n in enumerate(r.survival.at_risk) if n for x in (r.survival.events[at], n, at)]),
    rf"Survival was analysed from a landmark at {AT} by (Kaplan-Meier curves.*?)\.(?= The \d)": lambda r, time, how: (
        says(time, r.survival.landmark)
        and ("log-rank" in how) == (r.survival.log_rank_p_value is not None)
        and ("unadjusted Cox" in how) == bool(r.survival.crude)
        and ("adjusted for" in how) == bool(r.survival.cox and r.survival.adjusted_for)),
    rf"The {N} patients? at risk then had their {GROUP} assigned from [^.]*\.": lambda r, n: says(n, sum(r.survival.at_risk)),
    rf"Competing events \({N}\) [^.]*\.": lambda r, n: says(n, sum(r.survival.competing_events)),
    r"Proportional hazards were checked [^.]*\.": lambda r: r.survival.proportional_p_value is not None,
    r"To allow for misclassification, the classes’ event rates [^.]*\.": lambda r: r.survival.corrected,
})  # fmt: skip
RATIO = rf"(a higher hazard|a lower hazard|no clear difference)[^(]*\(hazard ratio {N}, 95% interval {N} to {N}, {P}\)\."


@claim(
    rf"Against {GROUP} (\d+), {GROUP} (\d+) shows {RATIO}(?: Adjusted for ([^,]*), it shows {RATIO})?"
)
def _(r, reference, cluster, *said):
    def holds(ratios, direction, *figures):
        (row,) = (each for each in ratios if each.term == f"cluster={cluster}")
        word = "higher" if row.low > 1 else "lower" if row.high < 1 else "no clear"
        return word in direction and all_say(
            figures, [row.hazard_ratio, row.low, row.high, row.p_value]
        )

    is_adjusted = bool(r.survival.cox and r.survival.adjusted_for)
    return (
        int(reference) == r.survival.reference
        and holds(r.survival.crude, *said[:5])
        and (
            said[5] == " and ".join(r.survival.adjusted_for) and holds(r.survival.cox, *said[6:])
            if is_adjusted
            else not said[5]
        )
    )


# Trajectories.
WHICH = r"(The selected model|The search|Model m\d+, which was not selected,)"


def is_named(r, which):
    return (
        which.startswith(f"Model {r.model().id},")
        if r.described
        else r.selected in (r.model().id, None) and which.startswith("The")
    )


add({
    rf"{WHICH} splits {N} of {N} patients into {N} groups(?:, leaving {N} in none)?\.": lambda r, which, *n: is_named(r, which) and all_say(
        [each or "0" for each in n], [((c := r.labels().cluster) >= 0).sum(), len(c), c.max() + 1, (c == -1).sum()]),
    rf"{WHICH} does not split the {N} included patients? into groups\.": lambda r, which, n: (
        is_named(r, which) and r.labels().cluster.max() < 1 and says(n, r.cohort.included)),
    rf"It leaves {N} of them as noise\.": lambda r, n: says(n, r.model().noise),
    rf"The clusters (tell|do not clearly tell) whose diagnosis worsens: Progression Accuracy is {N}, against {N} by chance \({P}, [^)]*\)\.": lambda r, verb, *n: (
        all_say(n, [(m := r.model()).progression_accuracy, m.progression_chance, m.progression_p_value]) and (verb == "tell") == (m.progression_p_value < 0.05)),
    rf"This report does not describe {N} smaller clusters?; [^.]*\.": lambda r, n: says(n, r.model().k - 12),
    r"Each patient’s series of (.*) was taken as it was given\.": lambda r, _: r.spec.columns is None,
    r"The biomarkers? (?:was|were) (?!taken)([^.]*)\.": lambda r, names: all(r.spec.titles.get(n, n) in names for n in r.model().biomarkers),
    r"Time counted from (each patient’s first visit|the zero of the data’s own times|[\d-]+)\.": lambda r, origin: (
        origin == f"{r.cohort.dates.start:%Y-%m-%d}" if r.cohort.dates else ("first" in origin) == (r.cohort.time_origin == "first_visit")),
    r"Visits were taken as observed: [^.]*\.": lambda r: r.spec.timeline == "as_observed",
    rf"Visits were matched to the nearest of {N} points on a timeline \(([^)]*)\)(?:, leaving out ([^.]*))?\.": lambda r, n, times, lost: (
        says(n, len(points := next(iter(r.cohort.timeline.values())))) and says(numbers(times)[0], points[0])
        and all_say(numbers(lost or ""), list(filter(None, [total(r, "off_timeline"), total(r, "superseded")])))),
    rf"Patients were excluded for having (.*?), which left {N} of {N}\.": lambda r, why, *n: (
        all_say(n, [r.cohort.included, r.cohort.patients])
        and all_say(re.findall(r"\(([\d,]+)\)", why), list(filter(None, ((r.labels().excluded == step).sum() for step in r.cohort.steps))))),
    r"No patient had (.*?), so none was excluded\.": lambda r, why: r.labels().excluded.isna().all() and f"fewer than {r.spec.min_visits} value" in why,
    rf"But model (m\d+) has gaps between all its {N} clusters, [^.]*\.": lambda r, model, k: (
        says(k, r.model(model).k) and r.about(model).evidence.verdict == "supported"),
    r"No value had to be filled in\.": lambda r: total(r, "filled") == 0,
    rf"Of the series’ points, {N} were not measured\. Gaps between [^.]*\. (Those before|The last value) ([^.]*)\.": lambda r, n, ends, how: (
        says(n, total(r, "filled") / (total(r, "filled") + total(r, "used")))
        and (ends == "Those before") == (r.spec.fill == "model") and ("cohort’s mean" in how) == (r.spec.fill_baseline == "cohort_mean")),
    r"Values were (standardised over|scaled to|standardised within|not scaled)[^.]*\.": lambda r, how: (
        {"standard": "over", "minmax": "scaled to", "per_series": "within", "none": "not"}[r.spec.scale] in how),
    rf"Patients were clustered by (.*?) \(([^()]*?)(?:k = {N})?\)\.": lambda r, name, options, k: (
        says(k or "0", (m := r.model()).k) and m.view.title in name and m.algorithm[-3:] in f"{name} som gmm".lower()
        and all(each.replace("_", " ") in options for each in m.parameters)),
    r"Of these settings, (.*) w\w+ found from the data\.": lambda r, names: (
        ("eps" in names) == (getattr(r.spec.methods[r.model().method], "eps", 0) is None)),
    rf"It was fitted to {N} random samples of {N} patients; [^.]*\.": lambda r, *n: all_say(n, [r.cohort.sampling.samples, r.spec.sample_size]),
    r"The centres were ([^.]*)\.": lambda r, how: r.model().algorithm == "kmeans" and ("k-Shape" in how) == (r.model().representation == "sbd"),
    rf"The graph held {N} random patients, [^.]*\.": lambda r, n: says(n, len(r.saved_model().references)) and says(n, r.spec.methods[0].graph_size),
    rf"Of {N} models that were tried(?: for {N} sets of biomarkers)?, {N} could be fitted\.": lambda r, *n: all_say(
        [each or "1" for each in n], [len(r.models), len(r.cohorts), sum(not m.reason for m in r.models)]),
    rf"To be admissible, this model needed at least {N} of the patients in each cluster \(the limit is {N}, or 1/2k [^)]*\)(?: and at most {N} noise)?; it was( not)?\.": lambda r, least, limit, noise, no: (
        all_say([least, limit], [min(r.spec.admissibility.min_cluster, 0.5 / r.model().k), r.spec.admissibility.min_cluster]) and r.model().admissible != bool(no)),
    r"(?:It|This one) was asked for by name, and the selected model is (m\d+)\.": lambda r, selected: r.model().id != selected == r.selected,
    r"Scores do not compare across biomarkers or representations, [^.]*\.": lambda r: (
        rivals(r)[0][0] in rivals(r)[1] and len(rivals(r)[1]) < len(rivals(r)[0])),
    r"No other [\w ]* had two clusters or more\.": lambda r: len(rivals(r)[1]) == 1,
    rf"Of {N} [\w, ]*, it was selected for the highest silhouette([^.]*)\.": lambda r, n, since: (
        says(n, len(rivals(r)[1])) and r.model().silhouette == max(m.silhouette for m in rivals(r)[1]) and not (since and is_separated(r))),
    rf"Of {N} [\w, ]*, it was selected as having the most clusters [^.]*\.": lambda r, n: says(n, len(rivals(r)[1])) and is_separated(r),
    rf"Of {N} [\w, ]*, it was selected for the highest Progression Accuracy\.": lambda r, n: (
        says(n, len(rivals(r)[0])) and r.model().progression_accuracy == max(m.progression_accuracy or 0 for m in rivals(r)[0])),
    r"No test decided the verdict, [^.]*\.": lambda r: r.evidence.gap is None,
    rf"Stability was the mean Jaccard index over {N} bootstrap samples?\.": lambda r, n: says(n, r.evidence.stability.resamples),
    r"Where a cluster’s patients were not all seen at the same times, [^.]*\.": lambda r: (
        r.spec.fill == "model" and (total(r, "filled") or not r.cohort.timeline)),
    r"A diagnosis had worsened [^.]*\. Progression Accuracy was tested by permutation\.": lambda r: r.model().progression_p_value,
})  # fmt: skip


@claim(rf"In {GROUP} (\d+) \({N} patients?\), (?:on average, )?(.*?\S)\.(?!\d)")
def _(r, cluster, size, changes):
    name, column = ("curves", "value") if r.analysis == "latent_classes" else ("courses", "mean")
    courses = r.table(name).query(f"cluster == {cluster}").groupby("biomarker", sort=False)
    return says(size, (r.labels().cluster == int(cluster)).sum()) and all(
        (points := re.findall(rf"{N} at {AT}", said))
        and all(
            any(all_say(point, row) for row in course[[column, "time"]].to_numpy())
            for point in points
        )
        for said, (_, course) in zip(changes.split("; "), courses, strict=True)
    )


# Latent classes.
add({
    rf"{WHICH} has {N} class(?:es)? \(([^)]*)\), in {N} of {N} patients\.": lambda r, which, k, form, *n: (
        is_named(r, which) and all_say([k, *n], [r.model().k, len(r.table("posteriors")), len(r.labels())]) and r.model().curve in form),
    rf"Latent-class trajectory models were fitted by maximum likelihood to the {N} of {N} patients with ([^.]*)\.": lambda r, n, of, what: (
        all_say([n, of], [r.cohort.included, r.cohort.patients]) and ("covariates" in what) == bool(design(r).terms)),
    r"Each value was taken at its own time, [^.]*\. None was filled in, ([^.]*)\.": lambda r, what: ("event" in what) == r.model().joint,
    rf"Of {N} models that were tried, {N} converged, with (.*?) classes\.": lambda r, n, fitted, ks: (
        all_say([n, fitted], [len(r.models), len(own := [m.k for m in r.models if m.converged])]) and says(numbers(ks)[-1], max(own))),
    r"The model with the lowest BIC was selected, among [^.]*\.": lambda r: r.model().bic == min(m.bic for m in r.models if m.admissible),
    rf"Each random start \({N} in all\) was optimised [^;]*; {N} reached the highest log-likelihood\.": lambda r, *n: all_say(
        n, [r.spec.methods[r.model().method].starts, r.model().starts_at_best]),
    r"Each class is described over the times [^.]*\.": lambda r: r.model().k > 1,
    rf"This model had {N} class(?:es)?\.": lambda r, k: says(k, r.model().k),
    r"In each class, (\w+) followed (.*?[a-z])\.(?= [A-Z])": lambda r, name, how: all(
        (words in how) == r.table("estimates").query(f"part == {name!r}").term.str.contains(term).any()
        for words, term in [("quadratic", r"time\^2"), ("random intercept", "variance of"), ("I-spline", "link"), ("adjusted for male", "male"), ("extra zeros", "zero")]),
    r"The biomarkers were taken to be independent within a class\.": lambda r: len(r.cohort.biomarkers) > 1,
    r"Class membership followed a multinomial logistic model of (\w+)\.": lambda r, name: name in set(r.table("estimates").query("part == 'membership'").term),
    r"The event was modelled jointly, ([^.]*)\.": lambda r, how: r.model().joint and ("competing" in how) == (len(design(r).hazards) == 2),
    r"Standard errors came from [^.]*\.": lambda r: r.table("estimates").se.notna().any(),
    r"Patients were assigned to the class with their highest posterior probability\.": lambda r: (
        (table := r.table("posteriors")).cluster == table.iloc[:, 2:].to_numpy().argmax(axis=1)).all(),
    rf"Numbers of classes were tested [^,]*, with {N} draws of {N} patients(?:; for this model, {P})?\.": lambda r, draws, n, p: (
        all_say([draws, n], [r.spec.bootstrap, r.cohort.included]) and (says(p, own.p_value) if (own := r.model().bootstrap) else not p)),
    rf"For comparison, {N} patients were clustered by k-medoids [^.]*\.": lambda r, n: says(n, np.sum(r.evidence.dtw.counts)),
    r"To allow for misclassification, they were also compared ([^.]*)\.": lambda r, how: (
        "comparisons" in r.tables and ("odds" in how) == ("odds_ratios" in r.tables)),
})  # fmt: skip

# New patients.
add({
    r"Model (m\d+) of job (.*?) groups patients by the course of ([^.]*)\.": lambda r, model, job, names: (
        model == r.model and "Earlier study" in job and all(r.preparation.titles.get(name, name) in names for name in r.cohort.biomarkers)),
    rf"Of {N} new patients?, {N} had enough values\. The model puts ([^.]*)\.": lambda r, n, placed, where: (
        all_say([n, placed], [len(c := r.labels().cluster), c.count()]) and sum(map(int, re.findall(r"(\d+) in", where))) == c.count()),
    rf"(\d+|No) patients? (?:is|are) unlike every {GROUP}\.(?: (?:That is|They are) ([^.]*)\.)?": lambda r, n, who: (
        len(own := r.table("patients").query("unusual").patient) == (0 if n == "No" else int(n)) and all(each in who for each in own[:10])),
    r"In the earlier cohort, the verdict was:": lambda r: r.origin.verdict,
    rf"Grouped afresh, they agree at an adjusted Rand index of {N}\.": lambda r, n: says(n, r.validation.adjusted_rand_index),
    rf"New patients were prepared as for model (m\d+) [^.]* given the {GROUP} ([^.]*)\.": lambda r, model, rule: (model, rule) == (r.model, r.rule),
    r"To validate the \w+, these patients were also grouped afresh, [^.]*\.": lambda r: r.spec.recluster,
})  # fmt: skip

STUDY = {
    name: EXAMPLES["latent_classes"].spec[name]
    for name in ("columns", "biomarkers", "transform", "survival", "covariates")
}
STUDY |= {"methods": [{"k": [2, 3]}], "name": "Earlier study"}
BOTH = {"biomarkers": ["weak", "marker"]}
COHORTS = {
    "plain": ({}, ["Cox model adjusted for age and sex", "log-transformed", "That leaves out"]),
    "searched": ({"methods": [{"algorithm": "dbscan"}]}, ["eps and min samples were found"]),
    "only noise": ({"methods": [{"algorithm": "dbscan", "eps": 1e-9}]}, ["does not split"]),
    "inadmissible": ({"methods": [{"algorithm": "hierarchical", "k": [2, 3]}], "admissibility": {"min_cluster": 0.5}, "transform": {}}, ["it was not."]),
    "no Cox model": ({"survival": STUDY["survival"] | {"landmark": 9.99}}, ["It could not be tested"]),
    "singles": (BOTH | {"biomarker_sets": "singles"}, ["stood first in the spec"]),
    "representations": ({"methods": [{"representation": "baseline", "k": 2}, {"k": 2}]}, ["stood first", "No other"]),
    "as observed": ({"timeline": "as_observed", "time_origin": "first_visit", "evidence": False}, ["as observed", "not tested"]),
    "the paper's filling": ({"fill_baseline": "cohort_mean", "scale": "minmax", "select_by": "silhouette"}, ["carried forward", "highest silhouette"]),
    "many clusters": ({"methods": [{"k": 14, "starts": 1}], "survival": None}, ["2 smaller clusters", "In cluster 11"]),
    "many categories": ({"methods": [{"k": 5}], "covariates": ["site"]}, ["Fisher"]),
    "sampled": ({"sample_size": 100, "titles": {"marker": "Marker (U/L)"}, "time_unit": "years"}, ["random samples", "Marker (U/L)", "years"]),
    "other distances": ({"methods": [{"representation": name, "k": 2} for name in ("twe", "adtw", "msm", "soft_dtw", "sbd")]}, ["time warp edit"]),
    "k-Shape": ({"methods": [{"algorithm": "kmeans", "representation": "sbd", "k": 2}]}, ["those of k-Shape"]),
    "a mixture": ({"methods": [{"algorithm": "gmm", "representation": "polynomial", "k": 2}], "covariates": []}, ["Gaussian mixture"]),
    "latent classes": ({"analysis": "latent_classes", "bootstrap": 3, "methods": [{"k": [2, 3], "starts": 5}]}, ["lowest BIC", "Bolck"]),
}  # fmt: skip


def cohort(seed=0):
    visits = simulate_classes(120, seed)
    noise = np.random.default_rng(seed).normal(10, 1, len(visits))
    return visits.assign(weak=noise, site="site " + (visits.id % 20).astype(str))


@pytest.mark.parametrize("name", COHORTS)
def test_the_report_of_a_cohort_says_what_was_done_and_nothing_else(name):
    changes, needed = COHORTS[name]
    result = trajecta.run(STUDY | changes, cohort())
    said = check(result)
    assert [words for words in needed if words not in said] == []
    if others := [model.id for model in result.models if model.id != result.model().id]:
        assert "which was not selected" in check(result, others[-1])
    assign = {
        "analysis": "assign",
        "job": "j",
        "recluster": name == "plain",
        "survival": result.spec.survival and STUDY["survival"],
    }
    if result.selected:
        check(trajecta.run(assign, cohort(1), others={"j": result}))


@pytest.mark.parametrize("kind", mixtures.KINDS)
def test_so_does_that_of_each_kind_of_latent_classes(kind):
    simulated, spec = mixtures.study(kind, patients=80)
    check(trajecta.run(spec | {"evidence": True}, simulated.table))


def test_so_do_those_of_series_of_dates_and_of_one_patient_in_a_cluster():
    check(trajecta.run({"series": walks(9, 6), "methods": [{"k": 8}]}))
    visits = two_groups().assign(
        t=lambda v: pd.Timestamp("2020-01-06") + pd.to_timedelta(v.t, "D"),
        age=lambda v: v.id.str[1:].astype(int),
    )
    spec = SIMPLE | {"methods": [{"algorithm": "hierarchical", "k": 11}], "covariates": ["age"]}
    assert "Time counted from 2020-01-06" in check(trajecta.run(spec, visits))


def test_so_does_that_of_a_graph_of_some_of_the_patients():
    spec = {
        "series": walks(210, 6),
        "methods": [{"algorithm": "spectral", "k": 2, "graph_size": 200}],
    }
    assert "The graph held 200" in check(trajecta.run(spec))


def test_clusters_that_mix_distinct_groups_point_to_the_model_that_parts_them():
    levels = np.repeat([0, 10, 20], 20)[:, None]
    series = levels + np.random.default_rng(0).normal(size=(60, 5))
    result = trajecta.run(
        {
            "series": {str(at): each.tolist() for at, each in enumerate(series)},
            "methods": [{"k": [2, 3]}],
        }
    )
    assert "But model m2 has gaps between all its 3 clusters" in check(result, "m1")


def test_the_adni_preset_runs_on_the_example_and_leads_with_progression_accuracy(tmp_path):
    (file := tmp_path / "example.csv").write_bytes(EXAMPLES["trajectories"].simulate())
    result = trajecta.run({"preset": "adni", "biomarkers": ["TAU", "Hippocampus"]}, file)
    assert "highest Progression Accuracy" in check(result)
    assert "Progression Accuracy is" in Page(result.report()).finding[2]


def test_the_checks_notice_a_sentence_that_the_result_does_not_bear_out(monkeypatch):
    result = trajecta.run(STUDY | {"evidence": False}, cohort())
    html = result.report()
    monkeypatch.setattr(type(result), "report", lambda *_: html)
    result.survival.crude[0].hazard_ratio *= 1.1
    with pytest.raises(AssertionError, match="untrue: Against cluster 0"):
        check(result)
