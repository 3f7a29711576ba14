"""Who trains and who is tested, for one pair of groups."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from trajecta.analyses.connectivity_fluctuations.spec import FluctuationsSpec
from trajecta.arrays import Bools
from trajecta.statistics.validation import LEAST_TRAINING, stratified_folds


def holdouts(people: pd.DataFrame, groups: list[str], spec: FluctuationsSpec) -> list[pd.DataFrame]:
    """For each model to train, a row for each person. Splits that lack either group are left out.

    `trains` marks the training set, `scales` the controls that features are z-scored on, and
    `split` names a person's test set, or is empty.
    """
    members = np.array([people["group"] == group for group in groups])
    in_pair, found = members.any(axis=0), []

    def fewest(chosen: Bools) -> int:
        return int((members & chosen).sum(axis=1).min())

    for available, tests in _splits(people, spec):
        table = people[["participant", "site"]].assign(
            positive=members[1],
            trains=available & in_pair,
            scales=available & ~people["is_case"],
            split="",
        )
        for name, test in tests.items():
            if fewest(test):
                table.loc[test & in_pair, "split"] = name
        if (table["split"] != "").any() and fewest(available) >= LEAST_TRAINING:
            found.append(table)
    return found


def _splits(
    people: pd.DataFrame, spec: FluctuationsSpec
) -> Iterator[tuple[Bools, dict[str, Bools]]]:
    """Who is available for training, and the test sets by name."""
    if spec.splits_sites:
        parts = {site: (people["site"] == site).to_numpy() for site in sorted(set(people["site"]))}
    else:
        count, tested = (2, 1) if spec.validation == "half_split" else (spec.folds, spec.folds)
        fold = stratified_folds(people["group"], people["site"], count, spec.seed)
        parts = {f"fold {at + 1}": fold == at for at in range(tested)}
    for name, part in parts.items():
        if spec.validation == "cross_site":
            yield part, {f"{name} to {other}": parts[other] for other in parts if other != name}
        else:
            yield ~part, {name: part}
