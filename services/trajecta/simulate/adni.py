"""A simulated cohort shaped like ADNI's: made-up patients, in two planted groups.

"Progressing" patients differ from "stable" ones in amyloid, tau and atrophy, and their diagnosis
usually worsens. FDG carries no signal, so that one biomarker shows what noise looks like.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

MONTHS = np.array([0, 6, 12, 18, 24, 36, 48, 72, 96])
YEARLY = (0, 12, 24, 36, 48)
STAGES = ["CN", "MCI", "Dementia"]


class Course(NamedTuple):
    """On a log scale: the progressing group's offset, and the change per year in each group."""

    typical: float
    offset: float
    stable_change: float
    progressing_change: float
    spread: float
    decimals: int
    months: tuple[int, ...]
    sampled: float  # the share of patients who have this test at all


COURSES = {
    "ABETA": Course(1350, -0.75, -0.01, -0.04, 0.15, 1, YEARLY, 0.55),
    "TAU": Course(210, 0.55, 0.01, 0.05, 0.13, 1, YEARLY, 0.55),
    "PTAU": Course(19, 0.6, 0.01, 0.05, 0.15, 2, YEARLY, 0.55),
    "AV45": Course(1.05, 0.24, 0.002, 0.012, 0.05, 4, (0, 24, 48, 72, 96), 0.6),
    "FDG": Course(1.22, 0, -0.01, -0.01, 0.09, 4, (0, 6, 12, 18, 24), 0.45),
    "Ventricles": Course(33_000, 0.25, 0.03, 0.09, 0.3, 0, YEARLY, 0.95),
    "Hippocampus": Course(7_300, -0.16, -0.01, -0.045, 0.08, 0, YEARLY, 0.95),
    "WholeBrain": Course(1_040_000, -0.04, -0.004, -0.013, 0.04, 0, YEARLY, 0.95),
    "Entorhinal": Course(3_800, -0.17, -0.01, -0.05, 0.11, 0, YEARLY, 0.95),
    "Fusiform": Course(18_000, -0.08, -0.005, -0.03, 0.08, 0, YEARLY, 0.95),
    "MidTemp": Course(20_300, -0.09, -0.005, -0.03, 0.08, 0, YEARLY, 0.95),
}
MRI = ["Ventricles", "Hippocampus", "WholeBrain", "Entorhinal", "Fusiform", "MidTemp"]


def simulate_cohort(patients: int = 400, seed: int = 0) -> pd.DataFrame:
    """A row per attended visit. The column `group` holds the truth."""
    rng = np.random.default_rng(seed)
    shape, years = (patients, len(MONTHS)), MONTHS / 12

    def per_patient(spread: float) -> np.ndarray:
        return rng.normal(0, spread, (patients, 1))

    progressing = rng.random((patients, 1)) < 0.42
    # Both groups miss visits, and the progressing one drops out sooner.
    stays = 24 + rng.exponential(np.where(progressing, 45, 65)) - 24 * (per_patient(1) > 1.2)
    attended = (stays >= MONTHS) & (rng.random(shape) > np.where(MONTHS, 0.1, 0))

    first_stage = np.where(rng.random((patients, 1)) < np.where(progressing, 0.15, 0.4), 0, 1)
    worsens = rng.random((patients, 1)) < np.where(progressing, 0.92, 0.06)
    stage = first_stage + (worsens & (rng.uniform(3, 24, (patients, 1)) <= MONTHS))
    head = 1.52e6 * np.exp(per_patient(0.09))
    mmse = 29 - first_stage - np.where(progressing, 1.3, 0.1) * years + rng.normal(0, 1.1, shape)
    columns = {
        "RID": np.arange(1, patients + 1)[:, None],
        "M": MONTHS,
        "group": np.where(progressing, "progressing", "stable"),
        "DX": np.array(STAGES)[stage],
        "AGE": np.round(72 + 2 * progressing + per_patient(6.5), 1),
        "PTGENDER": rng.choice(["Female", "Male"], (patients, 1)),
        "PTEDUCAT": np.clip(16 + per_patient(2.7), 6, 20).round().astype(int),
        "APOE4": rng.binomial(2, np.where(progressing, 0.42, 0.13)),
        "MMSE": np.clip(mmse, 0, 30).round().astype(int),
        "ICV": np.round(head * np.exp(rng.normal(0, 0.003, shape))),
    }
    willing = rng.random((patients, 1))  # whoever has the rarer tests has the commoner ones too
    for name, course in COURSES.items():
        change = np.where(progressing, course.progressing_change, course.stable_change)
        log_value = course.offset * progressing + per_patient(course.spread)
        log_value = log_value + (change + per_patient(course.spread / 15)) * years
        value = course.typical * np.exp(log_value + rng.normal(0, course.spread / 3, shape))
        value = value * head / 1.52e6 if name in MRI else value
        taken = np.isin(MONTHS, course.months) & (willing < course.sampled)
        taken &= rng.random(shape) > 0.04
        columns[name] = np.where(taken, value.round(course.decimals), np.nan)
    return pd.DataFrame({k: np.broadcast_to(v, shape)[attended] for k, v in columns.items()})
