"""The five models for which the public data has the results of the R package lcmm."""

import numpy as np
import pandas as pd

SURVIVAL = {"time": "end", "status": "status", "event": 2, "censored": [0, 1]}
# The biomarker, the method, and the log-likelihoods for one class and more.
MODELS = {
    "a": ("y", {"random": "none"}, [-2960.894, -2244.987, -1899.953, -1785.349]),
    "b": ("y", {"random": "slope"}, [-1520.789, -1439.905, -1387.044, -1358.920]),
    "c": (
        "normMMSE",
        {"random": "curve", "adjust_for": ["CEP"]},
        [-8920.623, -8899.228, -8891.351],
    ),
    "d": (
        "CESD",
        {"curve": "linear", "family": "spline_link", "adjust_for": ["male*time"]},
        [-6320.085, -6309.060],
    ),
    "e": ("y", {"joint": True}, [-2032.633, -1872.640, -1805.271]),
}


def visits(name, folder):
    if name in "cd":
        table = pd.read_csv(folder / "lcmm/paquid_normalised.csv")
        return table.rename(columns={"ID": "id", "age65": "t"})
    pbc = pd.read_csv(folder / "cohorts/pbcseq.csv")
    columns = {"t": pbc.day / 365.25, "y": np.log(pbc.bili), "end": pbc.futime / 365.25}
    return pbc[["id", "status"]].assign(**columns)


def spec(name, **changes):
    biomarker, method, expected = MODELS[name]
    return {
        "analysis": "latent_classes",
        "columns": {"patient": "id", "time": "t"},
        "biomarkers": [biomarker],
        "methods": [method | {"k": list(range(1, len(expected) + 1))} | changes],
        "survival": SURVIVAL if name == "e" else None,
        "evidence": False,
    }
