"""A look at a table of visits, read just as its job would read it."""

from typing import Any, NamedTuple

import numpy as np

from trajecta.advice.look import MOST_NAMED, LeftOut, Look, Plot, Trace
from trajecta.analyses.assign.spec import AssignSpec
from trajecta.analyses.latent_classes.spec import LatentClassesSpec
from trajecta.analysis import Workspace
from trajecta.arrays import draw
from trajecta.cohort.cohort import Biomarker, Cohort, build_cohort
from trajecta.cohort.patients import Sources
from trajecta.cohort.transforms import TRANSFORMS
from trajecta.cohort.visits import Values, Visits
from trajecta.cohort.warnings import about_cohort, reasons_for_exclusion
from trajecta.errors import counted
from trajecta.latent import reading
from trajecta.latent.saved import SavedClasses
lazy from trajecta.analyses.trajectories.steps import read_data

PATIENTS, POINTS, BIOMARKERS = 60, 100, 6  # that are plotted


class Read(NamedTuple):
    visits: Visits
    biomarkers: dict[str, Biomarker]
    cohort: Cohort
    any_value: bool  # whether one value is enough


def read_cohort(work: Workspace[Any]) -> Read:
    """Of several sets of biomarkers, the first."""
    spec, table = work.spec, work.table(work.spec.required_dataset())
    if isinstance(spec, LatentClassesSpec):
        sources = Sources.open(reading.open_visits(table, spec), spec.patient_table, work.table)
        found = reading.read(sources, spec, work.memory)
        return Read(sources.visits, found.biomarkers, found.included.cohort, spec.min_visits == 1)
    if isinstance(spec, AssignSpec):
        saved = spec.saved_model(work)
        visits = saved.open(table, spec.preparation(saved), spec.time_origin)
        biomarkers, any_value = saved.read_biomarkers(visits), spec.takes_any_value(saved)
        if isinstance(saved, SavedClasses):
            sources = Sources.open(visits, spec.patient_table, work.table)
            return Read(
                visits,
                biomarkers,
                saved.include(sources, biomarkers, work.memory).cohort,
                any_value,
            )
        return Read(
            visits,
            biomarkers,
            build_cohort(visits, biomarkers, {}, work.memory, any_value),
            any_value,
        )
    visits, biomarkers, filters, about_origin = read_data(work)
    visits.warn(about_origin)
    first = {name: biomarkers[name] for name in spec.sets()[0]}
    return Read(visits, first, build_cohort(visits, first, filters, work.memory), False)


def look_at_cohort(read: Read) -> Look:
    visits, biomarkers, cohort, any_value = read
    summary, words = cohort.summary, reasons_for_exclusion(visits.spec, any_value)
    left_out = [
        LeftOut(
            reason=words[name], count=len(who), names=visits.ids.take(who[:MOST_NAMED]).to_pylist()
        )
        for at, name in enumerate(summary.steps)
        if len(who := np.flatnonzero(cohort.reason == at))
    ]
    columns, unit = visits.spec.columns, visits.time_unit or visits.spec.time_unit
    x = ((columns and columns.time) or "Time") + (f" ({unit})" if unit else "")
    chosen = draw(np.arange(len(visits.ids)), PATIENTS, 0)

    def traces(values: Values) -> list[Trace]:
        bounds = np.searchsorted(values.patient, [chosen, chosen + 1]).T
        return [
            Trace(
                name=visits.ids[patient].as_py(),
                x=values.time[own].tolist(),
                y=values.value[own].tolist(),
                is_left_out=cohort.reason[patient] >= 0,
            )
            for patient, (first, last) in zip(chosen, bounds, strict=True)
            if last > first and (own := slice(first, last, 1 + (last - first) // POINTS))
        ]

    plots = []
    for name, (values, _) in list(biomarkers.items())[:BIOMARKERS]:
        title = f"{name} / {by}" if (by := visits.spec.divide_by.get(name)) else name
        if how := visits.spec.transform.get(name):
            values = values.where(TRANSFORMS[how].takes(values.value))
            values = values._replace(value=TRANSFORMS[how].function(values.value))
            title = f"{how} of {title}"
        plots.append(Plot(title=f"Courses of {title}", x=x, traces=traces(values)))
    by_end = sorted(plots[0].traces, key=lambda each: each.x[-1])
    rows = [each.model_copy(update={"y": [at] * len(each.x)}) for at, each in enumerate(by_end)]
    plots.append(Plot(title="Visits, with a row for each patient", kind="dots", x=x, traces=rows))
    return Look(
        facts=[f"{summary.included:,} of {summary.patients:,} patients would be analysed."],
        warnings=[
            f"In {name!r}, a limit such as <5 is read as that number, "
            f"in {counted(each.censored, 'cell')}."
            for name, each in summary.values.items()
            if each.censored
        ]
        + visits.warnings
        + about_cohort(
            summary.model_copy(update={"included": summary.patients}), visits.spec, any_value
        ),
        left_out=left_out,
        plots=plots,
    )
