"""Roughly what a job of states costs, before its scans have been read."""

from typing import NamedTuple

from trajecta.analyses.connectivity_states.options import StatesOptions
from trajecta.connectivity.options import MOST_CONCATENATED
from trajecta.connectivity.states.methods import StateMethod

# Seconds of one core.
BY_CORRELATION = 1e-8
BY_LASSO = 8e-9  # times the regions cubed, for a window
BY_EIGENVECTORS = 1.5e-9  # likewise, for a matrix
BY_EDGE_TEST = 1.5e-7  # for a person, state and edge
BY_ROUND = 5e-11  # of a hidden Markov model: for a sample and state, times the components squared
BY_CLASSIFIER = 0.3


class Needs(NamedTuple):
    seconds: float
    shared: float  # bytes that all steps read
    own: float  # further bytes of the largest step

    def at_once(self, memory: int) -> int:
        return max(1, int((memory - self.shared) // self.own))


def estimate(spec: StatesOptions, samples: int, people: int, regions: int, folds: int) -> Needs:
    edges = regions * (regions - 1) // 2
    windows = spec.needs_windows * max(samples - people * (spec.window - 1), people) / spec.step
    normalised = {method.distance_class for method in spec.methods if method.normalises}
    shared = 4 * windows * edges * (1 + len(normalised)) + 40 * samples * regions
    sliding = windows * (BY_CORRELATION * edges + BY_LASSO * regions**3 * bool(spec.lasso))
    seconds, own = sliding + (spec.lasso == "auto") * people * 110 * BY_LASSO * regions**3, 0.0
    for method in spec.methods:
        shape = (windows, edges) if method.frames == "windows" else (samples, regions)
        fit, size = _fit(method, *shape)
        k = method.n_states or 5
        surrogates = sliding if method.frames == "windows" else BY_CORRELATION * samples * edges
        seconds += (
            (4 + folds * spec.classifies_states) * fit
            + surrogates
            + BY_EDGE_TEST * people * k * edges
        )
        own = max(own, size + people * edges * (16 * k + 40))
    if options := spec.classify:
        kinds = len(set(options.features) | {"static"}) * len(spec.methods)
        seconds += (
            folds * kinds * len(options.classifiers) * BY_CLASSIFIER * (1 + (people / 300) ** 2) / 2
        )
        if "tangent" in options.features:
            seconds += folds * 9 * people * BY_EIGENVECTORS * regions**3
            own = max(own, 48 * people * regions**2)
        if "concatenated" in options.features:
            own = max(own, 48 * people * min(windows / people * edges, MOST_CONCATENATED))
    return Needs(seconds, shared, own)


def _fit(method: StateMethod, frames: float, width: int) -> tuple[float, float]:
    """Its seconds and bytes."""
    model, distance = method.model(), method.chosen_distance()
    features = width if method.components == "all" else min(method.components, width)
    cost = model.cost(int(frames), features, distance)
    if method.frames == "samples":
        rounds = 100 + 20 * method.model_options()["starts"]
        return BY_ROUND * rounds * frames * method.ks[0] * (features + 30) ** 2, cost.bytes
    # A matrix takes 2 n² bytes in float32, and a copy in float64 twice as many again.
    is_compact = model.takes_float32 and method.components == "all"
    matrices = (2 if is_compact else 6) * frames**2 * model.matrices(distance)
    measuring = 4e-11 * model.pairs(int(frames), distance) * features
    # Many starts are tried on the exemplars alone, which are about a tenth.
    fitting = cost.seconds if matrices else cost.seconds / 200
    return fitting + measuring + 2e-9 * frames * width, matrices + cost.bytes
