"""Clustering the training windows into states, and giving every window one."""

import numpy as np
from scipy.linalg import eigh

from trajecta.arrays import Floats, Ints, Singles
from trajecta.clustering import chain, dbscan, lloyd, mixture
from trajecta.clustering.hierarchical import cut
from trajecta.connectivity.states.spec import MOST_STATES, StateMethod
from trajecta.control import Control
from trajecta.distance.euclidean import euclidean_distances, in_blocks
from trajecta.errors import InputError

PCA_WINDOWS, CHECKED_WINDOWS = 1500, 600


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
    if method.algorithm == "kmeans":
        metric = method.distance or "euclidean"
        first = _starting_centres(
            windows, training, exemplars, method, seed, control.between(0, 0.6)
        )
        found = lloyd.refine(windows, first, control.between(0.6, 1), training, metric)
        labels = _extend(windows, training, found.labels, found.centres, metric)
    elif method.components:
        labels = _by_mixture(windows, training, exemplars, method, seed, control)
    else:
        condensed = euclidean_distances(windows, training, control.between(0, 0.5))
        if method.algorithm == "ward":
            tree = chain.build_tree(condensed, len(training), "ward", control.between(0.5, 1))
            own = cut(tree, len(training) - k)
        else:
            # Between centred rows of length 1, the squared distance is 2 (1 - r).
            assert method.eps is not None and method.min_samples is not None
            own = dbscan.labels_at(
                condensed, len(training), np.sqrt(2 * method.eps), method.min_samples
            )
            if own.max() >= MOST_STATES:
                raise InputError(
                    f"DBSCAN found over {MOST_STATES} states. Raise min_samples.", field="methods"
                )
            noise = int(own.max()) + 1 if (own < 0).any() else None
            own = np.where(own < 0, own.max() + 1, own)
        metric = "correlation" if method.by_correlation else "euclidean"
        labels = _extend(
            windows, training, own, lloyd.centres_of(windows, training, own, metric), metric
        )
    sizes = np.bincount(labels[training], minlength=max(k, labels.max() + 1))
    number = np.argsort(np.argsort(-sizes, kind="stable"))
    return number[labels], None if noise is None else int(number[noise])


def _starting_centres(
    windows: Singles,
    training: Ints,
    exemplars: Ints,
    method: StateMethod,
    seed: int,
    control: Control,
) -> Floats:
    """The exemplars' centres, unless a sample of all windows has clearly better ones.

    The spread across edges also peaks where two states overlap, so exemplars can miss a state.
    """
    k, metric, quiet = method.k or 0, method.distance or "euclidean", control.silent()
    centres = lloyd.best_of(
        windows, k, method.starts or 1, seed, control, exemplars, metric
    ).centres
    sample = np.sort(np.random.default_rng(seed).permutation(training)[:CHECKED_WINDOWS])
    rival = lloyd.best_of(windows, k, 10, seed, quiet, sample, metric)
    is_better = rival.cost < 0.99 * lloyd.refine(windows, centres, quiet, sample, metric).cost
    return rival.centres if is_better else centres


def _extend(windows: Singles, training: Ints, own: Ints, centres: Floats, metric: str) -> Ints:
    """Held-out windows go to the nearest centre."""
    labels = np.full(len(windows), -1)
    labels[training] = own
    others = np.flatnonzero(labels < 0)
    labels[others] = lloyd.nearest(windows, others, centres, metric)
    return labels


def principal_scores(windows: Singles, fitted_to: Ints, count: int, seed: int) -> Floats:
    """All windows on the leading components of some of them, found through their Gram matrix."""
    sample = windows[np.sort(np.random.default_rng(seed).permutation(fitted_to)[:PCA_WINDOWS])]
    sample = sample - (mean := sample.mean(axis=0))
    count = min(count, len(sample), sample.shape[1])
    _, directions = eigh(sample @ sample.T, subset_by_index=(len(sample) - count, len(sample) - 1))
    axes = sample.T @ directions[:, ::-1]
    axes /= np.maximum(np.linalg.norm(axes, axis=0), 1e-20)
    return np.concatenate(
        [block @ axes - mean @ axes for block in in_blocks(windows)], dtype=np.float64
    )


def _by_mixture(
    windows: Singles,
    training: Ints,
    exemplars: Ints,
    method: StateMethod,
    seed: int,
    control: Control,
) -> Ints:
    """K-means on the exemplars starts a mixture on them, which starts the one on all windows."""
    if isinstance(method.components, int):
        features = principal_scores(windows, exemplars, method.components, seed)
    else:
        features = windows.astype(np.float64)
    k, bayesian = method.k or 0, method.algorithm == "bayesian_gmm"
    start = lloyd.best_of(features, k, 10, seed, control.silent(), exemplars).labels
    first = mixture.fit_mixture(
        features[exemplars], np.eye(k)[:, start], bayesian, control.silent()
    )
    shares, _ = mixture.responsibilities(first, features[training])
    final = mixture.fit_mixture(features[training], shares, bayesian, control)
    return np.asarray(mixture.responsibilities(final, features)[0].argmax(axis=0))
