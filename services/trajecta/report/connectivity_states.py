"""The report of a `connectivity_states` job. Its figures show the first method."""

import numpy as np
import pandas as pd

from trajecta.connectivity.states.spec import StatesResult
from trajecta.report.blocks import (
    GREY,
    Figure,
    Report,
    Table,
    by_cluster,
    colour,
    heat_map,
    in_words,
    line,
    text,
    trace,
)
from trajecta.report.scans import GROUP_COLOURS, preparation

FEATURES = {
    "betas": "their betas",
    "statistics": "their state statistics",
    "sequence": "their sequence of states",
    "static": "static connectivity",
    "site": "site alone",
    "covariates": "covariates alone",
}
MOST_CELLS = 450_000  # of all matrices together


def build(result: StatesResult) -> Report:
    states, tests = result.states[0], result.table("group_tests")
    shares = ", ".join(f"{share:.0%}" for share in states.occupancy)
    differing = tests.query("measure == 'fraction' and p_adjusted < 0.05")["state"].tolist()
    finding = [
        f"In {result.people} people, {states.algorithm} finds {states.k} connectivity states, which hold {shares} of the windows.",
        f"The groups differ in the time that they spend in state{'s' * (len(differing) > 1)} {', '.join(map(str, differing))}."
        if differing
        else "After correction, the groups do not clearly differ in the time that they spend in any state.",
    ]
    for kind in dict.fromkeys(row.features for row in result.classification):
        rows = [row for row in result.classification if row.features == kind]
        best, among = (
            max(rows, key=lambda row: row.auc),
            f", the best of {len(rows)} and so optimistic" * (len(rows) > 1),
        )
        finding.append(
            f"By {FEATURES[kind]}, patients are told from controls with an AUC of {best.auc:.2f} ({best.auc_interval[0]:.2f} to {best.auc_interval[1]:.2f}){among}."
        )
    sections: dict[str, list[Figure | Table]] = {
        "Classification": _classification(result) if result.classification else [],
        "Time in each state": [
            *_times(result),
            Table(
                "Group tests",
                in_words(tests, "measure", "test", "effect_measure").rename(
                    columns=lambda n: n.replace("_", " ").capitalize()
                ),
            ),
        ],
        "The states": [*_overview(result), *_matrices(result)],
    }
    return Report("Brain connectivity states", finding, sections, _methods(result))


def _classification(result: StatesResult) -> list[Figure | Table]:
    table = result.table("classification").fillna({"algorithm": "", "method": ""})
    table["source"] = (
        table["method"] + " " + table["algorithm"] + " " + table["features"]
    ).str.strip()
    areas = table.pivot(index="source", columns="classifier", values="auc")
    figure = heat_map(
        "Held-out AUC by algorithm and classifier",
        areas,
        "Classifier",
        "",
        "AUC",
        zmin=0.5,
        zmax=1,
        texttemplate="%{z:.2f}",
    )
    figure.wide, figure.layout["height"] = areas.shape[1] > 4, 130 + 32 * len(areas)
    frame = table[["source", "classifier", "auc", "low", "high"]].set_axis(
        ["Features", "Classifier", "AUC", "95% from", "to"], axis="columns"
    )
    return [
        figure,
        Table(
            "AUC with intervals",
            frame,
            "The intervals take the fitted models as given.",
        ),
    ]


def _times(result: StatesResult) -> list[Figure]:
    statistics, figures = result.table("statistics"), []
    for column, title, unit in (
        ("fraction", "Occupancy", "Fraction of time"),
        ("dwell", "Dwell time", f"Mean stay ({result.time_unit})"),
    ):
        boxes = [
            trace(
                "box",
                part["state"],
                part[column].round(3),
                name=text(group),
                marker={"color": GROUP_COLOURS[at % len(GROUP_COLOURS)], "size": 3},
            )
            for at, (group, part) in enumerate(statistics.groupby("group"))
        ]
        figures.append(
            Figure(title, boxes, "State", unit, {"boxmode": "group", "xaxis": {"dtick": 1}})
        )
    return figures


