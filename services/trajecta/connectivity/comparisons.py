"""One test of many measures: between people in a session, or of their change between two."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from trajecta.arrays import Ints
from trajecta.statistics.adjusted import Differences, LinearModel

FIGURES = ["group", "test", "p_value", "difference", "effect_measure", "effect", "p_adjusted"]


class Comparison(NamedTuple):
    terms: list[str]  # each group but the controls; or the outcome; or everyone, for their change
    model: LinearModel
    rows: Ints  # of `Study.people`
    session: str
    before: Ints | None = None  # the same people's rows in the baseline
    baseline: str = ""
    unit: float = 1  # the outcome's standard deviation

    def of(self, measures: np.ndarray) -> np.ndarray:
        """What is tested, from a row for each measure and a column for each of `Study.people`."""
        now = measures[:, self.rows]
        return now if self.before is None else now - measures[:, self.before]

    @property
    def is_of_groups(self) -> bool:
        return bool(self.model.terms.dtype == bool)

    def sessions(self) -> dict[str, str]:
        """The columns that say so in a table, for a study that has several."""
        return {"session": self.session, "baseline": self.baseline} if self.session else {}


def tabulate(
    comparisons: list[Comparison], about: pd.DataFrame, test: Callable[[Comparison], Differences]
) -> pd.DataFrame:
    """A row for each comparison, term and row of `about`, which names the measures."""
    parts = []
    for each in comparisons:
        found, is_paired = test(each), each.model.is_paired
        effect = "cohen_dz" if is_paired else "cohen_d" if each.is_of_groups else "slope"
        parts += [
            about.assign(
                **each.sessions(),
                group=term,
                test="sign_flips" if is_paired else "freedman_lane",
                p_value=found.p_value[:, at],
                difference=found.difference[:, at] / each.unit,
                effect_measure=effect,
                effect=found.effect[:, at],
                p_adjusted=np.minimum(found.p_adjusted[:, at] * len(comparisons), 1),
            )
            for at, term in enumerate(each.terms)
        ]
    if not parts:
        return about[:0].reindex(columns=[*about, *FIGURES])
    return pd.concat(parts, ignore_index=True)
