"""How often the verdict is right, on simulated cohorts: python -m benchmarks.calibration [COUNT]

The survival check needs TRAJECTA_REFERENCE_DATA, for the visit pattern of pbcseq.csv.
"""

import os
import sys
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import trajecta
from benchmarks.measure import print_row
from trajecta.simulate.shapes import Groups, OneGroup, one_group, several_groups

SPEC = {"columns": {"patient": "id", "time": "t"}, "biomarkers": ["x"]}
NOISE = {
    "columns": {"patient": "id", "time": "day"},
    "biomarkers": ["x"],
    "survival": {"time": "futime", "status": "status", "event": 2},
}
BY_LENGTH = {
    "timeline": "as_observed",
    "methods": [{"algorithm": "hierarchical", "linkage": "complete", "radius": None}],
}


def is_supported(simulate, seed, *arguments, **options):
    visits = simulate(*arguments, seed=seed, **options)
    return trajecta.run(SPEC | {"seed": seed}, visits, threads=1).evidence.verdict == "supported"


def with_noise(pattern, seed, drift=0.0):
    """With `drift`, values rise with time alike in everyone, so longer series end higher."""
    noise = np.random.default_rng(seed).normal(size=len(pattern))
    return pattern.assign(x=noise + drift * pattern.day / 365)


def survival_differs(pattern, seed, spec):
    result = trajecta.run(NOISE | spec | {"evidence": False}, with_noise(pattern, seed), threads=1)
    return (result.survival.log_rank_p_value or 1) < 0.05


def verdict_as_observed(pattern, seed, drift, spec):
    result = trajecta.run(NOISE | spec, with_noise(pattern, seed, drift), threads=1)
    return result.evidence.verdict


def main(count=100):
    def each(function, first, *arguments, **options):
        seeds = range(1000, 1000 + count)
        return Parallel(-1)(delayed(function)(first, s, *arguments, **options) for s in seeds)

    def share(*arguments, **options):
        return f"{np.mean(each(*arguments, **options)):.0%}"

    print_row("One group", "Complete", "With missed visits and dropout", header=True)
    for kind in get_args(OneGroup):
        print_row(
            kind, *(share(is_supported, one_group, kind, gaps=gaps) for gaps in (False, True))
        )

    print()
    print_row("Groups", *(f"{apart} SD apart" for apart in (6, 4, 3)), header=True)
    for kind in get_args(Groups):
        for groups in (2, 3):
            found = (
                share(is_supported, several_groups, kind, groups, apart) for apart in (6, 4, 3)
            )
            print_row(f"{groups} by {kind}", *found)

    if folder := os.environ.get("TRAJECTA_REFERENCE_DATA"):
        pattern = pd.read_csv(Path(folder) / "cohorts/pbcseq.csv")
        print("\nNoise with a survival difference, defaults:", share(survival_differs, pattern, {}))
        for name, drift, spec in (
            ("Noise", 0, BY_LENGTH),
            ("Drift", 1, {"timeline": "as_observed"}),
        ):
            verdicts = pd.Series(each(verdict_as_observed, pattern, drift, spec))
            print(f"{name}, as observed, confounded: {(verdicts == 'confounded').mean():.0%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
