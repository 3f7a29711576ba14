"""Start interrupted jobs again: the steps that they were waiting for have changed."""

from alembic import op

revision = "0002"
down_revision = "0001"

RUNNING = "SELECT id FROM jobs WHERE status = 'running'"


def upgrade() -> None:
    # Files without a row are removed when their job ends.
    op.execute(f"DELETE FROM artifacts WHERE job_id IN ({RUNNING})")
    op.execute("DELETE FROM steps WHERE id NOT IN (SELECT min(id) FROM steps GROUP BY job_id)")
    op.execute(
        "UPDATE steps SET state = 'ready', progress = 0, losses = 0, worker = NULL, "
        f"process = NULL, lease_until = NULL WHERE job_id IN ({RUNNING})"
    )
    op.execute(
        "UPDATE jobs SET status = 'queued', progress = 0, stage = NULL, started_at = NULL, "
        "parts_left = 0, then_step = NULL WHERE status = 'running'"
    )
