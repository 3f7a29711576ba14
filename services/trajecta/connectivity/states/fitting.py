"""Clustering the training windows into states, and giving every window one."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from trajecta.arrays import Bools, Floats, Ints, Singles, draw
from trajecta.connectivity.states import markov
from trajecta.connectivity.states.frames import Frames
from trajecta.connectivity.states.methods import MOST_STATES, StateMethod
from trajecta.control import Control
from trajecta.distances.space import RowSpace, Space
from trajecta.errors import FitError, InputError
from trajecta.series import Series

PCA_WINDOWS = 1500


class FoundStates(NamedTuple):
    labels: Ints  # each window's state, from the commonest down
    k: int
    noise: int | None  # the state that the model's noise became


def find_states(
    frames: Frames, training: Bools, method: StateMethod, seed: int, control: Control
) -> FoundStates:
    """Only the `training` people shape the states."""
    is_training = training[frames.person]
    try:
        if method.frames == "samples":
            labels, k = _by_chain(frames, is_training, method, seed, control)
        else:
            labels, k = _by_clustering(frames, is_training, method, seed, control)
    except FitError as error:
        message = f"{method.algorithm} cannot be fitted: there are too few windows, or too alike."
        raise InputError(message, field="methods") from error
    sizes = np.bincount(labels[is_training], minlength=k)
    number = np.argsort(np.argsort(-sizes, kind="stable"))
    return FoundStates(number[labels], len(sizes), int(number[k]) if len(sizes) > k else None)


def chain_samples(frames: Frames, is_training: Bools, method: StateMethod) -> Floats:
    """All samples, on the principal components of the training ones."""
    values = frames.values.astype(np.float64)
    if method.components == "all" or method.components >= values.shape[1]:
        return values
    _, axes = np.linalg.eigh(np.cov(values[is_training].T))
    return np.asarray(values @ axes[:, -method.components :])


def _by_chain(
    frames: Frames, is_training: Bools, method: StateMethod, seed: int, control: Control
) -> tuple[Ints, int]:
    samples, follows, k = chain_samples(frames, is_training, method), frames.follows, method.ks[0]
    starts = method.model_options()["starts"]
    chain = markov.best_of(
        samples[is_training], follows[is_training], k, starts, seed, control.silent()
    )
    return markov.decode(samples, follows, chain), k


def space_of(frames: Frames, exemplars: Ints, method: StateMethod, seed: int) -> Space:
    """All frames as the method sees them. Any components are those of the exemplars."""
    vectors, distance = frames.clustered, method.chosen_distance()
    if method.components == "all":
        return RowSpace(vectors, np.arange(len(vectors)), distance)
    scores = principal_scores(vectors, exemplars, method.components, seed)
    return Space(Series.from_vectors(scores), distance)


def _by_clustering(
    frames: Frames, is_training: Bools, method: StateMethod, seed: int, control: Control
) -> tuple[Ints, int]:
    """Noise has the label k."""
    training = np.flatnonzero(is_training)
    if len(exemplars := np.flatnonzero(is_training & frames.index["is_exemplar"])) < (
        method.n_states or 0
    ):
        exemplars = training
    everyone = space_of(frames, exemplars, method, seed)
    space = everyone.subset(training)
    space.exemplars = np.searchsorted(training, exemplars)
    model = method.model(seed).fit_space(space, control)
    k = method.n_states or model.n_clusters_
    if k > MOST_STATES:
        message = f"{method.algorithm} found over {MOST_STATES} states. Give it coarser settings."
        raise InputError(message, field="methods")

    labels = np.full(len(everyone), -1)
    labels[training] = np.where(model.labels_ < 0, k, model.labels_)
    if len(others := np.flatnonzero(labels < 0)):
        held_out, quiet = everyone.subset(others), control.silent()
        if model.refers_to_members_ and not model.has_own_rule:
            # There are too many windows to look for the nearest one.
            centres = _centres(space, labels[training], quiet)
            labels[others] = held_out.distances_to(centres, quiet).argmin(axis=1)
        else:
            labels[others] = model.predict_space(held_out, quiet)
    return labels, k


def _centres(space: Space, labels: Ints, control: Control) -> Series:
    centres = []
    for state in range(labels.max() + 1):
        members = space.subset(np.flatnonzero(labels == state)).items
        centres.append(space.distance.average(members, members.values[:1], control))
    return Series.from_stack(np.array(centres))


def principal_scores(windows: Singles, fitted_to: Ints, count: int, seed: int) -> Floats:
    """All windows on the leading components of some of them, found through their Gram matrix."""
    sample = windows[draw(fitted_to, PCA_WINDOWS, seed)]
    sample = sample - (mean := sample.mean(axis=0))
    count = min(count, len(sample), sample.shape[1])
    _, directions = eigh(sample @ sample.T, subset_by_index=(len(sample) - count, len(sample) - 1))
    axes = sample.T @ directions[:, ::-1]
    axes /= np.maximum(np.linalg.norm(axes, axis=0), 1e-20)
    return np.asarray(windows @ axes - mean @ axes, np.float64)
