"""Uploading, listing and erasing data."""

from typing import Annotated

from fastapi import APIRouter, File, Query, Response, UploadFile
from fastapi.concurrency import run_in_threadpool

from trajecta_api.dependencies import Cursor, DatasetId, Limit, Owner, Search, UsingBackend
from trajecta_api.offloading import Offloading
from trajecta_api.schemas import Dataset, DatasetPage
from trajecta_shared import dataset_store, erasing, records
from trajecta_shared.tables import datasets
from trajecta_shared.tasks import ReadUpload

router = APIRouter(prefix="/datasets", tags=["datasets"])


@router.post("", status_code=201)
async def upload_dataset(
    file: Annotated[UploadFile, File(description="In any format that is read.")],
    response: Response,
    backend: UsingBackend,
    owner: Owner,
    offloader: Offloading,
    sheet: Annotated[
        str | None, Query(description="Of a workbook that has several with data.")
    ] = None,
    atlas: Annotated[
        str | None, Query(description="Of a zip that has time courses of several.")
    ] = None,
) -> Dataset:
    """Store a table, or a zip of scans. The answer has its `id`, and shows how it was read.

    To try it, download a simulated file from `GET /examples/{analysis}` and choose that.
    """
    name = "".join(filter(str.isprintable, file.filename or ""))[:200]
    saved = await offloader.answer(ReadUpload(owner=owner, sheet=sheet, atlas=atlas), file.file)

    def insert() -> records.Row:
        with backend.db.write() as connection:
            found = dataset_store.Saved.model_validate_json(saved)
            return dataset_store.insert(connection, found, owner=owner, name=name)

    row = await run_in_threadpool(insert)
    await offloader.aclose()  # so that no copy is left once the client can delete the dataset
    response.headers["Location"] = f"/datasets/{row.id}"
    return Dataset.of(row)


@router.get("")
def list_datasets(
    backend: UsingBackend,
    owner: Owner,
    search: Search = "",
    cursor: Cursor = None,
    limit: Limit = 50,
) -> DatasetPage:
    """The uploads, newest first."""
    conditions = [datasets.c.job_id.is_(None), datasets.c.name.icontains(search, autoescape=True)]
    with backend.db.read() as connection:
        rows, next_cursor = records.page(connection, datasets, owner, cursor, limit, *conditions)
    return DatasetPage(items=[Dataset.of(row) for row in rows], next_cursor=next_cursor)


@router.get("/{dataset_id}")
def get_dataset(dataset_id: DatasetId, backend: UsingBackend, owner: Owner) -> Dataset:
    with backend.db.read() as connection:
        return Dataset.of(records.find(connection, datasets, owner, dataset_id))


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(dataset_id: DatasetId, backend: UsingBackend, owner: Owner) -> None:
    """Erase the dataset. The results of its jobs stay until those are erased too."""
    erasing.erase_dataset(backend, owner, dataset_id)
