"""A worker: the Celery app that hears of new work, and what happens as it starts and stops."""

import contextlib
import gc
import signal
import threading
import warnings

import psutil
from celery.exceptions import SecurityWarning

from trajecta_shared import logs, worker_store
from trajecta_shared.backend import Backend
from trajecta_shared.errors import OUTAGES
from trajecta_shared.periodic import repeat
from trajecta_shared.queue import TASK, make_celery
from trajecta_shared.settings import Settings
from trajecta_worker.dispatcher import Dispatcher
from trajecta_worker.watchdog import Watchdog, kill_family

LOOK_SECONDS = 1


def run_worker(stop: threading.Event) -> None:
    """Work until `stop` is set, or until SIGTERM."""
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    backend = Backend.open(settings := Settings())
    logs.configure(settings.log_level)
    dispatcher = Dispatcher(backend, worker := worker_store.register(backend))
    watchdog, ours, warm = Watchdog(settings.lease_seconds), psutil.Process(), threading.Event()

    def check_in() -> None:
        if not warm.is_set():
            dispatcher.pool.give_back(dispatcher.pool.take())  # which waits for the warm-up
            warm.set()
        dispatcher.pool.end_idle()
        worker_store.mark_alive(backend, worker)

    repeat(lambda: watchdog.check(ours.children(recursive=True)), settings.lease_seconds / 4, stop)
    repeat(check_in, settings.lease_seconds / 4, stop)
    repeat(dispatcher.start_ready_steps, LOOK_SECONDS, stop)
    threading.Thread(target=_consume, args=(settings, dispatcher), daemon=True).start()
    gc.freeze()  # or each full collection would walk all that the libraries have loaded
    try:
        with contextlib.suppress(KeyboardInterrupt):
            while not stop.wait(0.2):  # on Windows, a wait without end hears no Ctrl-C
                pass
        dispatcher.stop()
    finally:
        for child in ours.children():
            kill_family(child)


def _consume(settings: Settings, dispatcher: Dispatcher) -> None:
    app = make_celery(settings)

    @app.task(name=TASK)  # type: ignore[untyped-decorator]
    def work() -> None:
        with contextlib.suppress(*OUTAGES):  # we look again within a second
            dispatcher.start_ready_steps()

    # Celery's warning about root is about pickled messages, which this app does not accept.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    quiet = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
    app.WorkController(pool_cls="solo", concurrency=1, use_eventloop=False, **quiet).start()
