"""Jobs under fire: python -m tests.drill [JOBS] [FAULTS] [SEED]

Posts jobs to a production service of its own while it kills and freezes workers, kills the API,
wipes Redis and restarts PostgreSQL. Each job must end once, with the labels of an undisturbed run.
"""

import contextlib
import itertools
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil

import trajecta
from tests.examples import walks
from tests.harness import wait_until
from tests.production import Production

LEASE = 2
SPECS = [
    {"series": walks(40, 8, seed=0), "methods": [{"k": 2}]},
    {
        "series": walks(60, 12, seed=1),
        "methods": [{"algorithm": "hierarchical"}],
        "evidence": False,
    },
    {"series": walks(70, 700, seed=2), "methods": [{"radius": None}], "evidence": False},
    {"series": walks(200, 20, seed=3), "evidence": False},
]


def busy_slot(service, rng):
    """A worker and its process that hold a step; or, if there is no work, any worker."""
    # Not a step that was hit before: three hits make it a job that kills its workers.
    query = "SELECT process FROM steps WHERE lease_until > date_part('epoch', now()) AND losses = 0"

    def find():
        ids = service.sql(query).split()
        return [(w, p) for w in service.workers for p in w.family() if str(p.pid) in ids]

    with contextlib.suppress(AssertionError):
        return rng.choice(wait_until(find, 15))
    worker = rng.choice(service.workers)
    return worker, worker.family()[-1]


def kill_worker(_, worker, __):
    worker.kill()
    worker.start()


def kill_slot(_, __, slot):
    with contextlib.suppress(psutil.NoSuchProcess):
        slot.kill()


def freeze_worker(_, worker, __):
    worker.signal(signal.SIGSTOP)
    time.sleep(LEASE * 1.7)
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


FAULTS = [kill_worker, wipe_redis, freeze_worker, kill_api, kill_slot, restart_postgres]


def persist(request):
    """As a client should: the same request again until there is an answer."""

    def answered():
        with contextlib.suppress(httpx.TransportError):
            return (response := request()).status_code != 503 and response

    return wait_until(answered, 120, 0.2).raise_for_status()


def drill(service, jobs, faults, seed=0):
    rng, api, done = random.Random(seed), service.api, []
    released = threading.Semaphore(0)
    expected = [trajecta.run(spec).labels().to_csv(index=False) for spec in SPECS]

    def post(number):
        released.acquire()
        spec, headers = SPECS[number % len(SPECS)], {"Idempotency-Key": f"drill-{number}"}
        return persist(lambda: api.post("/jobs", json=spec, headers=headers)).headers["Location"]

    with ThreadPoolExecutor(2) as clients:
        posting = clients.map(post, range(jobs))
        try:
            for fault in itertools.islice(itertools.cycle(FAULTS), faults):
                released.release(max(1, jobs // faults))  # so that each fault meets work
                fault(service, *busy_slot(service, rng))
                done.append(fault.__name__)
                for worker in service.workers:
                    if worker.popen.poll() is not None:  # as Compose would
                        worker.start()
        finally:
            released.release(jobs)
        paths = list(posting)
    wait_until(lambda: service.sql("SELECT count(*) FROM steps") == "0", 900, 1)

    outcomes = service.sql("SELECT status, error::text, count(*) FROM jobs GROUP BY 1, 2")
    assert outcomes == f"succeeded||{jobs}", outcomes
    for number, path in enumerate(paths):
        assert (
            persist(lambda path=path: api.get(f"{path}/labels")).text
            == expected[number % len(SPECS)]
        )
    assert service.sql("SELECT count(*), max(times) FROM endings") == f"{jobs}|1"
    return Counter(done)


@contextlib.contextmanager
def drilled_service(folder):
    with Production(folder, workers=2, threads=1, lease_seconds=LEASE) as service:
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


def main(jobs=500, faults=54, seed=0):
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder, drilled_service(Path(folder)) as service:
        counts = drill(service, jobs, faults, seed)
    print(f"{jobs} jobs ended once with the right labels, in {time.monotonic() - started:.0f} s.")
    print(f"{faults} faults: {dict(counts)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
