"""Simulated cohorts of long series, such as heartbeats or a day of a wearable's readings."""

import numpy as np
from numpy.random import Generator
lazy from scipy.ndimage import gaussian_filter1d

from trajecta.arrays import Floats
from trajecta.simulate.shapes import Simulator

POINTS = 96
TIME = np.linspace(0, 1, POINTS)


def beats(n: int, rng: Generator, shift: float = 0.05, wave: Floats | float = 0.3) -> Floats:
    """A spike and a later wave, of that height. Their time, width and size vary."""
    time = (TIME - rng.normal(0.35, shift, (n, 1))) / rng.lognormal(0, 0.12, (n, 1))
    height = np.reshape(wave, (-1, 1)) + rng.normal(0, 0.05, (n, 1))
    shape = np.exp(-((time / 0.03) ** 2)) + height * np.exp(-(((time - 0.3) / 0.08) ** 2))
    return np.asarray(shape * rng.lognormal(0, 0.2, (n, 1)) + 0.03 * _noise(n, rng))


def _noise(n: int, rng: Generator) -> Floats:
    return rng.normal(size=(n, POINTS))


def _drift(n: int, rng: Generator) -> Floats:
    return np.asarray(5 * gaussian_filter1d(_noise(n, rng), 7) + 0.2 * _noise(n, rng))


def _rhythm(n: int, rng: Generator) -> Floats:
    wave = np.sin(2 * np.pi * TIME + rng.normal(0, 0.5, (n, 1))) * rng.lognormal(0, 0.4, (n, 1))
    return np.asarray(wave + 0.3 * _drift(n, rng))


def _discharged(n: int, rng: Generator) -> Floats:
    """Those whose values have fallen leave sooner."""
    values = _drift(n, rng) - 2 * TIME * rng.normal(1, 1, (n, 1))
    is_gone = np.logical_or.accumulate((values < -2.5) & (TIME > 0.3), axis=1)
    return np.where(is_gone, np.nan, values)


ONE_GROUP: dict[str, Simulator] = {
    "Noise": _noise,
    "Random walks": lambda n, rng: _noise(n, rng).cumsum(axis=1),
    "Smooth drift": _drift,
    "Slopes around zero": lambda n, rng: 6 * TIME * rng.normal(size=(n, 1)) + 0.3 * _drift(n, rng),
    "A rhythm on such slopes": lambda n, rng: (
        6 * TIME * rng.normal(size=(n, 1)) + 1.5 * np.sin(12 * TIME) + 0.1 * _drift(n, rng)
    ),
    "Skewed levels": lambda n, rng: 2 * rng.lognormal(0, 0.8, (n, 1)) + _drift(n, rng),
    "Spikes": lambda n, rng: _drift(n, rng) + 0.3 * rng.standard_t(2, (n, POINTS)),
    "Heartbeats": beats,
    "Heartbeats at any time": lambda n, rng: beats(n, rng, 0.15),
    "A daily rhythm": _rhythm,
    "Counts of steps": lambda n, rng: rng.poisson(np.exp(1 + _rhythm(n, rng))).astype(float),
    "Three unequal sites": lambda n, rng: (
        _rhythm(n, rng) + rng.normal(0, 1, (n, 1)) + rng.choice(3, (n, 1), p=[0.6, 0.3, 0.1])
    ),
    "The recovered leave": _discharged,
}
