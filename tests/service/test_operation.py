"""What an operator relies on, in both modes."""

import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families
from standardwebhooks import Webhook

import trajecta
from tests.examples import SIMPLE, SMALL, two_groups, walks
from tests.harness import Embedded, free_port, problem, wait_until

MARKED = two_groups().replace({"id": {"p3": "Patient-Quokka"}}).assign(x=lambda t: t.x + 0.000417)
MARKS = ("Quokka", str(MARKED.x[0]))


def stored_files(service):
    return (
        service.s3.find("patients") if hasattr(service, "s3") else list(service.folder.rglob("*"))
    )


def test_webhooks_are_signed_retried_and_say_only_id_and_status(api, receiver):
    job = api.post("/jobs", json=SMALL, params={"webhook": f"http://{receiver.host}/done"}).json()
    wait_until(lambda: sum(job["id"].encode() in body for body, _ in receiver.calls) == 2)
    assert Webhook(receiver.secret).verify(*receiver.calls[-1]) == {
        "id": job["id"],
        "status": "succeeded",
    }


def test_webhooks_go_to_listed_hosts_only(api, receiver):
    other = f"127.0.0.1:{free_port()}"
    for url in (
        f"http://{other}/",
        f"http://{receiver.host}@{other}/",
        f"ftp://{receiver.host}",
        "",
    ):
        assert "WEBHOOK_HOSTS" in problem(
            api.post("/jobs", json=SMALL, params={"webhook": url}), 422
        )


def test_a_large_matrix_is_made_in_tiles_with_the_same_bits(service, api):
    series = walks(150, 1000)
    spec = {
        "series": series,
        "scale": "none",
        "methods": [{"radius": None}],
        "keep_distances": True,
    }
    job = api.run(spec | {"evidence": False})
    found = np.load(io.BytesIO(api.get(f"{job}/distances").content))
    np.testing.assert_array_equal(found, trajecta.dtw_distances([*series.values()]))
    ours = [line for line in service.logs().splitlines() if job[-32:] in line]
    assert sum("measuring distances" in line for line in ours) == 3
    wait_until(lambda: not any(f"{job[-32:]}/tile" in str(path) for path in stored_files(service)))


def test_so_is_that_of_a_graph_on_real_times(service, api):
    series, method = walks(130, 700), {"algorithm": "spectral", "representation": "twe"}
    spec = {"series": series, "scale": "none", "methods": [method | {"k": 2, "radius": None}]}
    job = api.run(spec | {"keep_distances": True, "evidence": False})
    found = np.load(io.BytesIO(api.get(f"{job}/distances").content))
    np.testing.assert_allclose(found, trajecta.pairwise_distances([*series.values()], "twe"))
    ours = [line for line in service.logs().splitlines() if job[-32:] in line]
    assert sum("measuring distances" in line for line in ours) == 3


def test_work_beyond_the_limit_is_refused_with_the_figure(api):
    spec = SIMPLE | {"dataset": api.upload(two_groups(8000)), "methods": [{"radius": None}]}
    detail = problem(api.post("/jobs", json=spec | {"timeline": list(range(15000))}), 422)
    assert "about 500.0 core-hours" in detail


def test_logs_are_json_with_ids_and_without_patient_data(service, api):
    dataset = api.upload(MARKED)
    labels = api.get(f"{(job := api.run(SIMPLE | {'dataset': dataset}))}/labels")
    negative = MARKED.assign(x=MARKED.x.mask(MARKED.id == "Patient-Quokka", -0.5))
    failing = SIMPLE | {"visits": negative.to_dict("records"), "transform": {"x": "log"}}
    assert "Quokka" in api.wait(api.submit(failing))["error"]["detail"]
    api.get("/jobs/Patient-Quokka?model=Patient-Quokka")
    api.get("/healthz")
    lines = [json.loads(line) for line in service.logs().splitlines() if line.startswith("{")]
    (access,) = (each for each in lines if each.get("request_id") == labels.headers["X-Request-ID"])
    assert (access["job_id"], access["route"]) == (job[-32:], "/jobs/{job_id}/labels")
    assert access["key"] in ("local", "first")
    assert any(each.get("dataset_id") == dataset and "worker" in each["logger"] for each in lines)
    assert not any(mark in service.logs() for mark in MARKS)


