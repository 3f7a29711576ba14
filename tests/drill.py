"""Jobs under fire: python -m tests.drill FOLDER [JOBS] [FAULTS] [SEED] [s3]

Posts jobs of every analysis to a production service of its own, while it kills and freezes
workers and slots, kills the API, wipes Redis, crashes PostgreSQL, fills the disk and makes the file
store refuse. Each job must end once, with the table of an undisturbed run, and nothing may be left
behind. The logs of all processes and the times of the faults stay in FOLDER. It needs root.
"""

import contextlib
import functools
import gzip
import itertools
import math
import random
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import httpx
import psutil

from tests.examples import SIMPLE, two_groups, walks
from tests.harness import filled, small_disk, wait_until
from tests.production import Production
from tests.scans import scans_zip
from trajecta.simulate.fluctuations import NETWORKS, simulate_fluctuations
from trajecta.simulate.states import simulate_states

LEASE = 2
BACKLOG = "SELECT count(DISTINCT job_id) FROM steps"


def kinds_of_job(api):
    """Each spec, and the table that it is judged by."""
    plain = {"series": walks(40, 8), "methods": [{"k": 2}]}
    visits = SIMPLE | {"dataset": api.upload(two_groups(120))}
    states = {"analysis": "connectivity_states", "classify": None, "control": "control"}
    states["dataset"] = api.upload(scans_zip(*simulate_states(12, 60, 5)))
    fluctuations = {"analysis": "connectivity_fluctuations", "networks": NETWORKS, "windows": [15]}
    fluctuations |= {"control": "control", "validation": "half_split", "trials": 0}
    table, scans = simulate_fluctuations(2, 90)
    fluctuations["dataset"] = api.upload(scans_zip(table, scans))
    cohorts = [
        plain,
        {
            "series": walks(60, 12, seed=1),
            "methods": [{"algorithm": "hierarchical"}],
            "evidence": False,
        },
        {"series": walks(30, 700, seed=2), "methods": [{"radius": None}], "evidence": False},
        visits | {"sample_size": 100, "methods": [{"k": 2}]},
        visits | {"analysis": "latent_classes", "methods": [{"k": 2, "starts": 3}]},
        {"analysis": "assign", "job": api.run(plain)[-32:], "series": walks(10, 8, seed=3)},
    ]
    return [(spec, "labels") for spec in cohorts * 3] + [
        (states, "sequences"),
        (fluctuations, "features"),
    ]


def busy_slot(service, rng):
    """A worker and its process that hold a step; or, if there is no work, any worker."""
    # Not until those that were hit are done: three hits make it a job that kills its workers.
    wait_until(
        lambda: not service.sql("SELECT 1 FROM steps WHERE losses > 0 AND state != 'done'"),
        120,
        0.2,
    )
    query = "SELECT process FROM steps WHERE lease_until > date_part('epoch', now())"

    def find():
        ids = service.sql(query).split()
        return [(w, p) for w in service.workers for p in w.family() if str(p.pid) in ids]

    with contextlib.suppress(AssertionError):
        return rng.choice(wait_until(find, 5, 0.05))
    return rng.choice(service.workers), None


def kill_worker(_, worker, __):
    worker.kill()
    worker.start()


def kill_slot(_, __, slot):
    with contextlib.suppress(psutil.NoSuchProcess):
        slot and slot.kill()


def freeze_slot(_, __, slot):
    with contextlib.suppress(psutil.NoSuchProcess):
        slot and slot.suspend()


def freeze_worker(_, worker, __):
    worker.signal(signal.SIGSTOP)
    time.sleep(LEASE * 1.4)
    worker.signal(signal.SIGCONT)


def kill_api(service, *_):
    service.processes["api"].kill()
    service.processes["api"].start()


def wipe_redis(service, *_):
    service.processes["redis"].kill()
    time.sleep(0.5)
    service.processes["redis"].start()


def restart_postgres(service, *_):
    (postgres := service.processes["postgres"]).signal(signal.SIGQUIT)  # no checkpoint: a crash
    postgres.popen.wait()
    postgres.start()
    wait_until(lambda: service.is_healthy("postgres"), pause=0.2)


def fill_disk(service, *_):
    with filled(service.folder):
        time.sleep(1)


def fail_file_store(service, *_):
    with service.store_refusing("PutObject", "GetObject", "DeleteObject"):
        time.sleep(1)


FAULTS = [kill_worker, fill_disk, freeze_slot, wipe_redis, fail_file_store]
FAULTS += [kill_slot, freeze_worker, restart_postgres, kill_api]


def persist(request, *arguments, accept=(), **options):
    """As a client should: the same request again until there is an answer."""

    def answered():
        with contextlib.suppress(httpx.TransportError):
            response = request(*arguments, **options)
            return response.status_code not in (503, 507) and response

    response = wait_until(answered, 300, 0.2)
    assert response.is_success or response.status_code in accept, response.text
    return response


