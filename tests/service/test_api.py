"""The HTTP interface of a real service with a real worker."""

import io
import itertools
import json
import re
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import trajecta
from tests import mixtures
from tests.examples import LONG, PBC_EXPECTED, SIMPLE, two_groups, walks
from tests.harness import TRAJECTA, environment, problem, wait_until
from tests.images import image_zip, nifti, planted_images
from trajecta.io.writing import to_csv
from trajecta.simulate.classes import simulate_classes
from trajecta.simulate.examples import EXAMPLES
from trajecta_shared import derived_store
from trajecta_shared.backend import Backend
from trajecta_shared.settings import Settings
from trajecta_shared.tables import derived_tables


def test_a_job_gives_what_the_library_gives(api):
    visits = two_groups().drop([3, 4, 7, 8, 9])
    spec = SIMPLE | {"keep_distances": True}
    job, local = api.run(spec | {"dataset": api.upload(visits)}), trajecta.run(spec, visits)
    assert api.get(f"{job}/result").json()["models"] == local.model_dump()["models"]
    assert api.get(f"{job}/labels?model=m2").text == local.labels("m2").to_csv(index=False)
    as_json = api.get(f"{job}/labels", headers={"Accept": "application/json"}).json()
    assert as_json[1] == {"patient": "p1", "cluster": None, "excluded": "too_few_visits"}
    distances = np.load(io.BytesIO(api.get(f"{job}/distances").content))
    np.testing.assert_array_equal(distances, local.distances())
    assert "no such model" in problem(api.get(f"{job}/labels?model=m9"), 404)
    assert "'models'" in problem(api.get(f"{job}/tables/model"), 404)


def test_a_dated_study_is_validated_in_a_second_cohort(api):
    visits = two_groups(60)
    start, number = pd.Timestamp("2020-01-06"), visits.id.str[1:].astype(int)
    visits["end"] = start + pd.to_timedelta(np.where(number % 2, 30, 60) + number, "D")
    visits = visits.assign(t=start + pd.to_timedelta(visits.t, "D"), died=1)
    survival = {"time": "end", "status": "died", "event": 1}
    spec = SIMPLE | {"survival": survival, "dataset": api.upload(visits)}
    first = api.get(f"{(job := api.run(spec))}/result").json()
    assign = {"analysis": "assign", "job": job.rpartition("/")[2], "survival": survival}
    placed = api.run(assign | {"dataset": spec["dataset"]})
    assert api.get(f"{placed}/result").json()["survival"] == first["survival"]
    assert first["survival"]["crude"][0]["low"] > 1
    assert api.get(f"{placed}/tables/landmark").text == api.get(f"{job}/tables/landmark").text
    assert "Time since 2020-01-06 (days)" in api.get(f"{placed}/report").text


def test_evidence_and_assignment_are_those_of_the_library(api):
    spec, new = SIMPLE | {"evidence": True}, two_groups(6, seed=1)
    job = api.run(spec | {"dataset": api.upload(two_groups())})
    local = trajecta.run(spec, two_groups())
    assert api.get(f"{job}/result").json()["evidence"] == local.evidence.model_dump()
    local.file_names = ["upload"]
    assert api.get(f"{job}/model").json() == local.saved_model().model_dump(mode="json")
    assign = {"analysis": "assign", "job": job.rpartition("/")[2], "visits": new.to_dict("records")}
    assert api.labels(api.run(assign)).cluster.tolist() == [0, 1] * 3
    assert "no such model" in problem(api.post("/jobs", json=assign | {"model": "m77"}), 422)


@pytest.mark.parametrize("kind", ["covariates", "joint", "spline_link", "several_biomarkers"])
def test_latent_classes_and_their_forecasts_are_those_of_the_library(api, kind):
    cohort, spec = mixtures.study(kind, patients=100)
    spec["methods"][0] |= {"k": [1, 2], "starts": 32}  # in two steps
    spec |= {"evidence": True, "covariates": ["male"], "bootstrap": 11 * (kind == "covariates")}
    dataset, local = api.upload(visits := cohort.table.round(6)), trajecta.run(spec, visits)
    job = api.run(spec | {"dataset": dataset})
    fields = {"models", "evidence", "warnings", "table_names"}
    assert local.model_dump(include=fields).items() <= api.get(f"{job}/result").json().items()
    local.file_names = ["upload"]
    assert api.get(f"{job}/model").json() == local.saved_model().model_dump(mode="json")
    assign = {"analysis": "assign", "job": job.rpartition("/")[2]}
    placed = api.run(assign | {"dataset": dataset})
    for there, here in (
        (job, local),
        (placed, trajecta.run(assign, visits, others={assign["job"]: local})),
    ):
        for name, table in here.tables.items():
            assert api.get(f"{there}/tables/{name}").content == to_csv(table)
        assert api.get(f"{there}/report").status_code == 200


