"""Work that a request waits for. The API does it if it is small, and a worker otherwise."""

import contextlib
import functools
import hashlib
import json
from typing import IO, Any, ClassVar, Literal

from pydantic import BaseModel, Field

from trajecta.advice.preview import preview
from trajecta.advice.suggestions import suggest_for
from trajecta.analysis import Result
from trajecta.errors import InputError
from trajecta.io.cost import is_plain_text, reading_memory
from trajecta.io.reading import read_file
from trajecta.io.writing import to_csv, to_json, to_zip
from trajecta.registry import parse_spec
from trajecta.schema import read_json
from trajecta.simulate.examples import example_named
from trajecta.statistics.agreement import Agreement
from trajecta_shared import dataset_store, examinations, job_store, records, result_store
from trajecta_shared.backend import Backend

SMALL = 2**25  # bytes of memory
BY_JSON, BY_KEPT, BY_LOADED = 5, 10, 3  # for each byte of a spec, a job's files, or a dataset
BY_JSON_VALUE = 250


class Task(BaseModel):
    """Its fields go to the database, so patient data comes as its `body` instead."""

    kinds: ClassVar[dict[str, type[Task]]] = {}

    owner: str
    id: str = Field(default_factory=records.new_id)

    def __init_subclass__(cls) -> None:
        Task.kinds[cls.__name__] = cls

    def reads(self) -> list[str]:
        """The jobs and datasets that its answer is made from."""
        return []

    def memory(self, backend: Backend, body: IO[bytes]) -> int:
        raise NotImplementedError

    def is_small(self, memory: int, body: IO[bytes]) -> bool:
        return memory <= SMALL

    def run(self, backend: Backend, body: IO[bytes]) -> bytes:
        """It may be run again, so the rows of a new job or dataset are left to the API."""
        raise NotImplementedError


class ReadUpload(Task):
    """Answers with a `dataset_store.Saved`."""

    sheet: str | None
    atlas: str | None

    def memory(self, backend: Backend, body: IO[bytes]) -> int:
        return reading_memory(body)

    def is_small(self, memory: int, body: IO[bytes]) -> bool:
        return memory <= SMALL and is_plain_text(body)

    def run(self, backend: Backend, body: IO[bytes]) -> bytes:
        dataset = read_file(body, self.sheet, self.atlas)
        return _json(dataset_store.save(backend, records.new_id(), dataset, self.id, body))


class Submission(BaseModel):
    request: job_store.Request
    checked: job_store.Checked | None  # None for a request that has come before


class CheckJob(Task):
    """Answers with a `Submission`."""

    key: str | None  # the hash of its Idempotency-Key
    webhook: str | None

    def memory(self, backend: Backend, body: IO[bytes]) -> int:
        body.seek(0)
        blocks = iter(lambda: body.read(2**18), b"")
        memory = sum(
            BY_JSON * len(each) + BY_JSON_VALUE * sum(map(each.count, b",[{")) for each in blocks
        )
        if memory > SMALL:
            return memory
        body.seek(0)
        spec = read_json(body.read())
        return memory + _of_models(backend, self.owner, spec)

    def run(self, backend: Backend, body: IO[bytes]) -> bytes:
        spec = parse_spec(given := read_json(body.read()))
        request = job_store.Request(
            self.key, self.key and hashed([given, self.webhook]), self.webhook
        )
        if job_store.repeated(backend, self.owner, request):
            return _json(Submission(request=request, checked=None))
        checked = job_store.check(backend, self.owner, spec, self.id, example_named(spec.dataset))
        return _json(Submission(request=request, checked=checked))


