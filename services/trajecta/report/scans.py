"""What the reports of the brain analyses share."""

import math
from typing import Protocol

import pandas as pd

from trajecta.analysis import Result
from trajecta.connectivity.options import ScansSpec
from trajecta.connectivity.record import ScanRecord
from trajecta.errors import counted
from trajecta.report.blocks import Blocks, Table
from trajecta.report.characteristics import characteristics
from trajecta.report.figures import GREY, Axis, Figure, Line, Mark, colour
from trajecta.report.words import TESTS, listed, number, percent
from trajecta.statistics.validation import roc_over_folds

COMBAT = "The sites’ effects on the features were reduced by ComBat, fitted to the training people without their labels."


class HeldOutAuc(Protocol):
    auc: float
    auc_interval: tuple[float, float]
    auc_within_sites: float | None
    auc_within_sites_interval: tuple[float, float] | None


def area_under_curve(row: HeldOutAuc) -> tuple[bool, str]:
    """Whether it is clearly above chance, also within sites if there are several, and its figures."""
    low, high = row.auc_interval
    said = f"AUC {row.auc:.2f} (95% interval {low:.2f} to {high:.2f})"
    said += ", which is worse than guessing" * (high < 0.5)
    said += ", as the model learned nothing and gave all the same score" * (low == high == 0.5)
    if within := row.auc_within_sites_interval:
        lead = "but only" if within[0] <= 0.5 < low else "and"
        low = min(low, within[0])
        said += (
            f", {lead} {row.auc_within_sites:.2f} ({within[0]:.2f} to {within[1]:.2f}) within sites"
        )
    return low > 0.5, said


def roc_figure(title: str, predictions: dict[str, pd.DataFrame], note: str = "") -> Figure:
    """Each table has the columns `fold`, `is_case` and `score`."""
    marks: list[Mark] = [Line([0, 1], [0, 1], GREY, width=1, is_dashed=True)]
    for at, (name, table) in enumerate(predictions.items()):
        folds = [part for _, part in table.groupby("fold")]
        truths, scores = (
            [part[column].to_numpy() for part in folds] for column in ("is_case", "score")
        )
        marks.append(Line(*roc_over_folds(truths, scores), colour(at), name))
    axes = Axis("1 − specificity", ends=(-0.02, 1.02)), Axis("Sensitivity", ends=(-0.02, 1.02))
    return Figure(
        title,
        marks,
        *axes,
        f"The curves of all test sets, averaged. The dashed line is guessing. {note}".strip(),
    )


def people(record: ScanRecord | None, participants: pd.DataFrame | None) -> Blocks:
    """Results of version 0.1 have neither."""
    if record is None or participants is None:
        return []
    rows: list[tuple[str, int | None, int]] = [("In the participants table", None, record.listed)]
    for reason, count, is_always_shown in (
        ("no scan", record.without_scan, True),
        ("no outcome", record.without_outcome, False),
        ("too many censored samples", record.censored, False),
        ("a region that has no signal", record.without_signal, True),
    ):
        if count or is_always_shown:
            rows.append((f"Left out, with {reason}", count, rows[-1][2] - count))
    rows += [(f"Analysed, in group “{name}”", None, count) for name, count in record.groups.items()]
    participants = participants.drop_duplicates("participant")
    found: Blocks = [
        Table(
            "Flow of people",
            pd.DataFrame(rows, columns=["Step", "Left out", "People"]).astype(
                {"Left out": "Int64"}
            ),
        )
    ]
    if (
        values := participants.drop(columns=["participant", "session", "group"], errors="ignore")
    ).size:
        names = sorted(record.groups, key=lambda name: name != record.control)
        groups = {f"“{name}”": (participants["group"] == name).to_numpy() for name in names}
        groups = groups if len(groups) > 1 else {}
        found.insert(
            0,
            characteristics(
                "People by group" if groups else "The people", values, groups, list(groups)
            ),
        )
    return found


def about_people(record: ScanRecord | None, spec: ScansSpec, count: int) -> str:
    if record is None:
        return f"The scans of {counted(count, 'person', 'people')} were analysed, with “{spec.control}” as the controls."
    groups = listed(f"{size:,} in “{name}”" for name, size in record.groups.items())
    fewest, most = record.samples
    samples = f"{fewest:,} to {most:,}" if fewest < most else f"{most:,}"
    trs = list(dict.fromkeys(map(number, record.trs[:: max(len(record.trs) - 1, 1)])))
    tr = f", at a TR of {' to '.join(trs)} s" if trs else ""
    compared = (
        f" ({groups}), with “{record.control}” as the controls"
        if record.control
        else ", as one group"
    )
    said = f"Of {record.listed:,} people, {count:,} were analysed{compared}. Each scan gave {samples} usable samples{tr}."
    if record.scans:
        sessions = listed(f"{size:,} in “{name}”" for name, size in record.sessions.items())
        said += f" They had {record.scans:,} scans{f' and several sessions ({sessions})' * bool(sessions)}; the runs of a session were pooled."
    if record.censored_share:
        why = (
            f"a framewise displacement over {limit:g} mm"
            if (limit := spec.cleaning.scrub)
            else "being empty or marked as outliers"
        )
        said += f" Of the samples, {percent(record.censored_share)} were left out, for {why}."
    return said


def preparation(record: ScanRecord | None, spec: ScansSpec) -> str:
    """A sentence on the cleaning."""
    options, steps = spec.cleaning, []
    confounds = record.confounds if record else options.confounds
    if spec.smoothing:
        steps.append(f"smoothing at {spec.smoothing:g} mm")
    if options.drop_volumes:
        steps.append(f"dropping the first {counted(options.drop_volumes, 'volume')}")
    if record and record.most_dropped > options.drop_volumes:
        steps.append(
            f"dropping first volumes that were not in a steady state (up to {record.most_dropped})"
        )
    if options.band_pass:
        low, high = options.band
        edges = [f"above {low:g} Hz"] * (low > 0) + [f"below {high:g} Hz"] * math.isfinite(high)
        steps += [f"keeping the frequencies {' and '.join(edges)}"] * bool(edges)
    if confounds:
        steps.append(f"regressing out a trend and the confounds ({', '.join(map(str, confounds))})")
    if options.despike:
        steps.append("wavelet despiking")
    if steps:
        return f"Scans were prepared by {listed(steps)}."
    return "No further cleaning was applied." if record else ""


def about_job(record: ScanRecord | None, spec: ScansSpec) -> dict[str, str]:
    facts = {"Controls": record.control if record else spec.control, "Outcome": spec.outcome}
    return {name: value for name, value in facts.items() if value}


def who_was_scanned(result: Result, record: ScanRecord | None) -> Blocks:
    found = people(record, result.tables.get("participants"))
    if (motion := result.tables.get("motion")) is not None:
        tests = listed(TESTS[each] for each in motion["test"].dropna().unique())
        note = "Each person counts once. Displacement and translation are in mm, and rotation in degrees."
        note += f" The p-values compare the groups by {tests}, without correction." * bool(tests)
        motion = motion.drop(columns="test")
        motion["p_value"] = motion["p_value"].mask(motion.duplicated(["site", "measure"]))
        found.append(Table.of("Head motion", motion, note, sd="SD"))
    return found
