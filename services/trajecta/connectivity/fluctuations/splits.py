"""Who trains and who is tested, for one pair of groups."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from trajecta.arrays import Bools
from trajecta.connectivity.fluctuations.spec import FluctuationsSpec
from trajecta.evaluation.validation import LEAST_TRAINING, make_folds


class Holdout(NamedTuple):
    """`available` is everyone whom the training may use, which includes controls for scaling."""

    available: Bools
    tests: dict[str, Bools]


def holdouts(people: pd.DataFrame, groups: list[str], spec: FluctuationsSpec) -> list[Holdout]:
    """Splits that lack either group on one side are left out."""
    if spec.validation.endswith("site"):
        parts = {site: (people["site"] == site).to_numpy() for site in sorted(set(people["site"]))}
    else:
        count = 2 if spec.validation == "half_split" else spec.folds
        fold = make_folds(people["group"], people["site"], count, spec.seed)
        parts = {
            f"fold {at + 1}": fold == at
            for at in range(1 if spec.validation == "half_split" else count)
        }
    if spec.validation == "cross_site":
        found = [
            Holdout(
                ours,
                {f"{site} to {other}": theirs for other, theirs in parts.items() if other != site},
            )
            for site, ours in parts.items()
        ]
    else:
        found = [Holdout(~part, {name: part}) for name, part in parts.items()]
    members = np.array([people["group"] == group for group in groups])

    def fewest(chosen: Bools) -> int:
        return int((members & chosen).sum(axis=1).min())

    usable = (
        Holdout(
            available,
            {name: test & members.any(axis=0) for name, test in tests.items() if fewest(test)},
        )
        for available, tests in found
    )
    return [each for each in usable if each.tests and fewest(each.available) >= LEAST_TRAINING]
