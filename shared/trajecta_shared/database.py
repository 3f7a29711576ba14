"""Connections, transactions and the database's clock, alike on SQLite and PostgreSQL."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from trajecta.errors import InputError
from trajecta_shared.reserve import SMALL_LOAN, Reserve
from trajecta_shared.settings import Settings


class Now(FunctionElement[float]):
    """Seconds since 1970 on the database's clock, the only one that all processes share."""

    type = sa.Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400)"


@compiles(Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "CAST(extract(epoch FROM clock_timestamp()) AS double precision)"


class Database:
    def __init__(self, settings: Settings) -> None:
        url = sa.URL.create("sqlite", database=str(settings.folder / "trajecta.db"))
        url = sa.make_url(settings.database_url or url)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        if self.is_sqlite and sqlite3.sqlite_version_info < (3, 35):  # for RETURNING
            found = sqlite3.sqlite_version
            raise InputError(f"SQLite 3.35 or later is needed, and this Python has {found}.")
        if url.drivername == "postgresql":
            url = url.set(drivername="postgresql+psycopg")
        self.engine = sa.create_engine(
            url,
            hide_parameters=True,
            json_serializer=lambda value: json.dumps(value, allow_nan=False),
            pool_size=10,
            max_overflow=10,
            pool_pre_ping=not self.is_sqlite,
            connect_args={"timeout": 30} if self.is_sqlite else _postgresql_options(url, settings),
        )
        # SQLite lets a waiting writer sleep for ever longer, so our own threads queue here.
        self._turn = threading.RLock() if self.is_sqlite else nullcontext()
        beside = Path(url.database or "").parent / "trajecta.reserve"
        self.reserve = Reserve(beside if self.is_sqlite else None)
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", _configure_sqlite)

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that commits at the end of the block."""
        with self.reserve.lent(SMALL_LOAN), self._turn, self.engine.begin() as connection:
            if self.is_sqlite:  # taking the lock later, after a read, could fail at once
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def drop_history(self) -> None:
        """Empty SQLite's write-ahead log, where erased rows would still be readable."""
        if self.is_sqlite:
            with self.read() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def _postgresql_options(url: sa.URL, settings: Settings) -> dict[str, Any]:
    """What the URL says has the last word."""
    ours = {"connect_timeout": 5, "tcp_user_timeout": 30_000, "keepalives_idle": 10}
    # A process that freezes inside a transaction must not keep its locks for ever.
    patience = f"-c idle_in_transaction_session_timeout={int(1000 * settings.lease_seconds)}"
    theirs = url.normalized_query.get("options", [os.environ.get("PGOPTIONS", "")])
    options = {name: value for name, value in ours.items() if name not in url.query}
    return options | {"options": " ".join([patience, *theirs])}


def _configure_sqlite(connection: Any, _: Any) -> None:
    connection.isolation_level = None
    for pragma in (
        "journal_mode=WAL",
        "synchronous=FULL",
        "foreign_keys=ON",
        "secure_delete=ON",
        "wal_autocheckpoint=250",
    ):
        connection.execute(f"PRAGMA {pragma}")
