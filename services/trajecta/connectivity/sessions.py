"""Which scans are runs of one session, and which sessions are compared."""

import math
import re
from collections.abc import Collection

import pandas as pd

from trajecta.connectivity.options import ScansSpec
from trajecta.errors import InputError, some, suggest
from trajecta.io.scans.dataset import Scanned
from trajecta.io.scans.participants import RUN_NAMES, SESSION_NAMES, filled_cells, first_column
from trajecta.io.summary import loosely
from trajecta.io.tables.visit_labels import DAYS_IN, read_label

MOST_SESSIONS = 20
# How the names of first sessions begin, and how surely.
_FIRST = {r"base.*|bl": 4, r"pre.*|before|sc|scr.*": 2, r"rest|placebo|test": 1}
_DATE = re.compile(r"\b\d\d?[./-]\w+[./-]\d{4}\b")


def label_sessions(scans: pd.DataFrame, dataset: Scanned, spec: ScansSpec) -> pd.DataFrame:
    """Adds `session`, its number `order` from 0, and `run`. A single session has no name."""
    table, named = dataset.participants, spec.participants.session

    def labels(titles: list[str], of_files: list[str]) -> pd.Series[str]:
        cells = filled_cells(table, column) if (column := first_column(table, titles)) else {}
        found = [cells.get(at, own) for at, own in enumerate(of_files)]
        spelling = {_plain(each): each for each in sorted(set(found))}
        return pd.Series([spelling[_plain(each)] for each in found])

    # GIFT calls every run a session, so the table's runs go before the names' sessions.
    has_runs = first_column(table, RUN_NAMES) and not any(each.run for each in dataset.runs)
    sessions = [each.session * (not has_runs) for each in dataset.runs]
    scans = scans.assign(
        session=labels([named] if named else SESSION_NAMES, sessions),
        run=labels(RUN_NAMES, [each.run for each in dataset.runs]),
    )
    own_runs = [each.run for each in dataset.runs]
    if (
        twice := scans.assign(own=own_runs).duplicated(["participant", "session", "run", "own"])
    ).any():
        raise InputError(
            f"Participant {some(scans['participant'][twice].unique())} is listed twice. Give their "
            "scans a column `run` to pool them, or `session` to compare them.",
            field="participants.session",
        )
    ordered = _in_order(set(scans["session"]))
    order = scans["session"].map(ordered.index)
    nth = order.groupby(scans["participant"]).rank(method="dense").astype(int) - 1
    if nth.max() == 0:
        if spec.baseline is not None:
            raise InputError("Nobody has more than one session.", field="baseline")
        return scans.assign(session="", order=0)
    if nth.max() >= MOST_SESSIONS:
        raise InputError(f"A person may have {MOST_SESSIONS} sessions. Call further ones runs.")
    if len(ordered) > min(2 * (nth.max() + 1), MOST_SESSIONS):  # such as dates
        if any(map(_DATE.search, ordered)):
            message = "Write the sessions' dates with the year first, so that their order is plain."
            raise InputError(message, field="participants.session")
        return scans.assign(session=(nth + 1).astype(str), order=nth)
    if "" in ordered:
        raise InputError(
            f"A scan of participant {some(scans['participant'][scans['session'] == ''].unique())} "
            "has no session.",
            field="participants.session",
        )
    baseline = _baseline(scans, ordered, spec.baseline)
    ordered.sort(key=lambda each: each != baseline)
    return scans.assign(order=scans["session"].map(ordered.index))


def _plain(label: str) -> str:
    """Without letter case and leading zeros."""
    return re.sub(r"(?<![\d.])0+(?=\d)", "", loosely(label))


def _days(labels: Collection[str]) -> dict[str, float] | None:
    """If all are visits such as m06 or 2wk, in units that compare."""
    read = {
        each: found for each in labels if (found := read_label(each)) and not math.isnan(found.time)
    }
    units = {found.unit for found in read.values() if found.time}
    if len(read) < len(labels) or (len(units) > 1 and not units <= DAYS_IN.keys()):
        return None
    return {
        each: found.time * DAYS_IN.get(str(found.unit), 1) - 1e-9 * found.is_screening
        for each, found in read.items()
    }


def _in_order(labels: Collection[str]) -> list[str]:
    """By time, or else by name with 2 before 10."""
    if days := _days(labels):
        return sorted(labels, key=days.__getitem__)
    return sorted(labels, key=lambda each: re.sub(r"\d+", lambda n: n[0].zfill(20), loosely(each)))


def _baseline(scans: pd.DataFrame, ordered: list[str], given: str | None) -> str:
    """It is asked for, unless the names leave no doubt and most people have that session."""
    if given is not None:
        if found := next((each for each in ordered if _plain(each) == _plain(given)), None):
            return found
        raise InputError(f"There is no such session. {suggest(given, ordered)}", field="baseline")

    def firstness(label: str) -> int:
        words = re.split(r"[\W_]+", loosely(label))
        return sum(
            weight for first, weight in _FIRST.items() if any(re.fullmatch(first, w) for w in words)
        )

    most = max(map(firstness, ordered))
    firsts = [each for each in ordered if firstness(each) == most]
    are_numbered = len(
        {re.sub(r"\d+", "", _plain(each)) for each in firsts}
    ) == 1 and not _DATE.search(firsts[0])
    people = scans.groupby("session")["participant"].nunique()
    if (are_numbered or _days(firsts)) and people[firsts[0]] >= people.max() / 2:
        return firsts[0]
    message = f"Name the session that the others are compared with, among {some(ordered, 20)}."
    raise InputError(message, field="baseline")
