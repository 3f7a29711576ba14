"""The steps of the brain analyses hand each other sessions, and samples besides windows."""

from trajecta_migrations.restart import restart_running_jobs

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    restart_running_jobs()
