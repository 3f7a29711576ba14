"""How much data each session has. Dwell times, meta-states and Φ² all depend on that."""

import numpy as np
import pandas as pd

from trajecta.arrays import Bools, Floats
from trajecta.statistics.groups import compare

LEVEL = 0.01  # for a warning
NEGLIGIBLE = 0.03  # a difference in length, or in the censored share, as a share of the scan


def amounts(people: pd.DataFrame, within_sites: bool = True) -> pd.DataFrame:
    """Those that vary."""
    length = people["samples"] + people["censored"]
    table = pd.DataFrame(
        {
            "scan length": np.log(length),
            "censored share": people["censored"] / length,
            "number of runs": people["runs"],
        },
        dtype=float,
    )
    sites = table.groupby(people["site"] if within_sites else np.zeros(len(table)))
    return table.loc[:, (sites.max() - sites.min() > NEGLIGIBLE).any()]


def without_amounts(features: Floats, people: pd.DataFrame, training: Bools) -> Floats:
    """Less what the amounts explain of each feature among the training people."""
    table = amounts(people, within_sites=False).to_numpy()
    design = (table - table[training].mean(axis=0)) * (np.ptp(table[training], axis=0) > 0)
    return np.asarray(features - design @ np.linalg.lstsq(design[training], features[training])[0])


def about_amounts(people: pd.DataFrame) -> list[str]:
    table = amounts(people)
    means = (
        (table - table.groupby(people["site"]).transform("mean"))
        .groupby(people["participant"])
        .mean()
    )
    groups = people.groupby("participant")["group"].first().to_numpy()

    def differs(values: pd.Series[float]) -> bool:
        is_fixed = (values.round(9).groupby(groups).nunique() == 1).all() and np.ptp(values) > 1e-9
        return bool(is_fixed or compare(values, groups).p_value < LEVEL)

    return [
        f"The groups differ in their {name}, which an AUC may reflect."
        for name, values in means.items()
        if differs(values)
    ]
