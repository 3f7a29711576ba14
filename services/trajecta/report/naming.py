"""What a report calls a cohort's biomarkers, its time and its groups."""

from dataclasses import dataclass

from trajecta.cohort.options import VisitOptions
from trajecta.cohort.summary import CohortSummary
from trajecta.io.summary import loosely
from trajecta.report.figures import Axis
from trajecta.report.words import capital, number


@dataclass
class Naming:
    spec: VisitOptions
    cohort: CohortSummary
    kind: str = "cluster"
    kinds: str = "clusters"

    def group(self, cluster: int) -> str:
        return "Noise" if cluster < 0 else f"{capital(self.kind)} {cluster}"

    def title(self, name: str) -> str:
        """The spec's title for a column or, with the unit that the file states, its name."""
        titles = {loosely(column): title for column, title in self.spec.titles.items()}
        if title := titles.get(loosely(name)):
            return title
        if name in self.spec.divide_by:
            return f"{name} / {self.spec.divide_by[name]}"
        return f"{name} ({unit})" if (unit := self.cohort.units.get(name)) else name

    def value_axis(self, name: str) -> Axis:
        is_log = self.spec.transform.get(name) == "log"
        return Axis(self.title(name) + ", log scale" * is_log, is_log=is_log)

    @property
    def unit(self) -> str | None:
        return self.cohort.time_unit or self.spec.time_unit

    @property
    def origin(self) -> str:
        if dates := self.cohort.dates:
            return f"{dates.start:%Y-%m-%d}"
        is_own = self.cohort.time_origin == "first_visit"
        return "each patient’s first visit" if is_own else "the zero of the data’s own times"

    @property
    def clock(self) -> str:
        """The title of an axis of time, with what it counts from."""
        if self.spec.columns is None:
            return f"Step ({self.unit})" if self.unit else "Step"
        column, cohort = self.spec.columns.time, self.cohort
        if cohort.dates or cohort.time_origin == "first_visit":
            origin = f"{cohort.dates.start:%Y-%m-%d}" if cohort.dates else "the first visit"
            return f"Time since {origin} ({self.unit or f'in the unit of “{column}”'})"
        if column and (title := self.title(column)) != column:
            return title
        said = f"Time as in “{column}”" if column else "Time as in the columns’ names"
        return f"{said} ({self.unit})" if self.unit else said

    def at(self, time: float) -> str:
        """Such as "12 months", or "age 70"."""
        if self.unit:
            return f"{number(time)} {self.unit.removesuffix('s') if time == 1 else self.unit}"
        column = self.spec.columns and self.spec.columns.time
        is_word = (
            column and column.isalpha() and len(column) > 2 and self.cohort.time_origin == "given"
        )
        return f"{column if is_word else 'time' if self.spec.columns else 'step'} {number(time)}"
