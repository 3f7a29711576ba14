"""Whatever can be uploaded, and the form in which it is stored."""

from collections.abc import Callable
from typing import IO, Any

from trajecta.io.scans.dataset import ImageFile, ImageScans, TimeCourses
from trajecta.io.summary import Summary
from trajecta.io.tables.table import Table

ScanDataset = TimeCourses | ImageScans
Dataset = Table | ScanDataset


def table_of(dataset: Dataset) -> Table:
    """The table itself, or that of the participants."""
    return dataset if isinstance(dataset, Table) else dataset.participants


def to_plain(dataset: Dataset) -> dict[str, Any]:
    table = table_of(dataset)
    images = dataset.images if isinstance(dataset, ImageScans) else []
    return {
        "summary": table.summary.model_dump(),
        "table": table.arrow,
        "rows": table.rows,
        "matrices": dataset.matrices if isinstance(dataset, TimeCourses) else [],
        "images": [image._asdict() for image in images],
    }


def from_plain(plain: dict[str, Any], open_archive: Callable[[], IO[bytes]]) -> Dataset:
    table = Table(Summary(**plain["summary"]), plain["table"], plain["rows"])
    if plain["images"]:
        return ImageScans(table, [ImageFile(**image) for image in plain["images"]], open_archive)
    return TimeCourses(table, plain["matrices"]) if plain["matrices"] else table
