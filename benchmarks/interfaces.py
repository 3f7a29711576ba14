"""One job from a CSV file to its labels, by Trajecta's interfaces and by the peer script."""

import io
import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from sklearn.metrics import adjusted_rand_score

from benchmarks.measure import peak_memory, timed
from tests.harness import TRAJECTA


class Run(NamedTuple):
    seconds: float
    memory: int  # the peak, in bytes
    table: pd.DataFrame

    def __str__(self):
        return f"{self.seconds:.3g} s, {self.memory / 1e9:.2f} GB"


def over_http(service, path, spec, repeats=1, table="labels"):
    """The memory is that of all the service's processes."""

    def job():
        with path.open("rb") as file:
            done = service.api.run(spec | {"dataset": service.api.upload(file)})
        answer = service.api.get(f"{done}/tables/{table}").raise_for_status()
        return pd.read_csv(io.BytesIO(answer.content))

    with peak_memory(service.family) as peak:
        seconds, found = timed(job, repeats)
    return Run(seconds, peak[0], found)


def by_command(folder, path, spec, repeats=1, table="labels"):
    """`trajecta run`, which also writes every table and the report."""
    (folder / "spec.json").write_text(json.dumps(spec))
    command = [*TRAJECTA, "run", path, "--spec", folder / "spec.json", "--out", folder / "out"]
    return _process(command, folder / f"out/{table}.csv", repeats)


def by_peer(folder, path, spec, timeline, repeats=1):
    method = spec.get("methods", [{}])[0]
    given = {"path": str(path), "out": str(folder / "peer.csv"), "timeline": list(timeline)}
    given |= {"algorithm": method.get("algorithm"), "ks": method.get("k", [2, 3, 4, 5, 6])}
    given |= {**spec["columns"], "biomarkers": spec["biomarkers"]}
    command = [sys.executable, "-P", Path(__file__).with_name("peer_job.py"), json.dumps(given)]
    return _process(command, folder / "peer.csv", repeats)


def agreement(ours, theirs):
    """The adjusted Rand index of two tables of labels, which must include the same patients."""
    ours, theirs = (
        table.dropna(subset="cluster").astype({"patient": str}).set_index("patient").cluster
        for table in (ours, theirs)
    )
    assert len(ours) == len(theirs)
    return adjusted_rand_score(ours, theirs[ours.index])


def _process(command, written, repeats):
    def run():
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        with peak_memory(lambda: [process]) as peak:
            assert process.wait() == 0
        return peak[0]

    return Run(*timed(run, repeats), pd.read_csv(written))
