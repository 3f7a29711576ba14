"""Inputs that several tests share."""

import numpy as np
import pandas as pd

PBC = {"columns": {"patient": "id", "time": "day"}, "biomarkers": ["bili", "albumin"]}
PBC_EXPECTED = PBC | {
    "transform": {"bili": "log"},
    "timeline": [0, 365, 730, 1095, 1460],
    "fill": "carry_forward",
    "methods": [{"k": 2, "radius": None}],
}
SIMPLE = {"columns": {"patient": "id", "time": "t"}, "biomarkers": ["x"], "evidence": False}


def two_groups(patients=40, visits=5, seed=0):
    """Simulated: odd patients rise and even ones stay level."""
    rng = np.random.default_rng(seed)
    patient, time = np.divmod(np.arange(patients * visits), visits)
    x = 10 + (patient % 2) * (1 + time) + rng.normal(0, 0.2, len(time))
    return pd.DataFrame({"id": [f"p{i}" for i in patient], "t": time * 6, "x": x.round(3)})


def walks(count, length, seed=0):
    """Simulated random walks, as the `series` of a spec."""
    values = np.random.default_rng(seed).normal(size=(count, length)).cumsum(axis=1).round(2)
    return {f"s{i}": row for i, row in enumerate(values.tolist())}


def read_ucr(reference, name):
    parts = [np.loadtxt(reference / "ucr" / f"{name}_{split}.tsv") for split in ("TRAIN", "TEST")]
    table = np.vstack(parts)
    return table[:, 1:], table[:, 0]


SMALL = {"series": walks(9, 5), "evidence": False}
# Minutes of work in one step, from a small body.
ENDLESS = {"series": walks(6, 12_000), "methods": [{"radius": r} for r in range(11_800, 12_000)]}
LONG = {"series": walks(300, 4000), "methods": [{"k": 2, "radius": None}]}  # minutes of DTW
