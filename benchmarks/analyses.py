"""Every analysis through every interface, on simulated data: python -m benchmarks.analyses

There is no peer here. It shows what each interface costs, and checks that they agree.
"""

import io
import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

import trajecta
from benchmarks.measure import print_machine, print_row, timed
from tests.harness import TRAJECTA, Embedded
from trajecta.simulate.adni import simulate_cohort
from trajecta.simulate.examples import EXAMPLES
from trajecta.simulate.fluctuations import simulate_fluctuations
from trajecta.simulate.states import as_zip, simulate_states

SPECS = {name: example.spec | {"analysis": name} for name, example in EXAMPLES.items()}
SPECS["assign"] = {"analysis": "assign"}


def visits(patients):
    return simulate_cohort(patients).to_csv(index=False).encode()


def states(people):
    return as_zip(*simulate_states(people))


def fluctuations(people):
    return as_zip(*simulate_fluctuations(people // 9))


# The analysis, its data, the table to compare, and the numbers of people
CASES = [
    ("trajectories", visits, "labels", (300, 10_000)),
    ("assign", visits, "labels", (300, 100_000)),
    ("connectivity_states", states, "statistics", (30, 600)),
    ("connectivity_fluctuations", fluctuations, "predictions", (54, 540)),
]


def in_library(spec, path, table):
    return trajecta.run(spec, path).table(table)


def by_command(spec, path, table):
    """It also writes the report and every other table."""
    (file := path.with_name("spec.json")).write_text(json.dumps(spec))
    command = [*TRAJECTA, "run", path, "--spec", file, "--out", path.with_name("out")]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return pd.read_csv(path.with_name("out") / f"{table}.csv")


def over_http(api, spec, path, table):
    job = api.run(spec | {"dataset": api.upload(path.read_bytes())})
    return pd.read_csv(io.BytesIO(api.get(f"{job}/tables/{table}").content))


def main(folder, api):
    print_machine()
    fitted = api.run(SPECS["trajectories"] | {"dataset": api.upload(visits(500))})
    (model := folder / "model.json").write_bytes(api.get(f"{fitted}/model").content)
    print_row("Analysis", "People", "Library, s", "Command, s", "HTTP, s", header=True)
    for name, simulate, table, sizes in CASES:
        here = there = SPECS[name]
        if name == "assign":
            here, there = here | {"job": str(model)}, there | {"job": fitted.split("/")[-1]}
        for people in sizes:
            (path := folder / "input").write_bytes(simulate(people))
            runs = [
                timed(partial(run, path, table), 2)
                for run in (
                    partial(in_library, here),
                    partial(by_command, here),
                    partial(over_http, api, there),
                )
            ]
            numbers = [found[runs[0][1].select_dtypes("number").columns] for _, found in runs]
            for other in numbers[1:]:
                pd.testing.assert_frame_equal(numbers[0].astype(float), other.astype(float))
            print_row(f"`{name}`", f"{people:,}", *(f"{seconds:.2f}" for seconds, _ in runs))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, Embedded(Path(temporary)) as service:
        main(Path(temporary), service.api)
