"""What was read from a file, and how. A spec is checked against this before it is queued."""

import re
import unicodedata
from typing import Literal

from pydantic import BaseModel, Field

from trajecta.errors import InputError, some, suggest

Kind = Literal["number", "date", "clock", "visit_code", "text", "empty"]
DateOrder = Literal["day_first", "month_first"]


class Column(BaseModel):
    name: str
    kind: Kind
    missing: int = 0
    distinct: int | None = Field(None, description="Not counted for fractional numbers.")
    censored: int = Field(0, description="Assay limits such as >1700, read as the limit.")
    decimal: Literal[".", ","] | None = Field(None, description="Null where nothing shows it.")
    date_order: DateOrder | Literal["ambiguous"] | None = None
    mostly: Kind | None = Field(None, description="Of text: what its other cells are.")
    unreadable_row: int | None = Field(None, description="The first row that makes it text.")
    ambiguous_row: int | None = Field(None, description="The first number such as 1,234.")
    labels: dict[str, str] | None = Field(None, description="The file's own value labels.")


class Reading(BaseModel):
    format: str
    compression: str | None = None
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    sheets: list[str] | None = None
    header_row: int | None = None
    skipped_rows: int = Field(0, description="Blank rows, repeated headers, totals and notes.")
    footer_rows: list[int] = Field([], description="Those skipped as totals or notes.")
    skipped_columns: list[str] = Field([], description="They hold lists or records.")
    short_rows: int = Field(0, description="Rows that end early; their last cells are missing.")


class Scans(BaseModel):
    regions: int = Field(0, description="0 for images.")
    region_names: list[str] | None = None
    other_images: list[str] = Field([], description="Masks, atlases and templates in the zip.")
    shortest: int
    longest: int
    samples: int = Field(description="Of all people together.")
    transposed: int = Field(0, description="Files that showed their columns to be time.")
    time_axis_by: Literal["shapes", "values", "nothing"] | None = Field(
        None, description="What showed which axis is time."
    )
    odd_shapes: list[str] = Field(
        [], description="People whose number of columns is not the usual."
    )
    with_constant_regions: int = 0
    id_column: str = Field("participant_id", description="The column that named the files.")
    without_scan: list[str] = Field([], description="People who are left out for having no file.")
    unlisted_files: int = Field(0, description="Files that are nobody's in the table.")
    categories: dict[str, dict[str, int]] = Field({}, description="Of columns with few values.")
    groups: dict[str, int] = {}
    sites: dict[str, int] = {}
    trs: list[float] = []


class Summary(BaseModel):
    """For scans, the rows and columns are those of the participants table."""

    kind: Literal["table", "series", "scans"]
    rows: int
    columns: list[Column]
    read: Reading
    sha256: str
    scans: Scans | None = None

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
