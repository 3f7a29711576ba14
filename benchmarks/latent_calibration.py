"""How often latent classes are right, on simulated cohorts.

python -m benchmarks.latent_calibration [verdict|groups|coverage|bootstrap|comparisons] [COUNT]
"""

import sys

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import adjusted_rand_score

from benchmarks.calibration import GROUPS, is_supported, print_table, rate, run
from benchmarks.measure import print_row
from tests import mixtures
from trajecta.simulate.shapes import (
    FURTHER_KINDS,
    KNOWN_LIMITS,
    ONE_GROUP,
    one_group,
    several_groups,
)

DEFAULT = {"analysis": "latent_classes"}
NAGIN = DEFAULT | {"methods": [{"random": "none"}]}


def verdict(count=100):
    cases = {"Default": (200, DEFAULT), "No random effects": (200, NAGIN)}
    tables = {"One group": ONE_GROUP, "Further kinds": FURTHER_KINDS, "Known limits": KNOWN_LIMITS}
    for title, kinds in tables.items():
        rows = (
            (name, [rate(count, is_supported, simulate, *case) for case in cases.values()])
            for name, simulate in kinds.items()
        )
        print_table(title, cases, rows)


def finds_the_groups(seed, kind, sizes, separation, gaps):
    """Supported, with as many distinct groups as were planted, which are the planted ones."""
    visits = several_groups(kind, sizes, separation, seed, gaps)
    result = run(visits, seed, DEFAULT)
    groups, labels = result.evidence.distinct_groups, result.labels()
    group_of = {cluster: at for at, group in enumerate(groups) for cluster in group}
    truth = visits.groupby("id").group.first()[labels.patient.astype(int)]
    return (
        result.evidence.verdict == "supported"
        and len(groups) == len(sizes)
        and adjusted_rand_score(truth, labels.cluster.map(group_of)) > 0.5
    )


def groups(count=100):
    cases = {"6 SD": (6, None), "With dropout": (6, "dropout"), "4 SD": (4, None)}
    rows = (
        (name, [rate(count, finds_the_groups, *planted, *case) for case in cases.values()])
        for name, planted in GROUPS.items()
    )
    print_table("Groups", cases, rows)


def coverage(count=1000):
    print_row("Model", "Parameters", "Converged", "Lowest", "Mean", "Highest", header=True)
    for name in mixtures.KINDS:
        found = Parallel(-1)(delayed(mixtures.covered)(name, seed) for seed in range(count))
        fitted = [each for each in found if each is not None]
        rates = sum(fitted) / len(fitted)
        ends = f"{rates.min():.1%} ({rates.idxmin()})", f"{rates.mean():.1%}", f"{rates.max():.1%}"
        print_row(name, len(rates), len(fitted), *ends)


def rejects(seed, kind):
    spec = DEFAULT | {"methods": [{"curve": "linear", "k": [1, 2]}], "evidence": False}
    result = run(one_group(ONE_GROUP[kind], 200, seed), seed, spec | {"bootstrap": 39})
    test = result.models[1].bootstrap
    return test is not None and test.p_value <= 0.05


def bootstrap(count=400):
    kinds = ("Gaussian", "The sickest drop out", "Skewed levels", "Counts")
    rows = ((kind, [rate(count, rejects, kind)]) for kind in kinds)
    print_table("Two classes against one", ["p ≤ 0.05"], rows)


def comparisons(count=400):
    found = np.array(Parallel(-1)(delayed(mixtures.compared)(seed) for seed in range(count)))
    print_row("Effect", "Planted", "Assigned classes", "Corrected", "Covered", header=True)
    for (name, planted), each in zip(
        mixtures.EFFECTS.items(), found.transpose(1, 2, 0), strict=True
    ):
        naive, corrected, low, high = each
        covered = np.mean((low < planted) & (planted < high))
        print_row(
            name,
            planted,
            f"{np.median(naive):.2f}",
            f"{np.median(corrected):.2f}",
            f"{covered:.1%}",
        )


if __name__ == "__main__":
    tables = {each.__name__: each for each in (verdict, groups, coverage, bootstrap, comparisons)}
    for name in sys.argv[1:2] or tables:
        tables[name](*map(int, sys.argv[2:]))
