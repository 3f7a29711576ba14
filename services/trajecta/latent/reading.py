"""From a table's visits to the courses that a model takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trajecta.cohort.cohort import Biomarker, Cohort, build_cohort, read_biomarker
from trajecta.cohort.options import Covariate
from trajecta.cohort.origin import choose_origin
from trajecta.cohort.patients import Sources
from trajecta.cohort.survival.clock import rounding_leeway
from trajecta.cohort.survival.reading import CENSORED, EVENT, Outcomes, read_entry, read_outcomes
from trajecta.cohort.transforms import transformed
from trajecta.cohort.visits import Visits, read_visits
from trajecta.errors import InputError, counted
from trajecta.io.tables.table import Table
from trajecta.latent.courses import Courses, Events, Term, Variables
from trajecta.latent.options import ClassOptions
from trajecta.latent.terms import Known, encode, learn_terms
from trajecta.series import Series


class Included(NamedTuple):
    cohort: Cohort
    courses: Courses
    terms: list[Term]


@dataclass
class Reading:
    """All that was read for a job's models. Warnings are those of `sources.visits`."""

    sources: Sources
    biomarkers: dict[str, Biomarker]
    included: Included
    variables: Variables
    outcomes: Outcomes | None


def open_visits(dataset: Table, options: ClassOptions) -> Visits:
    """Numbers such as ages are times as they are. Dates count from a start."""
    visits = read_visits(dataset, options.preparation())
    if visits.spec.time_origin == "auto" and not visits.is_dated and options.columns:
        visits.spec.time_origin = "given"
    visits.warn(choose_origin(visits))
    return visits


def read(sources: Sources, options: ClassOptions, memory: int) -> Reading:
    names = options.biomarkers or []
    biomarkers = {
        name: read_biomarker(
            sources.visits, name, any(m.is_discrete(name) for m in options.methods)
        )
        for name in names
    }
    included = include(sources, biomarkers, options.model_covariates(), memory)
    if len(included.courses) == 0:
        raise InputError("No patient has enough values, and all covariates of the models.")
    outcomes = None
    if options.survival:
        values = [each.values for each in biomarkers.values()]
        outcomes = read_outcomes(sources, options.survival, values)
    if outcomes and any(method.joint for method in options.methods):
        included.courses.events = _events(sources, options, outcomes, included)
    variables = Variables(
        biomarkers=names,
        transforms=options.transform,
        terms=included.terms,
        time_column=options.time_column,
        of_hazards=options.hazard_covariates(),
    )
    return Reading(sources, biomarkers, included, variables, outcomes)


def include(
    sources: Sources,
    biomarkers: Mapping[str, Biomarker],
    covariates: list[Covariate],
    memory: int,
    terms: list[Term] | None = None,
) -> Included:
    """The patients with values and all covariates. `terms` are those of a model, or are learned."""
    visits = sources.visits
    known = [Known.read(sources, each) for each in covariates]
    lacking = [each.is_lacking(len(visits.ids)) for each in known]
    filters = {"missing_covariate": np.logical_or.reduce(lacking)} if known else {}
    cohort = build_cohort(visits, biomarkers, filters, memory, visits.spec.min_visits == 1)
    for counts in cohort.summary.values.values():
        counts.filled = 0  # a gap stays a gap
    observed, time = cohort.observed, cohort.times[:, 0]
    patient = np.flatnonzero(cohort.reason < 0)[observed.owners]
    used, columns = [], [np.zeros((len(time), 0))]
    for each in known if len(time) else ():
        values = each.at(patient, time)
        if late := each.known_late(patient[observed.offsets[:-1]], time[observed.offsets[:-1]]):
            who = counted(late, "patient")
            visits.warn(
                [f"For {who}, a later value of {each.column} stands for the first visit's."]
            )
        own = [term for term in terms or [] if term.column == each.column]
        own = own or learn_terms(each.column, values, each.words, observed.offsets[:-1])
        used += own
        columns.append(encode(values, each.words, own))
    values = transformed(observed.values, list(biomarkers), visits.spec.transform)
    return Included(
        cohort, Courses(Series(values, observed.offsets), time, np.hstack(columns)), used
    )


def _events(
    sources: Sources, options: ClassOptions, outcomes: Outcomes, included: Included
) -> Events:
    """A patient whose event cannot be used still has a course, and stays with no time at risk."""
    assert options.survival is not None
    chosen, courses = included.cohort.reason < 0, included.courses
    end, status = (outcomes.table[name].to_numpy()[chosen] for name in ("time", "status"))
    entry = courses.time[courses.first]
    if column := options.survival.entry:
        given = read_entry(sources, column, options.survival.scale, outcomes.clock)[chosen]
        entry = np.where(np.isnan(given), entry, given)
    entry = np.maximum(entry, 0)
    faults = {
        "with no survival time or status": np.isnan(end + status),
        "whose event came before entry": (status > CENSORED) & ((end < entry) | (end <= 0)),
        "censored before entry": (status == CENSORED) & (end < entry - rounding_leeway(end)),
    }
    sources.visits.warn(
        f"For {counted(wrong.sum(), 'patient')} {fault}, the joint model uses the values alone."
        for fault, wrong in faults.items()
        if wrong.any()
    )
    is_usable = ~np.logical_or.reduce(list(faults.values()))
    status = np.where(is_usable, status, CENSORED).astype(np.int64)
    if EVENT not in status:
        raise InputError("No included patient has the event after entry.", field="survival.event")
    entry = np.where(is_usable, entry, np.maximum(courses.time[courses.first], 0))
    return Events(entry, np.where(is_usable, np.maximum(end, entry), entry), status)