def _overview(result: StatesResult) -> list[Figure]:
    ks = [scan.k for scan in result.k_scan]
    scan = [
        line(
            ks,
            [getattr(each, name) for each in result.k_scan],
            shade,
            name.capitalize(),
            mode="lines+markers",
        )
        for name, shade in (("dispersion", "#222"), ("silhouette", GREY))
    ]
    points = [
        line(
            part["pc0"].round(2),
            part["pc1"].round(2),
            colour(state, 0.6),
            f"State {state}",
            mode="markers",
            marker={"size": 4},
        )
        for state, part in by_cluster(result.table("pca"), "state")
    ]
    return [
        Figure(
            "The elbow",
            scan,
            "States (k)",
            "Score",
            {"xaxis": {"dtick": 1}},
            f"The elbow is at k = {result.elbow}." if result.elbow else "",
        ),
        Figure(
            "Windows on their principal components",
            points,
            "First component",
            "Second component",
            {"legend": {"orientation": "h", "y": 1, "yanchor": "bottom", "itemsizing": "constant"}},
        ),
    ]


def _matrices(result: StatesResult) -> list[Figure]:
    """For each state, the groups side by side."""
    table, size = result.table("matrices"), len(result.regions)
    groups = list(table["group"].unique()[1:5])
    limit, figures = float(table["value"].abs().quantile(0.99)), []
    stride = int(np.ceil(size * np.sqrt(len(groups) * result.states[0].k / MOST_CELLS)))
    for state, part in table.groupby("state"):
        panels = []
        for group in groups:
            square = np.full((size, size), np.nan)
            square[np.triu_indices(size, 1)] = part["value"][part["group"] == group][
                -size * (size - 1) // 2 :
            ]
            square = np.fmax(square, square.T)[::stride, ::stride]
            panels.append(
                np.pad(square, ((0, 0), (0, 1 + len(square) // 15)), constant_values=np.nan)
            )
        width, scale = panels[0].shape[1], "Fisher z" if result.spec.fisher_z else "r"
        figure = heat_map(
            f"State {state}",
            pd.DataFrame(np.hstack(panels)),
            "",
            "Region",
            scale,
            colorscale=[[0, "#2166ac"], [0.5, "#f4f4f4"], [1, "#b2182b"]],
            zmin=-limit,
            zmax=limit,
            x=None,
            y=list(range(0, size, stride)),
        )
        ticks = {
            "tickvals": [(at + 0.45) * width for at in range(len(groups))],
            "ticktext": list(map(text, groups)),
        }
        figure.layout = {
            "height": 280,
            "xaxis": ticks | {"showgrid": False},
            "yaxis": {"autorange": "reversed", "showgrid": False},
        }
        figure.note = f"One region in {stride} is shown." * (stride > 1)
        figures.append(figure)
    return figures


def _methods(result: StatesResult) -> str:
    spec = result.spec
    length = (
        f"{spec.window_seconds:g} s"
        if spec.window_seconds
        else f"{spec.window} samples at the median TR"
    )
    shape = f"tapered by a Gaussian of {spec.taper:g} samples" if spec.taper else "rectangular"
    methods = "; ".join(
        ", ".join(f"{k.replace('_', ' ')} {v}" for k, v in m.model_dump(exclude_none=True).items())
        for m in spec.methods
    )
    words = f"{preparation(spec)}Correlations between {len(result.regions)} regions were computed in windows of {length}, {shape}, with a step of {spec.step}{', and Fisher-transformed' * spec.fisher_z}."
    words += f" The {result.windows:,} windows were clustered ({methods})."
    if spec.classify:
        folds = (
            "leaving out each site"
            if spec.classify.folds == "by_site"
            else f"{spec.classify.folds} stratified folds of people"
        )
        words += f" Classification was validated by {folds}; states, class centres, scaling and tuning were fitted within the training folds."
    return words
