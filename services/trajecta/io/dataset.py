"""Whatever can be uploaded, and the form in which it is stored."""

from collections.abc import Callable
from typing import IO, Any

from trajecta.arrays import Floats
from trajecta.io.scans.dataset import ImageFile, ImageScans, Run, TimeCourses
from trajecta.io.scans.motion import Motion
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
        "runs": [] if isinstance(dataset, Table) else [run._asdict() for run in dataset.runs],
    }


def from_plain(plain: dict[str, Any], open_archive: Callable[[], IO[bytes]]) -> Dataset:
    table = Table(Summary(**plain["summary"]), plain["table"], plain["rows"])
    if not (plain["images"] or plain["matrices"]):
        return table
    # Datasets of version 1 have no runs, and an image had its TR beside it.
    stored = plain.get("runs") or [{"tr": image["tr"]} for image in plain["images"]]
    runs = [_run(**each) for each in stored] or [Run()] * len(plain["matrices"])
    if plain["matrices"]:
        return TimeCourses(table, runs, plain["matrices"])
    images = [ImageFile(*map(image.get, ImageFile._fields)) for image in plain["images"]]
    return ImageScans(table, runs, images, open_archive)


def _run(motion: list[Floats] | None = None, **others: Any) -> Run:
    return Run(**others, motion=Motion(*motion) if motion else None)
