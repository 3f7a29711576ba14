"""The graphical lasso (Friedman, Hastie and Tibshirani 2008), with an unpenalised diagonal.

Each window starts from the answer to the one before, which scikit-learn's cannot.
"""

import numpy as np

from trajecta.arrays import Floats, Singles
from trajecta.compiled import inlined, kernel

PENALTIES = np.arange(10, 41, 3) / 100
TOLERANCE, MOST_SWEEPS, MOST_PASSES = 1e-4, 100, 200


def best_penalty(windows: Singles, whole: Floats) -> float:
    """The mean of those with which each window predicts the whole scan best, as in GIFT."""
    losses = []
    for penalty in PENALTIES:
        regularise(fitted := windows.copy(), penalty, np.zeros(whole.shape))
        fitted = fitted.astype(np.float64)
        losses.append(
            np.linalg.slogdet(fitted)[1] + (np.linalg.inv(fitted) * whole).sum(axis=(1, 2))
        )
    return float(PENALTIES[np.argmin(losses, axis=0)].mean())


@kernel
def regularise(squares: Singles, penalty: float, weights: Floats) -> None:
    """Replace each matrix of correlations by the lasso's.

    `weights` has each region's regression on the others, to start from. It is updated.
    """
    size = squares.shape[1]
    fitted, column = np.empty((size, size)), np.empty(size)
    for square in squares:
        # Within the penalty of the correlations and positive definite, as every sweep leaves it.
        for i in range(size):
            for j in range(size):
                fitted[i, j] = 1.0 if i == j else (1 - penalty) * square[i, j]
        for _ in range(MOST_SWEEPS):
            change = 0.0
            for j in range(size):
                _regress(fitted, square[j], j, penalty, weights[j], column)
                for i in range(size):
                    if i != j:
                        change = max(change, abs(column[i] - fitted[j, i]))
                        fitted[j, i] = fitted[i, j] = column[i]
            if change < 10 * TOLERANCE:
                break
        for i in range(size):
            for j in range(size):
                square[i, j] = fitted[i, j]


@inlined
def _regress(
    fitted: Floats, target: Singles, j: int, penalty: float, weights: Floats, column: Floats
) -> None:
    """The lasso of region j on the others, by coordinates. `column` becomes `fitted @ weights`."""
    size = len(column)
    column[:] = 0
    for i in range(size):
        if weights[i] != 0:
            for other in range(size):
                column[other] += weights[i] * fitted[i, other]
    for _ in range(MOST_PASSES):
        largest = 0.0
        for i in range(size):
            pull = target[i] - column[i] + weights[i]
            step = (pull - min(max(pull, -penalty), penalty)) - weights[i]
            if i != j and step != 0:
                weights[i] += step
                largest = max(largest, abs(step))
                for other in range(size):
                    column[other] += step * fitted[i, other]
        if largest < TOLERANCE:
            break
