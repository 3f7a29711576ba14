"""Getting a task's answer without letting it hold up other requests, or fill the memory."""

import contextlib
import io
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from typing import IO, Annotated

import anyio
import pyarrow as pa
from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from trajecta.errors import NotFoundError
from trajecta_api.waiting import wait
from trajecta_shared import erasing, records, result_store, task_store, worker_store
from trajecta_shared.artifacts import BLOCK
from trajecta_shared.backend import Backend
from trajecta_shared.errors import OUTAGES, Problem, ProblemError
from trajecta_shared.tables import ACTIVE
from trajecta_shared.tasks import Task

NO_WORKER = Problem.of(503, "This request needs a worker, and none is there. Try again shortly.")


class Tasks:
    """What all requests share. Few small tasks run at once, and one key cannot take them all."""

    def __init__(self) -> None:
        self.threads = anyio.CapacityLimiter(5)
        self.turns: dict[str, anyio.Semaphore] = defaultdict(lambda: anyio.Semaphore(2))
        self.at_workers: set[str] = set()


class Offloader:
    """One request's. What it has asked of workers is erased when that ends."""

    def __init__(self, request: Request) -> None:
        self._request, self._stopping = request, request.app.state.stopping
        self._shared: Tasks = request.app.state.tasks
        self._backend: Backend = request.app.state.backend
        self._asked: list[Task] = []
        self._files = contextlib.ExitStack()

    async def answer(self, task: Task, body: IO[bytes] | None = None) -> bytes:
        answer = await self._done(task, body or io.BytesIO())
        return answer if isinstance(answer, bytes) else await run_in_threadpool(answer.read)

    async def response(
        self, task: Task, media_type: str, headers: Mapping[str, str] | None = None
    ) -> Response:
        """For an answer that may be large."""
        if isinstance(answer := await self._done(task, io.BytesIO()), bytes):
            return Response(answer, 200, headers, media_type)
        return streamed(answer, media_type, headers or {})

    async def stream(self, job_id: str, artifact: str) -> IO[bytes]:
        backend = self._backend
        file = await run_in_threadpool(
            result_store.read, backend, job_id, artifact, backend.files.open
        )
        return self._files.enter_context(file)

    async def aclose(self) -> None:
        self._files.close()
        while self._asked:
            task = self._asked.pop()
            self._shared.at_workers.discard(task.id)  # so if erasing fails, the reconciler follows
            with contextlib.suppress(NotFoundError, ProblemError, *OUTAGES):
                await run_in_threadpool(erasing.erase_job, self._backend, task.owner, task.id)

    async def _done(self, task: Task, body: IO[bytes]) -> bytes | IO[bytes]:
        def if_small() -> bytes | int:
            """Or else its memory."""
            if not task.is_small(memory := task.memory(self._backend, body), body):
                return memory
            body.seek(0)
            try:
                return task.run(self._backend, body)
            finally:
                if memory > 2**20:  # or each thread would keep the most that it ever needed
                    pa.default_memory_pool().release_unused()
                    pa.system_memory_pool().release_unused()

        async with self._shared.turns[task.owner]:
            found = await anyio.to_thread.run_sync(if_small, limiter=self._shared.threads)
        return found if isinstance(found, bytes) else await self._by_worker(task, found, body)

    async def _by_worker(self, task: Task, memory: int, body: IO[bytes]) -> IO[bytes]:
        backend, task = self._backend, task.model_copy(update={"id": records.new_id()})
        self._asked.append(task)
        self._shared.at_workers.add(task.id)
        job = await run_in_threadpool(task_store.submit, backend, task, memory, body)
        while job.status in ACTIVE:
            job = await wait(self._request, backend, job, backend.settings.lease_seconds)
            if job.status in ACTIVE and not await self._is_worth_waiting():
                raise ProblemError(NO_WORKER)
        if job.status != "succeeded":
            raise ProblemError(Problem(**job.error))
        return await self.stream(task.id, task_store.ANSWER)

    async def _is_worth_waiting(self) -> bool:
        if self._stopping.is_set() or await self._request.is_disconnected():
            return False
        return await run_in_threadpool(worker_store.any_expected, self._backend)


def streamed(file: IO[bytes], media_type: str, headers: Mapping[str, str]) -> Response:
    """With its length, so that a client notices if it breaks off."""
    length = {"Content-Length": str(file.seek(0, io.SEEK_END))}
    file.seek(0)
    return StreamingResponse(
        iter(lambda: file.read(BLOCK), b""), 200, {**headers, **length}, media_type
    )


async def _offloader(request: Request) -> AsyncIterator[Offloader]:
    async with contextlib.aclosing(offloader := Offloader(request)):
        yield offloader


Offloading = Annotated[Offloader, Depends(_offloader)]
