"""The schema. Times are seconds since 1970; a change here needs a migration."""

from typing import Any, Literal, get_args

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    UniqueConstraint,
)

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ACTIVE = ("queued", "running")

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
    }
)
_Serial = BigInteger().with_variant(Integer(), "sqlite")
_Json = JSON(none_as_null=True)


def _job_id(**options: Any) -> Column[str]:
    return Column("job_id", String, ForeignKey("jobs.id", ondelete="CASCADE"), **options)


jobs = Table(
    "jobs",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("owner", String, nullable=False),
    Column("status", String, nullable=False),
    Column("spec", _Json, nullable=False),
    Column("progress", Double, nullable=False, default=0),
    Column("stage", String),
    Column("error", _Json),
    Column("idempotency_key", String),
    Column("request_hash", String),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("turn", Double, nullable=False),  # the job with the earliest goes first
    Column("parts_left", Integer, nullable=False, default=0),
    Column("then_step", _Json),  # what runs when no parts are left
    Column("file_name", String),  # these two are for lists of jobs
    Column("verdict", String),
    Column("seconds", Double),  # of one core. This and the next are estimates
    Column("memory", Double),
    Column("done", Double, nullable=False, server_default="0"),  # the finished steps' shares
    Column("wanted_until", Double, index=True),  # only of a task, while its request is there
    UniqueConstraint("owner", "idempotency_key"),
    CheckConstraint(f"status IN {get_args(Status)}", "status"),
    CheckConstraint(f"(status IN {ACTIVE}) = (finished_at IS NULL)", "finished"),
    CheckConstraint("(status = 'failed') = (error IS NOT NULL)", "error"),
    Index(None, "owner", "number"),
    Index(None, "status", "owner", "number"),
    sqlite_autoincrement=True,
)

# Rows exist only while their job is active, so the table stays small. Ids are never reused.
steps = Table(
    "steps",
    metadata,
    Column("id", _Serial, primary_key=True),
    _job_id(nullable=False),
    Column("step", _Json, nullable=False),
    Column("is_part", Boolean, nullable=False),
    Column("share", Double, nullable=False),
    Column("progress", Double, nullable=False, default=0),
    Column("state", String, nullable=False, default="ready", index=True),
    Column("attempt", Integer, nullable=False, default=0),  # fences every write of a worker
    Column("losses", Integer, nullable=False, default=0),
    Column("worker", String),
    Column("process", Integer),
    Column("lease_until", Double),
    Index(None, "job_id", "state", "id"),
    CheckConstraint("state IN ('ready', 'running', 'done')", "state"),
    CheckConstraint("(state = 'running') = (lease_until IS NOT NULL)", "lease"),
    sqlite_autoincrement=True,
)

results = Table(
    "results", metadata, _job_id(primary_key=True), Column("json", Text, nullable=False)
)

# Small tables that were worked out when they were first asked for. As rows, they go with their job.
derived_tables = Table(
    "derived_tables",
    metadata,
    _job_id(primary_key=True),
    Column("name", String, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# A job that examines one model of a finished job. It is not listed, and reads that job's files.
examinations = Table(
    "examinations",
    metadata,
    _job_id(primary_key=True),
    Column("parent_id", String, ForeignKey("jobs.id"), nullable=False),
    Column("model", String, nullable=False),
    UniqueConstraint("parent_id", "model"),
)

artifacts = Table(
    "artifacts",
    metadata,
    _job_id(primary_key=True),
    Column("name", String, primary_key=True),
    Column("path", String, nullable=False),
    Column("keep", Boolean, nullable=False),
    Column("size", BigInteger),
    Column("checksum", String),
)

datasets = Table(
    "datasets",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("owner", String, nullable=False),
    Column("name", String),
    Column("summary", _Json, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("files", _Json),  # the path, size and checksum of each
    _job_id(index=True),  # set for data that came inside a spec: it goes when that job does
    Index(None, "owner", "number"),
    sqlite_autoincrement=True,
)

# The datasets that active jobs still need. The foreign key keeps them from being deleted.
inputs = Table(
    "inputs",
    metadata,
    _job_id(primary_key=True),
    Column("dataset_id", String, ForeignKey("datasets.id"), primary_key=True, index=True),
)

# Likewise the jobs whose models they need.
model_inputs = Table(
    "model_inputs",
    metadata,
    _job_id(primary_key=True),
    Column("source_id", String, ForeignKey("jobs.id"), primary_key=True, index=True),
)

workers = Table(
    "workers",
    metadata,
    Column("id", String, primary_key=True),
    Column("seen_at", Double),  # null until it has warmed up
    Column("started_at", Double, nullable=False),
    Column("stopping", Boolean, nullable=False, default=False),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("name", String, primary_key=True),
    Column("hash", String, unique=True),  # null once revoked
    Column("served_at", Double),  # when a worker last took one of its steps
    Column("created_at", Double, nullable=False),
)

deliveries = Table(
    "deliveries",
    metadata,
    _job_id(primary_key=True),
    Column("url", String, nullable=False),
    Column("attempts", Integer, nullable=False, default=0),
    Column("due_at", Double, index=True),  # null until the job ends
)

garbage = Table(
    "garbage",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("record_id", String, nullable=False, index=True),
    Column("due_at", Double, nullable=False),
    Column("erasure", String, index=True),  # the request that asked for it, if one did
    Column("task_id", String, index=True),  # that is writing a new dataset there
    sqlite_autoincrement=True,
)
