"""Start interrupted jobs again: the steps that they were waiting for have changed."""

from trajecta_migrations.restart import restart_running_jobs

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    restart_running_jobs()
