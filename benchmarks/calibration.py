"""How often the verdict is right, on simulated cohorts: python -m benchmarks.calibration [COUNT]

It prints tables for cohorts of one group, for further kinds of them, for real groups, and for
survival. The last needs TRAJECTA_REFERENCE_DATA, for the visit pattern of pbcseq.csv.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import adjusted_rand_score

import trajecta
from benchmarks.measure import print_row
from trajecta.simulate import follow_up
from trajecta.simulate.shapes import (
    FURTHER_KINDS,
    KNOWN_LIMITS,
    ONE_GROUP,
    one_group,
    several_groups,
)

COLUMNS = {"patient": "id", "time": "t"}
SIX = {"methods": [{"k": 6}]}
GROUPS = {
    "2 by level": ("level", [100, 100]),
    "3 by level": ("level", [67, 67, 66]),
    "2 by slope": ("slope", [100, 100]),
    "3 by slope": ("slope", [67, 67, 66]),
    "2 by shape": ("shape", [100, 100]),
    "3 by shape": ("shape", [67, 67, 66]),
    "80/20% by level": ("level", [160, 40]),
    "65/20/9/6% of 500 by level": ("level", [325, 100, 45, 30]),
}


def run(visits, seed, spec):
    biomarkers = [name for name in ("x", "y") if name in visits]
    spec = {"columns": COLUMNS, "biomarkers": biomarkers, "seed": seed} | spec
    return trajecta.run(spec, visits, threads=1)


def is_supported(seed, simulate, patients, spec):
    return run(one_group(simulate, patients, seed), seed, spec).evidence.verdict == "supported"


def finds_the_groups(seed, kind, sizes, separation, gaps):
    """Supported, with the right k, and with clusters that are the planted groups."""
    visits = several_groups(kind, sizes, separation, seed, gaps)
    result = run(visits, seed, {})
    labels = result.labels().dropna(subset="cluster")
    truth = visits.groupby("id").group.first()[labels.patient.astype(int)]
    return (
        result.evidence.verdict == "supported"
        and len(result.evidence.distinct_groups) == result.model().k == len(sizes)
        and adjusted_rand_score(truth, labels.cluster) > 0.5
    )


def survival_differs(seed, simulate, *arguments):
    spec = {"survival": follow_up.SURVIVAL, "evidence": False}
    return (run(simulate(*arguments, seed=seed), seed, spec).survival.log_rank_p_value or 1) < 0.05


def is_confounded(seed, pattern):
    visits = follow_up.on_pattern(pattern, 1, seed)
    return run(visits, seed, {"timeline": "as_observed"}).evidence.verdict == "confounded"


def rate(count, trial, *arguments):
    seeds = range(10_000, 10_000 + count)
    return np.mean(Parallel(-1)(delayed(trial)(seed, *arguments) for seed in seeds))


def print_table(title, columns, rows):
    """`rows` yields names, each with its rates."""
    print_row(title, *columns, header=True)
    table = []
    for name, rates in rows:
        print_row(name, *(f"{100 * each:.3g}%" for each in rates))
        table.append(rates)
    print_row("Mean", *(f"{each:.1%}" for each in np.mean(table, axis=0)))
    print()


def one_group_tables(count):
    cases = {"200 patients": (200, {}), "k = 6": (200, SIX), "2,000 patients": (2000, {})}
    tables = {"One group": ONE_GROUP, "Further kinds": FURTHER_KINDS, "Known limits": KNOWN_LIMITS}
    for title, kinds in tables.items():
        rows = (
            (name, [rate(count, is_supported, simulate, *case) for case in cases.values()])
            for name, simulate in kinds.items()
        )
        print_table(title, cases, rows)


def groups_table(count):
    cases = {"6 SD": (6, None), "With dropout": (6, "dropout")}
    cases |= {"With late entry": (6, "late_entry"), "4 SD": (4, None), "3 SD": (3, None)}
    rows = (
        (name, [rate(count, finds_the_groups, *groups, *case) for case in cases.values()])
        for name, groups in GROUPS.items()
    )
    print_table("Groups", cases, rows)


def survival_table(count):
    patterns = {
        "Yearly visits, up to 0.45 years late": (follow_up.late_visits,),
        "Visits at random times": (follow_up.random_visits,),
    }
    if folder := os.environ.get("TRAJECTA_REFERENCE_DATA"):
        pbc = pd.read_csv(Path(folder) / "cohorts/pbcseq.csv")
        pattern = pd.DataFrame({"id": pbc.id, "t": pbc.day / 365, "end": pbc.futime / 365})
        pattern["died"] = (pbc.status == 2).astype(int)
        patterns["The visits and deaths of pbcseq"] = (follow_up.on_pattern, pattern)
        confounded = rate(count // 2, is_confounded, pattern)
        print(f"A common drift on pbcseq's visits, as observed: {confounded:.0%} confounded\n")
    drifts = {"No drift": 0, "1 SD a year": 1, "3 SD a year": 3}
    rows = (
        (name, [rate(2 * count, survival_differs, *each, drift) for drift in drifts.values()])
        for name, each in patterns.items()
    )
    print_table("Unrelated deaths", drifts, rows)


def main(count=200):
    one_group_tables(count)
    groups_table(count)
    survival_table(count)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
