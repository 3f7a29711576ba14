"""A `connectivity_states` result in words."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from trajecta.analyses.connectivity_states.result import Classification, States, StatesResult
from trajecta.connectivity.options import Regions
from trajecta.connectivity.states.methods import StateMethod
from trajecta.errors import counted
from trajecta.report import scan_tests, scans
from trajecta.report.words import listed, percent, settings, spoken
from trajecta.statistics.prediction import Prediction

FEATURES = {
    "betas": "betas",
    "statistics": "time in the states",
    "sequence": "the sequence of states",
    "meta_states": "meta-states",
    "static": "static connectivity",
    "tangent": "tangent-space connectivity",
    "concatenated": "concatenated windows",
    "site": "site alone",
    "covariates": "covariates alone",
}
CLASSIFIERS = {
    "svm": "linear support vector machine",
    "rbf_svm": "radial support vector machine",
    "mlp": "neural network",
    "logistic": "logistic regression",
    "gaussian_process": "Gaussian process",
    "naive_bayes": "naive Bayes",
    "bernoulli_naive_bayes": "Bernoulli naive Bayes",
    "adaboost": "AdaBoost",
}


def classifier(name: str) -> str:
    return CLASSIFIERS.get(name, spoken(name))


def method_of(result: StatesResult, states: States) -> StateMethod:
    return result.spec.methods[int(states.id[1:]) - 1]


def method_name(result: StatesResult, states: States) -> str:
    title = method_of(result, states).title
    return f"{title} ({states.id})" if len(result.spec.methods) > 1 else title


def frames_of(result: StatesResult, states: States) -> str:
    return "windows" if method_of(result, states).frames == "windows" else "samples"


def source(result: StatesResult, row: Classification | Prediction) -> str:
    """What a classifier saw."""
    return FEATURES[row.features] + (
        f" of {row.method}" if row.method and len(result.spec.methods) > 1 else ""
    )


def about_states(result: StatesResult, states: States) -> list[str]:
    shares = f", which hold {listed(map(percent, states.occupancy))} of them" * (states.k > 1)
    said = [
        f"In {result.people:,} people, {method_name(result, states)} sorts the {frames_of(result, states)} into {counted(states.k, 'connectivity state')}{shares}."
    ]
    if states.noise_state is not None:
        said[0] += f" State {states.noise_state} is the windows that were left as noise."
    if evidence := states.evidence:
        said.append(f"Verdict: {spoken(evidence.verdict)}. {evidence.sentence}")
        if evidence.agreement_of_halves is not None:
            said[-1] += (
                f" States from two halves of the people agree at an adjusted Rand index of {evidence.agreement_of_halves:z.2f}."
            )
    return said


def finding(result: StatesResult) -> list[str]:
    adjusted = listed(result.adjusted_for or [])
    outcome = result.spec.outcome
    shown = "goes with connectivity" if outcome else "differs from the controls"
    found = [
        f"{'Outcome' if outcome else 'Group'} “{group}” cannot be told apart from {adjusted}, so this study cannot show whether it {shown}."
        for group in result.inseparable
    ]
    for states in result.states:
        found += about_states(result, states) + _differences(result, states)
    if len(result.spec.methods) > 1 and "group_tests" in result.table_names:
        found.append(
            f"The p-values are corrected within each method, and not for having tried {len(result.spec.methods)}."
        )
    found += [
        scan_tests.about_prediction(source(result, row), outcome, row)
        for row in result.prediction
        if not result.inseparable
    ]
    for name, rows in by_source(result).items() if not result.inseparable else ():
        is_clear, figures = scans.area_under_curve(max(rows, key=lambda row: row.auc))
        among = f". That is the best of {len(rows)} classifiers, and so optimistic" * (
            len(rows) > 1
        )
        found.append(
            f"By {name}, patients are {'told' if is_clear else 'not clearly told'} from controls: {figures}{among}."
        )
    return found


def by_source(result: StatesResult) -> dict[str, list[Classification]]:
    found: dict[str, list[Classification]] = {}
    for row in result.classification:
        found.setdefault(source(result, row), []).append(row)
    return found


def _direction(row: Any) -> str:
    """Betas, and the tests of version 0.1, have none."""
    measure, state, difference = row.measure, row.state, row.difference
    more, longer = ("more", "longer") if difference > 0 else ("less", "shorter")
    if pd.isna(difference):
        what = {
            "fraction": "its time in",
            "dwell": "its dwell time in",
            "beta_control": "its beta for the controls’",
            "beta_case": "its beta for the patients’",
        }
        return (
            f"differs in {what[measure]} state {state}"
            if measure in what
            else "differs in how often it changes state"
        )
    return {
        "fraction": f"spends {more} time in state {state}",
        "dwell": f"has a {longer} dwell time in state {state}",
        "changes": f"changes state {more} often",
    }[measure]


def group_tests(result: StatesResult, states: States) -> pd.DataFrame:
    """Those of version 0.1 name no group, and their effects have no direction."""
    tests = result.table("group_tests", states.id)
    return (
        tests
        if "difference" in tests
        else tests.assign(group="patients", difference=np.nan, effect=np.nan)
    )


def _tested_edges(result: StatesResult, states: States) -> pd.DataFrame:
    if "edge_tests" not in result.table_names:
        return pd.DataFrame()
    return result.table("edge_tests", states.id).dropna(subset="p_value")


def _differences(result: StatesResult, states: States) -> list[str]:
    if "group_tests" not in result.table_names:
        return []
    if (tests := group_tests(result, states))["p_adjusted"].isna().all():
        return (
            []
            if result.inseparable
            else ["No test could be made: there are too few people, or too much else differs."]
        )
    said = scan_tests.differences(
        tests, result.adjusted_for, result.spec.outcome, "these states", _direction
    )
    if len(edges := _tested_edges(result, states)):
        clear, likely = (edges[["p_adjusted", "q_value"]] <= scan_tests.LEVEL).sum()
        said.append(
            f"Of {counted(len(edges), 'test')} of single edges within the states, correction for their number leaves {clear:,}, and a false discovery rate of 5% leaves {likely:,}."
        )
    return said


def methods(result: StatesResult) -> list[str]:
    spec, record = result.spec, result.scans
    data = [
        scans.about_people(record, spec, result.people),
        scans.preparation(record, spec),
        _regions(result),
    ]
    return [" ".join(filter(None, each)) for each in (data, _states(result), _tests(result))]


def _regions(result: StatesResult) -> str:
    regions, count = result.spec.regions, len(result.regions)
    chosen = f" They were chosen by the analyst: {listed(result.region_names)}." * bool(
        result.spec.keep
    )
    return _source_of_regions(regions, count) + chosen


def _source_of_regions(regions: Regions | None, count: int) -> str:
    if regions is None:
        return f"The time courses of {count:,} regions were taken from the files."
    if regions.atlas:
        return f"Time courses were the means of {count:,} regions of the atlas {regions.atlas}."
    if regions.ica:
        return f"The regions were {count:,} components of a group ICA of everyone, whose maps gave each person’s time courses."
    return f"The regions were {count:,} components that were estimated for each person by group-information-guided ICA, from the maps in {regions.template}."


def _states(result: StatesResult) -> Iterator[str]:
    spec = result.spec
    length = f"{spec.window_seconds:g} s" if spec.window_seconds else f"{spec.window} samples"
    length += " at the median TR" * (
        not spec.window_seconds and result.scans is not None and len(result.scans.trs) > 1
    )
    shape = (
        f"tapered by a Gaussian with an SD of {spec.taper:g} samples"
        if spec.taper
        else "rectangular"
    )
    if spec.needs_windows:
        penalty = (
            "a penalty chosen for each person"
            if spec.lasso == "auto"
            else f"a penalty of {spec.lasso}"
        )
        lasso = f" They were regularised by the graphical lasso, with {penalty}." * bool(spec.lasso)
        yield f"Correlations were computed in windows of {length}, {shape}, with a step of {counted(spec.step, 'sample')}{', and Fisher-transformed' * spec.fisher_z}.{lasso}"
    clustered = []
    for each in result.states:
        method = method_of(result, each)
        options = method.model_dump(exclude_none=True, exclude={"algorithm", "k"})
        components = options.pop("components")
        whole = "all edges" if method.frames == "windows" else "all regions"
        is_whole = components == "all" or (
            method.frames == "samples" and components >= len(result.regions)
        )
        features = whole if is_whole else counted(components, "principal component")
        said = "; ".join(filter(None, [settings(options), f"k = {each.k}"]))
        how = f"{method_name(result, each)} on {features} ({said})"
        if method.frames == "windows":
            clustered.append(how)
        elif method.frames == "phases":
            yield f"The leading eigenvector of each sample’s phase coherence was clustered by k-means, as in {how}."
        else:
            yield f"The z-scored samples got their likeliest sequence of Gaussian states from {how}."
    if clustered:
        yield f"The {result.windows:,} windows were clustered by {', and by '.join(clustered)}."
    if any(each.evidence and each.evidence.p_value is not None for each in result.states):
        yield "States were learned from each half of the people, and the other half’s variance along them was compared with that of phase-randomised surrogates."


def _tests(result: StatesResult) -> Iterator[str]:
    has_tests = "group_tests" in result.table_names and result.adjusted_for is not None
    made = [
        group_tests(result, each).dropna(subset="p_adjusted") for each in result.states if has_tests
    ]
    if any(map(len, made)):
        tests = pd.concat(made)
        yield f"Time in each state, dwell times and changes of state {scan_tests.about_models(tests, result.adjusted_for or [], result.spec.outcome)}"
        if tests["measure"].str.startswith("beta").any():
            yield "Betas were tested by permutations that built them anew."
        if any(len(_tested_edges(result, each)) for each in result.states):
            means = (
                "as means between networks" if any(result.networks) else "as the mean of all edges"
            )
            yield f"Each person’s connectivity in each state was tested likewise, edge by edge and {means}, each with a correction of its own; the false discovery rate was Benjamini and Hochberg’s."
        if "meta_state_tests" in result.table_names:
            yield "So were four measures of meta-states, which code each window’s nearness to every state by quartile."
    if (options := result.spec.classify) and (result.classification or result.prediction):
        folds = (
            "leaving out each site"
            if options.folds == "by_site"
            else f"{options.folds} stratified folds of people"
        )
        used: dict[str, dict[str, None]] = {}
        for row in result.classification:
            used.setdefault(classifier(row.classifier), {})[FEATURES[row.features]] = None
        if result.prediction:
            yield f"“{result.spec.outcome}” was predicted by ridge regression on {listed(dict.fromkeys(FEATURES[row.features] for row in result.prediction))}."
        else:
            yield f"Patients of all groups were classified against the controls by {'; '.join(f'{name}, on {listed(kinds)}' for name, kinds in used.items())}."
        learned = (
            "states, scaling and tuning" if result.spec.classifies_states else "scaling and tuning"
        )
        yield f"That was validated by {folds}, with {learned} fitted to the training people alone."
        if options.combat:
            yield scans.COMBAT