@pytest.mark.parametrize("analysis", ["trajectories", "latent_classes"])
@pytest.mark.slow
def test_a_worker_examines_any_model_once_and_that_goes_with_its_job(api, analysis):
    spec = EXAMPLES["latent_classes"].spec | {"analysis": analysis, "methods": [{"k": [2, 3, 4]}]}
    dataset, local = api.upload(visits := simulate_classes(150)), trajecta.run(spec, visits)
    job = api.run(spec | {"dataset": dataset})
    listed, (first, second) = (
        api.get("/jobs").json(),
        [m.id for m in local.models if m.id != local.selected],
    )
    assert api.get(f"{job}/report?model={first}", headers={"Prefer": "wait=0"}).status_code == 202
    assert f"Model {first}, which was not selected" in api.get(f"{job}/report?model={first}").text
    found = api.get(f"{job}/result?model={first}").json()
    assert local.about(first).model_dump(include={"evidence", "survival"}).items() <= found.items()
    assert "no such model" in problem(api.get(f"{job}/report?model=m99999"), 404)
    assert api.get("/jobs").json() == listed

    assert api.delete(f"/datasets/{dataset}").status_code == 204
    kept = api.get(f"{job}/tables/landmark?model={first}", headers={"Prefer": "wait=0"})
    assert kept.content == to_csv(local.table("landmark", first))
    later = api.get(f"{job}/result?model={second}").json()
    assert (later["evidence"]["model"], later["survival"], later["file_names"]) == (
        second,
        None,
        ["upload"],
    )
    assert any("has been erased" in each for each in later["warnings"])
    for form, start in (
        {"docx": "word/", "svg": "01-course-of-marker.svg"}.items()
        if analysis == "trajectories"
        else ()
    ):
        packed = zipfile.ZipFile(
            io.BytesIO(api.get(f"{job}/report?model={second}&format={form}").content)
        )
        assert any(name.startswith(start) for name in packed.namelist())

    def stored():
        return int(
            sum(map(float, re.findall(r"^trajecta_jobs\S* (\S+)", api.get("/metrics").text, re.M)))
        )

    before = stored()
    assert api.delete(job).status_code == 204
    assert stored() == before - 3


@pytest.mark.slow
def test_both_brain_analyses_run_on_uploaded_images(api):
    images, maps, _ = planted_images(12, 8)
    dataset = api.upload(image_zip(images, {"mask.nii.gz": nifti(maps[..., 0] > 0.1)}))
    spec = {"dataset": dataset, "control": "control"}
    states = {"analysis": "connectivity_states", "regions": {"ica": 4}, "classify": {"folds": 2}}
    assert (
        len(api.get(f"{api.run(spec | states)}/tables/matrices").text.splitlines()) == 1 + 3 * 5 * 6
    )
    networks = {"A": {"coordinates": [[6, 6, 6]], "radius": 0, "mask": "mask.nii.gz"}}
    spec |= {
        "analysis": "connectivity_fluctuations",
        "networks": networks,
        "windows": [10],
        "folds": 2,
    }
    result = api.get(f"{api.run(spec | {'trials': 0})}/result").json()
    assert [each["measure"] for each in result["contrasts"]] == ["phi2", "pearson", "static"]


def test_pbcseq(api, reference):
    dataset = api.upload((reference / "cohorts/pbcseq.csv").read_bytes())
    labels = api.labels(api.run(PBC_EXPECTED | {"dataset": dataset}))
    assert labels.cluster.value_counts().tolist() == [121, 107]


