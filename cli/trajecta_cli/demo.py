"""`trajecta demo`: a simulated study through a real service, from start to finish."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from trajecta.errors import InputError
from trajecta.simulate.adni import simulate_cohort
from trajecta_cli.analyse import analyse

SPEC = {
    "columns": {"patient": "RID", "time": "M"},
    "biomarkers": ["Hippocampus", "Entorhinal"],
    "divide_by": {"Hippocampus": "ICV", "Entorhinal": "ICV"},
}


def run_demo(out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    data = out / "simulated-cohort.csv"
    simulate_cohort(600).to_csv(data, index=False)
    print("A simulated cohort of 600 patients in two planted groups, through a real service.")
    print("The very first run compiles the kernels, which takes about half a minute.\n", flush=True)
    with temporary_service() as url:
        analyse(SPEC, data, out, url)


@contextlib.contextmanager
def temporary_service() -> Iterator[str]:
    # Without the user's settings, so that the demo never touches a real database.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("TRAJECTA_")}
    environment["TRAJECTA_LOG_LEVEL"] = "WARNING"
    with tempfile.TemporaryDirectory() as folder:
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
