"""The part of a report that weighs whether the groups are real."""

import numpy as np
import pandas as pd

from trajecta.errors import counted
from trajecta.evidence.result import Evidence, Finding, FollowUp
from trajecta.report.blocks import Blocks, Table
from trajecta.report.figures import DARK, GREY, Axis, Bars, Figure, Line, Mark, colour, histogram
from trajecta.report.naming import Naming
from trajecta.report.words import capital, listed, number
from trajecta.schema import p_text

MOST_BARS = 30
PATTERN = {
    "visits": "Number of visits",
    "follow_up": "Length of follow-up",
    "filled_share": "Share of values not measured",
}


def blocks(evidence: Evidence, is_admissible: bool, naming: Naming) -> Blocks:
    is_old = evidence.distinct_groups is None
    test = (
        _silhouette_test(evidence, is_admissible)
        if is_old
        else gap(evidence, naming, evidence.covers)
    )
    simpler = {
        "the first values alone": evidence.agreement.baseline_only,
        "by Euclidean distances": evidence.agreement.euclidean,
    }
    remarks = "".join(
        f" Clustering {name} agrees at an adjusted Rand index of {value:z.2f}."
        for name, value in simpler.items()
        if value is not None
    )
    return [*test, *_stability(evidence, naming), *follow_up(evidence.follow_up, naming, remarks)]


def gap(evidence: Finding, naming: Naming, remarks: str = "") -> Blocks:
    if (found := evidence.gap) is None:
        return []
    width = 0.95 * (found.positions[1] - found.positions[0])
    marks: list[Mark] = []
    for group, counts, base in zip(found.between, found.counts, [0, found.counts[0]], strict=True):
        name = (
            f"{capital(naming.kinds)} {listed(group, 6)}"
            if len(group) > 1
            else naming.group(group[0])
        )
        marks.append(Bars(found.positions, counts, colour(group[0]), name, width=width, base=base))
    note = "Distinct groups leave a gap between 0 and 1; slices of one population do not. "
    if found.is_bridged:
        note += "This dip does not count: patients join the two along a curve, which a straight axis cannot show."
    else:
        note += "These two have the least clear gap. " * (len(evidence.distinct_groups or []) > 2)
        note += f"For this pair, {p_text(evidence.p_value)}. {remarks}"
    x = Axis("Position, from one centre (0) to the other (1)")
    return [Figure("Is there a gap?", marks, x, Axis("Patients"), note.strip())]


def _silhouette_test(evidence: Evidence, is_admissible: bool) -> Blocks:
    """What decided the verdict in results of version 0.1. It did not test an inadmissible model."""
    drawn = np.array([value for value in evidence.null_silhouettes if value is not None])
    if not is_admissible or evidence.silhouette is None or len(drawn) == 0:
        return []
    bars = histogram(drawn, 15, GREY, "Without clusters")
    observed = Line([evidence.silhouette] * 2, [0, bars.y.max()], DARK, "Observed", is_dashed=True)
    note = f"{counted(len(evidence.null_silhouettes), 'draw')} of {counted(evidence.patients, 'patient')}, {p_text(evidence.p_value)}. {evidence.covers}"
    axes = Axis("Best admissible silhouette"), Axis("Simulated cohorts")
    return [Figure("Separation, against cohorts without clusters", [bars, observed], *axes, note)]


def _stability(evidence: Evidence, naming: Naming) -> Blocks:
    stability = evidence.stability
    if not any(jaccard := stability.jaccard[:MOST_BARS]):
        return []
    marks: list[Mark] = [
        Bars([at], [each], colour(at)) for at, each in enumerate(jaccard) if each is not None
    ]
    if stability.null_jaccard is not None:
        marks.append(
            Line(
                [-0.5, len(jaccard) - 0.5],
                [stability.null_jaccard] * 2,
                DARK,
                "In cohorts without clusters",
                is_dashed=True,
            )
        )
    note = "How well each cluster comes back when patients are resampled. Above 0.75 counts as stable, but slices of a single group often are."
    note += f" Only the {MOST_BARS} largest are shown." * (len(stability.jaccard) > MOST_BARS)
    axes = (
        Axis.of_names(range(len(jaccard)), capital(naming.kind)),
        Axis("Mean Jaccard index", ends=(0, 1.02)),
    )
    axes[0].is_slanted = False
    return [Figure("Stability under resampling", marks, *axes, note)]


def follow_up(audit: FollowUp, naming: Naming, remarks: str = "") -> Blocks:
    def label(name: str) -> str:
        is_first = name.startswith("first ")
        return (
            f"First {naming.title(name.removeprefix('first '))}" if is_first else naming.title(name)
        )

    def means(values: list[float | None]) -> str:
        return "; ".join("none" if each is None else number(each) for each in values[:MOST_BARS])

    rows = [(PATTERN[each.variable], means(each.means), each.p_value) for each in audit.by_cluster]
    note = f"The pattern of visits alone predicts the {naming.kinds} with a kappa of {audit.kappa:z.2f}.{remarks}"
    found: Blocks = [
        Table(
            "Follow-up audit",
            pd.DataFrame(rows, columns=["Variable", f"Mean in each {naming.kind}, from 0 on", "p"]),
            note,
        )
    ]
    if lost := [
        (label(each.variable), *[*each.means, None, None][:2], each.p_value)
        for each in audit.included_vs_excluded
    ]:
        frame = pd.DataFrame(
            lost, columns=["Variable", "Mean of the included", "Mean of the excluded", "p"]
        )
        found.append(
            Table(
                "Included and excluded patients",
                frame,
                "Categories have no mean. The p-values are not corrected for their number.",
            )
        )
    return found
