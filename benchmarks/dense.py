"""Whole jobs on simulated heartbeats, through each interface: python -m benchmarks.dense"""

import tempfile
from functools import partial
from pathlib import Path

import trajecta
from benchmarks.archive import RECIPE
from benchmarks.calibration import COLUMNS
from benchmarks.dense_calibration import two_kinds
from benchmarks.interfaces import by_command, over_http
from benchmarks.measure import print_machine, print_row, timed
from tests.harness import Embedded
from trajecta.simulate.shapes import one_group

METHODS = {"The recipe": RECIPE, "k-Shape": {"algorithm": "kmeans", "representation": "sbd"}}


def main(folder):
    print_machine()
    print_row("Method", "Patients", "Library", "Command", "HTTP", header=True)
    with Embedded(folder) as service:
        for patients, repeats in (300, 3), (3000, 1):
            one_group(two_kinds, patients).to_csv(path := folder / "beats.csv", index=False)
            for name, method in METHODS.items():
                spec = {"columns": COLUMNS, "biomarkers": ["x"], "scale": "per_series"}
                spec["methods"] = [method]
                library, _ = timed(partial(trajecta.run, spec, path), repeats)
                command = by_command(folder, path, spec, repeats)
                http = over_http(service, path, spec, repeats)
                print_row(name, f"{patients:,}", f"{library:.3g} s", command, http)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
