"""The Alembic migrations of the service's database."""

from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory


def configure(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def is_current(connection: sa.Connection) -> bool:
    head = ScriptDirectory.from_config(configure(connection)).get_current_head()
    return MigrationContext.configure(connection).get_current_revision() == head


def upgrade(connection: sa.Connection) -> None:
    """Bring the schema up to date, within the caller's transaction."""
    if connection.dialect.name == "postgresql":  # replicas that start together take turns
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(0x7472616A)))
    command.upgrade(configure(connection), "head")
