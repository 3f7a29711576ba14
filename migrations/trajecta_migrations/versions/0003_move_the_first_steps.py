"""The steps have moved to a folder for each analysis, and what they hand each other has changed."""

import sqlalchemy as sa
from alembic import op

from trajecta_migrations.restart import restart_running_jobs

revision = "0003"
down_revision = "0002"

MOVED = {
    "trajectories.steps:prepare": "analyses.trajectories.steps:prepare",
    "assign.steps:assign": "analyses.assign.steps:assign",
    "connectivity.states.steps:prepare": "analyses.connectivity_states.steps:prepare",
    "connectivity.fluctuations.steps:prepare": "analyses.connectivity_fluctuations.steps:prepare",
}


def upgrade() -> None:
    restart_running_jobs()
    steps, connection = (
        sa.table("steps", sa.column("id"), sa.column("step", sa.JSON)),
        op.get_bind(),
    )
    for step_id, step in connection.execute(sa.select(steps)).all():
        moved = step | {"function": MOVED[step["function"]]}
        connection.execute(steps.update().where(steps.c.id == step_id).values(step=moved))
