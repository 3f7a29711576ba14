"""Simulated cohorts of any size, for the benchmarks of whole jobs."""

import numpy as np
import pyarrow as pa
import pyarrow.csv

SPEC = {"columns": {"patient": "id", "time": "month"}, "biomarkers": ["a", "b"]}


def simulate(patients, visits, seed=0):
    """Three separated groups that stay level, rise or fall. Returns the table and the groups."""
    rng = np.random.default_rng(seed)
    group, time = rng.choice(3, patients, p=[0.5, 0.3, 0.2]), np.linspace(0, 1, visits)
    table = {
        "id": np.arange(patients).repeat(visits),
        "month": np.tile(6 * np.arange(visits), patients),
    }
    for name, change in (("a", [0, 5, -5]), ("b", [0, -3, -6])):
        level, slope = rng.normal(0, 0.6, (2, patients, 1))
        noise = rng.normal(0, 0.45, (patients, visits))
        course = 20 + level + (slope + np.array(change)[group, None]) * time + noise
        table[name] = course.ravel().round(3)
    return pa.table(table), group


def write(path, patients, visits, seed=0):
    table, group = simulate(patients, visits, seed)
    pyarrow.csv.write_csv(table, path)
    return group
