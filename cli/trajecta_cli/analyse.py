"""`trajecta run`: one analysis, here or on a service, written to a folder."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress

from trajecta.analysis import File, Result
from trajecta.registry import parse_result
from trajecta.runner import run
from trajecta_cli.summary import print_summary
lazy from trajecta_cli.client import Client

Report = Callable[[float, str], None]


def analyse(
    spec: dict[str, Any],
    file: Path | None,
    out: Path,
    server: str | None,
    part: dict[str, Any] | None = None,
    model: str | None = None,
    word: bool = False,
) -> None:
    """`part` names the file's sheet or atlas."""
    part = {name: value for name, value in (part or {}).items() if value is not None}
    os.umask(0o077)  # the tables name patients
    out.mkdir(parents=True, exist_ok=True)
    with _progress_bar() as report:
        if server:
            result, write = _remotely(spec, file, part, server, report)
        else:
            result, write = run(spec, file, progress=report, **part), _write_here
        for each in result.files() + result.further_reports(model, word):
            # Written anew, so that it keeps neither the permissions nor the links of an older one.
            (target := out / Path(each.name).name).unlink(missing_ok=True)
            write(each, target)
    print_summary(result)
    print(f"\nThe report is {out / 'report.html'}, beside result.json and the tables.")


def _write_here(file: File, target: Path) -> None:
    file.write(target)


def _remotely(
    spec: dict[str, Any], file: Path | None, part: dict[str, str], url: str, report: Report
) -> tuple[Result, Callable[[File, Path], None]]:
    """The result's summary, and a way to fetch its files."""
    client = Client(url)
    report(0, "uploading")
    if file:
        spec = spec | {"dataset": client.upload(file, part)}
    for field, value in spec.items():  # a second table may be named by its path
        if isinstance(value, dict) and (path := Path(str(value.get("dataset", "")))).is_file():
            spec = spec | {field: value | {"dataset": client.upload(path)}}
    job = client.run(spec, report)
    result = parse_result(client.get(f"{job}/result"))
    return result, lambda each, target: client.download(f"{job}/{each.route}", target)


@contextlib.contextmanager
def _progress_bar() -> Iterator[Report]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("reading", total=1)
        yield lambda share, stage: bar.update(task, completed=share, description=stage)
