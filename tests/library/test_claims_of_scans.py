"""Every sentence in the report of a brain analysis is checked against the result."""

import re

import numpy as np
import pandas as pd
import pytest

import trajecta
from tests.claims import N, P, add, all_say, check, numbers, says
from tests.images import image_zip, nifti, planted_images
from tests.scans import run_scans
from trajecta.simulate.fluctuations import NETWORKS, simulate_fluctuations
from trajecta.simulate.states import as_zip, simulate_states

pytestmark = pytest.mark.slow

AUC = rf"AUC {N} \(95% interval {N} to {N}\)(?:, which is worse than guessing|, as the model learned [^,.]*)?(?:, (?:and|but only) [^)]*\) within sites)?"


def is_told(row):
    return min(row.auc_interval[0], (row.auc_within_sites_interval or [1])[0]) > 0.5


def tables_of_tests(r):
    if "feature_tests" in r.table_names:
        return [r.table("feature_tests")]
    return [r.table("group_tests", each.id) for each in r.states]


def significant(r):
    return pd.concat(tables_of_tests(r)).query("p_adjusted < 0.05")


def are_found(r, how, group, session=None, baseline=None):
    rows = significant(r).query("group == @group")
    if session:
        rows = rows[(rows.session == session) & (rows.baseline == (baseline or ""))]

    def is_it(row, said, p):
        if hasattr(row, "network"):
            is_named = f"in {row.network} " in said and (
                f"at {row.window} samples" in said
            ) == bool(row.window)
        else:
            is_named = pd.isna(row.state) or said.endswith(f"state {row.state} ")
        is_more = bool(re.search("more|longer|higher", said))
        return (
            is_named
            and says(p, row.p_adjusted)
            and (pd.isna(row.difference) or (row.difference > 0) == is_more)
        )

    return all(
        any(is_it(row, *each) for row in rows.itertuples())
        for each in re.findall(rf"([^()]*)\({P}\)", how)
    )


def is_predicted(row):
    return min(row.r_interval[0], (row.r_within_sites_interval or [1])[0]) > 0


def was_tested_so(r, how):
    made = pd.concat(tables_of_tests(r))
    return (
        ("linear model" not in how or all(name in how for name in r.adjusted_for))
        and ("related to" in how) == bool(r.spec.outcome)
        and ("the controls’" in how) == bool(r.scans.control)
        and ("within people" in how) == (made.group == "everyone").any()
    )


ALLOWING = r"(?:Allowing for [^“.]*?|After correction)"
WHEN = r"(?: in session “(\w+)”| in the change from “(\w+)” to “(\w+)”)?"
HOW = r"(.*?\)(?: and \d+ more)?)\.(?!\d)"

