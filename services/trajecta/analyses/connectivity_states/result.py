"""The result of `connectivity_states`."""

from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from trajecta.analyses.connectivity_states.spec import StatesSpec
from trajecta.analysis import Result
from trajecta.arrays import Singles
from trajecta.artifact import Artifact
from trajecta.connectivity.record import ScanRecord
from trajecta.connectivity.states.results import KScore, StateEvidence, StateTables
from trajecta.errors import NotFoundError
from trajecta.statistics.prediction import Prediction

TABLES = Artifact("states", StateTables, keep=True)  # by the method's id


class States(BaseModel):
    """One method's states, fitted to everyone for description."""

    id: str = Field(description="For `?model=`.")
    algorithm: str = Field(description="How the states were found.")
    k: int = Field(description="The number of states.")
    occupancy: list[float] = Field(description="Each state's share of all windows or samples.")
    noise_state: int | None = Field(None, description="DBSCAN's noise counts as a state.")
    evidence: StateEvidence | None = Field(None, description="Null in results of version 0.1.")
    k_scan: list[KScore] = Field([], description="How well each k from 2 to 9 fits.")
    elbow: int | None = Field(None, description="The k after which more states gain little.")


class Classification(BaseModel):
    method: str | None = Field(None, description="The `id` in `states`; null for a baseline.")
    algorithm: str | None = Field(None, description="That found the states; null for a baseline.")
    features: str = Field(description="What the classifier saw.")
    classifier: str = Field(description="Its name.")
    auc: float = Field(description="On held-out people, from pairs within folds.")
    auc_interval: tuple[float, float] = Field(description="At 95%.")
    auc_within_sites: float | None = Field(None, description="Of pairs from one site.")
    auc_within_sites_interval: tuple[float, float] | None = Field(None, description="At 95%.")
    by_fold: list[float | None] = Field([], description="The AUC in each that has both groups.")


class StatesResult(Result):
    analysis: Literal["connectivity_states"] = Field(
        "connectivity_states", description="The kind of job."
    )
    people: int = Field(description="How many were analysed.")
    regions: list[str] = Field(description="Those with signal in all of them.")
    region_names: list[str] = Field([], description="Their names in the table of regions, if any.")
    networks: list[str | None] = Field([], description="Their networks, where those are known.")
    scans: ScanRecord | None = Field(None, description="Null in results of version 0.1.")
    windows: int = Field(description="Of all people together; samples, if no window was needed.")
    exemplars: int = Field(description="The windows at which the spread across edges peaks.")
    time_unit: Literal["seconds", "samples"] = Field(description="Of starts and dwell times.")
    states: list[States] = Field(description="One for each method.")
    adjusted_for: list[str] | None = Field(None, description="Null in results of version 0.1.")
    inseparable: list[str] = Field([], description="Groups that cannot be told apart from those.")
    k_scan: list[KScore] = Field(description="That of the first method.")
    elbow: int | None = Field(description="That of the first method.")
    classification: list[Classification] = Field(
        description="One for each method, kind of features and classifier."
    )
    prediction: list[Prediction] = Field([], description="Of an outcome, in place of those.")
    spec: StatesSpec = Field(description="With its defaults filled in.")

    @property
    def verdict(self) -> str | None:
        verdicts = {each.evidence.verdict for each in self.states if each.evidence}
        return verdicts.pop() if len(verdicts) == 1 else None

    def model_names(self) -> dict[str, str]:
        return {each.id: f"{each.algorithm}, k = {each.k}" for each in self.states}

    def about(self, model: str | None) -> Self:
        """With the states of one method only."""
        if model is None:
            return self
        own = {
            name: [row for row in getattr(self, name) if row.method in (model, None)]
            for name in ("classification", "prediction")
        }
        return self.model_copy(update={"states": [self.states_of(model)], **own})

    def states_of(self, model: str | None) -> States:
        for each in self.states:
            if model in (each.id, None):
                return each
        raise NotFoundError(f"There is no such model. They are m1 to m{len(self.spec.methods)}.")

    def mean_connectivity(self, states: States) -> dict[str, Singles]:
        """For each group, by state and edge."""
        kept = self._load(TABLES.of(states.id))
        return dict(zip(kept.groups[1:], kept.means[1:], strict=True))

    def _table(self, name: str, model: str | None) -> pd.DataFrame:
        states = self.states_of(model)
        if name in ("classification", "prediction", "folds"):
            return self._held_out(name)
        if name in ("participants", "predictions", "motion", "components"):
            return super()._table(name, model)
        kept = self._load(TABLES.of(states.id))
        if name == "matrices":
            return self._matrices(kept)
        if (table := getattr(kept, name)) is None:  # which another of the methods has
            others = (getattr(self._load(TABLES.of(each.id)), name) for each in self.states)
            table = next((each[:0] for each in others if each is not None), None)
        table, headers = pd.DataFrame(table), np.array(self.regions)
        places = table.filter(["region", "region_a", "region_b"]).astype(int)
        return table.assign(**{str(column): headers[at] for column, at in places.items()})

    def _held_out(self, name: str) -> pd.DataFrame:
        table = pd.DataFrame([row.model_dump() for row in self.classification or self.prediction])
        figure = "auc" if self.classification else "r"
        if name == "folds":
            table = table.filter(["method", "features", "classifier", "by_fold"]).explode("by_fold")
            return table.assign(
                fold=table.groupby(level=0).cumcount(),
                **{figure: table.pop("by_fold").astype(float)},
            ).reset_index(drop=True)
        table[["low", "high"]] = table.pop(f"{figure}_interval").tolist()
        return table.drop(columns=[f"{figure}_within_sites_interval", "by_fold"])

    def _matrices(self, kept: StateTables) -> pd.DataFrame:
        first, second = np.array(self.regions)[np.array(np.triu_indices(len(self.regions), 1))]
        edges = {"region_a": first, "region_b": second}
        return pd.concat(
            pd.DataFrame({"group": group, "state": state, **edges, "value": values})
            for group, means in zip(kept.groups, kept.means, strict=True)
            for state, values in enumerate(means.astype(np.float64).round(6))
        ).reset_index(drop=True)


RESULT = StatesResult
