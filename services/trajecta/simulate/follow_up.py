"""Simulated cohorts whose deaths are unrelated to their biomarker, which drifts alike in all.

Times are years. Whatever difference in survival is found between their clusters is an artefact.
"""

import numpy as np
import pandas as pd

from trajecta.arrays import Floats

SURVIVAL = {"time": "end", "status": "died", "event": 1}
PATIENTS, YEARS = 300, 10


def late_visits(drift: float, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng([seed, 1])
    delays = rng.uniform(0, 0.45, (PATIENTS, YEARS)) * (np.arange(YEARS) > 0)
    return on_pattern(_until_death(np.arange(YEARS) + delays, rng), drift, seed)


def random_visits(drift: float, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng([seed, 1])
    times = rng.exponential(0.8, (PATIENTS, 2 * YEARS)).cumsum(axis=1)
    return on_pattern(_until_death(times - times[:, :1], rng), drift, seed)


def on_pattern(pattern: pd.DataFrame, drift: float, seed: int = 0) -> pd.DataFrame:
    """Noise and the drift, at the visits (`id`, `t`) of a table that also has the outcomes."""
    noise = np.random.default_rng(seed).normal(size=len(pattern))
    return pattern.assign(x=noise + drift * pattern["t"])


def _until_death(times: Floats, rng: np.random.Generator) -> pd.DataFrame:
    death = rng.exponential(6, PATIENTS)
    end = np.minimum(death, YEARS)
    patient, visit = np.nonzero(times < end[:, None])
    died = (death < YEARS).astype(int)
    columns = {"t": times[patient, visit], "end": end[patient], "died": died[patient]}
    return pd.DataFrame({"id": patient, **columns})
