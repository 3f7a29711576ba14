"""Storing, loading and erasing datasets."""

from typing import IO

import sqlalchemy as sa

from trajecta.io.dataset import Dataset, from_plain, to_plain
from trajecta.io.reading import read_file
from trajecta.io.scans.dataset import ImageScans
from trajecta_shared import garbage, records
from trajecta_shared.backend import Backend
from trajecta_shared.database import Now
from trajecta_shared.errors import ConflictError
from trajecta_shared.tables import datasets


def save_file(backend: Backend, dataset_id: str, dataset: Dataset) -> None:
    """The file counts as garbage until `insert` follows."""
    with backend.db.write() as connection:
        garbage.mark(connection, dataset_id, garbage.UPLOAD_SECONDS)
    backend.files.save(f"{dataset_id}/data", to_plain(dataset))


def load(backend: Backend, dataset_id: str) -> Dataset:
    plain = backend.files.load(f"{dataset_id}/data")
    return from_plain(plain, lambda: backend.files.open(f"{dataset_id}/images"))


def name_of(backend: Backend, dataset_id: str) -> str | None:
    """Empty for inline data, and None if there is no such dataset."""
    with backend.db.read() as connection:
        row = connection.execute(sa.select(datasets.c.name).filter_by(id=dataset_id)).first()
    return None if row is None else row.name or ""


def insert(
    connection: sa.Connection, dataset_id: str, dataset: Dataset, **values: str | None
) -> records.Row:
    garbage.unmark(connection, dataset_id)
    summary = dataset.summary.model_dump()
    query = datasets.insert().values(id=dataset_id, summary=summary, created_at=Now(), **values)
    return connection.execute(query.returning(datasets)).one()


def add(
    backend: Backend, owner: str, name: str, file: IO[bytes], sheet: str | None, atlas: str | None
) -> records.Row:
    dataset = read_file(file, sheet, atlas)
    save_file(backend, dataset_id := records.new_id(), dataset)
    if isinstance(dataset, ImageScans):
        file.seek(0)
        backend.files.save(f"{dataset_id}/images", file)
    with backend.db.write() as connection:
        return insert(connection, dataset_id, dataset, owner=owner, name=name)


def delete(backend: Backend, owner: str, dataset_id: str) -> None:
    try:
        with backend.db.write() as connection:
            records.find(connection, datasets, owner, dataset_id)
            connection.execute(datasets.delete().where(datasets.c.id == dataset_id))
            garbage.mark(connection, dataset_id)
    except sa.exc.IntegrityError:
        raise ConflictError("A job that has not ended needs this dataset.") from None
    garbage.erase(backend, dataset_id)
