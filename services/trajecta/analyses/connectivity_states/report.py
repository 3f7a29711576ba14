"""The report of a `connectivity_states` job."""

import numpy as np
import pandas as pd

from trajecta.analyses.connectivity_states import matrices, wording
from trajecta.analyses.connectivity_states.result import States, StatesResult
from trajecta.analysis import Overview
from trajecta.report import scans
from trajecta.report.blocks import Blocks, Report, Table, by_cluster
from trajecta.report.figures import (
    COLOURS,
    DARK,
    GREY,
    Axis,
    Figure,
    Line,
    Mark,
    Points,
    boxes,
    colour,
    labelled_cells,
)
from trajecta.report.words import capital

PLOTTED_WINDOWS = 10_000  # of all methods together
MEASURES = {
    "fraction": "Share of time",
    "dwell": "Dwell time",
    "changes": "Rate of changes",
    "beta_control": "Beta, controls’ state",
    "beta_case": "Beta, patients’ state",
}


def build(result: StatesResult) -> Report:
    has_people = "participants" in result.table_names
    sections: dict[str, Blocks] = {
        "Who was scanned": scans.people(
            result.scans, result.table("participants") if has_people else None
        ),
        "Classification": _classification(result) if result.classification else [],
    }
    for states in result.states:
        by = f", by {wording.method_name(result, states)}" * (len(result.spec.methods) > 1)
        sections[f"Time in each state{by}"] = [
            *_times(result, states),
            _group_tests(result, states),
            *_nuisances(result, states),
        ]
        sections[f"The states{by}"] = [
            *matrices.figures(result, states),
            *_components(result, states),
        ]
    sections["The regions"] = matrices.legend(result)
    sections["How many states?"] = [_elbow(result)] if result.k_scan else []
    verdicts = {each.evidence.verdict for each in result.states if each.evidence}
    about = {
        "Controls": result.scans.control if result.scans else result.spec.control,
        "Model": ", ".join(each.id for each in result.states),
    }
    verdict = verdicts.pop() if len(verdicts) == 1 else None
    return Report(
        "Brain connectivity states",
        wording.finding(result),
        sections,
        wording.methods(result),
        verdict,
        about,
    )


def overview(result: StatesResult) -> Overview:
    lines = [f"{len(result.regions)} regions, {result.windows:,} windows."]
    lines += [said for states in result.states for said in wording.about_states(result, states)]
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
    return Overview(
        lines,
        pd.DataFrame(rows, columns=["states", "features", "classifier", "AUC", "95% interval"]),
        [],
    )


def _classification(result: StatesResult) -> Blocks:
    rows = [
        (
            capital(wording.source(result, row)),
            capital(wording.classifier(row.classifier)),
            row.auc,
            *row.auc_interval,
            row.auc_within_sites,
        )
        for row in result.classification
    ]
    table = pd.DataFrame(
        rows, columns=["Features", "Classifier", "auc", "low", "high", "AUC within sites"]
    )
    found: Blocks = [
        Table.of("Held-out AUC", table, "The intervals take the fitted models as given.")
    ]
    if result.spec.classify and len(result.spec.classify.classifiers) > 2:
        areas = table.pivot_table("auc", "Features", "Classifier", sort=False)
        found.append(
            labelled_cells(
                "Held-out AUC by features and classifier", areas, "AUC", (0.5, 1), "{:.2f}".format
            )
        )
    if "predictions" in result.table_names:
        scored, curves = result.table("predictions").fillna({"method": ""}), {}
        for name, alike in wording.by_source(result).items():
            best = max(alike, key=lambda row: row.auc)
            is_own = scored[["method", "features", "classifier"]] == [
                best.method or "",
                best.features,
                best.classifier,
            ]
            curves[f"{capital(name)} (AUC {best.auc:.2f})"] = scored[is_own.all(axis=1)]
        found.insert(
            0,
            scans.roc_figure(
                "ROC curves",
                curves,
                "Each is that of the best classifier." * (len(curves) < len(table)),
            ),
        )
    return found


