"""`trajecta run`: one analysis, here or on a service, written to a folder."""

import atexit
import contextlib
import gc
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress

from trajecta_cli.summary import print_summary

Report = Callable[[float, str], None]


def analyse(
    spec: dict[str, Any], file: Path | None, out: Path, server: str | None, sheet: str | None = None
) -> None:
    out.mkdir(parents=True, exist_ok=True, mode=0o700)
    with _progress_bar() as report:
        if server:
            _remotely(spec, file, sheet, out, server, report)
        else:
            _here(spec, file, sheet, out, report)
    print_summary(json.loads((out / "result.json").read_bytes()))
    print(f"\nThe report is {out / 'report.html'}, beside result.json and the tables.")


def _here(
    spec: dict[str, Any], file: Path | None, sheet: str | None, out: Path, report: Report
) -> None:
    # Or a sixth of a small job goes on looking for garbage among the libraries' own objects.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    import numpy as np

    from trajecta.runner import run
    from trajecta.tables.writing import to_csv

    result = run(spec, file, sheet=sheet, progress=report)
    (out / "result.json").write_bytes(text := result.model_dump_json(indent=1).encode())
    for name in result.table_names:
        (out / f"{name}.csv").write_bytes(to_csv(result.table(name)))
    (out / "report.html").write_bytes(result.report().encode())
    if (summary := json.loads(text)).get("selected"):
        (out / "model.json").write_bytes(result.saved_model().model_dump_json().encode())
        if summary["spec"]["keep_distances"]:
            np.save(out / "distances.npy", result.distances())


def _remotely(
    spec: dict[str, Any], file: Path | None, sheet: str | None, out: Path, url: str, report: Report
) -> None:
    from trajecta_cli.client import Client

    client = Client(url)
    report(0, "uploading")
    if file:
        spec = spec | {"dataset": client.upload(file, sheet)}
    for field, value in spec.items():  # a second table may be named by its path
        if isinstance(value, dict) and (path := Path(str(value.get("dataset", "")))).is_file():
            spec = spec | {field: value | {"dataset": client.upload(path)}}
    job = client.run(spec, report)
    client.download(f"{job}/result", out / "result.json")
    summary = json.loads((out / "result.json").read_bytes())
    for name in summary["table_names"]:
        client.download(f"{job}/tables/{name}", out / f"{Path(name).name}.csv")
    client.download(f"{job}/report", out / "report.html")
    if summary.get("selected"):
        client.download(f"{job}/model", out / "model.json")
        if summary["spec"]["keep_distances"]:
            client.download(f"{job}/distances", out / "distances.npy")


@contextlib.contextmanager
def _progress_bar() -> Iterator[Report]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("reading", total=1)
        yield lambda share, stage: bar.update(task, completed=share, description=stage)
