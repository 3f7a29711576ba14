"""The commands and their options."""

import atexit
import gc
import os
import socket
import sys
import threading
from pathlib import Path
from typing import Annotated

import typer

from trajecta.errors import InputError
from trajecta_cli import keys
lazy from trajecta_cli.analyse import analyse
lazy from trajecta_cli.backend import checked_backend, migrated_backend
lazy from trajecta_cli.demo import run_demo
lazy from trajecta_cli.flags import build_spec
lazy from trajecta_cli.serve import listen, serve_api, serve_embedded
lazy from trajecta_shared import worker_store
lazy from trajecta_worker.app import run_worker

app = typer.Typer(
    help="Find groups of patients in their time series.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535)]


@app.command()
def demo(
    analysis: Annotated[str, typer.Argument(help="Which analysis to show.")] = "trajectories",
    out: Annotated[Path, typer.Option(help="Where the results go.")] = Path("trajecta-demo"),
) -> None:
    """Run a simulated study through a service of its own, and show what it finds."""
    run_demo(analysis, out)


@app.command()
def run(
    file: Annotated[Path | None, typer.Argument(help="The data, unless it is in the spec.")] = None,
    patient: Annotated[str | None, typer.Option(help="The column of patients.")] = None,
    time: Annotated[str | None, typer.Option(help="The column of visit times.")] = None,
    biomarkers: Annotated[str | None, typer.Option(help="Their columns, split by commas.")] = None,
    log: Annotated[str | None, typer.Option(help="Those to log-transform.")] = None,
    covariates: Annotated[
        str | None, typer.Option(help="Columns to describe the clusters by.")
    ] = None,
    k: Annotated[str | None, typer.Option("--k", help="Numbers of clusters: 3, or 2-8.")] = None,
    evidence: Annotated[bool | None, typer.Option(help="Test whether they are real.")] = None,
    latent_classes: Annotated[
        bool, typer.Option("--latent-classes", help="Fit latent-class models in place of DTW.")
    ] = False,
    preset: Annotated[str | None, typer.Option(help="A whole study: adni.")] = None,
    control: Annotated[str | None, typer.Option(help="For scans: the control group.")] = None,
    outcome: Annotated[
        str | None, typer.Option(help="For scans: a numeric column instead.")
    ] = None,
    atlas: Annotated[str | None, typer.Option(help="Of time courses with several.")] = None,
    sheet: Annotated[str | None, typer.Option(help="Of a workbook with several.")] = None,
    spec: Annotated[
        Path | None, typer.Option(help="A JSON spec, which the flags override.")
    ] = None,
    out: Annotated[Path, typer.Option(help="Where the results go.")] = Path("trajecta-results"),
    model: Annotated[str | None, typer.Option(help="Also report this model, such as m2.")] = None,
    word: Annotated[
        bool, typer.Option("--word", help="Also write the report for Word, and its figures as SVG.")
    ] = False,
    server: Annotated[
        str | None, typer.Option(help="Run it on this service, with TRAJECTA_API_KEY.")
    ] = None,
) -> None:
    """Run one analysis and write its report, result and tables."""
    # Or a sixth of a small job goes on looking for garbage among the libraries' own objects.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    flags = {"patient": patient, "time": time, "biomarkers": biomarkers, "log": log, "k": k}
    flags |= {"covariates": covariates, "preset": preset, "control": control, "outcome": outcome}
    flags["analysis"] = "latent_classes" if latent_classes else None
    part = {"sheet": sheet, "atlas": atlas}
    analyse(build_spec(spec, flags, evidence), file, out, server, part, model, word)


@app.command()
def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    data_dir: Annotated[Path | None, typer.Option(help="Where everything is stored.")] = None,
) -> None:
    """Start the API and a worker, with no other server."""
    if data_dir:
        os.environ["TRAJECTA_DATA_DIR"] = str(data_dir)  # the worker reads it too
    serve_embedded(host, port)


@app.command(rich_help_panel="In production")
def api(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Start the API alone."""
    backend = checked_backend()
    serve_api(backend, listen(backend, host, port))


@app.command(rich_help_panel="In production")
def worker(
    check: Annotated[
        bool, typer.Option("--check", help="Only check that this host has one.")
    ] = False,
) -> None:
    """Start a worker. SIGTERM makes it hand its work back and stop."""
    backend = checked_backend(0 if check else 60)
    if check:
        is_here = socket.gethostname() in worker_store.alive_hosts(backend)
        sys.exit(0 if is_here else "No worker here.")
    backend.db.engine.dispose()
    run_worker(threading.Event())


@app.command(rich_help_panel="In production")
def migrate() -> None:
    """Create the database's tables, or bring them up to date."""
    migrated_backend()


app.add_typer(keys.app, name="keys", rich_help_panel="In production")


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
