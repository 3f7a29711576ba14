"""Running the API, alone or with a worker that it looks after."""

import contextlib
import gc
import ipaddress
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from types import FrameType

import filelock
import psutil
import sqlalchemy as sa
import uvicorn

from trajecta.errors import InputError
from trajecta_api.app import create_app
from trajecta_cli.backend import migrated_backend
from trajecta_shared import keys, leases, worker_store
from trajecta_shared.backend import Backend
from trajecta_shared.settings import Settings
from trajecta_worker.watchdog import Watchdog, kill_family


def serve_embedded(host: str, port: int) -> None:
    backend = migrated_backend()
    with _only_user_of_folder(backend.settings):
        listener = listen(backend, host, port)
        with _supervised_worker(backend):
            serve_api(backend, listener)


def listen(backend: Backend, host: str, port: int) -> socket.socket:
    family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    if not ipaddress.ip_address(address[0]).is_loopback and not any(
        key.hash for key in keys.listed(backend)
    ):
        raise InputError(
            "Beyond loopback the service needs a key. Run `trajecta keys create NAME`, with "
            f"TRAJECTA_DATA_DIR={backend.settings.folder} and the service's other settings."
        )
    backend.settings.allowed_hosts.append(f"[{host}]" if ":" in host else host.lower())
    listener = socket.create_server(address, family=family, backlog=1024)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve_api(backend: Backend, listener: socket.socket) -> None:
    app = create_app(backend)
    # Large requests pass through temporary files, which are patient data too.
    backend.settings.folder.mkdir(parents=True, exist_ok=True)
    tempfile.tempdir = str(backend.settings.folder)
    sys.setswitchinterval(0.001)  # a poll takes the GIL many times, and waits this long for each

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            app.state.stopping.set()  # ends the requests that wait for a job
            self.should_exit = True

    host, port = listener.getsockname()[:2]
    host = f"[{host}]" if ":" in host else host
    print(
        f"Trajecta is at http://{host}:{port} (API reference: /docs). Ctrl-C stops it.", flush=True
    )
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=10)
    gc.freeze()  # or each full collection would walk all that the libraries have loaded
    Server(config).run([listener])


@contextlib.contextmanager
def _only_user_of_folder(settings: Settings) -> Iterator[None]:
    settings.folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(settings.folder / "trajecta.lock", mode=0o600).acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(f"Another service is using {settings.folder}.") from None
    with lock:
        yield


@contextlib.contextmanager
def _supervised_worker(backend: Backend) -> Iterator[None]:
    """Keep a worker running for the length of the block."""
    stop = threading.Event()

    def supervise() -> None:
        while not stop.is_set():
            if backend.settings.database_url is None:  # ours is the only worker there can be
                with contextlib.suppress(sa.exc.OperationalError):
                    worker_store.forget_all(backend)
                    leases.release(backend, sa.true(), leases.TOO_OFTEN)
            command = [sys.executable, "-Pm", "trajecta_worker"]
            with psutil.Popen(command, stdin=subprocess.PIPE) as worker:
                watchdog = Watchdog(backend.settings.lease_seconds)
                while worker.poll() is None and not stop.wait(0.1):
                    watchdog.check([worker])
                assert worker.stdin is not None
                worker.stdin.close()
                with contextlib.suppress(psutil.TimeoutExpired):
                    worker.wait(15)
                kill_family(worker)
            stop.wait(0.5)

    supervisor = threading.Thread(target=supervise)
    supervisor.start()
    try:
        yield
    finally:
        stop.set()
        supervisor.join()