def test_inline_visits_are_not_repeated_in_the_job(api):
    visits = two_groups()
    job = api.run(SIMPLE | {"visits": visits.to_dict("records")})
    assert api.labels(job).cluster.tolist() == [0, 1] * 20
    for path in (job, f"{job}/result"):
        assert "p17" not in api.get(path).text
    assert "keep_distances" in problem(api.get(f"{job}/distances"), 404)


def test_the_documented_example_succeeds_as_it_stands(api):
    document = api.get("/openapi.json").json()
    body = document["paths"]["/jobs"]["post"]["requestBody"]["content"]["application/json"]
    answer = api.post(
        "/jobs", json=body["examples"]["series"]["value"], headers={"Prefer": "wait=60"}
    )
    assert (answer.status_code, answer.json()["status"]) == (202, "succeeded")
    for option in body["schema"]["anyOf"]:
        assert option["$ref"].rpartition("/")[2] in document["components"]["schemas"]
    assert "https://" not in api.get("/docs").text


def test_one_key_gives_one_job_even_in_a_race(api):
    def post(seed):
        return api.post(
            "/jobs", json={"series": walks(8, 5, seed)}, headers={"Idempotency-Key": "k"}
        )

    with ThreadPoolExecutor(6) as pool:
        assert len({answer.json()["id"] for answer in pool.map(post, [0] * 6)}) == 1
    assert "another request" in problem(post(1), 422)


def test_listing_is_newest_first_by_cursor(api):
    ids = [api.run({"series": walks(8, 5)}).rpartition("/")[2] for _ in range(3)]
    first = api.get("/jobs", params={"limit": 2, "status": "succeeded"}).json()
    second = api.get("/jobs", params={"limit": 1, "cursor": first["next_cursor"]}).json()
    assert [job["id"] for job in first["items"] + second["items"]] == ids[::-1]
    assert api.get("/jobs?status=queued").json() == {"items": [], "next_cursor": None}
    assert "status" in problem(api.get("/jobs?status=done"), 422)


def test_progress_moves_and_cancelling_frees_the_worker(service, api):
    job = api.submit(LONG)
    api.wait_for_progress(job, 0.05)
    api.wait_for_progress(job, api.get(job).json()["progress"])
    assert "running" in problem(api.get(f"{job}/result"), 409)
    api.run({"series": walks(8, 5)})  # a small job does not wait for the big one
    assert api.get(job).json()["status"] == "running"

    before = service.logs()
    assert api.post(f"{job}/cancel").json()["status"] == "cancelled"
    assert api.post(f"{job}/cancel").status_code == 200
    wait_until(lambda: f'"Step abandoned", "job_id": "{job[-32:]}"' in service.logs(), 15)
    assert "is replaced" not in service.logs().removeprefix(before)  # it stopped by itself
    assert "already succeeded" in problem(
        api.post(api.run({"series": walks(8, 5)}) + "/cancel"), 409
    )


def test_a_dataset_in_use_cannot_be_deleted(api):
    dataset = api.upload(two_groups(300, 3000))
    job = api.submit(SIMPLE | {"dataset": dataset, "methods": [{"radius": None}]})
    assert "needs this dataset" in problem(api.delete(f"/datasets/{dataset}"), 409)
    assert api.delete(job).status_code == 204
    assert api.delete(f"/datasets/{dataset}").status_code == 204
    for path in (job, f"{job}/labels", f"/datasets/{dataset}"):
        problem(api.get(path), 404)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "empty"), (b"\n\n", "empty"), (b"id,t,x\n", "no rows"), (bytes(range(256)), "format")],
)
def test_unusable_files_are_refused(api, content, message):
    assert message in problem(api.post("/datasets", files={"file": ("a.csv", content)}), 422)


def test_what_the_summary_shows_is_refused_at_once(api):
    visits = two_groups().astype({"x": str})
    visits.loc[5, "x"] = "haemolysed 7.77"
    spec = SIMPLE | {"dataset": api.upload(visits)}
    detail = problem(api.post("/jobs", json=spec), 422)
    assert ("'x'" in detail, "row 7" in detail, "7.77" in detail) == (True, True, False)
    answer = api.post("/jobs", json=spec | {"columns": {"patient": "idd", "time": "t"}})
    assert "no column 'idd'" in problem(answer, 422)
    assert answer.json()["field"] == "columns.patient"
    assert "no such dataset" in problem(api.post("/jobs", json=spec | {"dataset": "\0"}), 422)


