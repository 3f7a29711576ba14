"""Alembic's entry point. The connection comes from `trajecta_migrations.configure`."""

from alembic import context

from trajecta_shared.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    render_as_batch=True,  # SQLite can alter a table only by copying it
)
with context.begin_transaction():
    context.run_migrations()