class Advise(Task):
    """The body is a draft of a spec."""

    advice: Literal["suggestions", "preview"]
    datasets: list[str]  # the draft's own, and any second table

    def reads(self) -> list[str]:
        return self.datasets

    def memory(self, backend: Backend, body: IO[bytes]) -> int:
        inputs, loaded = job_store.StoredInputs(backend, self.owner), 0
        for each in self.datasets:
            with contextlib.suppress(InputError):  # a draft may be unfinished
                loaded += inputs.summary(each).memory
        return BY_LOADED * loaded + _of_models(backend, self.owner, _draft(body))

    def run(self, backend: Backend, body: IO[bytes]) -> bytes:
        draft, inputs = _draft(body), job_store.StoredInputs(backend, self.owner)
        load = functools.cache(inputs.dataset)
        if self.advice == "suggestions":
            return _json(suggest_for(draft, load))
        if (spec := parse_spec(draft)).dataset is None:
            raise InputError("A preview needs an uploaded dataset.", field="dataset")
        return _json(preview(spec, inputs, load))


class OfResult(Task):
    job: str
    model: str | None

    def reads(self) -> list[str]:
        return [self.job]

    def memory(self, backend: Backend, body: IO[bytes]) -> int:
        return BY_KEPT * sum(result_store.size(backend, self.owner, job) for job in self.reads())

    def run(self, backend: Backend, body: IO[bytes]) -> bytes:
        return self.answer(backend, examinations.result(backend, self.owner, self.job))

    def answer(self, backend: Backend, result: Result) -> bytes:
        raise NotImplementedError


class DescribeModel(OfResult):
    def answer(self, backend: Backend, result: Result) -> bytes:
        return _json(result.about(self.model))


class SaveModel(OfResult):
    def answer(self, backend: Backend, result: Result) -> bytes:
        return _json(result.saved_model(self.model))


class NameDistances(OfResult):
    def answer(self, backend: Backend, result: Result) -> bytes:
        return result.distances_artifact(self.model).name.encode()


class Overview(BaseModel):
    verdict: str | None = Field(description="Null if the analysis gives none.")
    finding: list[str] = Field(description="The paragraphs that the report begins with.")
    warnings: list[str] = Field(description="What a reader must know.")
    table_names: list[str] = Field(description="The tables that can be asked for.")
    models: dict[str, str] = Field(description="The best few, by id.")


class Summarise(OfResult):
    def answer(self, backend: Backend, result: Result) -> bytes:
        about = result.about(self.model)
        overview = Overview(
            verdict=about.verdict,
            finding=result.finding(self.model),
            warnings=about.warnings,
            table_names=about.table_names,
            models=result.model_names(),
        )
        return _json(overview)


class Compare(OfResult):
    other: str
    other_model: str | None

    def reads(self) -> list[str]:
        return [self.job, self.other]

    def answer(self, backend: Backend, result: Result) -> bytes:
        other = result_store.kept(backend, self.owner, self.other)
        return _json(Agreement.of(result.labels(self.model), other.labels(self.other_model)))


class WriteTable(OfResult):
    name: str
    as_json: bool

    def answer(self, backend: Backend, result: Result) -> bytes:
        return (to_json if self.as_json else to_csv)(result.table(self.name, self.model))


class WriteReport(OfResult):
    form: Literal["html", "docx", "svg"]

    def is_small(self, memory: int, body: IO[bytes]) -> bool:
        return memory <= SMALL and self.form == "html"  # drawing figures takes seconds

    def answer(self, backend: Backend, result: Result) -> bytes:
        if self.form == "html":
            return result.report(self.model).encode()
        return (
            result.docx(self.model) if self.form == "docx" else to_zip(result.figures(self.model))
        )


def hashed(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _json(value: BaseModel) -> bytes:
    return value.model_dump_json().encode()


def _draft(body: IO[bytes]) -> dict[str, Any]:
    body.seek(0)
    return dict(json.load(body))


def _of_models(backend: Backend, owner: str, spec: object) -> int:
    """Checking an `assign` loads the earlier job's model."""
    earlier = spec.get("job") if isinstance(spec, dict) else None
    return BY_KEPT * result_store.size(backend, owner, str(earlier)) if earlier else 0
