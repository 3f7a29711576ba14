"""A simulated study for each analysis, as a file and a spec."""

from collections.abc import Callable
from typing import Any, NamedTuple

from trajecta.errors import InputError, suggest
from trajecta.io.dataset import Dataset
from trajecta.io.reading import read_bytes
from trajecta.simulate.adni import simulate_cohort
from trajecta.simulate.classes import simulate_classes
from trajecta.simulate.fluctuations import NETWORKS, simulate_fluctuations
from trajecta.simulate.states import as_zip, simulate_states


class Example(NamedTuple):
    title: str
    file: str
    simulate: Callable[[], bytes]
    spec: dict[str, Any]


def _like_adni() -> bytes:
    """With the visit codes and baseline diagnosis that the preset `adni` reads."""
    visits = simulate_cohort(600)
    visits["VISCODE"] = visits["M"].map(lambda month: f"m{month:02}" if month else "bl")
    visits["DX_bl"] = visits.groupby("RID")["DX"].transform("first")
    return visits.to_csv(index=False).encode()


EXAMPLES = {
    "trajectories": Example(
        "A simulated cohort of 600 patients in two planted groups",
        "simulated-cohort.csv",
        _like_adni,
        {
            "columns": {"patient": "RID", "time": "M"},
            "biomarkers": ["Hippocampus", "MMSE"],
            "divide_by": {"Hippocampus": "ICV"},
            "time_unit": "months",
        },
    ),
    "latent_classes": Example(
        "A simulated cohort of 500 patients in three planted classes, seen at irregular times",
        "simulated-cohort.csv",
        lambda: simulate_classes().to_csv(index=False).encode(),
        {
            "columns": {"patient": "id", "time": "year"},
            "biomarkers": ["marker"],
            "transform": {"marker": "log"},
            "time_unit": "years",
            "covariates": ["age", "sex"],
            "survival": {"time": "end", "status": "died", "event": 1},
        },
    ),
    "connectivity_states": Example(
        "Simulated scans of 100 people who switch between five states",
        "simulated-scans.zip",
        lambda: as_zip(*simulate_states(100, components=25)),
        {"control": "control"},
    ),
    "connectivity_fluctuations": Example(
        "Simulated scans of three groups at three sites, with fluctuations planted in two of them",
        "simulated-scans.zip",
        lambda: as_zip(*simulate_fluctuations(15)),
        {
            "control": "control",
            "networks": NETWORKS,
            "windows": [15, 25],
            "validation": "by_site",
            "trials": 5,
        },
    ),
}

PREFIX = "example:"  # before an example's name, as a spec's dataset


def example_named(dataset: str | None) -> Dataset | None:
    """The example that a spec's `dataset` names, if it names one."""
    if dataset is None or not dataset.startswith(PREFIX):
        return None
    if (name := dataset.removeprefix(PREFIX)) not in EXAMPLES:
        raise InputError(f"There is no such example. {suggest(name, EXAMPLES)}", field="dataset")
    return read_bytes(EXAMPLES[name].simulate())
