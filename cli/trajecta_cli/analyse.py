"""`trajecta run`: one analysis, here or on a service, written to a folder."""

import contextlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress

from trajecta_cli.summary import print_summary

Report = Callable[[float, str], None]


def analyse(spec: dict[str, Any], file: Path | None, out: Path, server: str | None) -> None:
    out.mkdir(parents=True, exist_ok=True, mode=0o700)
    with _progress_bar() as report:
        files = _remotely(spec, file, server, report) if server else _here(spec, file, report)
    for name, content in files.items():
        (out / name).write_bytes(content)
    print_summary(json.loads(files["result.json"]))
    print(f"\nThe report is {out / 'report.html'}, beside result.json and the tables.")


def _here(spec: dict[str, Any], file: Path | None, report: Report) -> dict[str, bytes]:
    from trajecta.runner import run
    from trajecta.tables.writing import to_csv

    result = run(spec, file, progress=report)
    tables = {f"{name}.csv": to_csv(table) for name, table in result.tables.items()}
    tables["report.html"] = result.report().encode()
    if getattr(result, "selected", None):
        tables["model.json"] = result.saved_model().model_dump_json().encode()
    return {"result.json": result.model_dump_json(indent=1).encode(), **tables}


def _remotely(
    spec: dict[str, Any], file: Path | None, url: str, report: Report
) -> dict[str, bytes]:
    from trajecta_cli.client import Client

    client = Client(url)
    report(0, "uploading")
    if file:
        spec = spec | {"dataset": client.upload(file)}
    for field, value in spec.items():  # a second table may be named by its path
        if isinstance(value, dict) and (path := Path(str(value.get("dataset", "")))).is_file():
            spec = spec | {field: value | {"dataset": client.upload(path)}}
    job = client.run(spec, report)
    result = client.request("GET", f"{job}/result")
    tables = {
        f"{Path(name).name}.csv": client.request("GET", f"{job}/tables/{name}").content
        for name in result.json()["table_names"]
    }
    tables["report.html"] = client.request("GET", f"{job}/report").content
    if result.json().get("selected"):
        tables["model.json"] = client.request("GET", f"{job}/model").content
    return {"result.json": result.content, **tables}


@contextlib.contextmanager
def _progress_bar() -> Iterator[Report]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("reading", total=1)
        yield lambda share, stage: bar.update(task, completed=share, description=stage)
