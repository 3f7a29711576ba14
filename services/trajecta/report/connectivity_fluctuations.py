"""The report of a `connectivity_fluctuations` job."""

import pandas as pd

from trajecta.connectivity.fluctuations.spec import Contrast, FluctuationsResult
from trajecta.report.blocks import GREY, Figure, Report, Table, colour, heat_map, line, text, trace
from trajecta.report.scans import preparation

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
    finding, sections, curves = [], {}, result.table("roc")
    for ours in (each for each in result.contrasts if each.measure == "phi2"):
        name, alike = (
            " vs ".join(ours.groups),
            [each for each in result.contrasts if each.groups == ours.groups],
        )
        low, high = ours.auc_interval
        others = ", ".join(f"{MEASURES[each.measure]} {each.auc:.2f}" for each in alike[1:])
        verb = "tell" if low > 0.5 else "do not clearly tell"
        finding.append(
            f"Φ² fluctuations {verb} “{ours.groups[1]}” from “{ours.groups[0]}”: held-out AUC {ours.auc:.2f} ({low:.2f} to {high:.2f}). For comparison: {others}."
        )
        tests = [
            (t.first, t.second, t.paired, t.p_value)
            for t in result.roc_tests
            if t.groups == ours.groups
        ]
        sections[name] = [
            *_figures(
                ours, alike, curves[(curves["groups"] == name) & (curves["measure"] == "phi2")]
            ),
            Table(
                "Venkatraman's tests between ROC curves",
                pd.DataFrame(tests, columns=["First", "Second", "Paired", "p"]),
                "Not corrected for their number.",
            ),
        ]
    spec = result.spec
    tuned = f"tuned in {spec.trials} Optuna trials" if spec.trials else "fitted with fixed settings"
    methods = (
        f"{preparation(spec)}In {result.people} people, Hoeffding's Φ² between the seed and the other members of each network ({', '.join(spec.networks)}) was averaged in non-overlapping windows of {', '.join(map(str, spec.windows))} samples."
        " Its standard deviation across windows was z-scored on the training controls."
        f" Within the training data, XGBoost ranked single networks, pairs and window lengths, and the best was {tuned}. Validation was by {VALIDATIONS[spec.validation]}."
    )
    return Report(
        "Brain connectivity fluctuations",
        finding,
        {name: list(blocks) for name, blocks in sections.items()},
        methods,
    )


def _figures(ours: Contrast, alike: list[Contrast], curves: pd.DataFrame) -> list[Figure | Table]:
    errors = {
        "type": "data",
        "array": [each.auc_interval[1] - each.auc for each in alike],
        "arrayminus": [each.auc - each.auc_interval[0] for each in alike],
    }
    measures = line(
        [MEASURES[each.measure] for each in alike],
        [each.auc for each in alike],
        "#222",
        mode="markers",
        error_y=errors,
        marker={"size": 10},
    )
    top = ours.ranking[:10][::-1]
    names = [text(f"{' + '.join(each.networks)}, {each.window} samples ") for each in top]
    ranking = trace(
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
    areas = {split.name: split.auc for split in ours.splits}
    rocs = [line([0, 1], [0, 1], GREY, style={"dash": "dot", "width": 1})] + [
        line(
            part["false_positive_rate"],
            part["true_positive_rate"],
            colour(at),
            text(f"{split} ({areas[str(split)]:.2f})"),
        )
        for at, (split, part) in enumerate(curves.groupby("split"))
    ]
    confusion = pd.DataFrame(ours.confusion, ours.groups, ours.groups)
    return [
        Figure(
            "The measures compared",
            [measures],
            "",
            "Held-out AUC, with 95% interval",
            {"yaxis": {"range": [0, 1.03]}},
        ),
        Figure(
            "Ranking of networks and window lengths",
            [ranking],
            "AUC within the training data",
            "",
            {"xaxis": {"range": [0, 1]}, "yaxis": {"showticklabels": False}},
        ),
        Figure("ROC curves of Φ², by test set (AUC)", rocs, "1 − specificity", "Sensitivity"),
        heat_map(
            "Confusion matrix of Φ²",
            confusion,
            "Predicted",
            "True",
            "Predictions",
            texttemplate="%{z}",
            zmin=0,
            zmax=max(map(max, ours.confusion)),
            colorscale=[[0, "#fff"], [1, "#0072B2"]],
        ),
    ]
