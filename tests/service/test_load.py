"""Sharing a worker and a disk, on a small service."""

import gzip
import json
import os
import random
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import trajecta
from tests.examples import ENDLESS, SIMPLE, SMALL, two_groups, walks
from tests.harness import Embedded, filled, problem, small_disk, wait_until
from trajecta.io.reading import read_bytes
from trajecta.io.writing import to_csv

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Its logs are kept off the small disk."""
    folder = tmp_path_factory.mktemp("small")
    settings = {"threads": 2, "job_memory": "400MB", "lease_seconds": 1}
    with small_disk(folder / "data", "150m"), Embedded(folder, **settings) as service:
        yield service


def running(service):
    return service.sql("SELECT count(*) FROM steps WHERE state = 'running'")[0][0]


def test_steps_run_side_by_side_only_if_they_fit_together(small):
    def most_at_once(patients):
        spec = SIMPLE | {"dataset": small.api.upload(two_groups(patients))}
        spec["methods"] = [{"k": 2, "starts": 2}]
        jobs, seen = [small.api.submit(spec) for _ in range(3)], [0]
        while small.sql("SELECT 1 FROM steps"):
            seen.append(running(small))
        assert {small.api.wait(job)["status"] for job in jobs} == {"succeeded"}
        return max(seen)

    assert most_at_once(7500) == 1  # a matrix takes 225 MB
    assert most_at_once(4000) == 2


def test_a_short_job_and_an_upload_pass_those_that_fill_the_slots(small):
    long = [small.api.submit(ENDLESS) for _ in range(3)]
    wait_until(lambda: running(small) == 2)
    small.api.run(SMALL)
    small.api.upload(gzip.compress(two_groups().to_csv().encode()))
    assert {small.api.get(job).json()["status"] for job in long} <= {"running", "queued"}
    for job in long:
        small.api.delete(job).raise_for_status()


def test_cancelling_and_deleting_never_fail_while_a_worker_writes(small):
    visits = pd.concat(
        [two_groups(8), *(two_groups(8).x.rename(f"x{i}") for i in range(60))], axis=1
    )
    spec = SIMPLE | {"dataset": small.api.upload(visits), "biomarker_sets": "pairs"}
    spec["biomarkers"] = list(visits.columns[2:])  # its first step writes a file for each pair

    def stop(seed):
        job = small.api.submit(spec)
        time.sleep(random.Random(seed).uniform(0, 0.3))
        return job, (
            small.api.post(f"{job}/cancel") if seed % 2 else small.api.delete(job)
        ).status_code

    with ThreadPoolExecutor(2) as pool:
        jobs, statuses = zip(*pool.map(stop, range(30)), strict=True)
    assert set(statuses) == {200, 204}
    wait_until(
        lambda: not any((small.folder / "artifacts" / job[-32:]).exists() for job in jobs), 10
    )


def test_workers_do_large_requests_with_the_same_answers_and_leave_nothing(small):
    visits, before = two_groups(60_000), small.logs()
    data, spec = (
        visits.to_csv(index=False).encode(),
        SIMPLE | {"sample_size": 300, "methods": [{"k": 2}]},
    )
    answer = small.api.post("/datasets", files={"file": data}).json()
    assert answer["columns"] == read_bytes(data).summary.model_dump()["columns"]
    job = small.api.run(spec | {"dataset": answer["id"]})
    table = small.api.get(f"{job}/tables/values")
    assert table.content == to_csv(trajecta.run(spec, visits).table("values"))
    assert "Did you mean 'values'" in problem(small.api.get(f"{job}/tables/valeus"), 404)
    inline = json.dumps(
        {"series": walks(20, 15_000), "methods": [{"k": 2, "radius": 1}], "evidence": False}
    )
    twice = [
        small.api.post("/jobs", content=inline, headers={"Idempotency-Key": "a"}) for _ in "12"
    ]
    assert twice[0].json()["id"] == twice[1].json()["id"]

    for stage in ("ReadUpload", "WriteTable", "CheckJob"):
        assert f'"stage": "{stage}"' in small.logs().removeprefix(before)
    for path in (job, twice[0].headers["Location"], f"/datasets/{answer['id']}"):
        small.api.delete(path).raise_for_status()
    wait_until(lambda: not small.sql("SELECT 1 FROM jobs WHERE wanted_until IS NOT NULL"))
    known = {row[0] for row in small.sql("SELECT id FROM jobs UNION SELECT id FROM datasets")}
    wait_until(lambda: {each.name for each in (small.folder / "artifacts").iterdir()} <= known)


@pytest.mark.parametrize(
    ("path", "kind"),
    [("/datasets", "multipart/form-data; boundary=b"), ("/jobs", "application/json")],
)
def test_a_large_body_waits_inside_the_data_folder(small, path, kind):
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {kind}\r\n"
    head += "Content-Length: 9000000\r\n\r\n"
    head += '--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'

    def spooled():
        links = Path(f"/proc/{small.server.popen.pid}/fd").iterdir()
        targets = [os.path.realpath(link) for link in links]
        return [each for each in targets if re.search(r"/#\d+ \(deleted\)", each)]

    with socket.create_connection(("127.0.0.1", small.port)) as connection:
        connection.sendall(head.encode() + b"1" * 3_000_000)
        assert {Path(each).parent for each in wait_until(spooled)} == {small.folder}
    wait_until(lambda: not spooled())


def test_a_job_that_fills_the_disk_fails_clearly_and_corrupts_nothing(small):
    api, before = small.api, small.api.run(SMALL)
    labels = api.get(f"{before}/labels").text
    spec = SIMPLE | {"dataset": api.upload(two_groups(6500)), "keep_distances": True}
    assert (
        "disk is full"
        in api.wait(api.submit(spec | {"methods": [{"k": 2, "starts": 1}]}))["error"]["detail"]
    )
    assert api.get(f"{before}/labels").text == api.get(f"{api.run(SMALL)}/labels").text == labels


def test_so_does_one_that_runs_while_something_else_fills_it(small):
    job = small.api.submit({"series": walks(150, 1500), "methods": [{"radius": None}]})
    small.api.wait_for_progress(job, 0.05)
    small.sql("PRAGMA wal_checkpoint(TRUNCATE)")
    with filled(small.folder):
        assert "disk is full" in small.api.wait(job, 1)["error"]["detail"]
        assert small.api.answers()


def test_on_a_disk_that_is_full_to_the_last_byte_everything_can_be_erased(small):
    api = small.api
    jobs, dataset = [api.run(SMALL) for _ in range(3)], api.upload(two_groups())
    small.sql("PRAGMA wal_checkpoint(TRUNCATE)")  # so that any write needs new room
    with filled(small.folder):
        for data in (b"id,x\n1,2\n", b"1,2\n" * 10**6):
            assert "disk is full" in problem(api.post("/datasets", files={"file": data}), 507)
        assert api.get(f"{jobs[0]}/labels").is_success
        assert {api.delete(path).status_code for path in (*jobs, f"/datasets/{dataset}")} == {204}
    api.run(SMALL)
