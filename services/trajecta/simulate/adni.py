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


ASSAY_LIMITS = {"ABETA": (200, 1700), "TAU": (80, 1300), "PTAU": (8, 120)}


def simulate_adnimerge(patients: int = 2400, seed: int = 0) -> tuple[pd.DataFrame, pd.Series[str]]:
    """The same cohort as a file in the shape of ADNIMERGE.csv, and each RID's true group.

    It has that file's 116 columns (those that no analysis reads are filler), visit codes, assay
    limits as text, diagnoses that are often empty or go back, and rows in no order.
    """
    visits, rng = simulate_cohort(patients, seed), np.random.default_rng([seed, 1])
    truth = visits.pop("group").groupby(visits["RID"]).first()
    rid, months = visits["RID"].to_numpy() - 1, visits["M"].to_numpy()

    def chance(share: float | np.ndarray) -> np.ndarray:
        return rng.random(len(visits)) < share

    site = rng.integers(2, 170, patients)[rid]
    days = np.round(months * 30.44 + rng.normal(0, 12, len(visits)) * (months > 0))
    enrolled = np.datetime64("2005-09-01") + rng.integers(0, 4000, patients)
    keys = {
        "PTID": [f"{s:03}_S_{r + 1:04}" for s, r in zip(site, rid, strict=True)],
        "VISCODE": [f"m{month:02}" if month else "bl" for month in months],
        "SITE": site,
        "EXAMDATE": enrolled[rid] + days.astype(int),
        "Years_bl": (days / 365.25).round(4),
        "Month_bl": (days / 30.44).round(3),
        "CDRSB": (30 - visits["MMSE"]) / 2,
        "ADAS13": (8 + 2.4 * (30 - visits["MMSE"]) + rng.normal(0, 2, len(visits))).round(2),
    }
    table = visits.assign(**keys)
    for name, (low, high) in ASSAY_LIMITS.items():
        values = table[name]
        text = values.astype(object).mask(values < low, f"<{low}").mask(values > high, f">{high}")
        table[name] = text.mask(values.isna() & chance(0.05), " ").mask(
            values.isna() & chance(0.01), -4
        )
    twins = [*COURSES, "ICV", "MMSE", "CDRSB", "ADAS13", "EXAMDATE", "DX"]
    baseline = table.loc[months == 0, twins].iloc[rid].add_suffix("_bl").reset_index(drop=True)
    finer = np.array([["CN", "SMC"], ["LMCI", "EMCI"]])
    is_mci = (baseline["DX_bl"] == "MCI").to_numpy(int)
    baseline["DX_bl"] = finer[is_mci, rng.integers(0, 2, patients)[rid]]
    table["DX"] = table["DX"].mask((months > 12) & chance(0.006), "CN")
    table["DX"] = table["DX"].mask(chance(np.where(months, 0.2, 0.02)))
    table = pd.concat([table, baseline], axis=1)
    filler = rng.normal(10, 3, (len(table), 116 - table.shape[1])).round(2)
    filler[rng.random(filler.shape) < 0.4] = np.nan
    table = pd.concat([table, pd.DataFrame(filler).add_prefix("Filler")], axis=1)
    return table.iloc[rng.permutation(len(table))], truth
