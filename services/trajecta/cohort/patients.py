"""What is known of each patient besides the biomarkers: diagnoses and covariates."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from trajecta.arrays import Bools, Floats
from trajecta.cohort.cohort import Biomarker
from trajecta.cohort.ids import join_ids
from trajecta.cohort.options import Columns, Covariate, Diagnosis, PatientTable, Preparation
from trajecta.cohort.timeline import starts_of_runs
from trajecta.cohort.visits import Values, Visits, read_visits
from trajecta.errors import InputError, some
from trajecta.io.summary import loosely
from trajecta.io.tables.table import Table


@dataclass
class Sources:
    """The visits, and a second table whose columns take precedence."""

    visits: Visits
    second: Visits | None = None

    @classmethod
    def open(
        cls, visits: Visits, second: PatientTable | None, load: Callable[[str], Table]
    ) -> Sources:
        if second is None:
            return cls(visits)
        columns = Columns(patient=second.key(visits.spec))
        options = Preparation(
            columns=columns, missing=visits.spec.missing, visit_times=visits.spec.visit_times
        )
        table = read_visits(load(second.dataset), options)
        table.time_unit = visits.time_unit
        if len(twice := np.flatnonzero(np.bincount(table.patient) > 1)):
            named = some(table.ids.take(twice).to_pylist())
            raise InputError(f"Patient {named} has several rows there.", field="patient_table")
        place, warnings = join_ids(table.ids, visits.ids)
        visits.warn(table.warnings + warnings)
        table.warnings = visits.warnings
        table.ids, table.patient = visits.ids, place[table.patient]
        return cls(visits, table)

    def holding(self, name: str) -> Visits:
        return self.second if self.second and self.second.has(name) else self.visits

    def per_patient(self, values: Values, at: str = "first") -> Floats:
        """Each patient's first or last known value; NaN for a patient who has none."""
        chosen = starts_of_runs(values.patient)
        chosen = np.roll(chosen, -1) if at == "last" else chosen
        column = np.full(len(self.visits.ids), np.nan)
        column[values.patient[chosen]] = values.value[chosen]
        return column


@dataclass
class Patients:
    """A row for each patient of the table, the excluded too."""

    ids: pa.Table
    first_values: pd.DataFrame
    diagnoses: pd.DataFrame | None = None
    covariates: pd.DataFrame | None = None

    @classmethod
    def read(
        cls, sources: Sources, biomarkers: Mapping[str, Biomarker], covariates: list[Covariate]
    ) -> Patients:
        firsts = {name: sources.per_patient(each.values) for name, each in biomarkers.items()}
        found = cls(pa.table({"patient": sources.visits.ids}), pd.DataFrame(firsts))
        if covariates:
            columns = {each.name: read_covariate(sources, each) for each in covariates}
            found.covariates = pd.DataFrame(columns)
        return found

    def at_entry(self, biomarkers: list[str]) -> pd.DataFrame:
        first_values = self.first_values[biomarkers].add_prefix("first ")
        return pd.concat([first_values, self.covariates], axis=1)


def covariate_values(sources: Sources, covariate: Covariate) -> tuple[Values, list[str] | None]:
    """Numbers, unless they are labelled or most cells are words. Then the values number those."""
    table = sources.holding(covariate.column)
    if not covariate.categorical and table.holds_numbers(covariate.column):
        return table.numbers(covariate.column)[0], None
    return table.texts(covariate.column)


def read_covariate(
    sources: Sources, covariate: Covariate, until: float = np.inf
) -> pd.Series[float] | pd.Series[str]:
    """A value for each patient. Numbers that take only two values are categories too."""
    known, words = covariate_values(sources, covariate)
    values = sources.per_patient(known.until(until), covariate.at)
    if words is not None:
        chosen = np.nan_to_num(values, nan=-1).astype(np.int64)
        return pd.Series(pd.array(words, dtype="str").take(chosen, allow_fill=True))
    if len(np.unique(values[~np.isnan(values)])) > 2:
        return pd.Series(values)
    return pd.Series(values).map("{:g}".format, na_action="ignore").astype("str")


def read_diagnoses(sources: Sources, diagnosis: Diagnosis) -> tuple[pd.DataFrame, dict[str, Bools]]:
    """Each patient's first and last stage (NaN if unknown), and whom each filter would drop."""
    stages = _stages(sources, diagnosis, diagnosis.column)
    stages = stages.where(~np.isnan(stages.time))
    start, count = sources.visits.start, len(sources.visits.ids)
    if diagnosis.baseline_column:
        baseline = sources.per_patient(_stages(sources, diagnosis, diagnosis.baseline_column))
        baseline[stages.patient[stages.time <= start]] = np.nan
        stages = Values.sorted_from(
            [stages, Values(np.arange(count), np.full(count, start), baseline)]
        )
    change = np.diff(stages.value, prepend=0) * ~starts_of_runs(stages.patient)

    def visits_with(flags: Bools) -> Floats:
        return np.asarray(np.bincount(stages.patient, flags, count), np.float64)

    ends = {at: sources.per_patient(stages, at) for at in ("first", "last")}
    return pd.DataFrame(ends), {
        "first_stage_throughout": (ends["first"] == 0) & (visits_with(stages.value > 0) == 0),
        "step_back": visits_with(change < 0) > 0,
        "many_transitions": visits_with(change != 0) > 2,
    }


def _stages(sources: Sources, diagnosis: Diagnosis, column: str) -> Values:
    names = {stage: stage for stage in diagnosis.stages} | diagnosis.aliases
    number = {spelling(name): diagnosis.stages.index(stage) for name, stage in names.items()}
    values, words = sources.holding(column).texts(column, over_time=column == diagnosis.column)
    # "MCI to Dementia" is the stage that was reached.
    known = [
        number.get(spelling(w), number.get(spelling(w).rpartition("_to_")[2], -1)) for w in words
    ]
    stages = np.array(known, np.float64)[values.value.astype(np.int64)]
    if (stages < 0).any():
        patient = sources.visits.ids[values.patient[stages.argmin()]].as_py()
        raise InputError(
            f"In {column!r}, patient {patient!r} has a diagnosis that is none of the stages. "
            "Add it to the stages, to their aliases or to `missing`.",
            field="diagnosis.stages",
        )
    return Values.sorted_from([values._replace(value=stages)])


def spelling(word: str) -> str:
    return loosely(word.removesuffix(".0"))
