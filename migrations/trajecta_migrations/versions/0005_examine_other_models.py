"""A place for the jobs that examine one model of a finished job."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "examinations",
        sa.Column("job_id", sa.String(), nullable=False),
        sa.Column("parent_id", sa.String(), nullable=False),
        sa.Column("model", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name=op.f("fk_examinations_job_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["parent_id"], ["jobs.id"], name=op.f("fk_examinations_parent_id")),
        sa.PrimaryKeyConstraint("job_id", name=op.f("pk_examinations")),
        sa.UniqueConstraint("parent_id", "model", name=op.f("uq_examinations_parent_id_model")),
    )
