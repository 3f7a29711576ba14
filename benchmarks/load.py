"""The service under load: python -m benchmarks.load [PART ...]"""

import contextlib
import gzip
import io
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.csv

from benchmarks.measure import memory_of, peak_memory, print_machine, print_row, timed
from tests import cohorts
from tests.examples import ENDLESS, SMALL
from tests.harness import Api, Embedded, wait_until


@contextlib.contextmanager
def serving(**settings):
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder), **settings) as service:
        yield service


def csv_of(patients):
    pyarrow.csv.write_csv(cohorts.simulate(patients, 3)[0], file := io.BytesIO())
    return file.getvalue()


def memory():
    with serving(job_memory="500MB", slots=4) as service:
        spec = cohorts.SPEC | {"dataset": service.api.upload(csv_of(9000)), "evidence": False}
        idle = memory_of(service.family())
        with peak_memory(service.family) as peak:
            jobs = [service.api.submit(spec | {"seed": seed}) for seed in range(4)]
            assert {service.api.wait(job)["status"] for job in jobs} == {"succeeded"}
    print_row(
        "Four jobs on four slots in 500 MB", f"{(peak[0] - idle) / 1e9:.2f} GB more than idle"
    )


def overtaking():
    with serving() as service:
        for _ in range(4):
            service.api.submit(ENDLESS)
        wait_until(lambda: 'steps{state="running"} 2' in service.api.get("/metrics").text)
        times = [timed(lambda: service.api.run(SMALL))[0] for _ in range(10)]
    print_row("The README's job while long ones fill the slots", f"{max(times):.2f} s at worst")


def uploads():
    book = openpyxl.Workbook()
    for row in range(10):
        book.active.append([row] * 29)
    book.active["A1000001"] = 1
    book.save(far := io.BytesIO())
    large = csv_of(3_000_000)
    files = {
        f"A CSV of {len(large) / 1e6:.0f} MB": [large],
        "Three at once": [large] * 3,
        "A workbook with a cell in row 1,000,001": [far.getvalue()],
        "A gzip of 2 GB of empty rows": [gzip.compress(b"id,t,x\n" + b",,\n" * 700_000_000, 4)],
    }
    with serving() as service:

        def post(data):
            return service.api.post("/datasets", files={"file": data}).status_code

        for name, each in files.items():
            with (
                peak_memory(lambda: service.family()[:1]) as api,
                peak_memory(service.family) as everything,
                ThreadPoolExecutor() as pool,
            ):
                seconds, statuses = timed(lambda each=each: set(pool.map(post, each)))
            used = f"API {api[0] / 1e9:.2f} GB, all {everything[0] / 1e9:.2f} GB"
            print_row(name, f"{statuses.pop()} after {seconds:.1f} s; {used}")


def downloads():
    with serving() as service:
        api, spec = service.api, cohorts.SPEC | {"evidence": False}
        job = api.run(spec | {"dataset": api.upload(csv_of(1_000_000))})

        def download(_):
            with Api(service.port) as own, own.stream("GET", f"{job}/tables/values") as answer:
                return sum(map(len, answer.raise_for_status().iter_raw()))

        def latencies(until):
            found = []
            while not until.wait(0.01):
                found.append([timed(lambda p=p: api.get(p))[0] for p in ("/healthz", job)])
            return 1000 * np.quantile(found, 0.99, axis=0)

        threading.Timer(5, (idle := threading.Event()).set).start()
        before, done = latencies(idle), threading.Event()
        with ThreadPoolExecutor(5) as pool, peak_memory(lambda: service.family()[:1]) as peak:
            during = pool.submit(latencies, done)
            seconds, sizes = timed(lambda: list(pool.map(download, range(4))))
            done.set()
    for name, calm, busy in zip(("/healthz", "A poll"), before, during.result(), strict=True):
        print_row(f"{name} at the 99th percentile", f"{busy:.0f} ms, and {calm:.0f} ms when idle")
    what = f"Those four downloads, of {sizes[0] / 1e6:.0f} MB each"
    print_row(what, f"{seconds:.0f} s; API {peak[0] / 1e9:.2f} GB")


def sets():
    rng = np.random.default_rng(0)
    visits = pd.DataFrame(rng.normal(size=(100, 200))).add_prefix("b")
    visits = visits.assign(id=np.arange(100) // 5, t=np.arange(100) % 5)
    spec = {"columns": {"patient": "id", "time": "t"}, "biomarker_sets": "pairs"}
    spec |= {"methods": [{"k": 2}], "evidence": False}
    with serving() as service:
        spec["dataset"] = service.api.upload(visits)
        service.api.run(spec | {"biomarkers": ["b0", "b1"]})
        for count in (20, 63, 200):
            named = spec | {"biomarkers": list(visits.columns[:count])}
            seconds, state = timed(
                lambda named=named: service.api.wait(service.api.submit(named), 30)
            )
            assert state["status"] == "succeeded"
            pairs = count * (count - 1) // 2
            print_row(f"{pairs:,} sets of biomarkers", f"{1000 * seconds / pairs:.0f} ms a set")


PARTS = [memory, overtaking, uploads, downloads, sets]

if __name__ == "__main__":
    print_machine()
    print_row("Load", "Result", header=True)
    for part in PARTS:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
