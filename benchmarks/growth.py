"""How time and memory grow with ten times the patients: python -m benchmarks.growth

Memory is the peak that the stage adds.
"""

import ctypes
import gc
import tempfile
from pathlib import Path

import psutil
import pyarrow as pa

import trajecta
from benchmarks.measure import memory_of, peak_memory, print_machine, print_row, timed
from tests import cohorts
from trajecta.cohort.cohort import build_cohort, read_biomarker
from trajecta.cohort.origin import choose_origin
from trajecta.cohort.preparation import learn_preparation
from trajecta.cohort.visits import read_visits
from trajecta.io.dataset import to_plain
from trajecta.io.reading import read_path
from trajecta.io.writing import to_csv
from trajecta.registry import parse_spec
from trajecta_shared.artifacts import Artifacts
from trajecta_shared.settings import Settings

SIZES = (10_000, 100_000, 1_000_000)


def stages(folder, patients):
    cohorts.write(path := folder / "visits.csv", patients, 5)
    dataset, spec = read_path(path), parse_spec(cohorts.SPEC | {"sample_size": 1000})
    result, files = trajecta.run(spec, path), Artifacts(Settings(data_dir=folder))

    def prepare():
        visits = read_visits(dataset, spec)
        choose_origin(visits)
        biomarkers = {name: read_biomarker(visits, name) for name in spec.biomarkers}
        cohort = build_cohort(visits, biomarkers, {}, 10**10)
        return learn_preparation(cohort, spec)

    def store():
        stored = files.save("data", to_plain(dataset))
        return files.load(stored)

    return {
        "Reading": lambda: read_path(path),
        "Preparing": prepare,
        "Storing and loading": store,
        "Listing the labels": lambda: to_csv(result.labels()),
        "Listing every value": lambda: to_csv(result.table("values")),
        "Reporting": result.report,
    }


def measure(stage):
    seconds = timed(stage, 3)[0]
    gc.collect()  # memory that the allocators have kept would hide what the stage needs
    pa.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)
    before = memory_of(process := [psutil.Process()])
    with peak_memory(lambda: process, pause=0.01) as peak:
        stage()
    return f"{seconds:.3g} s, {max(peak[0] - before, 0) / 1e6:.0f} MB"


def main(folder):
    print_machine()
    columns = [{name: measure(run) for name, run in stages(folder, n).items()} for n in SIZES]
    print_row("Stage", *(f"{n:,} patients" for n in SIZES), header=True)
    for name in columns[0]:
        print_row(name, *(column[name] for column in columns))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
