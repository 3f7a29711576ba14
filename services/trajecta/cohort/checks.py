"""What a spec and its datasets' summaries show to be wrong, before any work is queued."""

import math

from trajecta.analysis import Inputs
from trajecta.cohort.layout import descriptor_columns, visit_columns
from trajecta.cohort.options import PatientTable, Preparation, VisitOptions
from trajecta.errors import InputError, suggest
from trajecta.io.summary import Column, Summary, loosely
from trajecta.io.tables.table import ambiguous_dates, ambiguous_number, not_a_number, not_a_time


def check_table(spec: VisitOptions, summary: Summary) -> Column:
    """Check that the table has the biomarkers, and return its column of patients."""
    if summary.kind == "scans":
        raise InputError("This analysis needs a table of visits, not scans.", field="dataset")
    if summary.kind == "series":
        applies = {"biomarkers", "scale", "titles", "time_unit", "missing", "fill", "fill_baseline"}
        for name, about in sorted(type(spec).model_fields.items()):
            is_of_visits = name in Preparation.model_fields and name not in applies
            if is_of_visits and getattr(spec, name) != about.default:
                raise InputError(f"{name} does not apply to series.", field=name)
        return summary.columns[0]
    if spec.columns is None or spec.biomarkers is None:
        field = "columns" if spec.columns is None else "biomarkers"
        raise InputError(f"A table needs {field} in the spec.", field=field)
    named = spec.columns.model_dump(exclude_none=True)
    found = {role: summary.column(name, f"columns.{role}") for role, name in named.items()}
    if time := found.get("time"):
        _check_time(spec, time)
    if "variable" not in found:  # otherwise the names are cells, which the summary does not list
        for field, names in (
            ("biomarkers", spec.biomarkers),
            ("divide_by", spec.divide_by.values()),
        ):
            for name in names:
                wide = [] if time else visit_columns(summary, spec, name, None).columns
                if not (time or wide or field == "divide_by"):
                    message = f"Name the time column, or have columns such as {name}_0, {name}_12."
                    raise InputError(message, field="columns.time")
                used = [each.column for each in wide if not math.isnan(each.time)]
                for column in used or [summary.column(name, field)]:
                    _check_numbers(spec, name, column, field, may_be_empty=bool(wide))
    return found["patient"]


def _declares_text(spec: VisitOptions, *names: str) -> bool:
    return any(isinstance(code, str) for code in spec.missing_codes(*names))


def _check_numbers(
    spec: VisitOptions, name: str, column: Column, field: str, may_be_empty: bool = False
) -> None:
    if column.kind == "empty" and not may_be_empty:
        raise InputError(f"Column {column.name!r} has no values.", field=field)
    if column.ambiguous_row:
        raise ambiguous_number(column, column.ambiguous_row, field)
    if column.kind == "text" and not _declares_text(spec, name, column.name):
        raise not_a_number(column, column.unreadable_row, field)
    if column.kind not in ("number", "text", "empty"):
        raise InputError(f"Column {column.name!r} holds times, not numbers.", field=field)


def _check_time(spec: VisitOptions, column: Column) -> None:
    if spec.visit_times:
        if column.kind in ("date", "clock"):
            raise InputError(
                f"Column {column.name!r} holds times, not labels.", field="visit_times"
            )
        return
    if column.kind == "text" and column.unreadable_row and not _declares_text(spec, column.name):
        raise not_a_time(column, column.unreadable_row, "columns.time")
    if column.kind in ("text", "empty"):
        _check_numbers(spec, column.name, column, "columns.time")
    if column.date_order == "ambiguous" and spec.date_order is None:
        raise ambiguous_dates(column)


def check_named_keys(
    spec: VisitOptions, patient_table: PatientTable | None, summary: Summary, inputs: Inputs
) -> None:
    """Codes or a title for a name that nothing has would be ignored."""
    tables = [summary] + ([inputs.summary(patient_table.dataset)] if patient_table else [])
    known = spec.variables() + [column.name for table in tables for column in table.columns]
    spelled = {loosely(name) for name in known}
    for field, given in (("missing", spec.missing), ("titles", spec.titles)):
        for key in given if isinstance(given, dict) else ():
            if loosely(key) not in spelled:
                hint = suggest(key, known)
                raise InputError(
                    f"{key!r} is no column, and no variable of the spec. {hint}", field=field
                )


def check_descriptors(
    wanted: list[tuple[str, str]],
    spec: VisitOptions,
    patient_table: PatientTable | None,
    summary: Summary,
    inputs: Inputs,
) -> None:
    """`wanted` has fields of the spec, each with the variable that it names."""
    second = None
    if patient_table:
        second = inputs.summary(patient_table.dataset)
        second.column(patient_table.key(spec), "patient_table.patient")
    columns = spec.columns
    if columns and columns.variable:  # the names are cells, which the summary does not list
        return
    # Each table, and whether it has a row per patient.
    tables = [(summary, columns is not None and columns.time is None)]
    if second:
        tables.append((second, True))
    for field, name in wanted:
        if not any(
            descriptor_columns(table, spec, name, None).columns if is_wide else table.find(name)
            for table, is_wide in reversed(tables)
        ):
            summary.column(name, field)
