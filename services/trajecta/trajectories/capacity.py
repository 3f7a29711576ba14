"""What fits a job's memory and time: a full matrix, samples, or nothing."""

import math

from pydantic import BaseModel, Field

from trajecta.analysis import Inputs
from trajecta.clustering.options import ALGORITHMS
from trajecta.errors import InputError
from trajecta.trajectories.spec import Method, TrajectoriesSpec

SAMPLES, SAMPLE_SIZE = 5, 3000
MATRIX_SHARE = 0.8  # of the memory; the algorithms' own state takes the rest
LABEL_BYTES = 32  # for each patient and model, while a set of biomarkers is gathered


class Sampling(BaseModel):
    """Each sample was clustered, and everyone got the nearest prototype of the best clustering."""

    samples: int
    size: int = Field(description="Give it as `sample_size` to repeat the job on any machine.")


def most_patients(methods: list[Method], memory: int) -> int:
    """How many can be clustered on a full matrix."""
    copies = max(ALGORITHMS[method.algorithm].matrix_copies for method in methods)
    copies += any(method.metric == "manhattan" for method in methods)
    return math.isqrt(int(MATRIX_SHARE * memory / (4 * copies)))


def sampling_for(spec: TrajectoriesSpec, patients: int, memory: int) -> Sampling | None:
    most = most_patients(spec.methods, memory)
    if patients <= (spec.sample_size or most):
        return None
    return Sampling(samples=SAMPLES, size=spec.sample_size or min(SAMPLE_SIZE, most))


def too_many(patients: int, methods: list[Method], memory: int) -> str:
    return (
        f"The distances between {patients:,} patients do not fit: in the {memory / 1e9:.1f} GB of "
        f"TRAJECTA_JOB_MEMORY there is room for {most_patients(methods, memory):,} patients."
    )


def check_capacity(spec: TrajectoriesSpec, patients: int, rows: int, inputs: Inputs) -> None:
    if (size := min(spec.sample_size or 0, patients)) > most_patients(spec.methods, inputs.memory):
        raise InputError(too_many(size, spec.methods, inputs.memory), field="sample_size")
    prototypes = sum(sum(method.ks) for method in spec.methods)
    pairs = patients**2 / 2
    if sampling := sampling_for(spec, patients, inputs.memory):
        _check_sampling(spec, patients, inputs.memory)
        pairs = (sampling.samples + 1) * sampling.size**2 / 2 + patients * prototypes
    if (seconds := pairs * _seconds_a_pair(spec, rows / patients)) > inputs.core_seconds:
        raise InputError(
            f"The job needs about {seconds / 3600:,.1f} core-hours; it may use "
            f"{inputs.core_seconds / 3600:g}. Use a smaller radius, a coarser timeline, fewer "
            "models, or samples (sample_size).",
            field="methods",
        )


def _check_sampling(spec: TrajectoriesSpec, patients: int, memory: int) -> None:
    why = "sample_size is set." if spec.sample_size else too_many(patients, spec.methods, memory)
    able = [name for name, algorithm in ALGORITHMS.items() if algorithm.cost_power]
    for at, method in enumerate(spec.methods):
        if method.algorithm not in able:
            message = f"{why} {method.algorithm} cannot work on samples; use {' or '.join(able)}."
            raise InputError(message, field=f"methods.{at}.algorithm")
    if spec.keep_distances:
        message = f"{why} Without keep_distances, the job can work on samples."
        raise InputError(message, field="keep_distances")
    if LABEL_BYTES * patients * spec.models_per_set() > memory:
        message = f"The labels of {patients:,} patients in so many models do not fit. Try fewer k."
        raise InputError(message, field="methods")


def _seconds_a_pair(spec: TrajectoriesSpec, rows_each: float) -> float:
    """A rough figure, at 4 billion DTW cells a second and 5 ns a pair for each model."""
    length = rows_each
    if not isinstance(spec.timeline, str):
        lists = spec.timeline.values() if isinstance(spec.timeline, dict) else [spec.timeline]
        length = max(map(len, lists))
    radii = {method.radius for method in spec.methods if method.representation == "dtw"}
    widths = (length / 5 if r == "auto" else length if r is None else 2 * r + 1 for r in radii)
    cells = length * sum(min(width, length) for width in widths) * sum(map(len, spec.sets()))
    return cells / 4e9 + len(spec.sets()) * spec.models_per_set() * 5e-9
