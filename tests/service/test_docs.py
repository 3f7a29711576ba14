"""The examples in the README and the docs run as they are written."""

import html
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trajecta
from tests.examples import PBC
from tests.harness import environment
from tests.service.documents import BLOCKS, ROOT
from trajecta.simulate.adni import simulate_cohort
from trajecta.simulate.examples import EXAMPLES
from trajecta.simulate.states import as_zip, simulate_states
from trajecta_shared.settings import Settings

pytestmark = pytest.mark.slow

# What is not run here. test_production.py runs the backup and the Compose file's commands.
NOT_RUN = ("make ", "docker compose ", "printf 'POSTGRES_", "pg_dump ", "pg_restore ", "cp -a ")
ADDRESS = "localhost:8000"

embedded = pytest.mark.parametrize("service", ["embedded"], indirect=True)


def kind(block):
    if block.language != "sh":
        return block.language
    if all(line.startswith(NOT_RUN) for line in block.code.splitlines() if line):
        return "not run"
    is_client = re.search(r"\bcurl |\btrajecta run ", block.code)
    # Such a block could start or reach a service that is not the test's own.
    strays = re.search(r"\btrajecta (serve|api)\b|8000", block.code.replace(ADDRESS, ""))
    return "client" if is_client and not strays else "other sh"


def each(wanted):
    found = [pytest.param(block.code, id=block.place) for block in BLOCKS if kind(block) == wanted]
    assert found, f"no {wanted} examples"
    return pytest.mark.parametrize("code", found)


def test_no_example_escapes():
    known = ("python", "client", "json", "not run")
    assert [block.place for block in BLOCKS if kind(block) not in known] == []


@each("python")
def test_python(code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out, "an example should show what it finds"


@embedded
@each("client")
def test_shell(code, service, api, tmp_path):
    def recent_jobs():
        return {job["id"]: job["status"] for job in api.get("/jobs").json()["items"]}

    before = recent_jobs()
    (tmp_path / ".curlrc").write_text("fail\nshow-error\nnoproxy = *\n")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = code.replace(ADDRESS, f"127.0.0.1:{service.port}")
    env = environment() | {"PATH": path, "CURL_HOME": str(tmp_path)}
    command = ["bash", "-euo", "pipefail", "-c", script]
    subprocess.run(command, cwd=tmp_path, env=env, check=True, timeout=300)

    new = {job: status for job, status in recent_jobs().items() if job not in before}
    assert set(new.values()) <= {"succeeded"}
    labels = [api.labels(f"/jobs/{job}") for job in new]
    labels += map(pd.read_csv, tmp_path.rglob("labels.csv"))
    assert labels
    assert all(table.cluster.nunique() > 1 for table in labels)


def simulated_visits():
    """With ADNI's columns, and those of pbcseq that the examples name."""
    visits = simulate_cohort(80).eval("""
        id = RID
        day = M * 30.4
        bili = Ventricles
        albumin = Hippocampus
        age = AGE
        sex = PTGENDER
        futime = 3000 + RID
        status = RID % 3""")
    return visits.to_csv(index=False).encode()


def simulated_scans():
    people, scans = simulate_states(24, samples=80, components=68)
    return as_zip(people.assign(site=np.resize(["north", "south"], len(people))), scans)


@embedded
@each("json")
def test_spec(code, api):
    """A fragment is added to a plain spec, and an id that is left open as "…" is filled in."""
    is_whole = code.startswith("{")
    spec = json.loads(code) if is_whole else PBC | {"dataset": "…"} | json.loads(f"{{{code}}}")
    is_scans = spec.get("analysis", "").startswith("connectivity")
    dataset = api.upload(simulated_scans() if is_scans else simulated_visits())
    if spec.get("dataset") == "…":
        spec["dataset"] = dataset
    if spec.get("job") == "…":
        spec["job"] = api.run(PBC | {"dataset": dataset, "evidence": False}).removeprefix("/jobs/")
    if spec.get("analysis") == "connectivity_fluctuations":
        spec.setdefault("trials", 0)  # tuning takes most of its time
    assert api.wait(api.submit(spec))["error"] is None


@embedded
def test_the_routes_are_those_listed(api):
    listed = re.findall(r"`(GET|POST|DELETE) (/[^`?]+)", (ROOT / "docs/api.md").read_text("utf-8"))
    assert set(listed) == {
        (method.upper(), re.sub(r"\w+_id", "id", path))
        for path, methods in api.get("/openapi.json").json()["paths"].items()
        for method in methods
    }


def test_the_settings_are_those_listed():
    names = re.findall(r"^\| `[^|]+", (ROOT / "docs/deployment.md").read_text("utf-8"), re.M)
    assert set(re.findall(r"\w+", "".join(names).lower())) == set(Settings.model_fields)


def test_the_tutorial_quotes_what_its_report_says(tmp_path):
    text = (ROOT / "docs/tutorial.md").read_text("utf-8")
    (path := tmp_path / "visits.csv").write_bytes(EXAMPLES["trajectories"].simulate())
    result = trajecta.run(json.loads(re.search(r"echo '(.*?)'", text, re.S)[1]), path)
    table = text.partition("some of its cells:")[2].partition("Those who")[0]
    quoted = re.findall(r"^> (.*)", text, re.M) + re.findall(r"\| ([^|\n]+) (?=\|)", table)
    report = html.unescape(re.sub("<[^>]+>", "", result.report()))
    assert len(quoted) > 15
    assert [each for each in quoted if each not in report] == []