add({
    rf"Of {N} people, {N} were analysed \(([^)]*)\), with “(\w+)” as the controls\.": lambda r, _, n, groups, control: (
        says(n, len(people := r.table("participants").drop_duplicates("participant"))) and control == r.spec.control and all_say(numbers(groups), people.groupby("group").size())),
    r"Each scan gave (.*?) usable samples(?:, at a TR of .*? s)?\.(?= [A-Z])": lambda r, n: says(numbers(n)[0], r.scans.samples[0]),
    r"No further cleaning was applied\.": lambda r: r.spec.cleaning == type(r.spec.cleaning)() and not r.scans.confounds,
    r"Scans were prepared by (.*?)\.(?= [A-Z])": lambda r, how: all((word in how) == bool(was) for word, was in [
        ("dropping the first", r.spec.cleaning.drop_volumes), ("frequencies", r.spec.cleaning.band_pass), ("despiking", r.spec.cleaning.despike),
        ("confounds", r.scans.confounds), ("smoothing", r.spec.smoothing)]),
    rf"The time courses of {N} regions were taken from the files\.": lambda r, n: r.spec.regions is None and says(n, len(r.regions)),
    rf"The regions were {N} components of a group ICA [^.]*\.": lambda r, n: says(n, r.spec.regions.ica),
    rf"In {N} people, (.*?) sorts the (?:windows|samples) into {N} connectivity states?(?:, which hold (.*?) of them)?\.": lambda r, n, name, k, shares: says(n, r.people) and any(
        says(k, s.k) and all_say(numbers(shares or "100%"), s.occupancy) and (s.id in name or len(r.spec.methods) == 1) for s in r.states),
    rf"States from two halves of the people agree at an adjusted Rand index of {N}\.": lambda r, n: any(says(n, s.evidence.agreement_of_halves) for s in r.states),
    rf"Of {N} people, {N} were analysed, as one group\.": lambda r, _, n: r.spec.control is None and says(n, r.table("participants").participant.nunique()),
    rf"They had {N} scans and several sessions \(([^)]*)\); [^.]*\.": lambda r, n, sizes: (
        says(n, len(people := r.table("participants"))) and all_say(numbers(sizes), people.groupby("session", sort=False).size())),
    rf"Of the samples, {N} were left out, for (being empty|a framewise)[^.]*\.": lambda r, n, why: says(n, r.scans.censored_share) and ("frame" in why) == bool(r.spec.cleaning.scrub),
    r"They were chosen by the analyst: ([^.]*)\.": lambda r, names: all_say(numbers(names), r.spec.keep),
    r"So were four measures of meta-states, [^.]*\.": lambda r: any(r.table("meta_state_tests", s.id).measure.nunique() == 4 for s in r.states),
    rf"{ALLOWING}, (?:no group that could be tested clearly differs|“\w+” does not clearly go with) [^.]*\.": lambda r: any(each.query("group != 'everyone'").p_adjusted.min() >= 0.05 for each in tables_of_tests(r)),
    r"Within people, these \w+ do not clearly change between sessions\.": lambda r: any(each.query("group == 'everyone'").p_adjusted.min() >= 0.05 for each in tables_of_tests(r)),
    rf"{ALLOWING}, and against the controls{WHEN}, “([^”]*)” {HOW}": lambda r, at, before, after, group, how: are_found(r, how, group, at or after, before),
    rf"{ALLOWING}(?:, and)?{WHEN}, someone with a higher “([\w ]+)”(?: at the baseline)? {HOW}": lambda r, at, before, after, name, how: are_found(r, how, name, at or after, before),
    rf"In session “(\w+)” as against “(\w+)”, the average person with both {HOW}": lambda r, after, before, how: are_found(r, how, "everyone", after, before),
    rf"Of {N} tests? of single edges within the states, correction for their number leaves {N}, and a false discovery rate of 5% leaves {N}\.": lambda r, *n: any(
        all_say(n, [(edges := r.table("edge_tests", s.id)).p_value.count(), (edges.p_adjusted <= 0.05).sum(), (edges.q_value <= 0.05).sum()]) for s in r.states),
    rf"By ([^,]*), “(\w+)” is (predicted|not clearly predicted) in held-out people: r = {N} \(95% interval {N} to {N}\).*?, with a mean error of {N}\.": lambda r, _, name, verb, *n: any(
        name == r.spec.outcome and all_say(n, [row.r, *row.r_interval, row.mean_error]) and (verb == "predicted") == is_predicted(row) for row in r.prediction),
    r"They were regularised by the graphical lasso, with a penalty (chosen|of)[^.]*\.": lambda r, how: r.spec.lasso and (how == "chosen") == (r.spec.lasso == "auto"),
    rf"The (leading eigenvector|z-scored samples) [^.]*; k = {N}\)\.": lambda r, what, k: any(
        says(k, s.k) and s.algorithm == ("leida" if "eigen" in what else "hmm") for s in r.states),
    r"Each person’s connectivity in each state was tested likewise, [^.]*\.": lambda r: any(r.table("network_tests", s.id).p_value.count() for s in r.states),
    r"The sites’ effects on the features were reduced by ComBat, [^.]*\.": lambda r: getattr(r.spec, "classify", r.spec).combat,
    r"The features were ([^.]*)\.": was_tested_so,
    r"“(\w+)” was predicted by ridge regression on each measure’s [^.]*\.": lambda r, name: name == r.spec.outcome and len(r.prediction) == 3,
    rf"The fluctuations of {N} people were measured, and nothing was compared\.": lambda r, n: says(n, r.people) and not r.contrasts,
    rf"The p-values are corrected within each method, and not for having tried {N}\.": lambda r, n: says(n, len(r.spec.methods)),
    rf"By ([^,]*), patients are (told|not clearly told) from controls: {AUC}(?:\. That is the best [^.]*)?\.": lambda r, _, verb, *n: any(
        all_say(n, [row.auc, *row.auc_interval]) and (verb == "told") == is_told(row) for row in r.classification),
    rf"Correlations were computed in windows of {N} (samples|s)(.*?), with a step of {N} samples?(, and Fisher-transformed)?\.": lambda r, n, unit, shape, step, z: (
        all_say([n, step], [r.spec.window_seconds if unit == "s" else r.spec.window, r.spec.step]) and (bool(z), "tapered" in shape) == (r.spec.fisher_z, r.spec.taper > 0)),
    rf"The {N} windows were clustered by (.*?\))\.(?= |$)": lambda r, n, how: (
        says(n, len(r.table("sequences"))) and all_say(re.findall(r"k = (\d+)", how), [s.k for s in r.states])),
    r"States were learned from each half of the people, [^.]*\.": lambda r: any(s.evidence.p_value is not None for s in r.states),
    r"Time in each state, dwell times and changes of state were ([^.]*)\.(?: Betas were tested [^.]*\.)?": was_tested_so,
    r"(?:Patients of all groups were classified|“\w+” was predicted by ridge) [^.]*\. That was validated by (leaving out each site|\d+)[^.]*\.": lambda r, folds: (
        r.table("predictions").fold.nunique() == (int(folds) if folds.isdigit() else r.table("participants").site.nunique())),
    rf"Φ² fluctuations (tell|do not clearly tell) “(\w+)” from “(\w+)”: held-out {AUC}\. For comparison, the AUC is (.*?[a-z²])\.": lambda r, verb, case, control, *said: (
        all_say([*said[:3], *numbers(said[3])], [(own := [c for c in r.contrasts if c.groups == [control, case]])[0].auc, *own[0].auc_interval, *(c.auc for c in own[1:])])
        and (verb == "tell") == is_told(own[0])),
    r"The networks? (?:was|were) (.*\))\.": lambda r, text: all(f"{name} (seed: " in text for name in r.spec.networks),
    r"Hoeffding’s Φ² [^.]* windows of (.*?) samples, [^.]*\.": lambda r, lengths: all_say(numbers(lengths), sorted(set(r.table("features").window) - {0})),
    r"For comparison, the same was done with Pearson’s correlation, ([^.]*)\.": lambda r, rest: ("other features" in rest) == ("other" in set(r.table("features").measure)),
    r"Features were standardised by the controls [^.]*\.": lambda r: r.spec.control in r.scans.groups,
    r"Within the training data, XGBoost ranked ([^.]*)\.": lambda r, what: (
        ("pairs" in what) == r.table("ranking").networks.str.contains("+", regex=False).any() and ("window" in what) == (r.table("ranking").window.nunique() > 1)),
    r"For each pair of groups, an XGBoost classifier was (tuned|fitted) [^.]* validated by ([^.]*)\. ROC curves were compared [^.]*\.": lambda r, how, by: (
        (how == "tuned") == (r.spec.trials > 0) and ("site" in by) == ("site" in r.spec.validation) and r.roc_tests),
})  # fmt: skip


