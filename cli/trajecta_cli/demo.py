"""`trajecta demo`: a simulated study through a real service, from start to finish."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from trajecta.errors import InputError, suggest
from trajecta.simulate.examples import EXAMPLES
from trajecta_cli.analyse import analyse


def run_demo(analysis: str, out: Path) -> None:
    if analysis not in EXAMPLES:
        raise InputError(f"There is no such demo. {suggest(analysis, EXAMPLES)}")
    example = EXAMPLES[analysis]
    out.mkdir(parents=True, exist_ok=True)
    (data := out / example.file).write_bytes(example.simulate())
    print(f"{example.title}, through a real service.")
    print("The first run on a machine takes longer, to compile what it needs.\n", flush=True)
    with temporary_service() as url:
        analyse({"analysis": analysis, **example.spec}, data, out, url)


@contextlib.contextmanager
def temporary_service() -> Iterator[str]:
    # Without the user's settings, so that the demo never touches a real database.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("TRAJECTA_")}
    environment["TRAJECTA_LOG_LEVEL"] = "WARNING"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        command = [sys.executable, "-Pm", "trajecta_cli", "serve", "--port=0", "--data-dir", folder]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=environment
        ) as service:
            try:
                assert service.stdout is not None
                if not (url := re.search(r"http://\S+", service.stdout.readline())):
                    raise InputError("The service did not start.")
                yield url[0]
            finally:
                service.terminate()
