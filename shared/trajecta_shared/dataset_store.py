"""Storing and loading datasets."""

from typing import IO

import sqlalchemy as sa
from pydantic import BaseModel

from trajecta.errors import NotFoundError
from trajecta.io.dataset import Dataset, from_plain, to_plain
from trajecta.io.scans.dataset import ImageScans
from trajecta.io.summary import Summary
from trajecta_shared import garbage, records
from trajecta_shared.artifacts import Stored
from trajecta_shared.backend import Backend
from trajecta_shared.database import Now
from trajecta_shared.errors import DamagedError
from trajecta_shared.tables import datasets


class Saved(BaseModel):
    """A dataset whose files are stored. They count as garbage until `insert` follows."""

    id: str
    summary: Summary
    files: list[Stored]  # its data, and the zip of any images


def save(
    backend: Backend,
    dataset_id: str,
    dataset: Dataset,
    task_id: str,
    upload: IO[bytes] | None = None,
) -> Saved:
    garbage.new_folder(backend, dataset_id, task_id)
    try:
        files = [backend.files.save(f"{dataset_id}/data", to_plain(dataset))]
        if isinstance(dataset, ImageScans):
            files.append(backend.files.save(f"{dataset_id}/images", upload))
    except BaseException:
        garbage.tidy(backend, dataset_id)
        raise
    return Saved(id=dataset_id, summary=dataset.summary, files=files)


def insert(connection: sa.Connection, saved: Saved, **values: str | None) -> records.Row:
    garbage.unmark(connection, saved.id)
    query = datasets.insert().values(**saved.model_dump(), created_at=Now(), **values)
    return connection.execute(query.returning(datasets)).one()


def files_of(backend: Backend, dataset_id: str) -> list[Stored]:
    with backend.db.read() as connection:
        row = connection.execute(sa.select(datasets.c.files).filter_by(id=dataset_id)).first()
    if row is None:
        raise NotFoundError("There is no such dataset.")  # it was erased a moment ago
    paths = [[f"{dataset_id}/data"], [f"{dataset_id}/images"]]
    return [Stored(*each) for each in row.files or paths]


def load(backend: Backend, dataset_id: str) -> Dataset:
    files = files_of(backend, dataset_id)
    try:
        plain = backend.files.load(files[0])
    except DamagedError:
        files_of(backend, dataset_id)  # which says so if it has just been erased
        raise
    return from_plain(plain, lambda: backend.files.open_zip(files[1]))


def name_of(backend: Backend, dataset_id: str) -> str | None:
    """Empty for inline data, and None if there is no such dataset."""
    with backend.db.read() as connection:
        row = connection.execute(sa.select(datasets.c.name).filter_by(id=dataset_id)).first()
    return None if row is None else row.name or ""
