"""The survival part of a report."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from trajecta.outcomes.survival.result import HazardRatio, Survival
from trajecta.report.blocks import (
    Figure,
    Table,
    band,
    by_cluster,
    cluster_name,
    colour,
    line,
    number,
)
from trajecta.schema import p_text

CURVE_POINTS = 500


def blocks(
    figures: Survival,
    curves: pd.DataFrame,
    clock: str,
    name_of: Callable[[int], str] = cluster_name,
) -> list[Figure | Table]:
    ticks = np.linspace(
        figures.landmark, curves["time"].max() if len(curves) else figures.landmark, 6
    )
    traces, at_risk = [], []
    for group, curve in by_cluster(curves):
        counts = np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], ticks)]
        at_risk.append(
            [name_of(group), *counts, figures.events[group], figures.competing_events[group]]
        )
        shown = curve.iloc[np.unique(np.linspace(0, len(curve) - 1, CURVE_POINTS).astype(int))]
        traces += band(shown["time"], shown["low"], shown["high"], colour(group, 0.15), "hv")
        traces.append(
            line(
                shown["time"],
                shown["survival"],
                colour(group),
                name_of(group),
                style={"shape": "hv"},
            )
        )
    test = (
        "" if figures.log_rank_p_value is None else f"Log-rank {p_text(figures.log_rank_p_value)}. "
    )
    left_out = "; ".join(f"{count:,} {reason}" for reason, count in figures.left_out().items())
    note = f"{test}Patients left out: {left_out or 'none'}. {' '.join(figures.notes)}"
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
    against = f"Against {name_of(figures.reference).lower()}"
    if figures.crude and figures.adjusted_for:
        found.append(_hazard_ratios("Cox model, crude", figures.crude, f"{against}."))
    if figures.cox:
        title = "Cox model, adjusted" if figures.adjusted_for else "Cox model"
        note = f"{against}, in {figures.cox_patients:,} patients."
        if figures.proportional_p_value is not None:
            note += f" A small p in the last column means that the ratio changes with time; for all terms together, {p_text(figures.proportional_p_value)}."
        found.append(_hazard_ratios(title, figures.cox, note))
    if figures.corrected:
        note = f"{against}, unadjusted. The Cox models take assigned classes as known, which draws their ratios towards 1."
        found.append(
            _hazard_ratios("Weibull model, allowing for misclassification", figures.corrected, note)
        )
    return found


def _hazard_ratios(title: str, ratios: list[HazardRatio], note: str) -> Table:
    table = pd.DataFrame([row.model_dump() for row in ratios])
    table.columns = pd.Index(["Term", "Hazard ratio", "95% from", "to", "p", "p (constant ratio)"])
    return Table(title, table.dropna(axis="columns", how="all"), note)


def finding(figures: Survival | None) -> list[str]:
    if figures is None or (p := figures.log_rank_p_value) is None:
        return []
    outcome = "differs" if p < 0.05 else "shows no clear difference"
    return [f"From time {number(figures.landmark)} on, their survival {outcome} ({p_text(p)})."]


def methods(figures: Survival) -> str:
    tests = ["Kaplan-Meier curves"]
    if figures.log_rank_p_value is not None:
        tests.append("the log-rank test")
    if figures.crude and figures.adjusted_for:
        tests.append("a crude Cox model")
    if figures.cox:
        adjusted = (
            f" adjusted for {', '.join(figures.adjusted_for)}" if figures.adjusted_for else ""
        )
        tests.append(f"a Cox model{adjusted}")
    said = (
        f"Survival was compared from a landmark at time {figures.landmark:g} by {'; '.join(tests)}."
    )
    if figures.without_value is not None:
        said += f" The {sum(figures.at_risk):,} patients at risk then were assigned to clusters from their values up to the landmark alone."
    if figures.proportional_p_value is not None:
        said += " Proportional hazards were checked by the trend of the Schoenfeld residuals with the rank of time."
    if figures.corrected:
        said += " To allow for misclassification, hazard ratios were also estimated by a proportional Weibull model with the class left latent and its curves held fixed."
    return said
