"""The API and the stores alone, so that jobs stay queued and steps can be taken one by one."""

import datetime
import email.utils
import http.server
import io
import multiprocessing
import os
import sqlite3
import ssl
import threading

import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

import trajecta_migrations
from tests.examples import SIMPLE, SMALL, two_groups, walks
from tests.harness import problem
from tests.production import certificate
from tests.scans import scans_zip
from trajecta import InputError
from trajecta.control import Control
from trajecta.io.cost import reading_memory
from trajecta.io.reading import read_bytes
from trajecta.simulate.fluctuations import NETWORKS, simulate_fluctuations
from trajecta_api.app import create_app
from trajecta_shared import (
    dataset_store,
    erasing,
    keys,
    leases,
    line,
    records,
    task_store,
    tasks,
    webhooks,
)
from trajecta_shared.backend import Backend
from trajecta_shared.database import Database, Now
from trajecta_shared.settings import Settings
from trajecta_shared.tables import artifacts, deliveries
from trajecta_shared.tasks import ReadUpload
from trajecta_worker import pool, runner
from trajecta_worker.dispatcher import Dispatcher

KEPT = SMALL | {"series": walks(200, 5), "keep_distances": True, "methods": [{"k": 2}]}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    mask = os.umask(0o022)
    backend = Backend.open(Settings(data_dir=tmp_path_factory.mktemp("alone"), lease_seconds=1))
    with backend.db.write() as connection:
        trajecta_migrations.upgrade(connection)
    yield create_app(backend)
    os.umask(mask)


@pytest.fixture
def backend(app):
    backend, settings = app.state.backend, app.state.backend.settings.model_copy()
    yield backend
    work(backend)
    vars(backend.settings).update(vars(settings))


@pytest.fixture
def api(app, backend):
    return TestClient(app, "http://localhost", raise_server_exceptions=False)


def work(backend, most=1000):
    """Run steps as a worker with one slot would. Returns the owner of each."""
    owners = []
    while len(owners) < most:
        with backend.db.read() as connection:
            if not (first := line.first(connection, line.among())):
                break
        held = leases.claim(backend, first.job_id, first.step_id, "here", 0)
        leases.finish(backend, held, *runner.run(backend, held, Control(1)), 0)
        owners.append(held.owner)
    return owners


def finished(api, backend, spec, **options):
    job = api.post("/jobs", json=spec, **options).headers["Location"]
    work(backend)
    return job


def stored_file(backend, job, name):
    [path] = (backend.settings.folder / "artifacts" / job[-32:]).glob(f"{name}*")
    return path


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def cut_off(path):
    path.write_bytes(path.read_bytes()[:-800])


@pytest.mark.parametrize(
    "damage", [cut_off, flip_a_bit, os.unlink, lambda path: path.write_text("")]
)
def test_a_damaged_file_is_named_and_never_used(api, backend, damage):
    job = finished(api, backend, KEPT)
    for name, route in (("distances", "distances"), ("models", "labels")):
        damage(path := stored_file(backend, job, name))
        assert f"{path.name} is missing, or is not as" in problem(api.get(f"{job}/{route}"), 500)
    dataset = api.post("/datasets", files={"file": two_groups().to_csv().encode()}).json()["id"]
    damage(stored_file(backend, dataset, "data"))
    failed = api.get(finished(api, backend, SIMPLE | {"dataset": dataset})).json()
    assert "Restore it from a backup" in failed["error"]["detail"]
    assert api.delete(job).status_code == api.delete(f"/datasets/{dataset}").status_code == 204


def test_a_file_from_before_checksums_is_found_cut_off_too(api, backend):
    job = finished(api, backend, KEPT)
    with backend.db.write() as connection:
        connection.execute(artifacts.update().values(size=None, checksum=None))
    for name, route in (("distances", "distances"), ("models", "labels")):
        assert api.get(f"{job}/{route}").is_success
        cut_off(stored_file(backend, job, name))
        assert "not as it was written" in problem(api.get(f"{job}/{route}"), 500)


def test_a_job_stays_while_an_assign_needs_it(api, backend):
    earlier = finished(api, backend, SMALL)
    spec = {"analysis": "assign", "job": earlier[-32:], "series": walks(4, 5)}
    assign = api.post("/jobs", json=spec).headers["Location"]
    assert "needs this job's model" in problem(api.delete(earlier), 409)
    work(backend)
    assert api.get(assign).json()["status"] == "succeeded"
    assert api.delete(earlier).status_code == 204


def test_an_upload_that_needs_a_worker_says_so_and_leaves_nothing(api, backend):
    before = set((backend.settings.folder / "artifacts").glob("*"))
    refused = api.post("/datasets", files={"file": two_groups().to_parquet()})
    assert "needs a worker" in problem(refused, 503)
    assert set((backend.settings.folder / "artifacts").glob("*")) == before


