"""How far two clusterings of the same items agree."""

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field
lazy from sklearn.metrics import adjusted_rand_score

from trajecta.arrays import Floats, Ints
from trajecta.errors import InputError


def match_clusters(ours: Ints, theirs: Ints, k: int) -> tuple[Floats, Ints]:
    """Each of our k clusters' best Jaccard index, and the cluster of ours that each of theirs is
    most like. The latter is indexed by their label, and noise (-1) maps to noise.
    """
    shared = np.zeros((k + 1, theirs.max() + 2))
    np.add.at(shared, (ours, theirs), 1)
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    jaccard = (shared / np.maximum(either, 1))[:-1, :-1]
    best = np.where(shared[:-1].any(axis=1), jaccard.max(axis=1, initial=0), np.nan)
    return best, np.append(jaccard.argmax(axis=0), -1)


class Agreement(BaseModel):
    """Among the patients who have a cluster in both."""

    patients: int = Field(description="How many those are.")
    only_in_first: int = Field(description="How many have a cluster there alone.")
    only_in_second: int = Field(description="Likewise.")
    adjusted_rand: float = Field(
        description="1 if the groupings are the same, near 0 if unrelated."
    )
    rows: list[int] = Field(description="The first job's clusters; -1 is noise.")
    columns: list[int] = Field(description="The second's.")
    counts: list[list[int]] = Field(description="The patients in each pair of those.")

    @classmethod
    def of(cls, first: pd.DataFrame, second: pd.DataFrame) -> Agreement:
        """From two tables of labels."""
        first, second = first.dropna(subset="cluster"), second.dropna(subset="cluster")
        if (both := first.merge(second, on="patient")).empty:
            raise InputError("No patient has a cluster in both jobs.", field="other")
        table = pd.crosstab(both["cluster_x"], both["cluster_y"])
        return cls(
            patients=len(both),
            only_in_first=len(first) - len(both),
            only_in_second=len(second) - len(both),
            adjusted_rand=adjusted_rand_score(
                both["cluster_x"].astype(int), both["cluster_y"].astype(int)
            ),
            rows=table.index.tolist(),
            columns=table.columns.tolist(),
            counts=table.to_numpy().tolist(),
        )
