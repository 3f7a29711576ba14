"""A `connectivity_states` result in words."""

from collections.abc import Iterator

import pandas as pd

from trajecta.analyses.connectivity_states.result import Classification, States, StatesResult
from trajecta.connectivity.states.methods import StateMethod
from trajecta.errors import counted
from trajecta.report import scans
from trajecta.report.words import listed, percent, settings, spoken
from trajecta.schema import p_text

LEVEL = 0.05
FEATURES = {
    "betas": "betas",
    "statistics": "time in the states",
    "sequence": "the sequence of states",
    "static": "static connectivity",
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
    "adaboost": "AdaBoost",
}


def classifier(name: str) -> str:
    return CLASSIFIERS.get(name, spoken(name))


def method_of(result: StatesResult, states: States) -> StateMethod:
    return result.spec.methods[int(states.id[1:]) - 1]


def method_name(result: StatesResult, states: States) -> str:
    title = (
        "Ward’s method"
        if states.algorithm == "ward"
        else method_of(result, states).model_class.title
    )
    return f"{title} ({states.id})" if len(result.spec.methods) > 1 else title


def source(result: StatesResult, row: Classification) -> str:
    """What a classifier saw."""
    return FEATURES[row.features] + (
        f" of {row.method}" if row.method and len(result.spec.methods) > 1 else ""
    )


def about_states(result: StatesResult, states: States) -> list[str]:
    shares = f", which hold {listed(map(percent, states.occupancy))} of them" * (states.k > 1)
    said = [
        f"In {result.people:,} people, {method_name(result, states)} sorts the windows into {counted(states.k, 'connectivity state')}{shares}."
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
    found = [
        f"Group “{group}” cannot be told apart from {adjusted}, so this study cannot show whether it differs from the controls."
        for group in result.inseparable
    ]
    for states in result.states:
        found += about_states(result, states) + _differences(
            result, result.table("group_tests", states.id)
        )
    if len(result.spec.methods) > 1:
        found.append(
            f"The p-values are corrected within each method, and not for having tried {len(result.spec.methods)}."
        )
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


def direction(measure: str, state: int, difference: float) -> str:
    """Of a group against the controls. Betas, and the tests of version 0.1, have none."""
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


def _differences(result: StatesResult, tests: pd.DataFrame) -> list[str]:
    if tests["p_adjusted"].isna().all():
        return [] if result.inseparable else ["There are too few people to compare the groups."]
    allowing = (
        f"Allowing for {listed(result.adjusted_for)}" if result.adjusted_for else "After correction"
    )
    tests = tests.reindex(columns=["group", "measure", "state", "difference", "p_adjusted"]).fillna(
        {"group": "patients"}
    )
    if (differing := tests[tests["p_adjusted"] < LEVEL]).empty:
        return [
            f"{allowing}, no group that could be tested clearly differs from the controls in these states."
        ]
    return [
        f"{allowing}, and against the controls, “{group}” {listed(f'{direction(*row)} ({p_text(p)})' for _, *row, p in rows.itertuples(index=False))}."
        for group, rows in differing.groupby("group")
    ]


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
    yield f"Correlations were computed in windows of {length}, {shape}, with a step of {counted(spec.step, 'sample')}{', and Fisher-transformed' * spec.fisher_z}."
    clustered = []
    for each in result.states:
        options = method_of(result, each).model_dump(exclude_none=True, exclude={"algorithm", "k"})
        components = options.pop("components")
        features = (
            "all edges" if components == "all" else counted(components, "principal component")
        )
        said = "; ".join(filter(None, [settings(options), f"k = {each.k}"]))
        clustered.append(f"{method_name(result, each)} on {features} ({said})")
    yield f"The {result.windows:,} windows were clustered by {', and by '.join(clustered)}."
    if any(each.evidence and each.evidence.p_value is not None for each in result.states):
        yield "States were learned from each half of the people, and the other half’s variance along them was compared with that of phase-randomised surrogates."


def _tests(result: StatesResult) -> Iterator[str]:
    tests = pd.concat(result.table("group_tests", each.id) for each in result.states).dropna(
        subset="p_adjusted"
    )
    if result.adjusted_for is not None and len(tests):
        adjusted = f" with {listed(result.adjusted_for)}" if result.adjusted_for else ""
        within = " within sites" * ("site" in result.adjusted_for)
        betas = (
            " Betas were tested by permutations that built them anew."
            * tests["measure"].str.startswith("beta").any().item()
        )
        yield f"Time in each state, dwell times and changes of state were compared with the controls’ in a linear model{adjusted}, by Freedman-Lane permutations{within}, corrected for the number of tests.{betas}"
    if options := result.spec.classify:
        folds = (
            "leaving out each site"
            if options.folds == "by_site"
            else f"{options.folds} stratified folds of people"
        )
        used: dict[str, dict[str, None]] = {}
        for row in result.classification:
            used.setdefault(classifier(row.classifier), {})[FEATURES[row.features]] = None
        yield f"Patients of all groups were classified against the controls by {'; '.join(f'{name}, on {listed(kinds)}' for name, kinds in used.items())}."
        learned = (
            "states, scaling and tuning"
            if any(row.method for row in result.classification)
            else "scaling and tuning"
        )
        yield f"That was validated by {folds}, with {learned} fitted to the training people alone."
