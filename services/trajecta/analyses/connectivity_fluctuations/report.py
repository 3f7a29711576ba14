"""The report of a `connectivity_fluctuations` job."""

import pandas as pd

from trajecta.analyses.connectivity_fluctuations.result import (
    Contrast,
    FluctuationsResult,
    Ranked,
    RocTest,
)
from trajecta.analysis import Overview
from trajecta.report.blocks import GREY, Figure, Report, Table, colour, heat_map, line, text, trace
from trajecta.report.scans import area_under_curve, preparation

MEASURES = {
    "phi2": "Φ² fluctuations",
    "pearson": "Pearson fluctuations",
    "static": "Static Φ²",
    "other": "Other features",
}
VALIDATIONS = {
    "folds": "stratified folds",
    "half_split": "a split in halves",
    "by_site": "leaving out each site",
    "cross_site": "training on each site and testing on each other",
}


def build(result: FluctuationsResult) -> Report:
    finding, roc = [], result.table("roc").query("measure == 'phi2'")
    sections: dict[str, list[Figure | Table]] = {}
    for ours in (each for each in result.contrasts if each.measure == "phi2"):
        name = " vs ".join(ours.groups)
        alike = [each for each in result.contrasts if each.groups == ours.groups]
        finding.append(_finding(ours, alike[1:]))
        sections[name] = [
            _measures(alike),
            _ranking(ours),
            _curves(ours, roc[roc["groups"] == name]),
            _confusion(ours),
            _tests([test for test in result.roc_tests if test.groups == ours.groups]),
        ]
    return Report("Brain connectivity fluctuations", finding, sections, _methods(result))


def overview(result: FluctuationsResult) -> Overview:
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
    columns = ["groups", "measure", "AUC", "accuracy", "best in training"]
    return Overview([], pd.DataFrame(rows, columns=columns), [])


def _choice(option: Ranked) -> str:
    networks = " + ".join(option.networks)
    return f"{networks}, {option.window} samples" if option.window else networks


def _finding(ours: Contrast, others: list[Contrast]) -> str:
    if ours.is_site:
        return f"“{ours.groups[1]}” and “{ours.groups[0]}” were scanned at different sites, so this study cannot show whether they differ."
    compared = ", ".join(f"{MEASURES[each.measure]} {each.auc:.2f}" for each in others)
    is_clear, figures = area_under_curve(ours)
    verb = "tell" if is_clear else "do not clearly tell"
    return f"Φ² fluctuations {verb} “{ours.groups[1]}” from “{ours.groups[0]}”: held-out {figures}. For comparison: {compared}."


def _measures(alike: list[Contrast]) -> Figure:
    errors = {
        "type": "data",
        "array": [each.auc_interval[1] - each.auc for each in alike],
        "arrayminus": [each.auc - each.auc_interval[0] for each in alike],
    }
    names, areas = [MEASURES[each.measure] for each in alike], [each.auc for each in alike]
    points = line(names, areas, "#222", mode="markers", error_y=errors, marker={"size": 10})
    layout = {"yaxis": {"range": [0, 1.03]}}
    return Figure("The measures compared", [points], "", "Held-out AUC, with 95% interval", layout)


def _ranking(ours: Contrast) -> Figure:
    top = ours.ranking[:10][::-1]
    names = [text(f"{_choice(each)} ") for each in top]
    bars = trace(
        "bar",
        [each.auc for each in top],
        names,
        orientation="h",
        marker={"color": "#cfd8df"},
        text=names,
        textposition="auto",
        insidetextanchor="start",
        textangle=0,
    )
    layout = {"xaxis": {"range": [0, 1]}, "yaxis": {"showticklabels": False}}
    title = "Ranking of networks and window lengths"
    return Figure(title, [bars], "AUC within the training data", "", layout)


def _curves(ours: Contrast, roc: pd.DataFrame) -> Figure:
    areas = {split.name: split.auc for split in ours.splits}
    lines = [line([0, 1], [0, 1], GREY, style={"dash": "dot", "width": 1})]
    for at, (split, part) in enumerate(roc.groupby("split")):
        name = text(f"{split} ({areas[str(split)]:.2f})")
        lines.append(
            line(part["false_positive_rate"], part["true_positive_rate"], colour(at), name)
        )
    return Figure("ROC curves of Φ², by test set (AUC)", lines, "1 − specificity", "Sensitivity")


def _confusion(ours: Contrast) -> Figure:
    return heat_map(
        "Confusion matrix of Φ²",
        pd.DataFrame(ours.confusion, ours.groups, ours.groups),
        "Predicted",
        "True",
        "Predictions",
        texttemplate="%{z}",
        zmin=0,
        zmax=max(map(max, ours.confusion)),
        colorscale=[[0, "#fff"], [1, "#0072B2"]],
    )


def _tests(tests: list[RocTest]) -> Table:
    rows = [(test.first, test.second, test.paired, test.p_value) for test in tests]
    frame = pd.DataFrame(rows, columns=["First", "Second", "Paired", "p"])
    return Table("Venkatraman's tests between ROC curves", frame, "Not corrected for their number.")


def _methods(result: FluctuationsResult) -> str:
    spec = result.spec
    tuned = f"tuned in {spec.trials} Optuna trials" if spec.trials else "fitted with fixed settings"
    return (
        f"{preparation(spec)}In {result.people} people, Hoeffding's Φ² between the seed and the other members of each network ({', '.join(spec.networks)}) was averaged in non-overlapping windows of {', '.join(map(str, spec.windows))} samples."
        " Its standard deviation across windows was z-scored on the training controls."
        f" Within the training data, XGBoost ranked single networks, pairs and window lengths, and the best was {tuned}. Validation was by {VALIDATIONS[spec.validation]}."
    )
