"""What fits a job's memory and time: a full matrix, samples, or nothing."""

import math
from collections import Counter

from trajecta.analysis import Inputs
from trajecta.clustering.methods import Method, SearchOptions
from trajecta.clustering.representations import View
from trajecta.cohort.summary import Sampling
from trajecta.errors import InputError
from trajecta.models import MODELS
from trajecta.models.base import Cost
from trajecta.models.centres import CentreModel

SAMPLES, SAMPLE_SIZE = 5, 3000
MOST_SCORED = 10_000  # patients get a silhouette, unless a model needs their matrix anyway
MATRIX_SHARE = 0.8  # of the memory; the models' own state takes the rest
LABEL_BYTES = 32  # for each patient and model, while a set of biomarkers is gathered
CELLS_A_SECOND = 4e9  # of DTW's table, on one core
SECONDS_A_VALUE, BYTES_A_VALUE = 1e-6, 100  # for reading and preparing it
SECONDS_A_SET = 0.02


def most_patients(methods: list[Method], memory: int) -> int:
    """How many can be clustered on a full matrix."""
    copies = max(1, *(method.matrices for method in methods))
    return math.isqrt(int(MATRIX_SHARE * memory / (4 * copies)))


def sampling_for(options: SearchOptions, patients: int, memory: int) -> Sampling | None:
    most = most_patients(options.methods, memory)
    is_small = patients <= (options.sample_size or most)
    if is_small or not any(map(options.is_for_samples, options.methods)):
        return None
    return Sampling(samples=SAMPLES, size=options.sample_size or min(SAMPLE_SIZE, most))


def most_scored(options: SearchOptions, patients: int, memory: int) -> int:
    """How many patients get a silhouette from the models that need no matrix."""
    if sampling := sampling_for(options, patients, memory):
        return sampling.size
    if options.keep_distances:
        return patients
    return min(patients, options.sample_size or MOST_SCORED, most_patients(options.methods, memory))


def too_many(patients: int, methods: list[Method], memory: int) -> str:
    return (
        f"The distances between {patients:,} patients do not fit: in the {memory / 1e9:.1f} GB of "
        f"TRAJECTA_JOB_MEMORY there is room for {most_patients(methods, memory):,} patients."
    )


def check_capacity(
    options: SearchOptions, patients: int, length: float, sets: list[list[str]], inputs: Inputs
) -> None:
    """`length` is roughly that of a series, and `sets` are those of the biomarkers."""
    most = most_patients(options.methods, inputs.memory)
    if (size := min(options.sample_size or 0, patients)) > most:
        raise InputError(too_many(size, options.methods, inputs.memory), field="sample_size")
    if patients > (options.sample_size or most):
        _check_without_matrix(options, patients, inputs.memory)
    costs = [
        (count, _cost_of_set(options, patients, length, channels, inputs.memory))
        for channels, count in Counter(map(len, sets)).items()
    ]
    largest = max(cost.bytes for _, cost in costs)
    inputs.require(0, largest, "Use fewer clusters, starts or features.")
    advice = "Use a smaller radius, a coarser timeline, fewer models, or samples (sample_size)."
    inputs.require(sum(count * cost.seconds for count, cost in costs), 0, advice)

    copies = max(method.matrices for method in options.methods)
    is_whole = copies and not sampling_for(options, patients, inputs.memory)
    side = patients if is_whole else most_scored(options, patients, inputs.memory)
    values = patients * length * len({name for names in sets for name in names})
    labels = LABEL_BYTES * patients * options.models_per_set()
    inputs.expect(4 * side**2 * max(copies, 1) + largest + max(BYTES_A_VALUE * values, labels))


def _check_without_matrix(options: SearchOptions, patients: int, memory: int) -> None:
    why = too_many(patients, options.methods, memory)
    why = "sample_size is set." if options.sample_size else why
    able = [name for name, model in MODELS.items() if issubclass(model, CentreModel)]
    for at, method in enumerate(options.methods):
        if method.matrices and not method.has_centres:
            message = f"{why} {method.algorithm} cannot work on samples; use {' or '.join(able)}."
            raise InputError(message, field=f"methods.{at}.algorithm")
    if options.keep_distances:
        message = f"{why} Without keep_distances, the job needs no such matrix."
        raise InputError(message, field="keep_distances")
    if LABEL_BYTES * patients * options.models_per_set() > memory:
        message = f"The labels of {patients:,} patients in so many models do not fit. Try fewer k."
        raise InputError(message, field="methods")


def _cost_of_set(
    options: SearchOptions, patients: int, length: float, channels: int, memory: int
) -> Cost:
    """The time of all models and their distances, and the memory of the largest model."""
    sampling = sampling_for(options, patients, memory)
    scored = most_scored(options, patients, memory)
    pairs_by_view: dict[View, float] = {}
    seconds, most_bytes = SECONDS_A_SET + SECONDS_A_VALUE * patients * length * channels, 0.0
    for method in options.methods:
        view, fits, items = method.view(length), 1, patients
        pairs = max(method.model().pairs(patients, view.distance), scored**2 / 2)
        if sampling and options.is_for_samples(method):
            fits, items = sampling.samples, sampling.size
            pairs = (fits + 1) * items**2 / 2 + patients * sum(method.ks)
        pairs_by_view[view] = max(pairs, pairs_by_view.get(view, 0))
        features = view.features(length, channels)
        model = method.model()
        for k in method.k_of_each_model:
            cost = model.with_k(k).cost(items, features, view.distance)
            seconds, most_bytes = seconds + fits * cost.seconds, max(most_bytes, cost.bytes)
    for view, pairs in pairs_by_view.items():
        cells = view.distance.cost(view.features(length, channels) / channels, channels)
        seconds += pairs * cells / CELLS_A_SECOND
    return Cost(seconds, most_bytes)
