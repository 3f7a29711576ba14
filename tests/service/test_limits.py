"""Keys and limits, on a service that is set tightly."""

import pytest

import trajecta
from tests.examples import ENDLESS, SIMPLE, SMALL, two_groups, walks
from tests.harness import Api, Embedded, problem, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    settings = {"max_queue": 2, "deadline_seconds": 8, "retention_days": 12 / 86400}
    with Embedded(
        tmp_path_factory.mktemp("tight"), threads=1, job_memory="10MB", **settings
    ) as service:
        yield service


def test_a_full_queue_answers_429_and_the_deadline_empties_it(tight):
    jobs = [tight.api.submit(ENDLESS), tight.api.submit(ENDLESS)]
    refused = tight.api.post("/jobs", json=SMALL)
    assert ("2 of your jobs" in problem(refused, 429), refused.headers["Retry-After"]) == (
        True,
        "30",
    )
    for job in jobs:
        assert "deadline of 8 seconds" in tight.api.wait(job)["error"]["detail"]
    tight.api.run(SMALL)


def test_the_memory_cap_fails_the_job_and_not_the_worker(tight):
    # The estimate covers the matrix, but not the tables that soft averages of long series need.
    methods = [{"algorithm": "kmeans", "representation": "soft_dtw", "k": 2, "radius": 500}]
    spec = {"series": walks(2, 2000), "methods": methods, "evidence": False}
    trajecta.run(spec | SMALL)  # compiles the kernel, which would outlast the deadline
    state = tight.api.wait(tight.api.submit(spec))
    assert "ran out of memory" in state["error"]["detail"]
    tight.api.run(SMALL)
    assert "is replaced" not in tight.logs()


def test_retention_erases_what_is_old(tight):
    job = tight.api.run(SIMPLE | {"dataset": tight.api.upload(two_groups())})
    assert tight.api.get(f"{job}/labels").is_success
    wait_until(lambda: not any((tight.folder / "artifacts").iterdir()), pause=0.2)
    assert (
        tight.api.get("/jobs").json()["items"] == tight.api.get("/datasets").json()["items"] == []
    )


def test_one_key_cannot_reach_anothers_data_by_any_route(tight):
    keys = [tight.command("keys", "create", name) for name in ("ward", "lab")]
    ours, theirs = (Api(tight.port, headers={"Authorization": f"Bearer {key}"}) for key in keys)
    spec = SIMPLE | {"dataset": (dataset := ours.upload(two_groups())), "keep_distances": True}
    same_key = {"Idempotency-Key": "shared", "Prefer": "wait=60"}
    job = ours.post("/jobs", json=spec, headers=same_key).json()["id"]
    for pattern, methods in tight.api.get("/openapi.json").json()["paths"].items():
        path = pattern.format(job_id=job, dataset_id=dataset, name="labels", analysis="none")
        for method in methods if pattern not in ("/healthz", "/readyz") else ():
            problem(tight.api.request(method, path), 401)
            if "{" in pattern:
                problem(theirs.request(method, path, params={"other": job}), 404)
    assert theirs.get("/jobs").json()["items"] == theirs.get("/datasets").json()["items"] == []
    own = SIMPLE | {"dataset": theirs.upload(two_groups())}
    for borrowed in (
        spec,
        own | {"patient_table": {"dataset": dataset}},
        {"analysis": "assign", "job": job, "dataset": own["dataset"]},
    ):
        assert "no such" in problem(theirs.post("/jobs", json=borrowed, headers=same_key), 422)
    for route in ("suggestions", "preview"):
        assert "no such" in problem(theirs.post(f"/drafts/{route}", json=spec), 422)
    problem(theirs.get(f"{theirs.run(own)}/agreement", params={"other": job}), 404)
    assert ours.get(f"/jobs/{job}/distances").is_success

    for name in ("ward", "lab"):
        tight.command("keys", "revoke", name)
    for client in (ours, tight.api):
        problem(client.get("/jobs"), 401)
    assert not any(keys[0].encode() in path.read_bytes() for path in tight.folder.glob("*.db*"))
