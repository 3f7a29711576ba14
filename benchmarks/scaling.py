"""More workers, and more stored jobs: python -m benchmarks.scaling (needs PostgreSQL and Redis)"""

import statistics
import tempfile
from pathlib import Path

import sqlalchemy as sa

from benchmarks.measure import print_machine, print_row, timed
from tests.examples import LONG, SMALL, walks
from tests.harness import Embedded
from tests.production import Production
from trajecta_shared.records import new_id
from trajecta_shared.tables import jobs

DTW = {
    "series": walks(800, 1000),
    "methods": [{"radius": None}],
    "keep_distances": True,
    "evidence": False,
}


def two_workers(service):
    def run():
        return service.api.get(f"{service.api.run(DTW)}/distances").content

    one, first = timed(run)
    service.add_workers(1)
    two, second = timed(run)
    assert first == second
    print(f"DTW: {one:.1f} s on one worker, {two:.1f} s on two, {one / two:.2f}x\n")


def many_stored_jobs(name, service, database_url):
    api, engine = service.api, sa.create_engine(database_url)
    job = api.run(SMALL)
    paths = [job, "/jobs?limit=3", "/jobs?limit=3&status=succeeded", "/jobs?status=failed"]

    def medians():
        api.wait_for_progress(load := api.submit(LONG), 0.05)
        found = [
            statistics.median(timed(lambda p=p: api.get(p))[0] for _ in range(200)) for p in paths
        ]
        api.delete(load)
        return found

    for _ in range(2):  # so that a page is as full before as after
        api.run(SMALL)
    empty = medians()
    with engine.begin() as connection:
        template = connection.execute(jobs.select().where(jobs.c.id == job[-32:])).one()._asdict()
        del template["number"]
        connection.execute(jobs.insert(), [template | {"id": new_id()} for _ in range(100_000)])
    for path, before, after in zip(paths, empty, medians(), strict=True):
        shown = path.replace(job, "/jobs/{id}")
        print_row(
            name, shown, f"{before * 1e3:.1f}", f"{after * 1e3:.1f}", f"{after / before:.2f}x"
        )


def main():
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        with Production(Path(folder), threads=1) as service:
            two_workers(service)
            print_row("Mode", "Request", "Empty, ms", "100,000 jobs, ms", "Ratio", header=True)
            many_stored_jobs("production", service, service.database_url)
        with Embedded(Path(folder)) as service:
            many_stored_jobs("embedded", service, f"sqlite:///{service.folder}/trajecta.db")


if __name__ == "__main__":
    main()
