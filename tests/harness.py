"""Real Trajecta processes on loopback, for the tests and the benchmarks."""

import contextlib
import io
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time

import httpx
import pandas as pd
import psutil
import pytest

TRAJECTA = [sys.executable, "-m", "trajecta_cli"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60, pause=0.02):
    """Returns the condition's first true value."""
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, f"still false after {seconds} s"
        time.sleep(pause)
    return value


def environment(**settings):
    clean = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("TRAJECTA_", "AWS_"))
    }
    return clean | {f"TRAJECTA_{name.upper()}": str(value) for name, value in settings.items()}


def problem(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    return response.json()["detail"]


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextlib.contextmanager
def _mounted(folder, *options):
    folder.mkdir(exist_ok=True)
    if not shutil.which("mount") or subprocess.run(["mount", *options, folder]).returncode:
        pytest.skip("no permission to mount")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def small_disk(folder, size):
    return _mounted(folder, "-t", "tmpfs", "-o", f"size={size}", "tmpfs")


def read_only(folder):
    return _mounted(folder, "-o", "bind,ro", folder)


@contextlib.contextmanager
def filled(disk):
    """To the last byte."""
    with (disk / "filling").open("wb", buffering=0) as file, contextlib.suppress(OSError):
        while True:
            file.write(bytes(2**20))
    try:
        yield
    finally:
        (disk / "filling").unlink()


class Process:
    """A command in a process group of its own, which is all that its signals reach."""

    def __init__(self, command, log, env=None, **options):
        self._options = {"args": [str(word) for word in command], "env": env, **options}
        self.log = log
        self.start()

    def start(self):
        with self.log.open("a") as output:
            self.popen = subprocess.Popen(
                **self._options, stdout=output, stderr=output, start_new_session=True
            )

    def family(self):
        """The process and all that it has started."""
        with contextlib.suppress(psutil.NoSuchProcess):
            top = psutil.Process(self.popen.pid)
            return [top, *top.children(recursive=True)]
        return []

    def signal(self, number):
        if self.popen.poll() is None:
            os.killpg(self.popen.pid, number)

    def kill(self):
        family = self.family() if self.popen.poll() is None else []
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGKILL)
        self.popen.wait()
        wait_until(lambda: not any(map(is_running, family)))


class Api(httpx.Client):
    def __init__(self, port, **options):
        super().__init__(
            base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False, **options
        )

    def answers(self, path="/readyz"):
        with contextlib.suppress(httpx.TransportError):
            return self.get(path).status_code == 200
        return False

    def upload(self, data):
        if isinstance(data, pd.DataFrame):
            data = data.to_csv(index=False).encode()
        response = self.post("/datasets", files={"file": ("upload", data)})
        assert response.status_code == 201, response.text
        return response.json()["id"]

    def submit(self, spec):
        response = self.post("/jobs", json=spec)
        assert response.status_code == 202, response.text
        return response.headers["Location"]

    def wait(self, job, minutes=10):
        for _ in range(minutes):
            state = self.get(job, headers={"Prefer": "wait=60"}).json()
            if state["status"] not in ("queued", "running"):
                return state
        raise AssertionError(f"the job did not end: {state['status']}, {state['stage']}")

    def run(self, spec):
        state = self.wait(job := self.submit(spec))
        assert state["status"] == "succeeded", state["error"]
        return job

    def labels(self, job, **query):
        text = self.get(f"{job}/labels", params=query).raise_for_status().text
        return pd.read_csv(io.StringIO(text), dtype={"patient": str})

    def wait_for_progress(self, job, share):
        wait_until(lambda: self.get(job).json()["progress"] > share)


class Embedded:
    """`trajecta serve`."""

    def __init__(self, folder, **settings):
        self.folder, self.port = folder / "data", free_port()
        self.settings = {"data_dir": self.folder, **settings}
        command = [*TRAJECTA, "serve", "--port", self.port]
        self.env = environment(**self.settings)
        self.server = Process(command, folder / "serve.log", self.env)
        self.api = Api(self.port)

    def __enter__(self):
        try:
            wait_until(lambda: self.server.popen.poll() is not None or self.api.answers(), 180)
            assert self.server.popen.poll() is None, self.logs()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.api.close()
        self.server.kill()

    def family(self):
        return self.server.family()

    def sql(self, statement, *values):
        with contextlib.closing(sqlite3.connect(self.folder / "trajecta.db", timeout=30)) as db, db:
            return db.execute(statement, values).fetchall()

    def slot_of(self, job):
        """The process that is running one of the job's steps."""
        running = "SELECT process FROM steps WHERE state = 'running' AND job_id = ?"
        return psutil.Process(wait_until(lambda: self.sql(running, job[-32:]))[0][0])

    def store_refusing(self, *_):
        return read_only(self.folder / "artifacts")

    def command(self, *arguments):
        return subprocess.check_output([*TRAJECTA, *arguments], env=self.env, text=True).strip()

    def logs(self):
        return self.server.log.read_text()
