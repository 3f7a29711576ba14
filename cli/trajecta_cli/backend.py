"""Opening the service's stores for a command, with mistakes as one line."""

import contextlib
import time

import sqlalchemy as sa
from pydantic import ValidationError

import trajecta_migrations
from trajecta.errors import InputError
from trajecta.schema import explain
from trajecta_shared import logs
from trajecta_shared.backend import Backend
from trajecta_shared.reserve import SMALL_LOAN
from trajecta_shared.settings import Settings


def open_backend(patience: float = 0) -> Backend:
    try:
        settings = Settings()
        logs.configure(settings.log_level)
        backend = Backend.open(settings)
        with backend.db.reserve.lent(SMALL_LOAN):  # opening SQLite writes a file
            _wait_for_database(backend, patience)
    except ValidationError as error:
        raise InputError(f"A TRAJECTA_ setting is wrong. {explain(error.errors())}") from None
    except ImportError:
        raise InputError("PostgreSQL, Redis and S3 need the `production` extra.") from None
    except sa.exc.OperationalError as error:
        raise InputError(f"The database cannot be reached: {error.orig}") from None
    return backend


def _wait_for_database(backend: Backend, seconds: float) -> None:
    """It may be starting at the same time as we are."""
    give_up = time.monotonic() + seconds
    while time.monotonic() < give_up:
        with contextlib.suppress(sa.exc.OperationalError):
            return backend.db.engine.connect().close()
        time.sleep(0.5)
    return backend.db.engine.connect().close()


def migrated_backend() -> Backend:
    backend = open_backend()
    with backend.db.write() as connection:
        trajecta_migrations.upgrade(connection)
    return backend


def checked_backend(patience: float = 60) -> Backend:
    """For roles that run beside others: they leave the schema to `trajecta migrate`."""
    backend = open_backend(patience)
    with backend.db.read() as connection:
        if not trajecta_migrations.is_current(connection):
            raise InputError("The database's schema is not this version's. Run `trajecta migrate`.")
    return backend
