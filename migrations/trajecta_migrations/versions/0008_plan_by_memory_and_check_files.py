"""Workers plan by estimates, files have checksums, and erasures are remembered until done."""

import sqlalchemy as sa
from alembic import op

from trajecta_migrations.restart import restart_running_jobs

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    restart_running_jobs()
    op.add_column("jobs", sa.Column("seconds", sa.Double))
    op.add_column("jobs", sa.Column("memory", sa.Double))
    op.add_column("jobs", sa.Column("done", sa.Double, nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("wanted_until", sa.Double))
    op.create_index("ix_jobs_wanted_until", "jobs", ["wanted_until"])
    op.drop_index("ix_steps_job_id", "steps")
    op.create_index("ix_steps_job_id_state_id", "steps", ["job_id", "state", "id"])
    op.add_column("artifacts", sa.Column("size", sa.BigInteger))
    op.add_column("artifacts", sa.Column("checksum", sa.String))
    op.add_column("datasets", sa.Column("files", sa.JSON))
    op.add_column("api_keys", sa.Column("served_at", sa.Double))
    for column in ("erasure", "task_id"):
        op.add_column("garbage", sa.Column(column, sa.String))
        op.create_index(f"ix_garbage_{column}", "garbage", [column])

    needs = op.create_table(
        "model_inputs",
        sa.Column("job_id", sa.String, nullable=False),
        sa.Column("source_id", sa.String, nullable=False),
        sa.PrimaryKeyConstraint("job_id", "source_id", name="pk_model_inputs"),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], "fk_model_inputs_job_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["source_id"], ["jobs.id"], "fk_model_inputs_source_id"),
    )
    op.create_index("ix_model_inputs_source_id", "model_inputs", ["source_id"])
    jobs = sa.table("jobs", sa.column("id"), sa.column("status"), sa.column("spec", sa.JSON))
    source = jobs.alias("source")
    waiting = sa.select(jobs.c.id, source.c.id).where(
        jobs.c.status.in_(["queued", "running"]), jobs.c.spec["job"].as_string() == source.c.id
    )
    op.execute(needs.insert().from_select(["job_id", "source_id"], waiting))
