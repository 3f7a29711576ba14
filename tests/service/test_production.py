"""PostgreSQL, Redis and several workers."""

import signal
import subprocess
import threading

import psutil
import pytest
import redis
import sqlalchemy as sa
from alembic import command
from kombu.exceptions import OperationalError

import trajecta_migrations
from tests import drill
from tests.examples import LONG, SMALL, walks
from tests.harness import Process, free_port, is_running, wait_until
from tests.production import certificate, compose_config
from tests.service.documents import BLOCKS
from trajecta_shared.database import Database
from trajecta_shared.queue import make_celery
from trajecta_shared.settings import Settings

pytestmark = pytest.mark.servers


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    with drill.drilled_service(tmp_path_factory.mktemp("plant")) as service:
        yield service


def test_a_short_drill(plant):
    assert len(drill.drill(plant, jobs=40, faults=9)) == 9


def test_the_compose_file(plant):
    assert "set it in .env" in compose_config().stderr
    assert [name for name, service in plant.compose.items() if "ports" in service] == ["api"]
    assert all(plant.is_healthy(name) for name in ("api", "worker", "postgres", "redis"))


def test_the_migrations_give_the_schema_of_the_code(plant):
    plant.sql("DROP TABLE endings; DROP FUNCTION note_ending CASCADE")
    with sa.create_engine(plant.database_url).begin() as connection:
        assert trajecta_migrations.is_current(connection)
        command.check(trajecta_migrations.configure(connection))


def test_a_job_that_kills_its_workers_fails_after_three_attempts(plant):
    # One long step: too few patients to be worth cutting into tiles.
    poison = plant.api.submit({"series": walks(17, 8000), "methods": [{"radius": None}]})
    holder = f"SELECT process FROM steps WHERE job_id = '{poison[-32:]}' AND is_part"
    killed, others = set(), []
    while plant.api.get(poison).json()["status"] in ("queued", "running"):
        ours = {str(process.pid): process for process in plant.family()}
        if (pid := plant.sql(f"{holder} ORDER BY id LIMIT 1")) in ours.keys() - killed:
            ours[pid].kill()
            killed.add(pid)
            others.append(plant.api.submit(SMALL))
    assert "lost its worker 3 times" in plant.api.get(poison).json()["error"]["detail"]
    assert {plant.api.wait(job)["status"] for job in others} == {"succeeded"}


def test_a_planned_stop_hands_work_back_at_no_cost(plant):
    job, worker = plant.api.submit(LONG), plant.workers[0]
    wait_until(lambda: plant.sql("SELECT count(*) FROM steps WHERE state = 'running'") == "2")
    family = worker.family()
    worker.popen.send_signal(signal.SIGTERM)
    assert worker.popen.wait(20) == 0
    wait_until(lambda: not any(map(is_running, family)), 5)
    assert plant.sql("SELECT max(losses) FROM steps") == "0"
    assert plant.sql("SELECT count(*) FROM steps WHERE state = 'running'") in "01"
    plant.api.delete(job)
    worker.start()


def test_the_broker_sees_no_data_and_may_be_frozen(plant):
    seen, client = [], redis.from_url(plant.env["TRAJECTA_BROKER_URL"])
    with client.monitor() as monitor:

        def listen():
            while "the end" not in (line := monitor.next_command()["command"]):
                seen.append(line)

        (listener := threading.Thread(target=listen)).start()
        job = plant.api.run({"series": walks(9, 5) | {"Patient-Quokka": [0.987654] * 5}})
        client.echo("the end")
        listener.join()
    messages = [line for line in seen if line.startswith("PUBLISH")]
    assert messages
    assert all('"argsrepr": "()"' in line and job[-32:] not in line for line in messages)
    assert "Quokka" not in "".join(seen)

    broker = psutil.Process(plant.processes["redis"].popen.pid)
    broker.suspend()
    job = plant.api.submit(SMALL)
    broker.resume()
    assert plant.api.wait(job)["status"] == "succeeded"


def test_backup_and_restore_as_documented(plant, tmp_path):
    backup, restore = (block.code for block in BLOCKS if block.code.startswith("pg_"))
    (tmp_path / "backup").mkdir()  # as an earlier backup leaves it
    job = plant.api.run(SMALL)
    labels, ours = plant.api.get(f"{job}/labels").text, [plant.processes["api"], *plant.workers]
    subprocess.run(["bash", "-ec", backup], cwd=tmp_path, env=plant.env, check=True)
    assert plant.api.delete(job).status_code == 204
    for process in ours:
        process.kill()
    subprocess.run(["bash", "-ec", restore], cwd=tmp_path, env=plant.env, check=True)
    for process in ours:
        process.start()
    wait_until(lambda: plant.api.answers("/healthz"))
    assert plant.api.get(f"{job}/labels").text == labels
    assert plant.api.get(f"{plant.api.run(SMALL)}/labels").text == labels


def test_a_database_url_keeps_its_options(plant):
    url = f"{plant.database_url}?options=-c%20statement_timeout%3D1234"
    with Database(Settings(database_url=url, lease_seconds=7)).read() as connection:
        show = connection.exec_driver_sql
        names = "statement_timeout", "idle_in_transaction_session_timeout"
        assert [show(f"SHOW {name}").scalar() for name in names] == ["1234ms", "7s"]


def test_redis_over_tls_must_show_a_trusted_certificate_of_its_name(tmp_path, monkeypatch):
    (signed, key), port = certificate(tmp_path), free_port()
    tls = ["--tls-port", port, "--tls-cert-file", signed, "--tls-key-file", key]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", 0, "--tls-auth-clients", "no", *tls]
    server = Process(command, tmp_path / "redis.log", cwd=tmp_path)

    def connect(address):
        with make_celery(Settings(broker_url=f"rediss://{address}")).connection() as connection:
            connection.ensure_connection(max_retries=0)

    try:
        wait_until(lambda: "Ready to accept" in server.log.read_text())
        connect(f"localhost:{port}/0?ssl_ca_certs={signed}")
        with pytest.raises(OperationalError, match="self-signed"):
            connect(f"localhost:{port}/0")
        monkeypatch.setenv("SSL_CERT_FILE", str(signed))
        connect(f"localhost:{port}/0")
        with pytest.raises(OperationalError, match="mismatch"):
            connect(f"127.0.0.1:{port}/0")
    finally:
        server.kill()
