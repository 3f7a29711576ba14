"""Clustering the training windows into states, and giving every window one."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from trajecta.arrays import Floats, Ints, Singles
from trajecta.clustering import chain, dbscan, lloyd, mixture
from trajecta.clustering.hierarchical import cut
from trajecta.connectivity.states.spec import MOST_STATES, StateMethod
from trajecta.control import Control
from trajecta.distance.euclidean import euclidean_distances
from trajecta.errors import InputError

PCA_WINDOWS, CHECKED_WINDOWS = 1500, 600


class _Problem(NamedTuple):
    windows: Singles
    training: Ints
    exemplars: Ints
    method: StateMethod
    seed: int


def find_states(
    windows: Singles,
    training: Ints,
    exemplars: Ints,
    method: StateMethod,
    seed: int,
    control: Control,
) -> tuple[Ints, int | None]:
    """Each window's state, from the commonest down, and which state is DBSCAN's noise.

    Only the `training` rows, of which `exemplars` are some, shape the states.
    """
    k, noise = method.k or 0, None
    if len(exemplars) < k:
        exemplars = training
    if len(training) < max(k, method.min_samples or 0):
        raise InputError("There are too few windows for that many states.", field="methods")
    problem = _Problem(windows, training, exemplars, method, seed)
    if method.algorithm == "kmeans":
        labels = _by_kmeans(problem, k, control)
    elif method.algorithm == "ward":
        labels = _by_ward(problem, k, control)
    elif method.algorithm == "dbscan":
        labels, noise = _by_dbscan(problem, control)
    else:
        labels = _by_mixture(problem, k, control)
    sizes = np.bincount(labels[training], minlength=max(k, labels.max() + 1))
    number = np.argsort(np.argsort(-sizes, kind="stable"))
    return number[labels], None if noise is None else int(number[noise])


def _by_kmeans(problem: _Problem, k: int, control: Control) -> Ints:
    """From the exemplars' centres, unless a sample of all windows has clearly better ones.

    The spread across edges also peaks where two states overlap, so exemplars can miss a state.
    """
    windows, training, exemplars, method, seed = problem
    assert method.starts is not None
    metric, early, quiet = method.metric, control.between(0, 0.6), control.silent()
    centres = lloyd.best_of(windows, k, method.starts, seed, early, exemplars, metric).centres
    sample = draw(training, CHECKED_WINDOWS, seed)
    rival = lloyd.best_of(windows, k, 10, seed, quiet, sample, metric)
    if rival.cost < 0.99 * lloyd.refine(windows, centres, quiet, sample, metric).cost:
        centres = rival.centres
    found = lloyd.refine(windows, centres, control.between(0.6, 1), training, metric)
    return _extend(problem, found.labels, found.centres)


def _by_ward(problem: _Problem, k: int, control: Control) -> Ints:
    n = len(problem.training)
    condensed = euclidean_distances(problem.windows, problem.training, control.between(0, 0.5))
    tree = chain.build_tree(condensed, n, "ward", control.between(0.5, 1))
    return _extend(problem, cut(tree, n - k))


def _by_dbscan(problem: _Problem, control: Control) -> tuple[Ints, int | None]:
    """Noise becomes the last state."""
    windows, training, _, method, _ = problem
    assert method.eps is not None and method.min_samples is not None
    condensed = euclidean_distances(windows, training, control.between(0, 0.5))
    radius = np.sqrt(2 * method.eps)  # between centred rows of length 1, its square is 2 (1 - r)
    own = dbscan.labels_at(condensed, len(training), radius, method.min_samples)
    if (count := int(own.max()) + 1) > MOST_STATES:
        raise InputError(
            f"DBSCAN found over {MOST_STATES} states. Raise min_samples.", field="methods"
        )
    return _extend(problem, np.where(own < 0, count, own)), count if (own < 0).any() else None


def _by_mixture(problem: _Problem, k: int, control: Control) -> Ints:
    """K-means on the exemplars starts a mixture on them, which starts the one on all windows."""
    windows, training, exemplars, method, seed = problem
    if isinstance(method.components, int):
        features = principal_scores(windows, exemplars, method.components, seed)
    else:
        features = windows.astype(np.float64)
    bayesian, quiet = method.algorithm == "bayesian_gmm", control.silent()
    start = lloyd.best_of(features, k, 10, seed, quiet, exemplars).labels
    first = mixture.fit_mixture(features[exemplars], np.eye(k)[:, start], bayesian, quiet)
    shares, _ = mixture.responsibilities(first, features[training])
    final = mixture.fit_mixture(features[training], shares, bayesian, control)
    return np.asarray(mixture.responsibilities(final, features)[0].argmax(axis=0))


def _extend(problem: _Problem, own: Ints, centres: Floats | None = None) -> Ints:
    """`own` labels the training windows. The others go to the nearest centre."""
    windows, training, metric = problem.windows, problem.training, problem.method.metric
    if centres is None:
        centres = lloyd.centres_of(windows, training, own, metric)
    labels = np.full(len(windows), -1)
    labels[training] = own
    others = np.flatnonzero(labels < 0)
    labels[others] = lloyd.nearest(windows, others, centres, metric)
    return labels


def draw(rows: Ints, most: int, seed: int) -> Ints:
    """A random sample, in order."""
    return np.sort(np.random.default_rng(seed).permutation(rows)[:most])


def principal_scores(windows: Singles, fitted_to: Ints, count: int, seed: int) -> Floats:
    """All windows on the leading components of some of them, found through their Gram matrix."""
    sample = windows[draw(fitted_to, PCA_WINDOWS, seed)]
    sample = sample - (mean := sample.mean(axis=0))
    count = min(count, len(sample), sample.shape[1])
    _, directions = eigh(sample @ sample.T, subset_by_index=(len(sample) - count, len(sample) - 1))
    axes = sample.T @ directions[:, ::-1]
    axes /= np.maximum(np.linalg.norm(axes, axis=0), 1e-20)
    return np.asarray(windows @ axes - mean @ axes, np.float64)
