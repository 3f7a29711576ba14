"""Which scans are runs of one session, and which sessions are compared."""

import re

import pandas as pd

from trajecta.connectivity.options import ScansSpec
from trajecta.errors import InputError, some
from trajecta.io.scans.dataset import Scanned
from trajecta.io.scans.participants import RUN_NAMES, SESSION_NAMES, filled_cells, first_column
from trajecta.io.summary import loosely

MOST_SESSIONS = 20
_FIRST = re.compile(r"\b(pre|baseline|bl|before|rest|placebo)\b")


def label_sessions(scans: pd.DataFrame, dataset: Scanned, spec: ScansSpec) -> pd.DataFrame:
    """Adds `session`, its number `order` from 0, and `run`. A single session has no name."""
    table, named = dataset.participants, spec.participants.session

    def labels(titles: list[str], of_files: list[str]) -> pd.Series[str]:
        cells = filled_cells(table, column) if (column := first_column(table, titles)) else {}
        found = [cells.get(at, own) for at, own in enumerate(of_files)]
        spelling = {loosely(each): each for each in sorted(set(found))}
        return pd.Series([spelling[loosely(each)] for each in found])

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
    ordered = sorted(set(scans["session"]), key=_in_order)
    order = scans["session"].map(ordered.index)
    nth = order.groupby(scans["participant"]).rank(method="dense").astype(int) - 1
    if nth.max() == 0:
        return scans.assign(session="", order=0)
    if nth.max() >= MOST_SESSIONS:
        raise InputError(f"A person may have {MOST_SESSIONS} sessions. Call further ones runs.")
    if len(ordered) > min(2 * (nth.max() + 1), MOST_SESSIONS):  # such as dates
        if any(re.search(r"\b\d\d?[./-]\w+[./-]\d{4}\b", each) for each in ordered):
            message = "Write the sessions' dates with the year first, so that their order is plain."
            raise InputError(message, field="participants.session")
        return scans.assign(session=(nth + 1).astype(str), order=nth)
    if "" in ordered:
        raise InputError(
            f"A scan of participant {some(scans['participant'][scans['session'] == ''].unique())} "
            "has no session.",
            field="participants.session",
        )
    return scans.assign(order=order)


def _in_order(label: str) -> tuple[bool, str]:
    """A baseline comes first, and 2 before 10."""
    words = re.sub(r"[\W_]+", " ", label.casefold())
    return not _FIRST.search(words), re.sub(r"\d+", lambda found: found[0].zfill(20), words)