def test_an_upload_whose_client_has_left_goes_with_its_task(backend):
    task, folder = (
        ReadUpload(owner="local", sheet=None, atlas=None),
        backend.settings.folder / "artifacts",
    )
    before = set(folder.glob("*"))
    task_store.submit(backend, task, 0, io.BytesIO(two_groups().to_parquet()))
    work(backend)
    assert len(set(folder.glob("*")) - before) == 2
    erasing.erase_job(backend, "local", task.id)
    assert set(folder.glob("*")) == before


@pytest.mark.parametrize(
    "data", [(b"1," * 18_999 + b"1\n") * 20, b"1,2\n" * 500_000], ids=["wide", "long"]
)
def test_a_small_file_of_an_extreme_shape_is_not_read_in_the_api(data):
    assert (
        reading_memory(io.BytesIO(data)) > tasks.SMALL > reading_memory(io.BytesIO(b"1,2\n" * 9999))
    )


def test_odd_requests_get_short_answers(api):
    huge = api.post("/jobs", json={"series": {"a": [10**400, 1], "b": [1, 2]}})
    assert "Series 'a': has a value beyond" in problem(huge, 422)
    long = "k" * 10**6
    for spec in ({long: 1}, {"methods": [{long: 1}]}, {"transform": {long: 1}}, {"analysis": long}):
        answer = api.post("/jobs", json=SMALL | spec)
        assert (answer.status_code, len(answer.content) < 3000) == (422, True)


def test_every_analysis_is_refused_beyond_its_core_hours(api, backend):
    scans = read_bytes(scans_zip(*simulate_fluctuations(5)))
    saved = dataset_store.save(backend, records.new_id(), scans, "")
    with backend.db.write() as connection:
        dataset_store.insert(connection, saved, owner="local")
    brain = {"dataset": saved.id, "control": "control"}
    cohort = SIMPLE | {"visits": two_groups(3000).to_dict("records")}
    backend.settings.job_core_hours = 1 / 3600
    for spec in (
        cohort | {"methods": [{"starts": 100}]},
        cohort | {"analysis": "latent_classes", "methods": [{"starts": 500}]},
        {"series": walks(500, 200), "methods": [{"algorithm": "gmm", "representation": "visits"}]},
        brain | {"analysis": "connectivity_states"},
        brain | {"analysis": "connectivity_fluctuations", "networks": NETWORKS},
    ):
        assert "core-hours" in problem(api.post("/jobs", json=spec), 422)
    assert api.post("/jobs", json=SMALL).status_code == 202


IN_AN_HOUR = datetime.datetime.now(datetime.UTC) + datetime.timedelta(hours=1)


@pytest.mark.parametrize(
    ("is_trusted", "status", "retry_after", "pause"),
    [
        (True, 204, "", None),
        (False, 204, "", 2),
        (True, 410, "", None),
        (True, 503, "soon", 2),
        (True, 429, "600", 600),
        (True, 429, "9" * 400, 43200),
        pytest.param(True, 503, email.utils.format_datetime(IN_AN_HOUR, True), 3600, id="a date"),
    ],
)
def test_webhooks_heed_certificates_and_answers(
    api, backend, receiver, monkeypatch, tmp_path, is_trusted, status, retry_after, pause
):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(status)
            self.send_header("Retry-After", retry_after)
            self.end_headers()

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*(pair := certificate(tmp_path)))
    if is_trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(pair[0]))
    webhooks._trusted.cache_clear()
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.handle_request, daemon=True).start()
        backend.settings.webhook_hosts = [host := f"localhost:{server.server_port}"]
        backend.settings.webhook_secret = Settings(webhook_secret=receiver.secret).webhook_secret
        job = finished(api, backend, SMALL, params={"webhook": f"https://{host}"})
        webhooks.deliver_due(backend)
    with backend.db.read() as connection:
        due = connection.scalar(sa.select(deliveries.c.due_at - Now()).filter_by(job_id=job[-32:]))
    assert due == (pause and pytest.approx(pause, rel=0.3))
    api.delete(job)


@pytest.mark.slow
def test_a_slot_runs_steps_where_it_cannot_be_forked(api, backend, monkeypatch):
    monkeypatch.setattr(pool, "_context", multiprocessing.get_context("spawn"))
    job = api.post("/jobs", json=SMALL).headers["Location"]
    (dispatcher := Dispatcher(backend, "here")).start_ready_steps()
    assert api.get(job, headers={"Prefer": "wait=60"}).json()["status"] == "succeeded"
    dispatcher.stop()
    dispatcher.pool.take().kill()


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(InputError, match=r"SQLite 3\.35 or later"):
        Database(Settings(data_dir=tmp_path))


def test_a_key_with_many_jobs_holds_up_no_other(api, backend):
    for name, count in (("busy", 10), ("other", 1)):
        headers = {"Authorization": f"Bearer {keys.create(backend, name)}"}
        for _ in range(count):
            api.post("/jobs", json=SMALL, headers=headers).raise_for_status()
    assert work(backend, 6) == ["busy", "other"] * 3
