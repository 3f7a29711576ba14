import sqlalchemy as sa
from alembic import command

import trajecta_migrations


def test_the_migrations_give_the_schema_of_the_code():
    with sa.create_engine("sqlite://").begin() as connection:
        trajecta_migrations.upgrade(connection)
        assert "jobs" in sa.inspect(connection).get_table_names()
        command.check(trajecta_migrations.configure(connection))  # raises on any difference
