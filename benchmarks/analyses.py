"""Every analysis through every interface, on simulated data: python -m benchmarks.analyses

There is no peer here. It shows what each interface costs, and checks that they agree.
"""

import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

import trajecta
from benchmarks.interfaces import by_command, over_http
from benchmarks.measure import print_machine, print_row, timed
from tests.harness import Embedded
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


def main(folder, service):
    print_machine()
    api = service.api
    fitted = api.run(SPECS["trajectories"] | {"dataset": api.upload(visits(500))})
    (model := folder / "model.json").write_bytes(api.get(f"{fitted}/model").content)
    print_row("Analysis", "People", "Library, s", "Command, s", "HTTP, s", header=True)
    for name, simulate, table, sizes in CASES:
        here = there = SPECS[name]
        if name == "assign":
            here, there = here | {"job": str(model)}, there | {"job": fitted.split("/")[-1]}
        for people in sizes:
            (path := folder / "input").write_bytes(simulate(people))
            library, expected = timed(partial(in_library, here, path, table), 2)
            runs = (
                by_command(folder, path, here, 2, table),
                over_http(service, path, there, 2, table),
            )
            numbers = expected.select_dtypes("number").astype(float)
            for run in runs:
                pd.testing.assert_frame_equal(numbers, run.table[numbers.columns].astype(float))
            times = library, *(run.seconds for run in runs)
            print_row(f"`{name}`", f"{people:,}", *(f"{seconds:.2f}" for seconds in times))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, Embedded(Path(temporary)) as service:
        main(Path(temporary), service)
