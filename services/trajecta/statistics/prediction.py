"""How well held-out predictions follow a numeric outcome."""

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from trajecta.schema import finite
from trajecta.statistics.groups import Z


class Prediction(BaseModel):
    method: str | None = Field(None, description="The `id` in `states`; null for other features.")
    features: str = Field(description="What the ridge regression saw.")
    r: float = Field(description="Of held-out predictions with the outcome, within folds.")
    r_interval: tuple[float, float] = Field(description="At 95%.")
    r_within_sites: float | None = Field(None, description="Within each fold's sites, if several.")
    r_within_sites_interval: tuple[float, float] | None = Field(None, description="At 95%.")
    mean_error: float = Field(description="The mean absolute error, in the outcome's unit.")
    by_fold: list[float | None] = Field(description="The correlation in each fold.")

    @classmethod
    def of(cls, table: pd.DataFrame, features: str, method: str | None = None) -> Prediction:
        """From each held-out `participant`'s `site`, `fold`, `outcome` and `score`."""
        r, interval = _correlation(table, ["fold"])
        found = cls(
            method=method,
            features=features,
            r=r,
            r_interval=interval,
            mean_error=(table["score"] - table["outcome"]).abs().mean(),
            by_fold=[
                finite(_correlation(part, ["fold"])[0]) if len(part) > 2 else None
                for _, part in table.groupby("fold")
            ],
        )
        if table["site"].nunique() > 1 and features != "site":
            found.r_within_sites, found.r_within_sites_interval = _correlation(
                table, ["fold", "site"]
            )
        return found


def _correlation(table: pd.DataFrame, within: list[str]) -> tuple[float, tuple[float, float]]:
    """Each fold's model has the mean of the others, which pooled would correlate negatively."""
    cells, columns = table.groupby(within), ["outcome", "score"]
    x, y = (table[columns] - cells[columns].transform("mean")).to_numpy().T
    if min(x @ x, y @ y) <= 1e-20 * (table["outcome"] ** 2).sum():
        return 0.0, (0.0, 0.0)
    r = float(x @ y / np.sqrt((x @ x) * (y @ y)))
    if (freedom := table["participant"].nunique() - cells.ngroups - 2) < 1:
        return r, (-1.0, 1.0)
    centre, margin = np.arctanh(np.clip(r, -0.999999, 0.999999)), Z / np.sqrt(freedom)
    return r, (np.tanh(centre - margin), np.tanh(centre + margin))