STATES = {"analysis": "connectivity_states", "control": "control", "classify": {"folds": 2}}
FLUCTUATIONS = {
    "analysis": "connectivity_fluctuations",
    "control": "control",
    "networks": NETWORKS,
    "trials": 0,
    "folds": 2,
}
SCANS = {
    "two methods": STATES
    | {"methods": [{"k": 2}, {"algorithm": "ward", "k": 5, "components": 5}], "step": 3},
    "cleaned": STATES
    | {
        "cleaning": {"drop_volumes": 1, "confounds": [0], "despike": True},
        "taper": 0,
        "fisher_z": False,
        "classify": None,
    },
    "one window": FLUCTUATIONS
    | {"windows": [10], "networks": {"A": {"seed": [0], "regions": [1, 2]}}, "trials": 1},
    "by site": FLUCTUATIONS
    | {"windows": [10, 15], "validation": "by_site", "cleaning": {"band_pass": [0.01, None]}},
}


@pytest.mark.parametrize("name", SCANS)
def test_the_report_of_scans_says_what_was_done_and_nothing_else(name, tmp_path):
    spec = SCANS[name]
    study = (
        simulate_fluctuations(9, 60) if "networks" in spec else simulate_states(40, components=10)
    )
    (file := tmp_path / "scans.zip").write_bytes(as_zip(*study))
    said = check(result := trajecta.run(spec, file))
    if "networks" not in spec:
        assert (
            len(significant(result)) == len(re.findall(rf"(?:state \d+|often) \({P}\)", said)) > 0
        )
        assert all(
            f"into {each.k} connectivity" in check(result, each.id) for each in result.states
        )


