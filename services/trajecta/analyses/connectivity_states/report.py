"""The report of a `connectivity_states` job."""

import numpy as np
import pandas as pd

from trajecta.analyses.connectivity_states import matrices, wording
from trajecta.analyses.connectivity_states.result import States, StatesResult
from trajecta.analysis import Overview
from trajecta.report import scan_tests, scans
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
META_MEASURES = {
    "distinct": "Distinct meta-states",
    "changes": "Changes of meta-state",
    "span": "Greatest distance between two",
    "distance": "Distance travelled",
}
MOST_NETWORK_TESTS = 20


def build(result: StatesResult) -> Report:
    sections: dict[str, Blocks] = {
        "Who was scanned": scans.who_was_scanned(result, result.scans),
        "Classification": _classification(result) if result.classification else [],
        "Prediction": _prediction(result) if result.prediction else [],
    }
    for states in result.states:
        by = f", by {wording.method_name(result, states)}" * (len(result.spec.methods) > 1)
        sections[f"Time in each state{by}"] = [
            *_times(result, states),
            *_group_tests(result, states),
            *_nuisances(result, states),
        ]
        sections[f"The states{by}"] = [
            *matrices.figures(result, states),
            *_network_tests(result, states),
            *_components(result, states),
        ]
    sections["The regions"] = matrices.legend(result)
    sections["How many states?"] = [
        figure for each in result.states for figure in _elbow(result, each)
    ]
    about = scans.about_job(result.scans, result.spec) | {
        "Model": ", ".join(each.id for each in result.states)
    }
    return Report(
        "Brain connectivity states",
        wording.finding(result),
        sections,
        wording.methods(result),
        result.verdict,
        about,
    )


def overview(result: StatesResult) -> Overview:
    lines = [
        f"{len(result.regions)} regions, {result.windows:,} {'windows' if result.spec.needs_windows else 'samples'}."
    ]
    lines += [said for states in result.states for said in wording.about_states(result, states)]
    if result.prediction:
        return Overview(lines, scan_tests.prediction_overview(result.prediction), [])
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
    return found + _folds(result)


def _folds(result: StatesResult) -> Blocks:
    best = {
        name: max(rows, key=lambda row: row.auc) for name, rows in wording.by_source(result).items()
    }
    points = [
        (area, at)
        for at, row in enumerate(best.values())
        for area in row.by_fold
        if area is not None
    ]
    if not points:
        return []
    y = Axis.of_names(list(map(capital, best)), downwards=True)
    marks: list[Mark] = [Points([x for x, _ in points], [at for _, at in points], opacity=0.6)]
    note = "Small folds scatter widely by chance."
    return [
        Figure(
            "The AUC in each fold",
            marks,
            Axis("AUC", ends=(-0.02, 1.02)),
            y,
            note,
            height=90 + 24 * len(best),
        )
    ]


def _prediction(result: StatesResult) -> Blocks:
    scored = result.table("predictions").fillna({"method": ""}).groupby(["method", "features"])
    rows = [
        (wording.source(result, row), row, scored.get_group((row.method or "", row.features)))
        for row in result.prediction
    ]
    return scan_tests.prediction_blocks(rows, result.spec.outcome)


def _times(result: StatesResult, states: States) -> Blocks:
    table = result.table("statistics", states.id)
    names = table["group"] + (", " + table["session"] if "session" in table else "")
    groups = list(table.groupby(names))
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


def _group_tests(result: StatesResult, states: States) -> Blocks:
    found, outcome = Blocks(), result.spec.outcome
    if "group_tests" in result.table_names:
        tests = wording.group_tests(result, states)
        tests["measure"] = tests["measure"].map(MEASURES)
        found.append(
            scan_tests.tests_table(
                "Group tests", tests, outcome, f"Dwell times are in {result.time_unit}."
            )
        )
    if "meta_state_tests" in result.table_names and len(
        tests := result.table("meta_state_tests", states.id)
    ):
        tests["measure"] = tests["measure"].map(META_MEASURES)
        note = "These tests are corrected among themselves."
        found.append(scan_tests.tests_table("Tests of meta-states", tests, outcome, note))
    return found


def _network_tests(result: StatesResult, states: States) -> Blocks:
    if "network_tests" not in result.table_names:
        return []
    tests = result.table("network_tests", states.id)
    shown = tests.loc[
        tests.assign(size=-tests["effect"].abs())
        .sort_values(["p_adjusted", "size"])
        .index[:MOST_NETWORK_TESTS]
    ]
    shown = shown.rename(
        columns={
            "network_a": "network",
            "network_b": "with",
            "higher": "edges_higher",
            "lower": "edges_lower",
        }
    )
    note = "Single edges count as higher or lower if they hold after correction, or at a false discovery rate of 5%."
    note += (
        f" These are the clearest {len(shown)} of {len(tests):,}; the table “network tests” has all."
        * (len(shown) < len(tests))
    )
    return [
        scan_tests.tests_table(
            "Connectivity between networks in each state", shown, result.spec.outcome, note
        )
    ]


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


def _elbow(result: StatesResult, states: States) -> Blocks:
    """A result of version 0.1 has one scan for all its methods, which is by k-means."""
    is_own = bool(states.k_scan) or states != result.states[0]
    scanned = states if is_own else result
    ks, marks = [scan.k for scan in scanned.k_scan], list[Mark]()
    for field, name, shade in (
        ("dispersion", "Distance within states over that between them", DARK),
        ("silhouette", "Silhouette", GREY),
        ("bic", "BIC", DARK),
    ):
        if any(scores := [getattr(scan, field) for scan in scanned.k_scan]):
            marks += [Line(ks, scores, shade, name), Points(ks, scores, shade)]
    by = wording.method_name(result, states) if is_own else "k-means"
    note = f"On a sample of the {wording.frames_of(result, states)}."
    note += f" The elbow is at k = {scanned.elbow}." * bool(scanned.elbow)
    return (
        [
            Figure(
                f"Fit by number of states, by {by}",
                marks,
                Axis.of_counts("States (k)", ks),
                Axis("Score"),
                note,
            )
        ]
        if marks
        else []
    )


def _components(result: StatesResult, states: States) -> Blocks:
    table, frames = result.table("pca", states.id), wording.frames_of(result, states)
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
            f"{capital(frames)} on their principal components",
            marks,
            Axis("First component"),
            Axis("Second component"),
            f"A sample of {len(table):,}.",
        )
    ]
