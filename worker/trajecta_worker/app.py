"""The Celery app: one task, a process per slot, and what happens as they start and stop."""

import functools
import gc
import logging
import os
import resource
import sys
import threading
import time
import warnings
from typing import Any

import psutil
import sqlalchemy as sa
from celery import signals
from celery.exceptions import SecurityWarning

from trajecta_shared import leases, logs, reconciler, worker_store
from trajecta_shared.backend import Backend
from trajecta_shared.queue import TASK, make_celery
from trajecta_shared.settings import Settings
from trajecta_shared.tables import steps
from trajecta_worker.runner import run_ready_steps
lazy from trajecta.warmup import warm_up

ID_VARIABLE = "TRAJECTA_WORKER_ID"  # how the slots learn which worker they belong to
THREAD_ROOM = 2**27  # for the stack and buffers that a thread reserves and barely touches

app = make_celery(Settings())
app.conf.worker_proc_alive_timeout = 600  # the very first start compiles the kernels


@functools.cache
def _backend() -> Backend:
    return Backend.open(Settings())


@app.task(name=TASK)  # type: ignore[untyped-decorator]
def work() -> None:
    run_ready_steps(_backend(), os.environ[ID_VARIABLE])


def run_worker(parent: int | None = None) -> None:
    """Work until SIGTERM or Ctrl-C, or until the process `parent` is gone."""
    if parent:
        _exit_with(parent)
    os.environ[ID_VARIABLE] = worker_store.register(_backend())
    # Celery's warning about root is about pickled messages, which this app does not accept.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    slots = _backend().settings.slot_count
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.start(["--quiet", "worker", "--pool=prefork", f"--concurrency={slots}", *quiet])


@signals.setup_logging.connect  # type: ignore[untyped-decorator]
def _set_up_logging(**_: Any) -> None:
    logs.configure(_backend().settings.log_level)


@signals.worker_process_init.connect  # type: ignore[untyped-decorator]
def _start_slot(**_: Any) -> None:
    _exit_with(os.getppid())
    logs.configure(_backend().settings.log_level)
    backend, worker = _backend(), os.environ[ID_VARIABLE]
    warm_up()
    gc.freeze()  # or each full collection would walk all that the libraries have loaded
    _cap_memory(backend.settings.job_memory + THREAD_ROOM * backend.settings.threads)

    def check_in() -> None:
        worker_store.mark_alive(backend, worker)
        # A slot that died beside us need not wait for its lease to run out.
        ours = steps.c.worker == worker
        with backend.db.read() as connection:
            processes = connection.scalars(sa.select(steps.c.process).where(ours)).all()
        if dead := [process for process in processes if not psutil.pid_exists(process)]:
            leases.release_lost(backend, ours & steps.c.process.in_(dead))

    reconciler.repeat(check_in, backend.settings.lease_seconds / 4, threading.Event())
    backend.waker.wake()  # for whatever became ready while no worker was there


@signals.worker_shutting_down.connect  # type: ignore[untyped-decorator]
def _hand_work_back(**_: Any) -> None:
    def hand_back() -> None:
        count = leases.hand_back(_backend(), os.environ[ID_VARIABLE])
        logging.getLogger(__name__).info("Stopping; %d steps handed back.", count)

    threading.Thread(target=hand_back).start()  # this is a signal handler, which must not wait


def _cap_memory(allowed: int) -> None:
    """Past this, a step gets a clean MemoryError instead of taking the machine down."""
    if sys.platform == "linux":  # RLIMIT_AS would also count files that are mapped
        cap = psutil.Process().memory_info().data + allowed
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (cap if hard < 0 else min(cap, hard), hard))


def _exit_with(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
