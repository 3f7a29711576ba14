"""Running the API, alone or with a worker that it looks after."""

import contextlib
import fcntl
import gc
import ipaddress
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from types import FrameType

import sqlalchemy as sa
import uvicorn

from trajecta.errors import InputError
from trajecta_api.app import create_app
from trajecta_cli.backend import migrated_backend
from trajecta_shared import keys, leases, worker_store
from trajecta_shared.backend import Backend
from trajecta_shared.settings import Settings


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
    with (settings.folder / "trajecta.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another service is using {settings.folder}.") from None
        yield


@contextlib.contextmanager
def _supervised_worker(backend: Backend) -> Iterator[None]:
    """Keep a worker running for the length of the block."""
    stop = threading.Event()

    def supervise() -> None:
        # The worker inherits this, so Ctrl-C reaches it only through us, and only once.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        while not stop.is_set():
            if backend.settings.database_url is None:  # ours is the only worker there can be
                with contextlib.suppress(sa.exc.OperationalError):
                    worker_store.forget_all(backend)
                    leases.release_lost(backend, sa.true())
            worker = subprocess.Popen([sys.executable, "-Pm", "trajecta_worker", str(os.getpid())])
            while worker.poll() is None and not stop.wait(0.1):
                pass
            worker.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                worker.wait(15)
            worker.kill()
            worker.wait()
            stop.wait(0.5)

    supervisor = threading.Thread(target=supervise)
    supervisor.start()
    try:
        yield
    finally:
        stop.set()
        supervisor.join()
