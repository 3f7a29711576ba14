"""For a release whose steps hand each other something else than before."""

import sqlalchemy as sa
from alembic import op

RUNNING = "SELECT id FROM jobs WHERE status = 'running'"


def restart_running_jobs() -> None:
    """Afterwards every job that has not ended is queued, with its first step alone."""
    # Files without a row are removed when their job ends.
    op.execute(f"DELETE FROM artifacts WHERE job_id IN ({RUNNING})")
    op.execute("DELETE FROM steps WHERE id NOT IN (SELECT min(id) FROM steps GROUP BY job_id)")
    op.execute(
        "UPDATE steps SET state = 'ready', progress = 0, losses = 0, worker = NULL, "
        f"process = NULL, lease_until = NULL WHERE job_id IN ({RUNNING})"
    )
    if "done" in {column["name"] for column in sa.inspect(op.get_bind()).get_columns("jobs")}:
        op.execute("UPDATE jobs SET done = 0 WHERE status = 'running'")
    op.execute(
        "UPDATE jobs SET status = 'queued', progress = 0, stage = NULL, started_at = NULL, "
        "parts_left = 0, then_step = NULL WHERE status = 'running'"
    )