def drill(service, jobs, faults, seed=0):
    rng, api, done = random.Random(seed), service.api, []
    kinds = kinds_of_job(api)
    expected = [
        api.get(f"{api.run(spec)}/tables/{table}").raise_for_status().text for spec, table in kinds
    ]
    service.sql("DELETE FROM endings")
    released, packed = threading.Semaphore(0), gzip.compress(two_groups().to_csv().encode())

    def post(number):
        released.acquire()
        submit = functools.partial(persist, api.post, "/jobs", json=kinds[number % len(kinds)][0])
        if number % 13 == 0:  # an upload that a worker reads, and a job that is erased as it runs
            dataset = persist(api.post, "/datasets", files={"file": packed}).headers["Location"]
            doomed = submit(headers={"Idempotency-Key": f"doomed-{number}"}).headers["Location"]
            for path in (dataset, doomed):
                persist(api.delete, path, accept=[404])
        return submit(headers={"Idempotency-Key": f"drill-{number}"}).headers["Location"]

    before = int(service.sql("SELECT count(*) FROM jobs"))
    with (
        ThreadPoolExecutor(3) as clients,
        (service.folder.parent / "faults.log").open("a", 1) as log,
    ):
        posting = clients.map(post, range(jobs))
        try:
            for fault in itertools.islice(itertools.cycle(FAULTS), faults):
                wait_until(lambda: api.answers() and int(service.sql(BACKLOG)) < 30, 300, 0.3)
                released.release(math.ceil(jobs / faults))  # so that each fault meets work
                worker, slot = busy_slot(service, rng)
                print(
                    datetime.now(UTC).isoformat(),
                    fault.__name__,
                    worker.log.stem,
                    slot and slot.pid,
                    file=log,
                )
                fault(service, worker, slot)
                done.append(fault.__name__)
                for worker in service.workers:
                    if worker.popen.poll() is not None:  # as Compose would
                        worker.start()
        finally:
            released.release(jobs)
        paths = list(posting)
    wait_until(lambda: service.sql(BACKLOG) == "0", 900, 1)
    wait_until(lambda: not service.sql("SELECT 1 FROM jobs WHERE wanted_until > 0"), 60, 1)

    outcomes = service.sql("SELECT status, error::text, count(*) FROM jobs GROUP BY 1, 2")
    assert outcomes == f"succeeded||{before + jobs}", outcomes
    assert (
        service.sql("SELECT count(*), max(times) FROM endings JOIN jobs USING (id)") == f"{jobs}|1"
    )
    for number, path in enumerate(paths):
        table = kinds[kind := number % len(kinds)][1]
        assert persist(api.get, f"{path}/tables/{table}").text == expected[kind], path
    check_nothing_is_left_behind(service)
    return Counter(done)


def check_nothing_is_left_behind(service):
    service.sql("UPDATE garbage SET due_at = 0")  # rather than wait for an hour
    wait_until(lambda: not service.sql("SELECT 1 FROM garbage LIMIT 1"), 120, 1)
    recorded = "SELECT path FROM artifacts UNION SELECT id || '/data' FROM datasets"
    assert not (stray := service.stored_files() ^ set(service.sql(recorded).split())), stray
    frozen = [each for each in service.family() if each.status() == psutil.STATUS_STOPPED]
    assert not frozen


@contextlib.contextmanager
def drilled_service(folder, jobs=100, s3=False):
    with (
        small_disk(folder / "data", f"{100 + jobs // 4}m"),
        Production(folder, workers=2, s3=s3, threads=1, lease_seconds=LEASE) as service,
    ):
        # The database itself counts how often each job is ended.
        service.sql(
            """CREATE TABLE endings (id text PRIMARY KEY, times int);
            CREATE FUNCTION note_ending() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                INSERT INTO endings VALUES (NEW.id, 1)
                ON CONFLICT (id) DO UPDATE SET times = endings.times + 1; RETURN NEW; END $$;
            CREATE TRIGGER ended AFTER UPDATE OF status ON jobs FOR EACH ROW
                WHEN (NEW.finished_at IS NOT NULL OR OLD.finished_at IS NOT NULL)
                EXECUTE FUNCTION note_ending()"""
        )
        yield service


def main(folder, jobs=5000, faults=504, seed=0, store=""):
    started = time.monotonic()
    (folder := Path(folder).absolute()).mkdir()
    with drilled_service(folder, int(jobs), store == "s3") as service:
        counts = drill(service, int(jobs), int(faults), int(seed))
    print(f"{jobs} jobs ended once with the right tables, in {time.monotonic() - started:.0f} s.")
    print(f"{faults} faults: {dict(counts)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
