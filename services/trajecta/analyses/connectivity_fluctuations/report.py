"""The report of a `connectivity_fluctuations` job."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from trajecta.analyses.connectivity_fluctuations.result import (
    Contrast,
    FluctuationsResult,
    Ranked,
    RocTest,
)
from trajecta.analysis import Overview
from trajecta.errors import counted
from trajecta.report import scan_tests, scans
from trajecta.report.blocks import Report, Table
from trajecta.report.figures import Axis, Figure, Points, labelled_cells
from trajecta.report.words import capital, listed, number, percent

MOST_RANKED = 10
MEASURES = {
    "phi2": "Φ² fluctuations",
    "pearson": "Pearson fluctuations",
    "static": "static Φ²",
    "other": "the other features",
}


def build(result: FluctuationsResult) -> Report:
    finding, outcome = list[str](), result.spec.outcome
    sections = {"Who was scanned": scans.who_was_scanned(result, result.scans)}
    predictions = result.tables.get("predictions", pd.DataFrame()).rename(
        columns={"split": "fold", "positive": "is_case", "probability": "score"}
    )
    if fits := [
        (MEASURES[r.features], r, predictions[predictions["measure"] == r.features])
        for r in result.prediction
    ]:
        finding += [scan_tests.about_prediction(name, outcome, row) for name, row, _ in fits]
        sections["Prediction"] = scan_tests.prediction_blocks(fits, outcome)
    for ours in (each for each in result.contrasts if each.measure == "phi2"):
        alike = [each for each in result.contrasts if each.groups == ours.groups]
        own = predictions[predictions["groups"] == " vs ".join(ours.groups)]
        curves = {
            f"{capital(MEASURES[each.measure])} (AUC {each.auc:.2f})": own[
                own["measure"] == each.measure
            ]
            for each in alike
        }
        pair = f"“{ours.groups[1]}” against “{ours.groups[0]}”"
        finding.append(_finding(result, ours, alike[1:]))
        sections[capital(pair)] = [
            scans.roc_figure(
                f"ROC curves of {pair}", curves, f"Sensitivity is for “{ours.groups[1]}”."
            ),
            _confusion(ours),
            _measures(alike),
            _tests([test for test in result.roc_tests if test.groups == ours.groups]),
            *[_ranking(ours)] * (len(ours.ranking) > 1),
            *[_splits(ours)] * (len(ours.splits) > 1),
        ]
    if (tests := result.tables.get("feature_tests")) is not None:
        if tests["p_adjusted"].notna().any():
            finding += scan_tests.differences(
                tests, result.adjusted_for, outcome, "these features", _direction
            )
        tests = tests.assign(
            measure=tests["measure"].map(MEASURES).map(capital),
            window=tests["window"].replace(0, None).astype("Int64"),
        )
        sections["Feature by feature"] = [
            scan_tests.tests_table("Tests of each feature", tests, outcome)
        ]
    finding = finding or [
        f"The fluctuations of {counted(result.people, 'person', 'people')} were measured, and nothing was compared."
    ]
    sections["The features"] = [_means(result)]
    sections["The networks"] = [_networks(result)]
    about = scans.about_job(result.scans, result.spec)
    return Report(
        "Brain connectivity fluctuations", finding, sections, _methods(result), about=about
    )


def _direction(row: Any) -> str:
    window = f" at {row.window} samples" * bool(row.window)
    return f"has {'higher' if row.difference > 0 else 'lower'} {MEASURES[row.measure]} in {row.network}{window}"


def _means(result: FluctuationsResult) -> Table:
    own = result.table("features").query("measure == 'phi2'")
    table = own.pivot_table("value", "network", "window").add_suffix(" samples").reset_index()
    return Table.of(
        "Mean Φ² fluctuations by length of window",
        table,
        "Lengths do not compare, since Φ² is larger by chance in a shorter window.",
    )


def overview(result: FluctuationsResult) -> Overview:
    if result.prediction:
        return Overview(
            [], scan_tests.prediction_overview(result.prediction).drop(columns="states"), []
        )
    rows = [
        [
            " vs ".join(each.groups),
            each.measure,
            f"{each.auc:.3f}",
            f"{each.accuracy:.0%}",
            _choice(each.ranking[0]),
        ]
        for each in result.contrasts
    ]
    return Overview(
        [],
        pd.DataFrame(rows, columns=["groups", "measure", "AUC", "accuracy", "best in training"]),
        [],
    )


def _choice(option: Ranked) -> str:
    networks = " + ".join(option.networks)
    return f"{networks}, {option.window} samples" if option.window else networks


def _finding(result: FluctuationsResult, ours: Contrast, others: list[Contrast]) -> str:
    if ours.is_site:
        return f"“{ours.groups[1]}” and “{ours.groups[0]}” were scanned at different sites, so this study cannot show whether they differ."
    if lost := [group for group in ours.groups if group in result.inseparable]:
        return f"Group “{lost[0]}” cannot be told apart from {listed(result.adjusted_for)}, so this study cannot show whether it differs from the controls."
    compared = listed(f"{each.auc:.2f} for {MEASURES[each.measure]}" for each in others)
    is_clear, figures = scans.area_under_curve(ours)
    verb = "tell" if is_clear else "do not clearly tell"
    return f"Φ² fluctuations {verb} “{ours.groups[1]}” from “{ours.groups[0]}”: held-out {figures}. For comparison, the AUC is {compared}."


def _measures(alike: list[Contrast]) -> Table:
    rows = [
        (
            capital(MEASURES[each.measure]),
            each.auc,
            *each.auc_interval,
            each.auc_within_sites,
            *map(percent, (each.accuracy, each.sensitivity, each.specificity)),
        )
        for each in alike
    ]
    table = pd.DataFrame(
        rows,
        columns=[
            "measure",
            "auc",
            "low",
            "high",
            "AUC within sites",
            "accuracy",
            "sensitivity",
            "specificity",
        ],
    )
    return Table.of(
        "The measures compared",
        table,
        "In held-out people. The intervals take the fitted models as given.",
    )


def _splits(ours: Contrast) -> Table:
    rows = [
        (each.name, int(np.sum(each.confusion)), each.auc, *each.auc_interval)
        for each in ours.splits
    ]
    return Table.of(
        "Φ² fluctuations in each test set",
        pd.DataFrame(rows, columns=["test_set", "people", "auc", "low", "high"]),
    )


def _ranking(ours: Contrast) -> Figure:
    top = ours.ranking[:MOST_RANKED]
    y = Axis.of_names([_choice(each) for each in top], downwards=True)
    y.has_grid = True
    note = "These AUCs chose the model, and so are optimistic."
    return Figure(
        "The best networks and lengths of window",
        [Points([each.auc for each in top], range(len(top)))],
        Axis("AUC within the training data"),
        y,
        note,
        height=90 + 24 * len(top),
    )


def _confusion(ours: Contrast) -> Figure:
    table = pd.DataFrame(
        ours.confusion,
        pd.Index(ours.groups, name="True group"),
        pd.Index(ours.groups, name="Predicted group"),
    )
    figure = labelled_cells(
        "Predictions by Φ² fluctuations",
        table,
        "Predictions",
        (0, max(map(max, ours.confusion))),
        "{:,.0f}".format,
    )
    figure.height = 260
    return figure


def _tests(tests: list[RocTest]) -> Table:
    def name(curve: str) -> str:
        measure, at, site = curve.partition(" at ")
        return capital(MEASURES[measure]) + at + site

    frame = pd.DataFrame(
        [(name(test.first), name(test.second), test.paired, test.p_value) for test in tests],
        columns=["First", "Second", "Same people", "p"],
    )
    return Table(
        "Venkatraman’s tests between ROC curves",
        frame,
        "Not corrected for their number. The table above shows which measure has the higher AUC.",
    )


def _members(result: FluctuationsResult, name: str) -> tuple[str, str]:
    """A network's seed and its other regions, in words."""
    network = result.spec.networks[name]
    if members := result.networks.get(name):
        return listed(members.seed) or "for each region, the mean of the rest", listed(
            members.regions
        )
    if network.coordinates and network.mask:
        centres = listed(f"({', '.join(map(number, each))})" for each in network.coordinates)
        return (
            f"the voxels within {network.radius:g} mm of {centres}",
            f"the other voxels of {network.mask}",
        )
    return listed(network.seed or []), listed(network.regions or [])


