"""What was read from a file, and how. A spec is checked against this before it is queued."""

import re
import unicodedata
from typing import Literal

from pydantic import BaseModel, Field

from trajecta.errors import InputError, some, suggest

Kind = Literal["number", "date", "clock", "visit_code", "text", "empty"]
DateOrder = Literal["day_first", "month_first"]


class Column(BaseModel):
    name: str = Field(description="As specs name it.")
    kind: Kind = Field(description="What its cells hold.")
    missing: int = Field(0, description="How many cells are empty.")
    distinct: int | None = Field(None, description="Not counted for fractional numbers.")
    censored: int = Field(0, description="Assay limits such as >1700, read as the limit.")
    decimal: Literal[".", ","] | None = Field(None, description="Null where nothing shows it.")
    date_order: DateOrder | Literal["ambiguous"] | None = Field(
        None, description="Of dates whose day and month are numbers."
    )
    mostly: Kind | None = Field(None, description="Of text: what its other cells are.")
    unreadable_row: int | None = Field(None, description="The first row that makes it text.")
    ambiguous_row: int | None = Field(None, description="The first number such as 1,234.")
    labels: dict[str, str] | None = Field(None, description="The file's own value labels.")


class Reading(BaseModel):
    format: str = Field(description="The kind of file.")
    compression: str | None = Field(None, description="Null if it had none.")
    encoding: str | None = Field(None, description="Of a text file.")
    separator: str | None = Field(None, description="Of a text file.")
    sheet: str | None = Field(None, description="The one that was read, of a workbook.")
    sheets: list[str] | None = Field(None, description="All that the workbook has.")
    header_row: int | None = Field(None, description="Its number in the file, from 1.")
    skipped_rows: int = Field(0, description="Blank rows, repeated headers, totals and notes.")
    footer_rows: list[int] = Field([], description="Those skipped as totals or notes.")
    skipped_columns: list[str] = Field([], description="They hold lists or records.")
    short_rows: int = Field(0, description="Rows that end early; their last cells are missing.")


class Region(BaseModel):
    """A row of a zip's table of regions."""

    column: int | None = Field(None, description="Its place in the time courses, from 0.")
    header: str | None = Field(None, description="Its name there, or its label in the atlas.")
    name: str | None = Field(None, description="For reports.")
    network: str | None = Field(None, description="That it belongs to.")
    is_seed: bool = Field(False, description="Whether it is among that network's seeds.")


class Scans(BaseModel):
    regions: int = Field(0, description="0 for images.")
    region_names: list[str] | None = Field(None, description="From the files' headers.")
    region_table: list[Region] = Field([], description="From regions.csv, if the zip has one.")
    region_table_fault: str | None = Field(None, description="Why that could not be read.")
    other_images: list[str] = Field([], description="Masks, atlases and templates in the zip.")
    people: int = Field(0, description="With a scan; 0 in datasets of version 0.1.")
    with_motion: int = Field(0, description="How many scans have a file of their head motion.")
    shortest: int = Field(description="The fewest samples in a scan.")
    longest: int = Field(description="The most samples in a scan.")
    samples: int = Field(description="Of all people together.")
    transposed: int = Field(0, description="Files that showed their columns to be time.")
    time_axis_by: Literal["shapes", "values", "nothing"] | None = Field(
        None, description="What showed which axis is time."
    )
    odd_shapes: list[str] = Field(
        [], description="People whose number of columns is not the usual."
    )
    with_constant_regions: int = Field(
        0, description="How many scans have a region without signal."
    )
    id_column: str = Field("participant_id", description="The column that named the files.")
    without_scan: list[str] = Field([], description="People who are left out for having no file.")
    unlisted_files: int = Field(0, description="Files that are nobody's in the table.")
    categories: dict[str, dict[str, int]] = Field({}, description="Of columns with few values.")
    groups: dict[str, int] = Field({}, description="The people in each.")
    sites: dict[str, int] = Field({}, description="The people at each.")
    trs: list[float] = Field([], description="The repetition times that occur, in seconds.")


class Summary(BaseModel):
    """For scans, the rows and columns are those of the participants table, by scan."""

    kind: Literal["table", "series", "scans"] = Field(
        description="A table, ready series, or a zip of scans."
    )
    rows: int = Field(description="How many hold data.")
    columns: list[Column] = Field(description="What each one holds.")
    read: Reading = Field(description="How the file was read.")
    sha256: str = Field(description="The hash of the data.")
    scans: Scans | None = Field(None, description="Null for other data than scans.")

    @property
    def memory(self) -> int:
        """Roughly, the bytes that loading the dataset takes."""
        values = self.scans.samples * self.scans.regions if self.scans else 0
        return 16 * (self.rows * len(self.columns) + values)

    def find(self, name: str) -> Column | None:
        found = match(name, [column.name for column in self.columns])
        return next((column for column in self.columns if column.name == found), None)

    def column(self, name: str, field: str) -> Column:
        if found := self.find(name):
            return found
        if match(name, self.read.skipped_columns):
            raise InputError(f"Column {name!r} holds lists or records, not values.", field=field)
        hint = suggest(name, [column.name for column in self.columns])
        raise InputError(f"There is no column {name!r}. {hint}", field=field)


def match(name: str, known: list[str]) -> str | None:
    """The name itself, or else the one that differs from it only in case, spaces or dots."""
    if name in known:
        return name
    wanted = loosely(name)
    alike = [candidate for candidate in known if loosely(candidate) == wanted]
    if len(alike) > 1:
        raise InputError(f"{name!r} could mean {some(alike)}. Spell it exactly.")
    return alike[0] if alike else None


def loosely(name: str) -> str:
    return re.sub(r"[\s._]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")
