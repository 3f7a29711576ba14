"""Clustering the training windows into states, and giving every window one."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from trajecta.arrays import Floats, Ints, Singles, draw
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
    windows: Singles,
    training: Ints,
    exemplars: Ints,
    method: StateMethod,
    seed: int,
    control: Control,
) -> FoundStates:
    """Only the `training` rows, of which `exemplars` are some, shape the states.

    The windows must have been normalised if the method `normalises`.
    """
    if len(exemplars) < (method.n_states or 0):
        exemplars = training
    everyone: Space = RowSpace(windows, np.arange(len(windows)), method.chosen_distance())
    if method.components != "all":
        scores = principal_scores(windows, exemplars, method.components, seed)
        everyone = Space(Series.from_vectors(scores), everyone.distance)
    space = everyone.subset(training)
    space.exemplars = np.searchsorted(training, exemplars)
    try:
        model = method.model(seed).fit_space(space, control)
    except FitError as error:
        message = f"{method.algorithm} cannot be fitted: there are too few windows, or too alike."
        raise InputError(message, field="methods") from error
    k = method.n_states or model.n_clusters_
    if k > MOST_STATES:
        message = f"{method.algorithm} found over {MOST_STATES} states. Give it coarser settings."
        raise InputError(message, field="methods")

    has_noise = bool((model.labels_ < 0).any())
    labels = np.full(len(windows), -1)
    labels[training] = np.where(model.labels_ < 0, k, model.labels_)
    if len(others := np.flatnonzero(labels < 0)):
        held_out, quiet = everyone.subset(others), control.silent()
        if model.refers_to_members_ and not model.has_own_rule:
            # There are too many windows to look for the nearest one.
            centres = _centres(space, labels[training], quiet)
            labels[others] = held_out.distances_to(centres, quiet).argmin(axis=1)
        else:
            labels[others] = model.predict_space(held_out, quiet)
    sizes = np.bincount(labels[training], minlength=k + has_noise)
    number = np.argsort(np.argsort(-sizes, kind="stable"))
    return FoundStates(number[labels], len(sizes), int(number[k]) if has_noise else None)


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