def _times(result: StatesResult, states: States) -> Blocks:
    groups = list(result.table("statistics", states.id).groupby("group"))
    width, figures = 0.8 / len(groups), Blocks()
    for column, title, unit in (
        ("fraction", "Share of time in each state", "Share of time"),
        ("dwell", "Dwell time in each state", f"Mean stay ({result.time_unit})"),
    ):
        marks: list[Mark] = []
        for at, (group, part) in enumerate(groups):
            samples = [own[column].to_numpy() for _, own in by_cluster(part, "state")]
            # The colours of groups are apart from those of states.
            shade = DARK if at == 0 else colour(len(COLOURS) + at)
            marks += boxes(
                np.arange(states.k) - 0.4 + width * (at + 0.5),
                samples,
                0.85 * width,
                shade,
                str(group),
            )
        note = "The median and the middle half of each group, with whiskers from the 5th to the 95th percentile."
        figures.append(
            Figure(
                title,
                marks,
                Axis.of_counts("State", range(states.k)),
                Axis(unit),
                "" if figures else note,
            )
        )
    return figures


def _group_tests(result: StatesResult, states: States) -> Table:
    tests = result.table("group_tests", states.id)
    note = f"The difference is the group minus the controls, after adjustment. Dwell times are in {result.time_unit}."
    note += (
        " A row is blank where too few people were ever in the state, or all were alike."
        * bool(tests["p_value"].isna().any())
    )
    if "difference" not in tests:  # a stored result of version 0.1
        tests, note = tests.drop(columns="effect", errors="ignore"), ""
    table = tests.reindex(
        columns=["group", "measure", "state", "difference", "effect", "p_value", "p_adjusted"]
    )
    table["measure"] = table["measure"].map(MEASURES)
    return Table.of("Group tests", table, note, effect="Standardised difference")


def _nuisances(result: StatesResult, states: States) -> Blocks:
    if (
        "nuisances" not in result.table_names
        or (table := result.table("nuisances", states.id)).empty
    ):
        return []
    measures = {
        "spearman_rho": "Rank correlation",
        "epsilon_squared": "Share of variance explained",
    }
    table = table.assign(effect_measure=table["effect_measure"].map(measures))
    note = "A positive correlation means more time in the state with a higher value. The p-values are not corrected for their number."
    return [
        Table.of(
            "Time in each state against site and other covariates",
            table,
            note,
            effect_measure="Measure",
            effect="Value",
        )
    ]


def _elbow(result: StatesResult) -> Figure:
    ks, marks = [scan.k for scan in result.k_scan], list[Mark]()
    for field, name, shade in (
        ("dispersion", "Distance within states over that between them", DARK),
        ("silhouette", "Silhouette", GREY),
    ):
        scores = [getattr(scan, field) for scan in result.k_scan]
        marks += [Line(ks, scores, shade, name), Points(ks, scores, shade)]
    note = (
        "By k-means, on the windows where connectivity varies most."
        + f" The elbow is at k = {result.elbow}." * bool(result.elbow)
    )
    return Figure(
        "Fit by number of states", marks, Axis.of_counts("States (k)", ks), Axis("Score"), note
    )


def _components(result: StatesResult, states: States) -> Blocks:
    table = result.table("pca", states.id)
    table = table[:: 1 + len(table) * len(result.states) // (PLOTTED_WINDOWS + 1)]
    marks: list[Mark] = [
        Points(
            part["pc0"].round(2),
            part["pc1"].round(2),
            colour(state),
            f"State {state}",
            size=4,
            opacity=0.6,
        )
        for state, part in by_cluster(table, "state")
    ]
    return [
        Figure(
            "Windows on their principal components",
            marks,
            Axis("First component"),
            Axis("Second component"),
            f"{len(table):,} of {result.windows:,} windows.",
        )
    ]
