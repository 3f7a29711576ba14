"""The report of a `connectivity_states` job. Its figures show the first method."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from trajecta.analyses.connectivity_states.result import States, StatesResult
from trajecta.analysis import Overview
from trajecta.arrays import Floats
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
from trajecta.report.scans import area_under_curve, preparation

FEATURES = {
    "betas": "their betas",
    "statistics": "their state statistics",
    "sequence": "their sequence of states",
    "static": "static connectivity",
    "site": "site alone",
    "covariates": "covariates alone",
}
GROUP_COLOURS = ("#222222", "#AA4499", "#999933", "#44AA99")  # apart from those of states
MOST_CELLS = 450_000  # of all matrices together


def build(result: StatesResult) -> Report:
    tests = result.table("group_tests")
    sections: dict[str, list[Figure | Table]] = {
        "Classification": _classification(result) if result.classification else [],
        "Time in each state": [*_times(result), _group_tests(tests), *_nuisances(result)],
        "The states": [_elbow(result), _components(result), *_matrices(result)],
    }
    evidence = result.states[0].evidence
    return Report(
        "Brain connectivity states",
        _finding(result, tests),
        sections,
        _methods(result),
        evidence.verdict if evidence else None,
    )


def overview(result: StatesResult) -> Overview:
    lines = [f"{len(result.regions)} regions, {result.windows:,} windows."]
    for states in result.states:
        first, *rest = _about_states(states, result.people)
        lines += [f"{states.id}: {first}", *rest]
    rows = [
        [
            row.algorithm or "",
            row.features,
            row.classifier,
            f"{row.auc:.3f}",
            "{:.2f} to {:.2f}".format(*row.auc_interval),
        ]
        for row in result.classification
    ]
    columns = ["states", "features", "classifier", "AUC", "95% interval"]
    return Overview(lines, pd.DataFrame(rows, columns=columns), [])


def _about_states(states: States, people: int) -> list[str]:
    shares = ", ".join(f"{share:.0%}" for share in states.occupancy)
    said = [
        f"In {people} people, {states.algorithm} sorts the windows into {states.k} connectivity states, which hold {shares} of them."
    ]
    if evidence := states.evidence:
        said.append(f"Verdict: {evidence.verdict.replace('_', ' ')}. {evidence.sentence}")
        if evidence.agreement_of_halves is not None:
            said[-1] += (
                f" States from two halves of the people agree at an adjusted Rand index of {evidence.agreement_of_halves:.2f}."
            )
    return said


def _finding(result: StatesResult, tests: pd.DataFrame) -> list[str]:
    finding = _about_states(result.states[0], result.people)
    finding += _differences(result, tests.query("measure == 'fraction'"))
    if result.inseparable:
        return finding
    for kind in dict.fromkeys(row.features for row in result.classification):
        rows = [row for row in result.classification if row.features == kind]
        best = max(rows, key=lambda row: row.auc)
        is_clear, figures = area_under_curve(best)
        verb = "told" if is_clear else "not clearly told"
        among = f", the best of {len(rows)} and so optimistic" if len(rows) > 1 else ""
        finding.append(f"By {FEATURES[kind]}, patients are {verb} from controls: {figures}{among}.")
    return finding


def _differences(result: StatesResult, tests: pd.DataFrame) -> list[str]:
    adjusted = ", ".join(result.adjusted_for or [])
    found = [
        f"Group “{group}” cannot be told apart from {adjusted}, so this study cannot show whether it differs from the controls."
        for group in result.inseparable
    ]
    if tests["p_adjusted"].isna().all():
        return found or ["There are too few people to compare the groups."]
    allowing = f"Allowing for {adjusted}" if adjusted else "After correction"
    if (differing := tests[tests["p_adjusted"] < 0.05]).empty:
        return [
            *found,
            f"{allowing}, the groups do not clearly differ in the time that they spend in any state.",
        ]
    if "group" not in differing:  # a stored result of version 0.1, whose effects have no direction
        return [
            f"The groups differ in the time that they spend in state {', '.join(map(str, differing['state']))}."
        ]
    for group, rows in differing.groupby("group"):
        changes = (
            f"{'more' if by > 0 else 'less'} time in state {state}"
            for state, by in zip(rows["state"], rows["difference"], strict=True)
        )
        found.append(f"{allowing}, “{group}” spends {' and '.join(changes)} than the controls.")
    return found


def _nuisances(result: StatesResult) -> list[Table]:
    if "nuisances" not in result.table_names or (table := result.table("nuisances")).empty:
        return []
    frame = in_words(table, "effect_measure").rename(
        columns=lambda n: n.replace("_", " ").capitalize()
    )
    return [
        Table(
            "Time in each state against site and other covariates",
            frame,
            "By ranks, and not corrected for their number.",
        )
    ]


def _group_tests(tests: pd.DataFrame) -> Table:
    frame = in_words(tests, "measure", "test", "effect_measure")
    return Table("Group tests", frame.rename(columns=lambda n: n.replace("_", " ").capitalize()))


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
    frame = (
        table[["source", "classifier", "auc", "low", "high", "auc_within_sites"]]
        .set_axis(
            ["Features", "Classifier", "AUC", "95% from", "to", "AUC within sites"], axis="columns"
        )
        .dropna(axis="columns", how="all")
    )
    note = "The intervals take the fitted models as given."
    return [figure, Table("AUC with intervals", frame, note)]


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


def _elbow(result: StatesResult) -> Figure:
    ks, lines = [scan.k for scan in result.k_scan], []
    for name, shade in (("dispersion", "#222"), ("silhouette", GREY)):
        scores = [getattr(scan, name) for scan in result.k_scan]
        lines.append(line(ks, scores, shade, name.capitalize(), mode="lines+markers"))
    note = f"The elbow is at k = {result.elbow}." if result.elbow else ""
    return Figure("The elbow", lines, "States (k)", "Score", {"xaxis": {"dtick": 1}}, note)


def _components(result: StatesResult) -> Figure:
    points = []
    for state, part in by_cluster(result.table("pca"), "state"):
        x, y, name = part["pc0"].round(2), part["pc1"].round(2), f"State {state}"
        points.append(line(x, y, colour(state, 0.6), name, mode="markers", marker={"size": 4}))
    legend = {"orientation": "h", "y": 1, "yanchor": "bottom", "itemsizing": "constant"}
    title = "Windows on their principal components"
    return Figure(title, points, "First component", "Second component", {"legend": legend})


def _matrices(result: StatesResult) -> list[Figure]:
    """For each state, up to four groups side by side."""
    table, size = result.table("matrices"), len(result.regions)
    k, edges = result.states[0].k, size * (size - 1) // 2
    # The table starts with everyone together.
    by_group = table["value"].to_numpy().reshape(-1, k, edges)[1:5]
    groups = table["group"][:: k * edges].tolist()[1:5]
    limit, figures = float(table["value"].abs().quantile(0.99)), []
    stride = int(np.ceil(size * np.sqrt(len(groups) * k / MOST_CELLS)))
    for state in range(k):
        panels = [_panel(values, stride) for values in by_group[:, state]]
        figure = heat_map(
            f"State {state}",
            pd.DataFrame(np.hstack(panels)),
            "",
            "Region",
            "Fisher z" if result.spec.fisher_z else "r",
            colorscale=[[0, "#2166ac"], [0.5, "#f4f4f4"], [1, "#b2182b"]],
            zmin=-limit,
            zmax=limit,
            x=None,
            y=list(range(0, size, stride)),
        )
        ticks = {
            "tickvals": [(at + 0.45) * panels[0].shape[1] for at in range(len(groups))],
            "ticktext": list(map(text, groups)),
        }
        figure.layout = {
            "height": 280,
            "xaxis": ticks | {"showgrid": False},
            "yaxis": {"autorange": "reversed", "showgrid": False},
        }
        figure.note = f"One region in {stride} is shown." if stride > 1 else ""
        figures.append(figure)
    return figures


def _panel(edges: Floats, stride: int) -> Floats:
    """The square with a blank diagonal, and a gap to its right."""
    square = squareform(edges, checks=False)[::stride, ::stride]
    np.fill_diagonal(square, np.nan)
    return np.pad(square, ((0, 0), (0, 1 + len(square) // 15)), constant_values=np.nan)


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
    transformed = ", and Fisher-transformed" if spec.fisher_z else ""
    words = f"{preparation(spec)}Correlations between {len(result.regions)} regions were computed in windows of {length}, {shape}, with a step of {spec.step}{transformed}."
    words += f" The {result.windows:,} windows were clustered ({methods})."
    if (evidence := result.states[0].evidence) and evidence.p_value is not None:
        words += " States were learned from each half of the people, and the other half's variance along them was compared with that of phase-randomised surrogates."
    if result.adjusted_for is not None and not result.inseparable:
        adjusted = f" with {', '.join(result.adjusted_for)}" if result.adjusted_for else ""
        within = " within sites" if "site" in result.adjusted_for else ""
        words += f" Each group was compared with the controls in a linear model{adjusted}, by Freedman-Lane permutations{within}, corrected for the number of tests."
    if spec.classify:
        folds = (
            "leaving out each site"
            if spec.classify.folds == "by_site"
            else f"{spec.classify.folds} stratified folds of people"
        )
        words += f" Classification was validated by {folds}; states, class centres, scaling and tuning were fitted within the training folds."
    return words
