"""Simulated cohorts with one group of patients or several, for judging the verdict."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit

from trajecta.arrays import Floats

Groups = Literal["level", "slope", "shape"]

VISITS = 6
TIME = np.linspace(0, 1, VISITS)


def courses(n: int, rng: Generator, time: Floats = TIME) -> Floats:
    """A level, a slope and noise, with a standard deviation of about 1."""
    level, slope = rng.normal(0, [[0.8], [0.6]], (2, n))[:, :, None]
    return np.asarray(level + slope * time + rng.normal(0, 0.45, (n, len(time))))


def _line(level: Floats | float, slope: Floats | float, n: int, rng: Generator) -> Floats:
    noise = rng.normal(0, 0.3, (n, VISITS))
    return np.asarray(np.reshape(level, (-1, 1)) + np.reshape(slope, (-1, 1)) * TIME + noise)


def _rising(n: int, rng: Generator) -> Floats:
    return _line(rng.normal(0, 1, n), rng.normal(1.5, 2, n), n, rng)


def _varying_onset(n: int, rng: Generator, mean: float = 0.5, spread: float = 0.25) -> Floats:
    decline = 8 * np.maximum(TIME - rng.normal(mean, spread, (n, 1)), 0)
    return np.asarray(_line(rng.normal(0, 0.3, n), 0, n, rng) - decline)


def _counts(n: int, rng: Generator, mean: float) -> Floats:
    return rng.poisson(mean * np.exp(rng.normal(0, 0.6, (n, 1))), (n, VISITS)).astype(float)


def _score(latent: Floats, low: float, high: float) -> Floats:
    return np.clip(np.round(latent), low, high)


def _leave_above(values: Floats, rng: Generator, threshold: float) -> Floats:
    """After a high value, a patient is likely not to come back."""
    leaves = rng.random(values.shape) < expit(2 * (values - threshold))
    gone = np.logical_or.accumulate(leaves, axis=1)
    return np.where(np.roll(gone, 1, axis=1) & (np.arange(VISITS) > 0), np.nan, values)


def _enter_late(values: Floats, rng: Generator, share: float = 0.25) -> Floats:
    return np.where(
        (rng.random((len(values), 1)) < share) & (np.arange(VISITS) < 2), np.nan, values
    )


def _drop_out(values: Floats, rng: Generator) -> Floats:
    """Up to a fifth leave after each visit, the more the higher their values. Some miss visits."""
    leaves = rng.random(values.shape) < 0.2 * expit((values - values.mean()) / values.std())
    absent = np.roll(np.logical_or.accumulate(leaves, axis=1), 1, axis=1)
    absent |= rng.random(values.shape) < 0.12
    return np.where(absent & (np.arange(VISITS) > 0), np.nan, values)


def _two_biomarkers(n: int, rng: Generator) -> Floats:
    first = courses(n, rng)
    return np.dstack([first, np.exp(0.4 * first + 0.4 * courses(n, rng))])


def _two_with_dropout(n: int, rng: Generator) -> Floats:
    first = _rising(n, rng)
    second = np.round(20 - 2 * first + 2 * courses(n, rng))
    seen = _leave_above(first, rng, 2.5)
    return np.dstack([seen, np.where(np.isnan(seen), np.nan, second)])


def _varying_rise(n: int, rng: Generator, spread: float) -> Floats:
    return np.asarray(
        5 * expit(10 * (TIME - rng.normal(0.5, spread, (n, 1)))) + _line(0, 0, n, rng)
    )


def _varying_peak(n: int, rng: Generator) -> Floats:
    peak = 5 * np.exp(-(((TIME - rng.normal(0.5, 0.2, (n, 1))) / 0.2) ** 2))
    return np.asarray(peak + _line(0, 0, n, rng))


def _waves(n: int, rng: Generator) -> Floats:
    phase, size = rng.normal([[0], [1]], [[0.6], [0.2]], (2, n))[:, :, None]
    return np.asarray(size * np.sin(np.linspace(0, 12, 100) + phase) + rng.normal(0, 0.3, (n, 100)))


# Each gives (patients, visits) or (patients, visits, biomarkers), with NaN for a missed visit.
Simulator = Callable[[int, Generator], Floats]
ONE_GROUP: dict[str, Simulator] = {
    "Gaussian": courses,
    "Independent visits": lambda n, rng: rng.normal(size=(n, VISITS)),
    "Uniform levels": lambda n, rng: _line(rng.uniform(0, 6, n), 0, n, rng),
    "Skewed levels": lambda n, rng: _line(rng.gamma(1.5, 1, n), 0, n, rng),
    "Skewed slopes": lambda n, rng: _line(rng.normal(0, 0.5, n), rng.exponential(3, n), n, rng),
    "Log-normal": lambda n, rng: np.exp(0.7 * courses(n, rng)),
    "Heavy tails": lambda n, rng: courses(n, rng) / np.sqrt(rng.chisquare(3, (n, 1)) / 3),
    "Unequal noise": lambda n, rng: rng.normal(0, np.exp(rng.normal(0, 0.6, (n, 1))), (n, VISITS)),
    "Decline from a varying age": _varying_onset,
    "Decline that some never reach": lambda n, rng: _varying_onset(n, rng, 0.6, 0.35),
    "A rise at a varying time": lambda n, rng: _varying_rise(n, rng, 0.15),
    "A peak at a varying time": _varying_peak,
    "Counts": lambda n, rng: _counts(n, rng, 3),
    "Rare counts": lambda n, rng: _counts(n, rng, 0.2),
    "Yes or no": lambda n, rng: (courses(n, rng) > 0.3).astype(float),
    "Steady five-point scale": lambda n, rng: _score(_line(rng.normal(3, 1, n), 0, n, rng), 1, 5),
    "Score with a ceiling": lambda n, rng: _score(28.5 - 2.5 * courses(n, rng), 0, 30),
    "Score with a floor and a ceiling": lambda n, rng: _score(5 + 5 * courses(n, rng), 0, 10),
    "Limit of detection": lambda n, rng: np.maximum(courses(n, rng), -0.5),
    "Half the limit where below it": lambda n, rng: np.where(
        (values := courses(n, rng)) < 0, -np.log(2), values
    ),
    "Random dropout": lambda n, rng: _drop_out(courses(n, rng), rng),
    "The sickest drop out": lambda n, rng: _leave_above(_rising(n, rng), rng, 3.5),
    "Most of the sick drop out": lambda n, rng: _leave_above(_rising(n, rng), rng, 2),
    "Log-normal, the sickest drop out": lambda n, rng: np.exp(
        0.5 * _leave_above(_rising(n, rng), rng, 1.5)
    ),
    "Log-normal with dropout": lambda n, rng: _drop_out(np.exp(0.7 * courses(n, rng)), rng),
    "Counts with dropout": lambda n, rng: _drop_out(_counts(n, rng, 1), rng),
    "Late entry": lambda n, rng: _enter_late(courses(n, rng) + 6 * TIME, rng),
    "Two biomarkers": _two_biomarkers,
    "Two biomarkers with dropout": _two_with_dropout,
    # These have a fifth of the patients.
    "Long series of noise": lambda n, rng: rng.normal(size=(n // 5, 100)),
    "Long random walks": lambda n, rng: rng.normal(size=(n // 5, 100)).cumsum(axis=1),
    "Long waves": lambda n, rng: _waves(n // 5, rng),
}


# One population in what drives them, but what is measured does fall into clumps.
KNOWN_LIMITS: dict[str, Simulator] = {
    "A rise that many are before or past throughout": lambda n, rng: _varying_rise(n, rng, 0.5),
    "A cycle in any phase": lambda n, rng: (
        1.5 * np.sin(6 * TIME + rng.uniform(0, 2 * np.pi, (n, 1))) + _line(0, 0, n, rng)
    ),
    "Flares of one size at a tenth of visits": lambda n, rng: (
        6 * (rng.random((n, VISITS)) < 0.1) + _line(0, 0, n, rng)
    ),
}
# The test for gaps was tuned on the kinds above. These came afterwards.
FURTHER_KINDS: dict[str, Simulator] = {
    "Recovery at a varying speed": lambda n, rng: (
        8 * np.exp(-TIME * rng.lognormal(1, 0.7, (n, 1))) + _line(0, 0, n, rng)
    ),
    "Three unequal sites, 1 SD apart": lambda n, rng: _enter_late(
        courses(n, rng) + rng.choice(3, (n, 1), p=[0.6, 0.3, 0.1]), rng
    ),
    "Counts with extra zeros and dropout": lambda n, rng: _drop_out(
        _counts(n, rng, 4) * (rng.random((n, VISITS)) > 0.3), rng
    ),
    "A practice effect under a ceiling": lambda n, rng: _score(
        26 + 3 * (TIME > 0) - 6 * TIME**2 * rng.gamma(1, 1, (n, 1)) + 2 * courses(n, rng), 0, 30
    ),
    "A heavy-tailed walk with dropout": lambda n, rng: _leave_above(
        rng.standard_t(3, (n, VISITS)).cumsum(axis=1), rng, 3
    ),
}


def one_group(simulate: Simulator, patients: int = 200, seed: int = 0) -> pd.DataFrame:
    """Patients vary along a continuum. The biomarkers are `x` and, if there are two, `y`."""
    return _as_visits(simulate(patients, np.random.default_rng(seed)))


def several_groups(
    kind: Groups,
    sizes: Sequence[int] = (100, 100),
    separation: float = 6,
    seed: int = 0,
    gaps: Literal["dropout", "late_entry"] | None = None,
) -> pd.DataFrame:
    """Where they differ most, neighbouring groups are `separation` standard deviations apart."""
    rng, steps = np.random.default_rng(seed), np.arange(len(sizes))
    means = {
        "level": np.outer(steps, np.ones(VISITS)),
        "slope": np.outer(steps, TIME),
        "shape": np.array([TIME, 1 - TIME, 1.5 - 3 * np.abs(TIME - 0.5)]),
    }[kind]
    group = rng.permutation(np.repeat(steps, sizes))
    values = separation * means[group] + courses(len(group), rng)
    if gaps:
        values = _drop_out(values, rng) if gaps == "dropout" else _enter_late(values, rng)
    visits = _as_visits(values)
    return visits.assign(group=group[visits["id"]])


def _as_visits(values: Floats) -> pd.DataFrame:
    patients, visits = values.shape[:2]
    table = pd.DataFrame(values.reshape(patients * visits, -1))
    table = table.rename(columns={0: "x", 1: "y"})
    patient, visit = np.divmod(np.arange(len(table)), visits)
    return table.assign(id=patient, t=6 * visit).dropna(subset="x")
