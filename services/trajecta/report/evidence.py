"""The evidence part of a `trajectories` report."""

from typing import Any

import pandas as pd

from trajecta.evidence.result import Evidence, Finding, FollowUp
from trajecta.report.blocks import (
    GREY,
    Figure,
    Table,
    cluster_name,
    colour,
    number,
    trace,
)
from trajecta.schema import p_text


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


def _separation(evidence: Evidence) -> list[Figure]:
    if evidence.distinct_groups is None:
        return [_silhouette_test(evidence)]
    return gap(evidence, evidence.covers)


def gap(
    evidence: Finding, remarks: str = "", kinds: tuple[str, str] = ("Cluster", "Clusters")
) -> list[Figure]:
    if (gap := evidence.gap) is None:
        return []
    bars = [
        trace(
            "bar",
            gap.positions,
            counts,
            name=f"{kinds[len(group) > 1]} {' + '.join(map(str, group))}",
            marker={"color": colour(group[0])},
        )
        for group, counts in zip(gap.between, gap.counts, strict=True)
    ]
    remark = (
        " These two have the least clear gap." if len(evidence.distinct_groups or []) > 2 else ""
    )
    if gap.is_bridged:
        remark = " This dip does not count: patients join the two along a curve, which a straight axis cannot show."
    note = f"Distinct groups leave a gap between 0 and 1; slices of one population do not.{remark} {evidence.patients:,} patients were tested, {p_text(evidence.p_value)}. {remarks}"
    axis = "Position, from one centre (0) to the other (1)"
    layout = {"barmode": "stack", "bargap": 0.05}
    return [Figure("Is there a gap?", bars, axis, "Patients", layout, note)]


def _silhouette_test(evidence: Evidence) -> Figure:
    """What decided the verdict in stored results of version 0.1."""
    drawn = [value for value in evidence.null_silhouettes if value is not None]
    return Figure(
        "Separation, against cohorts without clusters",
        [{"type": "histogram", "x": drawn, "marker": {"color": GREY}, "name": "Without clusters"}],
        "Best admissible silhouette",
        "Simulated cohorts",
        _rule("x", evidence.silhouette, "Observed"),
        f"{len(evidence.null_silhouettes)} draws of {evidence.patients} patients, {p_text(evidence.p_value)}. {evidence.covers}",
    )


def blocks(evidence: Evidence) -> list[Figure | Table]:
    jaccard = evidence.stability.jaccard
    shades = {"color": [colour(at) for at in range(len(jaccard))]}
    bars = trace(
        "bar",
        list(map(cluster_name, range(len(jaccard)))),
        jaccard,
        marker=shades,
        showlegend=False,
    )
    agreement = evidence.agreement
    simpler = {
        "the baseline alone": agreement.baseline_only,
        "Euclidean distances": agreement.euclidean,
    }
    note = "".join(
        f" Clustering {name} agrees at an adjusted Rand index of {value:.2f}."
        for name, value in simpler.items()
        if value is not None
    )
    return [
        *_separation(evidence),
        Figure(
            "Stability under resampling",
            [bars],
            "",
            "Mean Jaccard index",
            _rule("y", evidence.stability.null_jaccard, "Without clusters")
            | {"yaxis": {"range": [0, 1.02]}},
            "Above 0.75 counts as stable, but slices of a single group often are.",
        ),
        follow_up(evidence.follow_up, note),
    ]


def follow_up(audit: FollowUp, remarks: str = "", kind: str = "clusters") -> Table:
    rows = [
        (
            between,
            each.variable.replace("_", " "),
            ", ".join(number(m) for m in each.means if m is not None),
            each.p_value,
        )
        for between, found in (
            (kind.capitalize(), audit.by_cluster),
            ("Included, excluded", audit.included_vs_excluded),
        )
        for each in found
    ]
    note = (
        f"The visit pattern alone predicts the {kind} with a kappa of {audit.kappa:.2f}.{remarks}"
    )
    return Table(
        "Follow-up audit", pd.DataFrame(rows, columns=["Between", "Variable", "Means", "p"]), note
    )
