"""Hidden Markov models whose states are Gaussians with full covariances, fitted by EM.

`follows` marks the samples that come straight after the one before; any other begins a sequence.
"""

from typing import NamedTuple

import numpy as np

from trajecta.arrays import Bools, Floats, Ints
from trajecta.compiled import kernel
from trajecta.control import Control, library_threads
from trajecta.errors import FitError
from trajecta.models.kernels import em, lloyd

MOST_ROUNDS, TRIAL_ROUNDS = 200, 20
TOLERANCE = 1e-4  # of the log likelihood of one sample
FIRST_STAY, MOST_COMPARED = 10, 30  # the samples and components of a stretch, for a start
TINY = 1e-12  # so that what no training person did stays possible for others


class Chain(NamedTuple):
    first: Floats  # the chance of beginning in each state
    moves: Floats  # from the state of the row to that of the column
    states: em.Mixture  # with equal weights
    log_likelihood: float = -np.inf  # before the last round

    def parameters(self) -> int:
        k, features = self.states.means.shape
        return int(k * k - 1 + k * features * (features + 3) // 2)


def best_of(
    samples: Floats, follows: Bools, k: int, starts: int, seed: int, control: Control
) -> Chain:
    """The most promising of several starts goes on."""
    guesses = (first_guess(samples, k, seed + start, control) for start in range(starts))
    trials = [refine(samples, follows, each, control, TRIAL_ROUNDS) for each in guesses]
    return refine(samples, follows, max(trials, key=lambda each: each.log_likelihood), control)


def first_guess(samples: Floats, k: int, seed: int, control: Control) -> Chain:
    """From k-means on the moments of short stretches: single samples show no covariance."""
    if (count := len(samples) // FIRST_STAY) < k:
        raise FitError("There are too few samples.")
    used = samples[: count * FIRST_STAY]
    stretches = used.reshape(count, FIRST_STAY, -1)[:, :, -MOST_COMPARED:]
    products = (stretches.mT @ stretches)[:, *np.triu_indices(stretches.shape[2])]
    moments = np.hstack([products, stretches.sum(axis=1)])
    moments /= np.linalg.norm(moments, axis=1, keepdims=True).clip(1e-300)
    labels = lloyd.best_of(moments, k, 1, seed, control).labels
    shares = np.eye(k)[:, labels.repeat(FIRST_STAY)] + 0.01
    staying = (np.eye(k) * (FIRST_STAY - 1) + 1 / k) / FIRST_STAY
    return Chain(np.full(k, 1 / k), staying, _states(used, shares))


def refine(
    samples: Floats,
    follows: Bools,
    chain: Chain,
    control: Control,
    rounds: int = MOST_ROUNDS,
    tolerance: float = TOLERANCE,
) -> Chain:
    with library_threads(1):
        for _ in range(rounds):
            control.report(0)
            before = chain.log_likelihood
            shares, moves, likelihood = expect(samples, follows, chain)
            first, moves = shares[~follows].sum(axis=0) + TINY, moves + TINY
            moves /= moves.sum(axis=1, keepdims=True)
            chain = Chain(first / first.sum(), moves, _states(samples, shares.T), likelihood)
            if likelihood - before < tolerance * len(samples):
                break
    return chain


def expect(samples: Floats, follows: Bools, chain: Chain) -> tuple[Floats, Floats, float]:
    """Each sample's chance of each state, the expected moves, and the log likelihood."""
    logs = _log_densities(samples, chain)
    peak = logs.max(axis=0)
    densities = np.exp(np.maximum(logs - peak, -100)).T.copy()
    shares, moves, scales = _forward_backward(densities, follows, chain.first, chain.moves)
    return shares, moves, float(peak.sum() + np.log(scales).sum())


def decode(samples: Floats, follows: Bools, chain: Chain) -> Ints:
    """The likeliest sequence of states."""
    logs = _log_densities(samples, chain).T.copy()
    return _viterbi(logs, follows, np.log(chain.first), np.log(chain.moves))


def _states(samples: Floats, shares: Floats) -> em.Mixture:
    return em.maximise(samples, shares, em.ridge_for(samples[:1000]))


def _log_densities(samples: Floats, chain: Chain) -> Floats:
    volumes = np.log(np.diagonal(chain.states.whiteners, axis1=1, axis2=2)).sum(axis=1)
    offsets = volumes - samples.shape[1] / 2 * np.log(2 * np.pi)
    return np.asarray(offsets[:, None] - em.squared_distances(chain.states, samples) / 2)


@kernel
def _forward_backward(
    densities: Floats, follows: Bools, first: Floats, moves: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each step is scaled to a sum of 1 (Rabiner 1989). The scales multiply to the likelihood."""
    n, k = densities.shape
    shares, scales, counts = np.empty((n, k)), np.empty(n), np.zeros((k, k))
    for t in range(n):
        total = 0.0
        for to in range(k):
            chance = 0.0 if follows[t] else first[to]
            for state in range(k if follows[t] else 0):
                chance += shares[t - 1, state] * moves[state, to]
            shares[t, to] = chance * densities[t, to]
            total += shares[t, to]
        scales[t] = total
        for to in range(k):
            shares[t, to] /= total
    later, ahead = np.ones(k), np.empty(k)
    for t in range(n - 1, -1, -1):
        for to in range(k):
            shares[t, to] *= later[to]
            ahead[to] = later[to] * densities[t, to] / scales[t]
        for state in range(k):
            later[state] = 0.0 if follows[t] else 1.0
            for to in range(k if follows[t] else 0):
                later[state] += moves[state, to] * ahead[to]
                counts[state, to] += shares[t - 1, state] * moves[state, to] * ahead[to]
    return shares, counts, scales


@kernel
def _viterbi(logs: Floats, follows: Bools, first: Floats, moves: Floats) -> Ints:
    """All chances are logarithms, and `logs` becomes those of the best path to each state."""
    n, k = logs.shape
    came_from, labels = np.zeros((n, k), np.int64), np.zeros(n, np.int64)
    for t in range(n):
        for to in range(k):
            best = -np.inf if follows[t] else first[to]
            for state in range(k if follows[t] else 0):
                chance = logs[t - 1, state] + moves[state, to]
                if chance > best:
                    best, came_from[t, to] = chance, state
            logs[t, to] += best
    for t in range(n - 1, -1, -1):
        goes_on = t + 1 < n and follows[t + 1]
        labels[t] = came_from[t + 1, labels[t + 1]] if goes_on else logs[t].argmax()
    return labels
