"""Where a variable is in a table with a row per patient, judged from its summary alone."""

import re
from collections import Counter
from typing import NamedTuple

from trajecta.cohort.options import VisitOptions
from trajecta.errors import InputError, some
from trajecta.io.summary import Column, Summary
from trajecta.io.tables.visit_labels import label_times, read_label, spelling

# UK Biobank writes field, visit and reading as 4080-1.0, f.4080.1.0 or p4080_i1_a0.
_FIELD = re.compile(r"[a-z]?_?\d+")
_READING = re.compile(r"(i\d+)_a\d+")
_TWO_NUMBERS = re.compile(r"(\d+)_(\d+)")


class VisitColumn(NamedTuple):
    column: Column
    time: float = 0.0
    is_screening: bool = False


class Layout(NamedTuple):
    columns: list[VisitColumn]
    unit: str | None = None
    is_order: bool = False  # the times only number the visits
    unread: tuple[str, ...] = ()  # columns that look as if they belonged


def visit_columns(summary: Summary, spec: VisitOptions, name: str, unit: str | None) -> Layout:
    """The columns such as bili_0 and bili_12, or MMSE_bl and MMSE_m06, with their times.

    A column that may be a visit, but has no time, is asked about.
    """
    labels, unknown = _labelled_columns(summary, spec, name)
    if not labels and (len(unknown) < 2 or summary.find(name)):
        return Layout([])
    _check_readings(name, labels, spec)
    found = label_times([_as_written(*each) for each in labels.items()], spec.visit_times, unit)
    unread = [plain.name] if (plain := summary.find(name)) and plain.name not in labels else []
    if 0 not in found.times:  # then a column with the bare name may be the baseline
        unknown = unread + unknown
    if unknown:
        raise InputError(
            f"Column {some(unknown)} may be a visit of {name!r}, but its time is not known. Give "
            f'it in visit_times, as in {{"{unknown[0]}": 12}}, or give null if it is no visit.',
            field="visit_times",
        )
    columns = [
        VisitColumn(summary.column(column, name), float(time), bool(is_screening))
        for column, time, is_screening in zip(labels, found.times, found.is_screening, strict=True)
    ]
    return Layout(columns, found.unit, found.is_order, tuple(unread))


def descriptor_columns(summary: Summary, spec: VisitOptions, name: str, unit: str | None) -> Layout:
    """A covariate or an outcome is the column of that very name, or else one for each visit."""
    labels, _ = _labelled_columns(summary, spec, name)
    if plain := summary.find(name):
        return Layout([VisitColumn(plain)], unread=tuple(c for c in labels if c != plain.name))
    layout = visit_columns(summary, spec, name, unit) if labels else Layout([])
    # One age2 is more likely a square than a visit.
    return layout if len(labels) > 1 or all(c.time == 0 for c in layout.columns) else Layout([])


def _labelled_columns(
    summary: Summary, spec: VisitOptions, name: str
) -> tuple[dict[str, str], list[str]]:
    """Of the columns that begin with the name: each visit's with its label, and doubtful others."""
    stem, own = spelling(name), {spelling(label) for label in spec.visit_times}
    named_apart = {spelling(other) for other in spec.variables()} - {stem}
    labels, others = {}, {}
    for column in summary.columns:
        whole = spelling(column.name)
        if whole in named_apart or (suffix := _suffix(whole, stem)) is None:
            continue
        label = _without_reading(suffix.removeprefix("_"), stem)
        is_set_off = suffix.startswith("_") or _begins_a_word(column.name, len(stem))
        if whole in own:
            labels[column.name] = column.name
        elif label in own or (read_label(label) and suffix != "f"):  # ADNI's f needs a separator
            labels[column.name] = label
        elif "number" in (column.kind, column.mostly) and (
            is_set_off or re.match(r"[a-z]?\d", label)
        ):
            others[column.name] = label
    return labels, _of_no_other_variable(others, set(labels.values()))


def _suffix(column: str, stem: str) -> str | None:
    """What a column's name has besides the variable's, if it is named after it."""
    if column.endswith(f"_{stem}") and read_label(before := column.removesuffix(f"_{stem}")):
        return f"_{before}"  # as in baseline_bili
    suffix = column.removeprefix(stem)
    # Without a separator, CD4's visit 0 could not be told from a column CD40.
    return None if suffix == column or (stem[-1:].isdigit() and suffix[:1].isdigit()) else suffix


def _without_reading(label: str, stem: str) -> str:
    found = _READING.fullmatch(label) or (_FIELD.fullmatch(stem) and _TWO_NUMBERS.fullmatch(label))
    return found[1] if found else label


def _of_no_other_variable(others: dict[str, str], visits: set[str]) -> list[str]:
    """bili_direct_0 and bili_direct_12, beside bili_0 and bili_12, are another variable."""
    splits = {
        column: [(label[:at], label[at + 1 :]) for at, letter in enumerate(label) if letter == "_"]
        for column, label in others.items()
    }
    counts = Counter(start for pairs in splits.values() for start, end in pairs if end in visits)
    enough = 1 if len(visits) == 1 else 2
    return [c for c, pairs in splits.items() if all(counts[start] < enough for start, _ in pairs)]


def _as_written(column: str, label: str) -> str:
    """The label with its hyphen, if it has one where it could be a minus sign."""
    end = re.search(r"[A-Za-z]+[-−]\d+$", column)
    return end[0] if end and spelling(end[0]) == label else label


def _begins_a_word(name: str, at: int) -> bool:
    """As Final does in biliFinal."""
    return name[at : at + 1].isupper() and name[at - 1 : at].islower()


def _check_readings(name: str, labels: dict[str, str], spec: VisitOptions) -> None:
    """sbp_1_1, sbp_1_2 and sbp_2_1 are hardly at times 1.1, 1.2 and 2.1, but they could be."""
    own = {spelling(label) for label in spec.visit_times}
    pairs = [_TWO_NUMBERS.fullmatch(label) for label in labels.values() if label not in own]
    seconds = {pair[2] for pair in pairs if pair}
    if len(pairs) > 2 and all(pairs) and {"1"} < seconds <= {"0", "1", "2", "3", "4"}:
        raise InputError(
            f"The columns of {name!r}, such as {some(labels, 2)}, may be readings within visits or "
            "fractions of time. Give the time of each in visit_times; readings at one time are "
            "averaged.",
            field="visit_times",
        )