def test_deleting_leaves_no_trace_even_while_running(service, api):
    dataset = api.upload(MARKED)
    finished = api.run(SIMPLE | {"dataset": dataset, "evidence": True})
    series = walks(200, 2000) | {"Patient-Quokka": [1.0] * 2000}
    api.wait_for_progress(
        running := api.submit({"series": series, "methods": [{"radius": None}]}), 0.06
    )
    others = [f"/datasets/{each['id']}" for each in api.get("/datasets").json()["items"]]
    every_job = [f"/jobs/{job['id']}" for job in api.get("/jobs?limit=500").json()["items"]]
    assert {finished, running} <= set(every_job)

    def traces():
        paths = [
            path for path in stored_files(service) if isinstance(path, Path) and path.is_file()
        ]
        return [path for path in paths if b"Quokka" in path.read_bytes()]

    assert traces() or not isinstance(service, Embedded)
    for path in every_job + others:
        assert api.delete(path).status_code == 204
    assert not traces()
    wait_until(
        lambda: (
            not any("/artifacts/" in str(p) or "patients/" in str(p) for p in stored_files(service))
        ),
        10,
    )


def test_a_store_that_refuses_to_delete_gets_no_204_and_is_asked_again(service, api):
    job, dataset = api.run(SMALL), f"/datasets/{api.upload(MARKED)}"
    with service.store_refusing("DeleteObject"):
        for path in (job, dataset) * 2:
            assert "not erased yet" in problem(api.delete(path), 503)
        assert "trajecta_unfinished_erasures 2.0" in api.get("/metrics").text
    for path in (job, dataset):
        assert any(path[-32:] in str(each) for each in stored_files(service))
        assert [api.delete(path).status_code for _ in "12"] == [204, 404]
        assert not any(path[-32:] in str(each) for each in stored_files(service))


def test_metrics(api):
    api.run(SMALL)
    families = {f.name: f.samples for f in text_string_to_metric_families(api.get("/metrics").text)}
    assert families["trajecta_workers"][0].value == 1
    assert next(s.value for s in families["trajecta_jobs"] if s.labels["status"] == "succeeded") > 0
    assert "/jobs/{job_id}" in {
        sample.labels["route"] for sample in families["trajecta_request_seconds"]
    }


@pytest.mark.long
def test_fifty_clients_at_once(api):
    def visit(_):
        job = api.run(SIMPLE | {"dataset": api.upload(two_groups(8))})
        return {api.get(path).status_code for path in ("/jobs", f"{job}/labels")} | {
            api.delete(job).status_code
        }

    with ThreadPoolExecutor(50) as pool:
        assert set().union(*pool.map(visit, range(50))) == {200, 204}


@pytest.mark.servers
@pytest.mark.parametrize(
    "service", ["production", pytest.param("embedded", marks=pytest.mark.long)], indirect=True
)
def test_schemathesis_finds_no_error_or_mismatch(api, tmp_path):
    api.run(SIMPLE | {"dataset": api.upload(two_groups()), "evidence": True})
    checks = "status_code,content_type,response_headers,response_schema".replace(
        ",", "_conformance,"
    )
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{api.base_url}/openapi.json",
    ]
    command += [
        "--checks",
        f"not_a_server_error,{checks}_conformance",
        "--max-examples=15",
        "--seed=0",
    ]
    command += ["--phases=examples,fuzzing,stateful", "--suppress-health-check=all"]
    if key := api.headers.get("Authorization"):
        command += ["--header", f"Authorization: {key}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stdout[-5000:]
