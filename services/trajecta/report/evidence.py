"""The evidence and survival parts of a `trajectories` report."""

from typing import Any

import numpy as np
import pandas as pd

from trajecta.report.blocks import (
    GREY,
    Figure,
    Table,
    band,
    by_cluster,
    cluster_name,
    colour,
    line,
    number,
    p_text,
    trace,
)
from trajecta.trajectories.evidence.result import Evidence
from trajecta.trajectories.result import TrajectoriesResult

CURVE_POINTS = 500


def _rule(axis: str, at: float | None, label: str) -> dict[str, Any]:
    other = "y" if axis == "x" else "x"
    if at is None:
        return {}
    shape = {
        "type": "line",
        f"{axis}0": at,
        f"{axis}1": at,
        f"{other}ref": "paper",
        f"{other}0": 0,
        f"{other}1": 1,
    }
    return {
        "shapes": [
            shape | {"line": {"dash": "dash", "color": "#222"}, "name": label, "showlegend": True}
        ],
        "showlegend": True,
    }


def blocks(evidence: Evidence) -> list[Figure | Table]:
    drawn = [value for value in evidence.null_silhouettes if value is not None]
    null = {"type": "histogram", "x": drawn, "marker": {"color": GREY}, "name": "Without clusters"}
    jaccard = evidence.stability.jaccard
    shades = {"color": [colour(at) for at in range(len(jaccard))]}
    bars = trace(
        "bar",
        list(map(cluster_name, range(len(jaccard)))),
        jaccard,
        marker=shades,
        showlegend=False,
    )
    audit, agreement = evidence.follow_up, evidence.agreement
    rows = [
        (
            between,
            each.variable.replace("_", " "),
            ", ".join(number(m) for m in each.means if m is not None),
            each.p_value,
        )
        for between, found in (
            ("Clusters", audit.by_cluster),
            ("Included, excluded", audit.included_vs_excluded),
        )
        for each in found
    ]
    simpler = {
        "the baseline alone": agreement.baseline_only,
        "Euclidean distances": agreement.euclidean,
    }
    note = f"The visit pattern alone predicts the clusters with a kappa of {audit.kappa:.2f}."
    note += "".join(
        f" Clustering {name} agrees at an adjusted Rand index of {value:.2f}."
        for name, value in simpler.items()
        if value is not None
    )
    return [
        Figure(
            "Separation, against cohorts without clusters",
            [null],
            "Best admissible silhouette",
            "Simulated cohorts",
            _rule("x", evidence.silhouette, "Observed"),
            f"{len(evidence.null_silhouettes)} draws of {evidence.patients} patients, {p_text(evidence.p_value)}. {evidence.covers}",
        ),
        Figure(
            "Stability under resampling",
            [bars],
            "",
            "Mean Jaccard index",
            _rule("y", evidence.stability.null_jaccard, "Without clusters")
            | {"yaxis": {"range": [0, 1.02]}},
            "Above 0.75 counts as stable, but slices of a single group often are.",
        ),
        Table(
            "Follow-up audit",
            pd.DataFrame(rows, columns=["Between", "Variable", "Means", "p"]),
            note,
        ),
    ]


def survival(result: TrajectoriesResult, clock: str) -> list[Figure | Table]:
    figures, curves = result.survival, result.table("survival")
    assert figures is not None
    ticks = np.linspace(
        figures.landmark, curves["time"].max() if len(curves) else figures.landmark, 6
    )
    traces, at_risk = [], []
    for group, curve in by_cluster(curves):
        counts = np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], ticks)]
        at_risk.append(
            [cluster_name(group), *counts, figures.events[group], figures.competing_events[group]]
        )
        shown = curve.iloc[np.unique(np.linspace(0, len(curve) - 1, CURVE_POINTS).astype(int))]
        traces += band(shown["time"], shown["low"], shown["high"], colour(group, 0.15), "hv")
        traces.append(
            line(
                shown["time"],
                shown["survival"],
                colour(group),
                cluster_name(group),
                style={"shape": "hv"},
            )
        )
    test = (
        "" if figures.log_rank_p_value is None else f"Log-rank {p_text(figures.log_rank_p_value)}. "
    )
    note = f"{test}{figures.ended_before_landmark} patients' follow-up ended by the landmark. {' '.join(figures.notes)}"
    labels = [number(tick) for tick in ticks]
    layout = {
        "yaxis": {"range": [0, 1.02]},
        "xaxis": {"tickvals": ticks.tolist(), "ticktext": labels},
    }
    found: list[Figure | Table] = [
        Figure(
            f"Kaplan-Meier curves from the landmark at {figures.landmark:g}",
            traces,
            clock,
            "Share without the event",
            layout,
            note,
            True,
        ),
        Table(
            "Numbers at risk",
            pd.DataFrame(at_risk, columns=["Time", *labels, "Events", "Competing"]),
        ),
    ]
    if figures.cox:
        cox = pd.DataFrame([row.model_dump() for row in figures.cox])
        cox = cox.set_axis(["Term", "Hazard ratio", "95% from", "to", "p"], axis="columns")
        found.append(
            Table("Cox model", cox, f"Against cluster 0, in {figures.cox_patients} patients.")
        )
    return found
