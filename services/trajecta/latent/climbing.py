"""Climbing a likelihood from many starts at once, by BFGS with Powell's damping.

SciPy's optimisers take one start at a time, and would spend longer in Python than on the sums.
"""

from collections.abc import Callable

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.compiled import kernel

# From points, a row each, to their values and gradients.
Objective = Callable[[Floats], tuple[Floats, Floats]]

LONGEST_STEP = 3.0  # in any standardised parameter
SHORTEST_STEP = 1e-6  # of the one that was proposed
DIFFERENCE = 1e-4  # between the points that give a second derivative
FLAT = 1e-5  # a curvature below this says nothing of where the maximum is


class Climbers:
    """Each has a point, and an estimate of the inverse of the curvature there."""

    def __init__(self, objective: Objective, points: Floats, inverse: Floats) -> None:
        self._objective, self.points = objective, points.copy()
        self.values, self._gradients = objective(points)
        self._inverses = np.broadcast_to(inverse, (*points.shape, points.shape[1])).copy()
        is_lost = ~np.isfinite(self.values + self._gradients.sum(axis=1))
        self.values[is_lost] = -np.inf
        self._steps, self._lengths = np.zeros(points.shape), np.ones(len(points))
        self.gains = np.zeros(len(points))  # that are still expected
        for each in np.flatnonzero(~is_lost):
            self.gains[each] = _aim(self._inverses[each], self._gradients[each], self._steps[each])

    def climb(self, iterations: int, tolerance: float) -> None:
        """Until each expects to gain less than `tolerance`, or gets no further."""
        state = self.points, self.values, self._gradients, self._inverses, self._steps
        for _ in range(iterations):
            chosen = np.flatnonzero(self.gains > tolerance)
            if len(chosen) == 0:
                return
            values, gradients = self._objective(self.points[chosen] + self._steps[chosen])
            _advance(chosen, values, gradients, *state, self._lengths, self.gains)


@kernel
def _aim(inverse: Floats, gradient: Floats, step: Floats) -> float:
    """Set the next step, and return what it is expected to gain."""
    slope, longest = 0.0, LONGEST_STEP
    for row in range(len(step)):
        total = 0.0
        for column in range(len(step)):
            total += inverse[row, column] * gradient[column]
        step[row], slope, longest = total, slope + total * gradient[row], max(longest, abs(total))
    for row in range(len(step)):
        step[row] *= LONGEST_STEP / longest
    return slope / 2


@kernel
def _advance(
    chosen: Ints,
    new_values: Floats,
    new_gradients: Floats,
    points: Floats,
    values: Floats,
    gradients: Floats,
    inverses: Floats,
    steps: Floats,
    lengths: Floats,
    gains: Floats,
) -> None:
    """Take each step that gained enough, and shorten the others."""
    size = points.shape[1]
    fall, turned = np.empty(size), np.empty(size)
    for at, each in enumerate(chosen):
        step, gradient, inverse = steps[each], gradients[each], inverses[each]
        slope, curvature, gained = 0.0, 0.0, new_values[at] - values[each]
        for row in range(size):
            fall[row] = gradient[row] - new_gradients[at, row]
            slope, curvature = slope + step[row] * gradient[row], curvature + step[row] * fall[row]
        if not (gained >= 1e-4 * slope and np.isfinite(gained + curvature)):
            to_top = slope / (slope - gained) / 2  # of the parabola through what is known
            shorter = min(to_top, 0.5) if to_top > 0.1 else 0.1
            lengths[each] *= shorter
            for row in range(size):
                step[row] *= shorter
            if lengths[each] < SHORTEST_STEP:
                gains[each] = 0
            continue

        # Where the surface curves upwards, pretend that it curves a little downwards.
        taken = slope / (2 * gains[each])
        if curvature < 0.2 * taken * slope:
            kept = 0.8 * taken * slope / (taken * slope - curvature)
            for row in range(size):
                fall[row] = kept * fall[row] + (1 - kept) * taken * gradient[row]
            curvature = 0.2 * taken * slope
        weight = 1.0
        for row in range(size):
            total = 0.0
            for column in range(size):
                total += inverse[row, column] * fall[column]
            turned[row] = total / curvature
            weight += turned[row] * fall[row]
        for row in range(size):
            along = weight / curvature * step[row] - turned[row]
            for column in range(size):
                inverse[row, column] += along * step[column] - step[row] * turned[column]
            points[each, row] += step[row]
            gradient[row] = new_gradients[at, row]
        values[each], lengths[each], gains[each] = new_values[at], 1, _aim(inverse, gradient, step)


def information(objective: Objective, point: Floats) -> Floats:
    """Minus the second derivatives, from differences of the exact gradient."""
    shifts = DIFFERENCE * np.eye(len(point))
    lower, upper = np.split(objective(np.vstack([point - shifts, point + shifts]))[1], 2)
    with np.errstate(all="ignore"):
        found = np.nan_to_num((lower - upper) / (2 * DIFFERENCE), posinf=0, neginf=0)
    return np.asarray(found + found.T) / 2


def uphill_inverse(information: Floats, least: float = FLAT) -> Floats:
    """An inverse whose steps go uphill, also where the surface does not curve downwards."""
    sizes, axes = np.linalg.eigh(information)
    return np.asarray(axes / np.maximum(np.abs(sizes), least) @ axes.T)
