"""Latent classes against lcmm and flexmix, and on large cohorts.

    python -m benchmarks.latent [peers|seeds|jobs|visits|million]

The first three need TRAJECTA_REFERENCE_DATA, and `peers` needs R with those two packages.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import trajecta
from benchmarks.interfaces import by_command, over_http
from benchmarks.measure import print_machine, print_row, timed
from tests import lcmm, mixtures
from tests.harness import Embedded
from trajecta.control import Control
from trajecta.latent.likelihood import Likelihood
from trajecta.simulate.classes import simulate_classes

FOLDER = Path(os.environ.get("TRAJECTA_REFERENCE_DATA", "."))
DEFAULT = {"analysis": "latent_classes"}


def peers():
    """Whole jobs in the library, from a DataFrame to standard errors and bands."""
    print_row("Model", "Peer", "Trajecta", "Ratio", "Gain in log-likelihood", header=True)
    for name in lcmm.MODELS:
        command = ["Rscript", Path(__file__).with_name("latent_peers.R"), name, FOLDER]
        printed = subprocess.check_output(command, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
        _, maxima, seconds = np.loadtxt(printed.splitlines()).T
        spec, table = lcmm.spec(name, starts=15 if name in "de" else 30), lcmm.visits(name, FOLDER)
        ours, result = timed(lambda s=spec, t=table: trajecta.run(s, t, threads=1), 5)
        gains = np.subtract([model.log_likelihood for model in result.models], maxima).round(2) + 0
        theirs = seconds.sum()
        print_row(name, f"{theirs:.3g} s", f"{ours:.3g} s", f"{theirs / ours:,.0f}x", gains)


def seeds(count=100):
    print_row("Model", f"Seeds of {count} that reach the maximum, for each k", header=True)
    for name, (*_, expected) in lcmm.MODELS.items():
        table = lcmm.visits(name, FOLDER)
        runs = (trajecta.run(lcmm.spec(name) | {"seed": seed}, table) for seed in range(count))
        found = np.array([[m.log_likelihood or -np.inf for m in each.models] for each in runs])
        print_row(name, (found > np.array(expected) - 0.01).sum(axis=0))


def jobs():
    path = FOLDER / "cohorts/pbcseq.csv"
    spec = DEFAULT | {"columns": {"patient": "id", "time": "day"}, "biomarkers": ["bili"]}
    spec["transform"] = {"bili": "log"}
    bootstrap = spec | {"methods": [{"k": [2, 3]}], "bootstrap": 99, "evidence": False}
    print_row("Job", "Library", "Command", "HTTP", header=True)
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder)) as service:
        for name, each in {"Default": spec, "99 draws, 3 against 2": bootstrap}.items():
            library, _ = timed(lambda each=each: trajecta.run(each, path), 3)
            others = by_command(Path(folder), path, each, 2), over_http(service, path, each, 3)
            print_row(name, f"{library:.3g} s", *others)


def visits():
    print_row("Visits of each of 1,000 patients", "One iteration of 30 starts", header=True)
    rng = np.random.default_rng(0)
    for count in (5, 50, 500):
        table = pd.DataFrame({"id": np.repeat(range(1000), count)})
        table[["t", "x"]] = rng.normal(size=(len(table), 2))
        finisher = mixtures.finisher_of(mixtures.SPEC | {"methods": [{}]}, table)
        likelihood = Likelihood(finisher.design, finisher.courses, Control(1))
        tries = np.tile(finisher.design.start(finisher.courses), (30, 3, 1))
        seconds, _ = timed(lambda f=likelihood, x=tries: f(x), 200)
        print_row(count, f"{1000 * seconds:.2f} ms")


def million():
    spec = DEFAULT | {"columns": {"patient": "id", "time": "year"}, "biomarkers": ["marker"]}
    spec["transform"] = {"marker": "log"}
    print_row("Patients", "Visits", "The default job over HTTP", "Classes", header=True)
    for patients in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder)) as service:
            table = simulate_classes(patients)[["id", "year", "marker"]]
            table.to_parquet(path := Path(folder) / "visits.parquet")
            run = over_http(service, path, spec)
            print_row(f"{patients:,}", f"{len(table):,}", run, run.table.cluster.nunique())


if __name__ == "__main__":
    print_machine()
    parts = {each.__name__: each for each in (peers, seeds, jobs, visits, million)}
    for name in sys.argv[1:] or parts:
        parts[name]()