def test_so_do_those_of_images(tmp_path):
    images, maps, _ = planted_images(12, 8)
    (file := tmp_path / "scans.zip").write_bytes(
        image_zip(images, {"mask.nii.gz": nifti(maps[..., 0] > 0.1)})
    )
    assert "group ICA" in check(
        trajecta.run(STATES | {"regions": {"ica": 4}, "smoothing": 4}, file)
    )
    networks = {"A": {"coordinates": [[6, 6, 6]], "radius": 0, "mask": "mask.nii.gz"}}
    assert "voxels of mask.nii.gz" in check(
        trajecta.run(FLUCTUATIONS | {"networks": networks, "windows": [10]}, file)
    )


PEOPLE, FIRST = simulate_states(30, 80, 10)
PEOPLE = PEOPLE.assign(
    site=["a", "b"] * 15, score=(PEOPLE.group == "patient") + np.linspace(0, 0.5, 30)
)
SECOND = [
    np.where(np.arange(80)[:, None] == at, np.nan, scan + scan[:, :1])
    for at, scan in enumerate(FIRST[::-1])
]
FOLDS = {"folds": 2, "combat": True, "features": ["meta_states", "tangent", "concatenated"]}
DESIGNS = {
    "groups": {},
    "an outcome": {"control": None, "outcome": "score"},
    "one group": {"control": None, "participants": {"group": None}},
}
JOBS = {
    "no windows": {
        "methods": [{"algorithm": "hmm", "k": 3}, {"algorithm": "leida", "k": 2}],
        "classify": {"folds": 2},
    },
    "lasso": {"lasso": "auto", "step": 4, "keep": [0, 1, 2, 3, 4, 5], "classify": FOLDS},
    "fluctuations": {
        "networks": {"A": {"regions": [0, 1, 2]}},
        "windows": [10],
        "trials": 0,
        "folds": 2,
        "combat": True,
    },
}


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(
    "sessions", [pytest.param(["pre"], marks=pytest.mark.long), ["pre", "post"]]
)
def test_so_do_those_of_each_design(sessions, design, job):
    table = pd.concat([PEOPLE.assign(session=each) for each in sessions])
    check(run_scans(table, (FIRST + SECOND)[: len(table)], **DESIGNS[design], **JOBS[job]))