def _networks(result: FluctuationsResult) -> Table:
    rows = [(name, *_members(result, name)) for name in result.spec.networks]
    return Table(
        "What each network is made of",
        pd.DataFrame(rows, columns=["Network", "Seed", "Other regions"]),
        "Regions without a name go by their column, counted from 0." * bool(result.networks),
    )


def _methods(result: FluctuationsResult) -> list[str]:
    spec, record = result.spec, result.scans
    networks = "; ".join(
        "{} (seed: {}; other members: {})".format(name, *_members(result, name))
        for name in spec.networks
    )
    data = [
        scans.about_people(record, spec, result.people),
        scans.preparation(record, spec),
        f"The network{'s were' if len(spec.networks) > 1 else ' was'} {networks}.",
    ]
    return [" ".join(filter(None, data)), " ".join(_analysis(result))]


def _analysis(result: FluctuationsResult) -> Iterator[str]:
    spec, lengths = result.spec, sorted(set(result.spec.windows))
    yield f"Hoeffding’s Φ² between a network’s seed and each of its other members was averaged in non-overlapping windows of {listed(lengths)} samples, and its standard deviation across the windows was the feature."
    others = (
        f", and {listed(spec.compare_with.columns)} served as other features"
        if spec.compare_with
        else ""
    )
    yield f"For comparison, the same was done with Pearson’s correlation, and static Φ² was taken over the whole scan{others}."
    tests = result.tables.get("feature_tests")
    if tests is not None and tests["p_adjusted"].notna().any():
        yield f"The features {scan_tests.about_models(tests, result.adjusted_for, spec.outcome)}"
    if result.contrasts or result.prediction:
        yield from _validation(result)


def _validation(result: FluctuationsResult) -> Iterator[str]:
    spec, lengths = result.spec, set(result.spec.windows)
    validation = {
        "folds": f"{spec.folds} stratified folds",
        "half_split": "a split in halves",
        "by_site": "leaving out each site",
        "cross_site": "training on each site and testing on each other",
    }[spec.validation]
    if spec.combat:
        yield scans.COMBAT
    if spec.outcome:
        yield f"“{spec.outcome}” was predicted by ridge regression on each measure’s features, tuned in the training people and validated by {validation}."
        return
    yield "Features were standardised by the controls that the model was trained on."
    choices = ["single networks and pairs of them"] * (len(spec.networks) > 1) + [
        "lengths of window"
    ] * (len(lengths) > 1)
    if choices:
        yield f"Within the training data, XGBoost ranked {listed(choices)}, and the best was used."
    tuned = (
        f"tuned in {counted(spec.trials, 'trial')} of a Bayesian search"
        if spec.trials
        else "fitted with fixed settings"
    )
    yield f"For each pair of groups, an XGBoost classifier was {tuned}, and validated by {validation}. ROC curves were compared by Venkatraman’s permutation tests."
