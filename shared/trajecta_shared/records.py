"""Finding and listing the rows that belong to one owner: datasets and jobs."""

import re
import secrets
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from trajecta.errors import NotFoundError

Row = sa.Row[Any]


def new_id() -> str:
    return secrets.token_hex(16)


def is_id(text: str) -> bool:
    return re.fullmatch("[0-9a-f]{32}", text) is not None


def find(connection: sa.Connection, table: sa.Table, owner: str, record_id: str) -> Row:
    """Another owner's row is as absent as one that never was."""
    query = table.select().where(table.c.id == record_id, table.c.owner == owner)
    if is_id(record_id) and (row := connection.execute(query).first()):
        return row
    raise NotFoundError(f"There is no such {table.name.removesuffix('s')}.")


def page(
    connection: sa.Connection,
    table: sa.Table,
    owner: str,
    cursor: int | None,
    limit: int,
    *conditions: sa.ColumnElement[bool],
) -> tuple[Sequence[Row], str | None]:
    """The newest rows before `cursor`, and the cursor of the next page if there is one."""
    query = table.select().where(table.c.owner == owner, *conditions)
    if cursor is not None:
        query = query.where(table.c.number < cursor)
    rows = connection.execute(query.order_by(table.c.number.desc()).limit(limit + 1)).all()
    return rows[:limit], str(rows[limit - 1].number) if len(rows) > limit else None
