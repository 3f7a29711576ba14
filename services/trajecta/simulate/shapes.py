"""Simulated cohorts of one biomarker, with one group or several, for judging the evidence."""

from typing import Literal

import numpy as np
import pandas as pd

OneGroup = Literal["gaussian", "log_normal", "heavy_tailed", "ceiling"]
Groups = Literal["level", "slope", "shape"]

VISITS = 5
_TIME = np.linspace(0, 1, VISITS)


def one_group(
    kind: OneGroup, patients: int = 200, seed: int = 0, gaps: bool = False
) -> pd.DataFrame:
    """Patients vary along a continuum. With `gaps`, those who do worse drop out sooner."""
    rng = np.random.default_rng(seed)
    latent = _courses(patients, rng)
    values = {
        "gaussian": latent,
        "log_normal": np.exp(0.7 * latent),
        "heavy_tailed": latent / np.sqrt(rng.chisquare(3, (patients, 1)) / 3),
        "ceiling": np.clip(np.round(28.5 - 2.5 * latent), 0, 30),
    }[kind]
    seen = np.ones(values.shape, bool)
    if gaps:
        leaves = rng.random(values.shape) < 0.2 / (1 + np.exp(-latent))
        seen[:, 1:] = ~np.logical_or.accumulate(leaves, axis=1)[:, :-1]
        seen[:, 1:] &= rng.random((patients, VISITS - 1)) > 0.12
    return _as_visits(values, np.zeros(patients, int))[seen.ravel()]


def several_groups(
    kind: Groups, groups: int = 2, separation: float = 6, patients: int = 200, seed: int = 0
) -> pd.DataFrame:
    """Where they differ most, neighbouring groups are `separation` standard deviations apart."""
    rng = np.random.default_rng(seed)
    means = {
        "level": np.outer(np.arange(groups), np.ones(VISITS)),
        "slope": np.outer(np.arange(groups), _TIME),
        "shape": np.array([_TIME, 1 - _TIME, 1.5 - 3 * np.abs(_TIME - 0.5)]),
    }[kind]
    group = rng.integers(groups, size=patients)
    return _as_visits(separation * means[group] + _courses(patients, rng), group)


def _courses(patients: int, rng: np.random.Generator) -> np.ndarray:
    """A level, a slope and noise, with a standard deviation of about 1."""
    level, slope = rng.normal(0, [[0.8], [0.6]], (2, patients))[:, :, None]
    return np.asarray(level + slope * _TIME + rng.normal(0, 0.45, (patients, VISITS)))


def _as_visits(values: np.ndarray, group: np.ndarray) -> pd.DataFrame:
    patient, visit = np.divmod(np.arange(values.size), VISITS)
    return pd.DataFrame(
        {"id": patient, "t": 6 * visit, "x": values.ravel(), "group": group[patient]}
    )
