"""Lists of jobs show each one's file and verdict."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("file_name", sa.String))
    op.add_column("jobs", sa.Column("verdict", sa.String))
    connection = op.get_bind()
    jobs = sa.table(
        "jobs",
        sa.column("id"),
        sa.column("spec", sa.JSON),
        sa.column("file_name"),
        sa.column("verdict"),
    )
    name_of = sa.text("SELECT name FROM datasets WHERE id = :id")
    result_of = sa.text("SELECT json FROM results WHERE job_id = :id")
    for job_id, spec in connection.execute(sa.select(jobs.c.id, jobs.c.spec)).all():
        result = json.loads(connection.scalar(result_of, {"id": job_id}) or "{}")
        name = connection.scalar(name_of, {"id": spec.get("dataset") or ""})
        evidence = [each.get("evidence") for each in result.get("states", [result])]
        verdicts = {each["verdict"] for each in evidence if each}
        values = {
            "file_name": name or next(iter(result.get("file_names", [])), None),
            "verdict": verdicts.pop() if len(verdicts) == 1 else None,
        }
        connection.execute(jobs.update().where(jobs.c.id == job_id).values(values))