def test_a_matrix_that_cannot_fit_is_refused_at_once(api):
    dataset = api.upload(pd.DataFrame({"id": np.arange(70_000), "t": 0, "x": 1}))
    spec = SIMPLE | {"dataset": dataset, "keep_distances": True}
    assert "70,000 patients do not fit" in problem(api.post("/jobs", json=spec), 422)


@pytest.mark.parametrize(
    "body",
    [
        '{"series": {"a": [4.321, NaN], "b": [1, 2]}}',
        '{"series": {"a": 4.321}}',
        '{"visits": [4.321]}',
        '{"series": {"\\ud800": [4.321]}}',
        '{"series": [4.321',
        "[" * 100_000,
        "4.321",
    ],
)
def test_errors_never_echo_measurements(api, body):
    answer = api.post("/jobs", content=body, headers={"Content-Type": "application/json"})
    problem(answer, 422)
    assert "4.321" not in answer.text


def test_what_only_computing_shows_fails_the_job(api):
    spec = {"series": {"a": [1], "b": [1], "c": [2], "d": [2]}, "methods": [{"k": 3}]}
    state = api.wait(api.submit(spec))
    assert (state["status"], state["error"]["status"]) == ("failed", 422)
    assert "exceeds the number of distinct series" in state["error"]["detail"]


def test_foreign_hosts_and_origins_are_refused(service, api):
    problem(api.get("/jobs", headers={"Host": "clinic.example"}), 400)
    for origin in ("https://clinic.example", "null", "http://127.0.0.1:1"):
        problem(api.post("/jobs", json={}, headers={"Origin": origin}), 403)
    assert api.get("/jobs", headers={"Origin": f"http://127.0.0.1:{service.port}"}).is_success


def test_bodies_past_the_limit_are_refused(api):
    assert "20,000,000 bytes" in problem(api.post("/jobs", content=b" " * 20_000_001), 413)
    problem(api.post("/jobs", content=(b" " * 10**6 for _ in range(21))), 413)
    problem(api.post("/datasets", files={"file": b"a" * 30_000_001}), 413)


def test_the_command_line_gives_the_same_here_and_on_a_server(service, tmp_path):
    two_groups().to_csv(tmp_path / "visits.csv", index=False)
    (tmp_path / "spec.json").write_text(json.dumps(SIMPLE | {"keep_distances": True}))
    command = [*TRAJECTA, "run", "visits.csv", "--spec", "spec.json", "--out"]
    key = service.api.headers.get("Authorization", "").removeprefix("Bearer ")
    for arguments in (["here"], ["there", "--server", str(service.api.base_url)]):
        subprocess.run(command + arguments, cwd=tmp_path, env=environment(api_key=key), check=True)
    here, there = (
        {path.name: path.read_bytes() for path in (tmp_path / folder).iterdir()}
        for folder in ("here", "there")
    )
    assert here.keys() == there.keys()
    for name in ("labels.csv", "values.csv", "model.json", "distances.npy"):
        assert here[name] == there[name]
    assert here["labels.csv"].startswith(b"patient,cluster,excluded\np0,0,\np1,1,\n")


def test_descriptive_tables_are_worked_out_once_and_go_with_their_job(service, api):
    visits = two_groups(60).query("t < 24 or x < 12").assign(age=lambda rows: rows.id.str.len())
    spec = SIMPLE | {"covariates": ["age", "x"], "methods": [{"k": [2, 3]}]}
    here, job = trajecta.run(spec, visits), api.run(spec | {"dataset": api.upload(visits)})
    with patch.dict("os.environ", service.env):
        backend, job_id = Backend.open(Settings()), job.rpartition("/")[2]

    def kept():
        with backend.db.read() as connection:
            query = derived_tables.select().filter_by(job_id=job_id)
            return len(connection.execute(query).all())

    for name, model, _ in itertools.product(
        ["courses", "trends", "covariates"], ["m1", "m2"], "12"
    ):
        answer = api.get(f"{job}/tables/{name}", params={"model": model})
        assert answer.content == to_csv(here.table(name, model))
    assert kept() == 6
    derived_store.once(backend, job_id, "courses-m1", lambda: pytest.fail("worked out again"))
    api.delete(job).raise_for_status()
    assert kept() == 0
