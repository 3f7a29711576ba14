"""Record what a release stores, on simulated data: python -m tests.released.write ZIP

Run it once, in a checkout of the release. The zip gets a data folder with finished, interrupted and
queued jobs, and beside it every answer that the release gave about the finished ones.
"""

import json
import sys
import tempfile
import zipfile
from pathlib import Path

import pandas as pd

from tests.examples import walks
from tests.harness import Embedded
from trajecta.control import Control
from trajecta.registry import parse_spec
from trajecta.simulate.adni import STAGES, simulate_cohort
from trajecta.simulate.fluctuations import NETWORKS, simulate_fluctuations
from trajecta.simulate.states import as_zip, simulate_states
from trajecta_shared import job_store, leases, line, worker_store
from trajecta_shared.backend import Backend
from trajecta_shared.settings import Settings
from trajecta_worker import runner


def cohort(patients, seed):
    """Most patients share a start date, every ninth misses the baseline, and some drop out."""
    visits = simulate_cohort(patients, seed)
    visits = visits[(visits.M > 0) | (visits.RID % 9 > 0)]
    visits = visits.assign(
        date=pd.Timestamp("2015-03-01") + pd.to_timedelta(30 * visits.M, "D"),
        end=visits.groupby("RID").M.transform("max") + 3 + visits.RID % 17,
        died=(visits.RID % 3 > 0).astype(int),
    )
    columns = ["RID", "M", "date", "DX", "AGE", "PTGENDER", "MMSE", "Hippocampus", "ICV"]
    return visits[[*columns, "end", "died"]]


def specs(api):
    table = {"dataset": api.upload(cohort(70, 1)), "columns": {"patient": "RID", "time": "M"}}
    table |= {"biomarkers": ["MMSE", "Hippocampus"]}
    methods = [
        {"k": [2, 3]},
        {"algorithm": "hierarchical", "k": 2, "linkage": "complete"},
        {"algorithm": "dbscan"},
        {"algorithm": "kmeans", "k": 2, "representation": "polynomial"},
        {"algorithm": "gmm", "k": 2, "representation": "baseline"},
        {"algorithm": "som", "k": 2, "representation": "visits"},
    ]
    yield (
        "study",
        table
        | {
            "transform": {"Hippocampus": "log"},
            "divide_by": {"Hippocampus": "ICV"},
            "methods": methods,
            "diagnosis": {"column": "DX", "stages": STAGES},
            "covariates": ["AGE", "PTGENDER"],
            "survival": {"time": "end", "status": "died", "event": 1},
            "keep_distances": True,
        },
    )
    table |= {"methods": [{"k": 2}]}
    dates = {"columns": {"patient": "RID", "time": "date"}, "fill_baseline": "cohort_mean"}
    yield "dates", table | dates
    yield "as_observed", table | {"timeline": "as_observed", "evidence": False}
    yield "series", {"series": walks(20, 8), "methods": [{"k": 2}]}
    scans = {"dataset": api.upload(as_zip(*simulate_states(12, 50, 5))), "control": "control"}
    scans |= {"analysis": "connectivity_states", "window": 15, "step": 4}
    yield "states", scans | {"methods": [{"k": 2}], "classify": {"folds": 2}}
    scans = {"dataset": api.upload(as_zip(*simulate_fluctuations(2, 30))), "control": "control"}
    scans |= {"analysis": "connectivity_fluctuations", "networks": NETWORKS, "windows": [10]}
    yield "fluctuations", scans | {"folds": 2, "trials": 0}


def record(api, name, job, answers):
    result = api.get(f"{job}/result").raise_for_status()
    answers[f"{name}/result.json"] = result.content
    for table in result.json()["table_names"]:
        answers[f"{name}/{table}.csv"] = api.get(f"{job}/tables/{table}").raise_for_status().content
    return result.json()


def finish_jobs(api, answers):
    """Returns the address of each job, and its spec."""
    answers["new-patients.csv"] = cohort(40, 2).to_csv(index=False).encode()
    answers["new-series.json"] = json.dumps(walks(10, 8, seed=1)).encode()
    new_patients = api.upload(answers["new-patients.csv"])
    jobs, given = {}, dict(specs(api))
    for name, spec in list(given.items()):
        jobs[name] = api.run(spec)
        for model in record(api, name, jobs[name], answers).get("models", []):
            saved = api.get(f"{jobs[name]}/model", params={"model": model["id"]})
            answers[f"{name}/{model['id']}.model.json"] = saved.raise_for_status().content
            data = {"dataset": new_patients}
            if "series" in spec:
                data = {"series": json.loads(answers["new-series.json"])}
            earlier = {"job": jobs[name].rpartition("/")[2], "model": model["id"]}
            placing = f"{name}-{model['id']}"
            given[placing] = {"analysis": "assign", **earlier, **data}
            jobs[placing] = api.run(given[placing])
            record(api, placing, jobs[placing], answers)
    return jobs, given


def leave_unfinished(folder, given):
    """With no worker about: one job stops after its fourth step, and the others never start."""
    backend = Backend.open(Settings(data_dir=folder))

    def submit(name):
        checked = job_store.check(backend, "local", parse_spec(given[name]), "")
        job = job_store.submit(backend, "local", checked, job_store.Request())
        return {"job": f"/jobs/{job.id}", "like": name}

    unfinished = [submit("study")]
    for _ in range(4):
        with backend.db.read() as connection:
            held = leases.claim(backend, *line.first(connection, line.among())[:2], "gone", 0)
        leases.finish(backend, held, *runner.run(backend, held, Control()), 0)
    unfinished += map(submit, ["study", "series", "study-m1", "states", "fluctuations"])
    worker_store.forget_all(backend)  # their ids name the machine
    backend.db.drop_history()
    return unfinished


def main(target):
    with tempfile.TemporaryDirectory() as temporary:
        answers = {}
        with Embedded(Path(temporary)) as service:
            jobs, given = finish_jobs(service.api, answers)
        unfinished = leave_unfinished(service.folder, given)
        answers["jobs.json"] = json.dumps({"finished": jobs, "unfinished": unfinished}, indent=1)
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in answers.items():
                archive.writestr(f"answers/{name}", content)
            for path in [service.folder / "trajecta.db", *service.folder.glob("artifacts/*/*")]:
                archive.write(path, path.relative_to(temporary))


if __name__ == "__main__":
    main(sys.argv[1])
