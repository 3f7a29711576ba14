"""The survival part of a report."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from trajecta.errors import counted
from trajecta.outcomes.survival.result import HazardRatio, Survival
from trajecta.report.blocks import Blocks, Table, by_cluster
from trajecta.report.cohort import MOST_CLUSTERS
from trajecta.report.figures import (
    Axis,
    Band,
    Figure,
    Labels,
    Line,
    Mark,
    Points,
    colour,
    round_ticks,
)
from trajecta.report.naming import Naming
from trajecta.report.words import capital, listed, number
from trajecta.schema import p_text

CURVE_POINTS, LEVEL = 400, 0.05
ROW = 0.085  # of the numbers at risk, on the axis of survival


def blocks(figures: Survival, curves: pd.DataFrame, naming: Naming) -> Blocks:
    shown = by_cluster(curves[curves["cluster"] < MOST_CLUSTERS])
    counts = {
        "At risk": figures.at_risk,
        "Events": figures.events,
        "Competing events": figures.competing_events,
    }
    table = pd.DataFrame(counts).rename(index=naming.group).reset_index(names=capital(naming.kind))
    has_competing = any(figures.competing_events)
    note = f"Patients are grouped by their values up to the landmark alone, so the numbers may differ from those of their whole courses. {' '.join(figures.notes)}"
    found: Blocks = [_kaplan_meier(figures, shown, naming)] if shown else []
    if shown and has_competing:
        thinned = ((at, _thinned(curve)) for at, curve in shown)
        marks: list[Mark] = [
            Line(curve["time"], curve["incidence"], colour(at), naming.group(at), in_steps=True)
            for at, curve in thinned
        ]
        found.append(
            Figure(
                "Cumulative incidence of the event",
                marks,
                Axis(naming.clock),
                Axis("Share with the event", ends=(0, 1.02)),
            )
        )
    found.append(
        Table(
            "Events after the landmark",
            table if has_competing else table.iloc[:, :-1],
            note.strip(),
        )
    )
    if figures.crude and _adjusted_for(figures):
        found.append(_hazard_ratios("Cox model, unadjusted", figures.crude, "", figures, naming))
    if figures.cox:
        note = f"In {counted(figures.cox_patients, 'patient')}."
        if figures.proportional_p_value is not None:
            note += f" A small p in the last column means that the ratio changes with time; for all terms together, {p_text(figures.proportional_p_value)}."
        found.append(
            _hazard_ratios(
                "Cox model, adjusted" if _adjusted_for(figures) else "Cox model",
                figures.cox,
                note,
                figures,
                naming,
            )
        )
    if figures.corrected:
        note = "Ratios of events for each unit of time at risk, unadjusted, by the BCH method. A class is left out where too few of its patients can be told by the landmark. The Cox model takes assigned classes as known, which draws its ratios towards 1."
        found.append(
            _hazard_ratios(
                "Event rates, allowing for misclassification",
                figures.corrected,
                note,
                figures,
                naming,
            )
        )
    return found


def _thinned(curve: pd.DataFrame) -> pd.DataFrame:
    return (
        curve.iloc[np.unique(np.linspace(0, len(curve) - 1, CURVE_POINTS).astype(int))]
        if len(curve)
        else curve
    )


def _kaplan_meier(
    figures: Survival, curves: list[tuple[int, pd.DataFrame]], naming: Naming
) -> Figure:
    start, end = figures.landmark, max(curve["time"].max() for _, curve in curves)
    ticks = round_ticks(start, end)
    counted_at = np.append(start, ticks[ticks > start + (end - start) / 12])
    labels = {share / 4: f"{25 * share}%" for share in range(5)} | {-0.1: "At risk"}
    marks: list[Mark] = []
    for row, (at, curve) in enumerate(curves):
        shown, shade, height = _thinned(curve), colour(at), -0.1 - ROW * (row + 1)
        # Whoever leaves at a time without the curve's falling for them was censored.
        events = curve["at_risk"] * (1 - curve["survival"] / curve["survival"].shift(fill_value=1))
        censored = _thinned(
            curve[curve["at_risk"] - curve["at_risk"].shift(-1, fill_value=0) > events + 0.5]
        )
        at_risk = np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], counted_at)]
        labels[height] = naming.group(at)
        marks += [
            Band(
                shown["time"], shown["low"], shade, top=shown["high"], in_steps=True, opacity=0.13
            ),
            Line(shown["time"], shown["survival"], shade, naming.group(at), in_steps=True),
            Points(censored["time"], censored["survival"], shade, symbol="tick"),
            Labels(
                counted_at, [height] * len(at_risk), shade, texts=[f"{each:,}" for each in at_risk]
            ),
        ]
    note = "With 95% intervals. Ticks mark censored patients" + " and competing events" * any(
        figures.competing_events
    )
    note += f". The numbers at risk begin at the landmark, {naming.at(start)}."
    note += (
        "" if figures.log_rank_p_value is None else f" Log-rank {p_text(figures.log_rank_p_value)}."
    )
    note += f" Only the {MOST_CLUSTERS} largest {naming.kinds} are drawn." * (
        len(figures.at_risk) > MOST_CLUSTERS
    )
    margin = (end - start) / 20 or 1
    x = Axis(
        naming.clock,
        ends=(start - margin, end + margin),
        ticks={each: f"{each:zg}" for each in ticks},
        has_grid=False,
    )
    y = Axis(
        "Share without the event", ends=(min(labels) - ROW, 1.03), ticks=labels, has_grid=False
    )
    return Figure(
        "Kaplan-Meier curves from the landmark",
        marks,
        x,
        y,
        note,
        is_wide=True,
        height=360 + 22 * len(curves),
    )


def _cluster_of(ratio: HazardRatio) -> int | None:
    name, _, level = ratio.term.partition("=")
    return int(level) if name == "cluster" and level.isdigit() else None


def _adjusted_for(figures: Survival) -> list[str]:
    """From the model that was fitted."""
    return list(
        dict.fromkeys(
            each.term.partition("=")[0] for each in figures.cox if _cluster_of(each) is None
        )
    )


def _direction(ratio: HazardRatio) -> str:
    if ratio.p_value >= LEVEL:
        return "no clear difference"
    return "a higher hazard" if ratio.hazard_ratio > 1 else "a lower hazard"


def _hazard_ratios(
    title: str, ratios: list[HazardRatio], note: str, figures: Survival, naming: Naming
) -> Table:
    def term(ratio: HazardRatio) -> str:
        if (cluster := _cluster_of(ratio)) is not None:
            return f"{naming.group(cluster)} against {naming.kind} {figures.reference}"
        name, _, level = ratio.term.partition("=")
        return (
            f"{naming.title(name)}: {level} against {ratio.against or 'the first category'}"
            if level
            else f"{naming.title(name)}, for one unit more"
        )

    table = pd.DataFrame(
        [each.model_dump(exclude={"against"}) | {"term": term(each)} for each in ratios]
    )
    table.insert(1, "direction", [capital(_direction(each)) for each in ratios])
    return Table.of(title, table, note, proportional_p_value="p (constant ratio)")


def finding(figures: Survival | None, naming: Naming) -> list[str]:
    if figures is None:
        return []
    events, early = sum(figures.events), figures.events_before_landmark
    said = f"Survival is compared from the landmark at {naming.at(figures.landmark)}, with {counted(sum(figures.at_risk), 'patient')} at risk and {counted(events, 'event')}."
    if early:
        said += f" That leaves out {counted(early, 'earlier event')}."
    if (p := figures.log_rank_p_value) is None:
        return [f"{said} It could not be tested."]
    said += f" It {'differs' if p < LEVEL else 'does not clearly differ'} between the {naming.kinds} (log-rank {p_text(p)})."
    if ratios := list(_about_ratios(figures, naming)):
        return [said, *ratios]
    shares = (
        f"{events:,} of {size:,} in {naming.kind} {at}"
        for at, (events, size) in enumerate(zip(figures.events, figures.at_risk, strict=True))
        if size
    )
    return [f"{said} The event came to {listed(shares)}."]


def _about_ratios(figures: Survival, naming: Naming) -> Iterator[str]:
    def figures_of(ratio: HazardRatio) -> str:
        return f"hazard ratio {number(ratio.hazard_ratio)}, 95% interval {number(ratio.low)} to {number(ratio.high)}, {p_text(ratio.p_value)}"

    covariates = listed(map(naming.title, _adjusted_for(figures)))
    adjusted = {each.term: each for each in figures.cox} if covariates else {}
    for ratio in figures.crude or figures.cox:
        if (cluster := _cluster_of(ratio)) is None:
            continue
        later = adjusted.get(ratio.term)
        sooner = (
            ""
            if ratio.p_value >= LEVEL
            else f", and so the event {'sooner' if ratio.hazard_ratio > 1 else 'later'}"
        )
        said = f"Against {naming.kind} {figures.reference}, {naming.kind} {cluster} shows {_direction(ratio)}{sooner} ({figures_of(ratio)})"
        if later is ratio:
            yield f"{said}, adjusted for {covariates}."
        elif later:
            yield f"{said}. Adjusted for {covariates}, it shows {_direction(later)} ({figures_of(later)})."
        else:
            yield f"{said}."


def methods(figures: Survival | None, naming: Naming) -> str:
    if figures is None or not any(figures.at_risk):
        return ""
    covariates = listed(map(naming.title, _adjusted_for(figures)))
    fitted = {
        "Kaplan-Meier curves": True,
        "the log-rank test": figures.log_rank_p_value is not None,
        "an unadjusted Cox model": figures.crude or (figures.cox and not covariates),
        f"a Cox model adjusted for {covariates}": covariates,
    }
    said = [
        f"Survival was analysed from a landmark at {naming.at(figures.landmark)} by {listed(name for name, was in fitted.items() if was)}."
    ]
    if figures.without_value is not None:
        said.append(
            f"The {counted(sum(figures.at_risk), 'patient')} at risk then had their {naming.kind} assigned from their values up to the landmark alone."
        )
    if any(figures.competing_events):
        said.append(
            f"Competing events ({sum(figures.competing_events):,}) ended a patient’s time at risk, and the cumulative incidence allowed for them."
        )
    if figures.proportional_p_value is not None:
        said.append(
            "Proportional hazards were checked by the trend of the Schoenfeld residuals with the rank of time."
        )
    if figures.corrected:
        said.append(
            "To allow for misclassification, the classes’ event rates were also compared with the weights of Bolck, Croon and Hagenaars."
        )
    return " ".join(said)
