"""Running a job on a service, through its public API."""

import contextlib
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import httpx

from trajecta.errors import InputError


class Client:
    def __init__(self, url: str) -> None:
        is_local = httpx.URL(url).host in ("localhost", "127.0.0.1", "::1")
        key = os.environ.get("TRAJECTA_API_KEY", "").strip()
        if not (key.isascii() and key.isprintable()):  # httpx would refuse it, and quote it
            raise InputError("TRAJECTA_API_KEY is not a key.")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._http = httpx.Client(
            base_url=url, headers=headers, timeout=600, trust_env=not is_local
        )

    def upload(self, path: Path, query: dict[str, str] | None = None) -> str:
        with path.open("rb") as file:
            return str(self._json("POST", "/datasets", params=query, files={"file": file})["id"])

    def get(self, path: str) -> Any:
        return self._json("GET", path)

    def download(self, path: str, target: Path) -> None:
        while True:
            with self._answer("GET", path) as response:
                if response.status_code != 202:  # or else it has waited a minute for a worker
                    with target.open("wb") as file:
                        return file.writelines(response.iter_bytes())

    def run(self, spec: dict[str, Any], progress: Callable[[float, str], None]) -> str:
        """Returns the path of the job, once it has succeeded."""
        job = self._json("POST", "/jobs", content=json.dumps(spec))
        with self._cancelled_on_interrupt(path := f"/jobs/{job['id']}"):
            while job["status"] in ("queued", "running"):
                progress(job["progress"], job["stage"] or "waiting for a worker")
                job = self._json("GET", path, headers={"Prefer": "wait=1"})
        if job["status"] != "succeeded":
            raise InputError(job["error"]["detail"] if job["error"] else "The job was cancelled.")
        return path

    @contextlib.contextmanager
    def _cancelled_on_interrupt(self, path: str) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            with contextlib.suppress(InputError):
                self._json("POST", f"{path}/cancel")
            raise

    def _json(self, method: str, path: str, **options: Any) -> Any:
        with self._answer(method, path, **options) as response:
            return json.loads(response.read())

    @contextlib.contextmanager
    def _answer(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        """A successful answer, whose body has not been read yet."""
        try:
            with self._http.stream(method, path, **options) as response:
                if "problem+json" in response.headers.get("content-type", ""):
                    raise InputError(json.loads(response.read())["detail"])
                if not response.is_success:
                    raise InputError(f"The service answered {response.status_code}.")
                yield response
        except httpx.TransportError as error:
            raise InputError(f"The service cannot be reached: {error}") from None
