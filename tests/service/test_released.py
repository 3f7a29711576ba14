"""What users stored with a released version opens whole. `tests.released.write` made each zip."""

import io
import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import trajecta
from tests.harness import Embedded

pytestmark = pytest.mark.slow

RELEASES = sorted((Path(__file__).parents[1] / "released").glob("version-*.zip"))


@pytest.fixture(scope="module", params=RELEASES, ids=lambda path: path.stem)
def answers(request, tmp_path_factory):
    """The folder of what the release answered. Its data folder is beside it."""
    folder = tmp_path_factory.mktemp("released")
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(folder)
    return folder / "answers"


@pytest.fixture(scope="module")
def api(answers):
    with Embedded(answers.parent) as service:
        yield service.api


@pytest.fixture(scope="module")
def jobs(answers):
    return json.loads((answers / "jobs.json").read_text())


def read_table(api, job, name):
    return pd.read_csv(io.BytesIO(api.get(f"{job}/tables/{name}").raise_for_status().content))


def assert_same(table, path):
    """Later versions may add columns."""
    expected = pd.read_csv(path)
    pd.testing.assert_frame_equal(
        table[expected.columns], expected, check_dtype=False, obj=str(path)
    )


def test_every_result_table_and_report_opens_unchanged(api, jobs, answers):
    analyses = set()
    for name, job in jobs["finished"].items():
        result = json.loads((answers / name / "result.json").read_text())
        analyses.add(result["analysis"])
        assert api.get(f"{job}/result").json() == result
        for table in result["table_names"]:
            assert_same(read_table(api, job, table), answers / name / f"{table}.csv")
        assert "<figcaption>" in api.get(f"{job}/report").raise_for_status().text
    assert len(analyses) == 4
    assert api.get(f"{jobs['finished']['study']}/distances").content.startswith(b"\x93NUMPY")


def test_a_report_describes_the_methods_of_its_own_day(api, jobs):
    report = api.get(f"{jobs['finished']['study']}/report").text
    assert "last value was carried forward" in report
    assert "Gaussian copula" in report


def test_any_model_of_an_old_job_gets_a_report_and_every_job_a_word_file(api, jobs):
    job = jobs["finished"]["study"]
    other = next(m["id"] for m in api.get(f"{job}/result").json()["models"] if m["rank"] == 2)
    assert api.get(f"{job}/result?model={other}").json()["evidence"]["distinct_groups"]
    assert "which was not selected" in api.get(f"{job}/report?model={other}").text
    by_analysis = {
        api.get(each).json()["spec"]["analysis"]: each for each in jobs["finished"].values()
    }
    for each in by_analysis.values():
        assert api.get(f"{each}/report?format=docx").content.startswith(b"PK")


def test_queued_and_interrupted_jobs_finish(api, jobs, answers):
    for each in jobs["unfinished"]:
        assert api.wait(each["job"])["status"] == "succeeded"
        expected = json.loads((answers / each["like"] / "result.json").read_text())
        assert set(api.get(f"{each['job']}/result").json()["table_names"]) >= set(
            expected["table_names"]
        )
        if "cohort" in expected:
            labels = read_table(api, each["job"], "labels")
            assert_same(labels, answers / each["like"] / "labels.csv")


def test_old_models_place_patients_as_they_did(api, jobs, answers):
    dataset = api.upload((answers / "new-patients.csv").read_bytes())
    series = {"series": json.loads((answers / "new-series.json").read_text())}
    files = sorted(answers.glob("*/*.model.json"))
    for path in files:
        name, model = path.parent.name, path.name.partition(".")[0]
        spec = {"analysis": "assign", "model": model}
        job_id = jobs["finished"][name].rpartition("/")[2]
        data = series if name == "series" else {"dataset": dataset}
        job = api.run(spec | data | {"job": job_id})
        data = series if name == "series" else {"dataset": str(answers / "new-patients.csv")}
        from_file = trajecta.run(spec | data | {"job": str(path)})
        for table in ("labels", "patients"):
            expected = answers / f"{name}-{model}" / f"{table}.csv"
            assert_same(read_table(api, job, table), expected)
            assert_same(pd.read_csv(io.StringIO(from_file.table(table).to_csv())), expected)
    assert len(files) >= 10
