"""The names and networks of regions: from a table in the zip, or from the files' headers."""

import re
from pathlib import PurePosixPath

from trajecta.errors import InputError
from trajecta.io.scans.archive import Archive
from trajecta.io.scans.participants import filled_cells
from trajecta.io.summary import Region, Scans, loosely
from trajecta.io.tables.reading import read_table

MOST_REGIONS = 20_000
_TABLE = re.compile(r"regions\.(csv|tsv|xlsx)", re.IGNORECASE)
_SCHAEFER = re.compile(r"(?:\d+Networks_)?[LR]H_([A-Za-z]+)_.+")


def find_regions(archive: Archive) -> PurePosixPath | None:
    tables = (path for path in archive.members if _TABLE.fullmatch(path.name))
    return min(tables, key=lambda path: len(path.parts), default=None)


def read_regions(archive: Archive, path: PurePosixPath) -> list[Region]:
    """Without a column that says which region a row is of, the rows are in the regions' order."""
    table = read_table(archive.read(path), digest="")

    def cells(*names: str) -> dict[int, str]:
        column = next(filter(None, map(table.summary.find, names)), None)
        return filled_cells(table, column) if column else {}

    places, headers = cells("column"), cells("header", "index")
    names, networks, seeds = cells("name", "label", "region"), cells("network"), cells("seed")
    if not (names or networks) or table.summary.rows > MOST_REGIONS:
        raise InputError("It needs a row for each region, and a column name or network.")
    if not all(re.fullmatch(r"\d{1,8}(\.0*)?", place) for place in places.values()):
        raise InputError("Its column `column` must hold whole numbers from 0.")
    spellings = {loosely(name): name for name in reversed(networks.values())}  # the first of each
    return [
        Region(
            column=int(float(places[row])) if row in places else None,
            header=headers.get(row),
            name=names.get(row),
            network=spellings[loosely(networks[row])] if row in networks else None,
            is_seed=loosely(seeds.get(row, "")) in ("true", "yes", "1", "x"),
        )
        for row in range(table.summary.rows)
    ]


def describe_regions(scans: Scans, headers: list[str]) -> tuple[list[Region], list[str]]:
    """One with a name for each header, and a warning if the table of regions does not fit them."""
    table = scans.region_table
    by_header = {loosely(row.header.lstrip("#")): row for row in table if row.header}
    by_column = {row.column: row for row in table if row.column is not None}
    if not by_column and len(table) == len(headers):
        by_column = dict(enumerate(table))
    # Regions without headers go by their places, which say nothing of a table's labels.
    has_headers = scans.regions == 0 or scans.region_names is not None
    if not (has_headers and any(loosely(header) in by_header for header in headers)):
        by_header = {}
    rows = [
        by_header.get(loosely(h)) if by_header else by_column.get(at)
        for at, h in enumerate(headers)
    ]
    regions = []
    for header, row in zip(headers, rows, strict=True):
        name = (row and row.name) or header
        named = _SCHAEFER.fullmatch(name)
        network = (row and row.network) or (named and named[1])
        regions.append(
            Region(header=header, name=name, network=network, is_seed=bool(row and row.is_seed))
        )
    if not table or None not in rows:
        return regions, []
    return regions, [
        f"The table of regions has no row for {rows.count(None):,} of the {len(rows):,} regions."
    ]
