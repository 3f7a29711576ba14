"""An exponential that runs in vector lanes. NumPy's does so only with AVX-512."""

import math

import numpy as np

from trajecta.arrays import Floats
from trajecta.compiled import fused, kernel

ROUNDER = 1.5 * 2**52  # adding it leaves the nearest integer in a number's last bits
LOG_2_HIGH, LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10
TAYLOR = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
LARGEST = 700


@fused
def _exp(x: float) -> float:
    """exp(x) = 2ⁿ exp(rest), to the last digit or two. It is 0 or infinite beyond `LARGEST`."""
    rounded = x * (1 / math.log(2)) + ROUNDER
    n = rounded - ROUNDER
    rest, total = x - n * LOG_2_HIGH - n * LOG_2_LOW, 0.0
    for coefficient in TAYLOR:
        total = total * rest + coefficient
    power = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
    return 0.0 if x < -LARGEST else np.inf if x > LARGEST else float(total * power)


@kernel
def _exp_of_each(values: Floats, found: Floats) -> None:
    for at in range(len(values)):
        found[at] = _exp(values[at])


def exp(values: Floats) -> Floats:
    found = np.empty(values.shape)
    _exp_of_each(values.ravel(), found.ravel())
    return found


@kernel
def _to_shares(logs: Floats) -> tuple[Floats, Floats, Floats]:
    tries, classes, patients = logs.shape
    shares, largest = np.empty(logs.shape), np.full((tries, patients), -np.inf)
    totals, inverses = np.zeros((tries, patients)), np.empty(patients)
    for each in range(tries):
        for group in range(classes):
            for at in range(patients):
                largest[each, at] = max(largest[each, at], logs[each, group, at])
        for group in range(classes):
            for at in range(patients):
                shares[each, group, at] = share = _exp(logs[each, group, at] - largest[each, at])
                totals[each, at] += share
        for at in range(patients):
            inverses[at] = 1 / totals[each, at]
        for group in range(classes):
            for at in range(patients):
                shares[each, group, at] *= inverses[at]
    return largest, totals, shares


def normalise(logs: Floats) -> tuple[Floats, Floats]:
    """The log of their exponentials' sum over the classes, and each class's share of that sum."""
    largest, totals, shares = _to_shares(np.ascontiguousarray(logs))
    return largest + np.log(totals), shares
