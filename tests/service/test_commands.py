"""What the command line makes of settings, flags and other hosts' workers."""

import contextlib
import socket
import sqlite3
import subprocess
import time

import pytest

from tests.harness import TRAJECTA, environment
from trajecta import InputError
from trajecta_cli.backend import open_backend
from trajecta_cli.client import Client
from trajecta_cli.flags import build_spec


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("database_url", "postgres://user:hunter2@127.0.0.1/name"),
        ("database_url", "hunter2"),
        ("broker_url", "rediz://:hunter2@127.0.0.1"),
        ("artifact_url", "s4://hunter2"),
    ],
)
def test_a_mistyped_url_is_named_without_its_password(name, url, monkeypatch, tmp_path):
    monkeypatch.setenv("TRAJECTA_DATA_DIR", str(tmp_path))
    monkeypatch.setenv(f"TRAJECTA_{name.upper()}", url)
    with pytest.raises(InputError, match=f"{name}: It must") as refused:
        open_backend()
    assert "hunter2" not in str(refused.value)


def test_a_key_that_cannot_be_sent_is_refused(monkeypatch):
    monkeypatch.setenv("TRAJECTA_API_KEY", "first\nsecond")
    with pytest.raises(InputError, match="not a key"):
        Client("http://localhost")


def test_a_range_of_k_must_rise():
    assert build_spec(None, {"preset": "adni", "k": "2-3"}, None)["methods"] == [{"k": [2, 3]}]
    with pytest.raises(InputError, match="--k"):
        build_spec(None, {"preset": "adni", "k": "3-2"}, None)


def test_the_check_ignores_workers_on_hosts_with_similar_names(tmp_path):
    env, host = environment(data_dir=tmp_path, lease_seconds=600), socket.gethostname()
    subprocess.run([*TRAJECTA, "migrate"], env=env, check=True)
    with contextlib.closing(sqlite3.connect(tmp_path / "trajecta.db")) as db, db:
        db.executemany(
            "INSERT INTO workers (id, seen_at, started_at, stopping) VALUES (?, ?, 0, 0)",
            [(f"{host}{suffix}-0123456789ab", time.time()) for suffix in ("0", "-2")],
        )
    done = subprocess.run([*TRAJECTA, "worker", "--check"], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "No worker here.\n")
