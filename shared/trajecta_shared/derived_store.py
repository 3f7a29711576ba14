"""Keeping a result's tables that are worked out on request, so that this happens once."""

import contextlib
import io
from collections.abc import Callable

import pandas as pd
import sqlalchemy as sa

from trajecta_shared import codec
from trajecta_shared.backend import Backend
from trajecta_shared.errors import OUTAGES
from trajecta_shared.tables import derived_tables


def once(
    backend: Backend, job_id: str, name: str, compute: Callable[[], pd.DataFrame]
) -> pd.DataFrame:
    with backend.db.read() as connection:
        query = sa.select(derived_tables.c.content).filter_by(job_id=job_id, name=name)
        content = connection.scalar(query)
    if content is not None:
        return pd.DataFrame(codec.read(io.BytesIO(content), None))
    table = compute()
    codec.write(table, file := io.BytesIO())
    row = {"job_id": job_id, "name": name, "content": file.getvalue()}
    # Another request was first, the job has just been erased, or the disk is full: the table holds.
    with contextlib.suppress(sa.exc.IntegrityError, *OUTAGES), backend.db.write() as connection:
        connection.execute(derived_tables.insert().values(row))
    return table
