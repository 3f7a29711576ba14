"""The patients' ids. They are text: 007 is not 7, unless nothing else joins two tables."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trajecta.arrays import Ints
from trajecta.errors import InputError, counted, some
from trajecta.io.summary import Column
from trajecta.io.tables.cells import as_text, encode, mask
from trajecta.io.tables.table import Table


def read_ids(dataset: Table, column: Column) -> tuple[pa.Array, Ints]:
    """The ids in an order that does not depend on the rows, and each row's place there, or -1."""
    codes, words = encode(dataset.cells(column))
    ids = as_text(words)
    if len(ids) == 0:
        raise InputError(f"Column {column.name!r} names no patient.")
    if (rounded := mask(pc.match_substring_regex(ids, r"^\d(\.\d+)?[eE]\+\d\d$"))).any():
        row = dataset.rows[np.append(rounded, False)[codes].argmax()]
        raise InputError(
            f"In column {column.name!r}, row {row}, the id was saved as a number and has lost "
            "digits, so patients may have merged. Export the ids as text.",
            field="columns.patient",
        )
    # Shorter first, which puts 2 before 10.
    by_id = pa.table({"length": pc.utf8_length(ids), "id": ids})
    order = pc.sort_indices(by_id, [("length", "ascending"), ("id", "ascending")]).to_numpy()
    place = np.full(len(ids) + 1, -1)
    place[order] = np.arange(len(ids))
    return ids.take(order), place[codes]


def about_lookalikes(ids: pa.Array) -> list[str]:
    if pc.count_distinct(keys := _loosely(ids)).as_py() == len(ids):
        return []
    codes, _ = encode(keys)
    alike = np.flatnonzero(np.bincount(codes)[codes] > 1)
    named = some(ids.take(alike[np.argsort(codes[alike], kind="stable")]).to_pylist(), 4)
    return [
        f"{len(alike):,} ids differ from another only in letter case or zeros, and are taken as "
        f"different patients: {named}."
    ]


def join_ids(theirs: pa.Array, ours: pa.Array) -> tuple[Ints, list[str]]:
    """For each id of a second table, its place among ours, or -1. Also returns warnings."""
    place = _places(theirs, ours)
    unmatched, free = np.flatnonzero(place < 0), np.setdiff1d(np.arange(len(ours)), place)
    their_keys, our_keys = _loosely(theirs.take(unmatched)), _loosely(ours.take(free))
    found = _places(their_keys, our_keys)
    warnings, joined = [], unmatched[found >= 0]
    if len(joined):
        rivals = pc.is_in(_loosely(ours), their_keys).true_count
        rivals = max(rivals, pc.is_in(_loosely(theirs), our_keys).true_count)
        if rivals > len(np.unique(found[found >= 0])):
            raise InputError(
                f"Patient {some(theirs.take(joined).to_pylist())} is written otherwise among the "
                "visits, and could be more than one of them. Write the ids alike in both tables.",
                field="patient_table",
            )
        place[joined] = free[found[found >= 0]]
        example = f"{theirs[joined[0]].as_py()!r} for {ours[place[joined[0]]].as_py()!r}"
        warnings.append(
            f"{len(joined):,} ids of the patient table are matched in spite of letter case or "
            f"zeros, such as {example}."
        )
    if (place < 0).all():
        raise InputError("The two tables have no patient in common.", field="patient_table")
    if lacking := len(ours) - int((place >= 0).sum()):
        warnings.append(f"The patient table has no row for {lacking:,} of {len(ours):,} patients.")
    if unused := int((place < 0).sum()):
        warnings.append(f"The patient table has {counted(unused, 'patient')} with no visits.")
    return place, warnings


def _places(wanted: pa.Array, among: pa.Array) -> Ints:
    found = pc.index_in(wanted.cast(pa.string()), among.cast(pa.string()))
    return np.array(found.fill_null(-1).to_numpy(), np.int64)


def _loosely(ids: pa.Array) -> pa.Array:
    """Without letter case, leading zeros and a closing .0, which spreadsheets change."""
    lower = pc.utf8_ltrim(pc.utf8_lower(ids), "0")
    has_fraction = pc.ends_with(lower, ".0")
    return pc.if_else(has_fraction, pc.utf8_slice_codeunits(lower, 0, -2), lower)
