"""What a form can offer for a spec that is still being written."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from trajecta.advice import guesses
from trajecta.analyses.trajectories import presets
from trajecta.connectivity.fluctuations.networks import offered_networks
from trajecta.connectivity.options import regions_of
from trajecta.errors import InputError, counted
from trajecta.io.dataset import Dataset
from trajecta.io.scans.dataset import Scanned
from trajecta.io.scans.participants import SESSION_NAMES, first_column
from trajecta.io.summary import Column
from trajecta.io.tables.table import Table

MOST_OFFERED = 5000
Offers = dict[str, str]  # each name, with a note on it or an empty one


class Suggestions(BaseModel):
    analyses: list[str] = Field(description="Those that take this dataset, the usual one first.")
    guess: dict[str, Any] = Field(
        description="Fields of a spec that the data leaves little doubt of."
    )
    defaults: dict[str, Any] = Field({}, description="Those that the draft's preset brings.")
    offers: dict[str, Offers] = Field(description="By kind, the names that fit, each with a note.")
    facts: list[str] = Field(description="Such as images, which decide what options apply.")


def suggest_for(draft: dict[str, Any], load: Callable[[str], Dataset]) -> Suggestions:
    """The draft needs `dataset`. Whatever else in it is wrong or unfinished is passed over."""
    dataset = load(_text(draft, "dataset"))
    if not isinstance(dataset, Table):
        return _for_scans(dataset, draft)
    defaults = presets.adni({}) if draft.get("preset") == "adni" else {}
    guess = {"columns": guesses.guess_columns(dataset)}
    offers, facts = _of_visits(dataset, guess | defaults | draft, load)
    analyses = ["trajectories", "latent_classes", "assign"]
    return Suggestions(
        analyses=analyses, guess=guess, defaults=defaults, offers=offers, facts=facts
    )


def _text(draft: Any, *path: str) -> str:
    for key in path:
        draft = draft.get(key) if isinstance(draft, dict) else None
    return draft if isinstance(draft, str) else ""


def _plain(names: Iterable[object]) -> Offers:
    return dict.fromkeys(map(str, names), "")


def _values(table: Table, column: Column | None) -> Offers:
    """The commonest, in order."""
    if column is None:
        return {}
    codes, words = table.texts(column)
    counts = Counter(
        dict(zip(words, np.bincount(codes + 1, minlength=len(words) + 1)[1:], strict=True))
    )
    return {word: counted(count, "row") for word, count in sorted(counts.most_common(MOST_OFFERED))}


def _of_visits(
    table: Table, draft: dict[str, Any], load: Callable[[str], Dataset]
) -> tuple[dict[str, Offers], list[str]]:
    summary, roles = table.summary, ("patient", "time", "variable", "value")
    patient, time, variable, _ = used = [summary.find(_text(draft, "columns", r)) for r in roles]
    others = [each for each in summary.columns if each not in used and each.kind != "empty"]
    if variable:
        biomarkers = _values(table, variable)
    elif time is None:
        biomarkers = _plain(guesses.stems(summary))
    else:
        changing = guesses.changing_columns(table, patient) if patient else others
        numbers = sorted(filter(guesses.holds_numbers, others), key=lambda c: c not in changing)
        biomarkers = {each.name: _about(each, each in changing) for each in numbers}
    second = table
    with contextlib.suppress(InputError):
        if name := _text(draft, "patient_table", "dataset"):
            second = found if isinstance(found := load(name), Table) else table
    further = [each.name for each in second.summary.columns] * (second is not table)
    variables = _plain([*further, *(each.name for each in others), *biomarkers])

    def values_of(*path: str) -> Offers:
        holder = second if second.summary.find(_text(draft, *path)) else table
        return _values(holder, holder.summary.find(_text(draft, *path)))

    offers = {
        "columns": _plain(each.name for each in summary.columns),
        "biomarkers": biomarkers,
        "variables": variables,
        "effects": variables | _plain(f"{name}*time" for name in variables),
        "second_columns": _plain(further),
        "statuses": values_of("survival", "status"),
        "diagnoses": values_of("diagnosis", "column"),
    }
    is_ambiguous = any(each.date_order == "ambiguous" for each in summary.columns)
    return offers, ["ambiguous_dates"] * is_ambiguous


def _about(column: Column, changes: bool) -> str:
    if column.unreadable_row:
        return f"text in row {column.unreadable_row:,}"
    if not changes:
        return "never changes"
    return counted(column.distinct, "value") if column.distinct and column.distinct < 6 else ""


def _for_scans(dataset: Scanned, draft: dict[str, Any]) -> Suggestions:
    table, scans = dataset.participants, dataset.summary.scans
    assert scans is not None
    group = table.summary.find(_text(draft, "participants", "group"))
    groups = scans.categories.get(group.name, {}) if group else scans.groups
    columns, named = table.summary.columns, _text(draft, "participants", "session")
    sessions = _values(table, first_column(table, [named] if named else SESSION_NAMES))
    offers = {
        "columns": _plain(each.name for each in columns),
        "variables": _plain(
            each.name for each in columns if each.name not in (scans.id_column, "file")
        ),
        "numbers": _plain(each.name for each in columns if guesses.holds_numbers(each)),
        "groups": {
            name: counted(size, "person", "people") for name, size in sorted(groups.items())
        },
        "sessions": sessions or _plain(sorted({run.session for run in dataset.runs} - {""})),
        "networks": _plain(offered_networks(scans)),
        "images": _plain(scans.other_images),
    }
    if scans.regions:  # those of images are known only once a job has run
        offers["regions"] = {str(each.name): each.network or "" for each in regions_of(scans)}
    control = guesses.guess_control(groups)
    return Suggestions(
        analyses=["connectivity_states", "connectivity_fluctuations"],
        guess={"control": control} if control else {},
        offers=offers,
        facts=["courses" if scans.regions else "images"]
        + ["sessions"] * (len(offers["sessions"]) > 1),
    )
