"""A landmark analysis: who is at risk then, and in which cluster by what was known then.

A patient's cluster in the result rests on their whole course, and whoever has a long course has
lived long. So for survival, everyone is placed anew from their values up to the landmark alone.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trajecta.analysis import Workspace, kept_table
from trajecta.arrays import Floats, Ints
from trajecta.clustering.saved import SavedModel
from trajecta.cohort.cohort import Biomarker, Cohort, build_cohort
from trajecta.cohort.options import Covariate, as_covariates
from trajecta.cohort.patients import Sources, read_covariate
from trajecta.cohort.survival.options import SurvivalOptions
from trajecta.cohort.survival.reading import COMPETING, EVENT, Outcomes
from trajecta.cohort.timeline import one_per_visit
from trajecta.cohort.transforms import transform_named
from trajecta.cohort.warnings import NOTABLE
from trajecta.errors import counted, some
from trajecta.outcomes.survival.comparison import compare_clusters, kaplan_meier
from trajecta.outcomes.survival.result import Survival, SurvivalComparison

STATUSES = ["censored", "event", "competing"]
LEAST_AGREEMENT = 0.8


@dataclass
class Study:
    """All patients of a table. `cohort` and `labels` are those of their whole courses."""

    sources: Sources
    biomarkers: Mapping[str, Biomarker]
    outcomes: Outcomes
    cohort: Cohort
    labels: Ints
    are_references: bool = False  # whether the model places by these very patients

    def time_of_value(self, number: int) -> float | None:
        """By which most of those who ever have so many values of each biomarker have them."""
        reached = []
        for values, _ in self.biomarkers.values():
            visits = one_per_visit(values, self.sources.visits.time_unit)
            before = np.arange(len(visits.patient)) - np.searchsorted(
                visits.patient, visits.patient
            )
            enough = visits._replace(value=visits.time).where(before == number - 1)
            reached.append(self.sources.per_patient(enough))
        if not np.isfinite(all_reached := np.max(reached, axis=0)).any():
            return None
        return float(np.nanquantile(all_reached, 0.5, method="higher"))

    def usual_last_time(self) -> float:
        last_times = self.cohort.times[self.cohort.observed.offsets[1:] - 1, 0]
        return float(np.median(last_times)) if len(last_times) else 0.0

    def until(self, landmark: float) -> tuple[Sources, dict[str, Biomarker]]:
        """The values that were known by then, of which one is enough."""
        visits, so_far = self.sources.visits, {}
        for name, (values, counts) in self.biomarkers.items():
            # Patients who were not clustered may have values that the transform does not take.
            takes = transform_named(visits.spec.transform.get(name)).takes
            so_far[name] = Biomarker(values.where(takes(values.value)).until(landmark), counts)
        visits = replace(visits, spec=visits.spec.model_copy(update={"min_visits": 1}))
        return replace(self.sources, visits=visits), so_far


class AtLandmark(NamedTuple):
    """What a model makes of the values up to a time."""

    model: str
    n_clusters: int
    time: float
    cluster: Floats  # for each patient of the table; NaN for one who has no value by then
    filled_after_event: int = 0


def analyse_survival(
    work: Workspace[Any],
    study: Study,
    saved: SavedModel,
    options: SurvivalOptions,
    covariates: list[Covariate],
) -> SurvivalComparison:
    """For the clusters of a clustering model."""
    time = _default_landmark(study, saved) if options.landmark is None else options.landmark
    cluster = _clusters_at(time, study, saved, work)
    placed = AtLandmark(saved.model, saved.n_clusters, time, cluster, _filled_after_event(study))
    return compare_from(work, study, placed, options, covariates)


def compare_from(
    work: Workspace[Any],
    study: Study,
    placed: AtLandmark,
    options: SurvivalOptions,
    covariates: list[Covariate],
) -> SurvivalComparison:
    """Also keeps the tables `survival` and `landmark`."""
    visits, outcomes = study.sources.visits, study.outcomes.table
    landmark, cluster = placed.time, placed.cluster
    reasons: dict[str, Any] = {
        "without_outcome": outcomes.isna().any(axis=1),
        "ended_before_entry": outcomes["time"] < visits.first_and_last_times()[0],
        "ended_before_landmark": outcomes["time"] <= landmark,
        "without_value": np.isnan(cluster),
        "in_no_cluster": cluster < 0,
    }
    reason: Ints = np.select(list(reasons.values()), list(np.arange(len(reasons))), -1)
    at_risk = outcomes.assign(cluster=cluster)[reason < 0].astype({"status": int, "cluster": int})

    def by_cluster(rows: pd.DataFrame) -> list[int]:
        return [int(n) for n in np.bincount(rows["cluster"], minlength=placed.n_clusters)]

    ended_early = (reason >= 0) & (outcomes["time"] <= landmark)
    left_out: dict[str, Any] = {name: int((reason == at).sum()) for at, name in enumerate(reasons)}
    survival = Survival(
        model=placed.model,
        clock=study.outcomes.clock,
        landmark=landmark,
        at_risk=by_cluster(at_risk),
        events=by_cluster(at_risk[at_risk["status"] == EVENT]),
        competing_events=by_cluster(at_risk[at_risk["status"] == COMPETING]),
        events_before_landmark=int((ended_early & (outcomes["status"] == EVENT)).sum()),
        agreement=_agreement(study, at_risk["cluster"]),
        filled_after_event=placed.filled_after_event,
        **left_out,
    )
    adjusting = _adjustment_set(study.sources, options, covariates, at_risk.index, survival)
    compare_clusters(survival, at_risk, adjusting)

    work.save(kept_table("survival"), kaplan_meier(at_risk, landmark))
    status = outcomes["status"].fillna(-1).to_numpy(np.int64)
    table = {
        "patient": visits.ids.to_pandas(),
        "cluster": at_risk["cluster"].astype("Int64").reindex(outcomes.index),
        "time": outcomes["time"],
        "status": pd.array(STATUSES, dtype="str").take(status, allow_fill=True),
        "excluded": pd.array(list(reasons), dtype="str").take(reason, allow_fill=True),
    }
    work.save(kept_table("landmark"), pd.DataFrame(table))
    return SurvivalComparison(
        survival, study.outcomes.warnings + _warnings(survival, len(outcomes))
    )


def _default_landmark(study: Study, saved: SavedModel) -> float:
    """The time by which most of those who ever have `min_visits` values have them.

    Without a model and a timeline, nothing can stand for the rest of a course. Then it is the
    timeline's end, or else the time by which most courses are over.
    """
    spec, cohort = saved.preparation, study.cohort
    has_model = spec.fill == "model" and spec.is_on_timeline
    if has_model and (reached := study.time_of_value(spec.min_visits)) is not None:
        return reached
    if cohort.summary.timeline:
        return max(points[-1] for points in cohort.summary.timeline.values())
    return study.usual_last_time()


def _clusters_at(landmark: float, study: Study, saved: SavedModel, work: Workspace[Any]) -> Floats:
    """Each patient's cluster by their values up to then; NaN for one who has none."""
    sources, so_far = study.until(landmark)
    any_value = saved.preparation.fill == "model"
    cohort = build_cohort(sources.visits, so_far, {}, work.memory, any_value)
    placed, own = cohort.reason < 0, None
    if study.are_references:  # a patient's own whole series would give their future away
        clustered = study.cohort.reason < 0
        own = np.where(clustered, np.cumsum(clustered) - 1, -1)
        # But nothing else stands for a cluster of one.
        own[clustered] = np.where(
            pd.Series(study.labels).duplicated(keep=False), own[clustered], -1
        )
        own = own[placed]
    cluster = np.full(len(placed), np.nan)
    cluster[placed] = saved.place(saved.space_of(cohort), work.control, own).labels
    return cluster


def _adjustment_set(
    sources: Sources,
    options: SurvivalOptions,
    covariates: list[Covariate],
    at_risk: pd.Index[int],
    survival: Survival,
) -> pd.DataFrame:
    """The covariates of those at risk, as they were known at the landmark."""
    by_default = options.adjust_for is None
    columns, unknown = {}, []
    for covariate in covariates if by_default else as_covariates(options.adjust_for or []):
        values = read_covariate(sources, covariate, survival.landmark)[at_risk]
        if by_default and (covariate.at == "last" or values.isna().sum() > len(values) / 2):
            unknown.append(covariate.name)
        else:
            columns[covariate.name] = values
    if unknown:
        survival.notes.append(
            f"The Cox model is not adjusted for {some(unknown)}, which is not known at the "
            "landmark for most patients."
        )
    return pd.DataFrame(columns, index=at_risk)


def _agreement(study: Study, at_landmark: pd.Series[int]) -> float | None:
    final = pd.Series(study.labels, np.flatnonzero(study.cohort.reason < 0))
    both = at_landmark.index.intersection(final.index)
    return float((final[both] == at_landmark[both]).mean()) if len(both) else None


def _filled_after_event(study: Study) -> int:
    outcomes, cohort = study.outcomes.table[study.cohort.reason < 0], study.cohort
    ended = outcomes["time"].where(outcomes["status"] > 0).to_numpy()
    is_later = cohort.times > ended[cohort.observed.owners, None]
    return int((np.isnan(cohort.observed.values) & is_later).sum())


def _warnings(survival: Survival, patients: int) -> list[str]:
    found, left_out = [], patients - sum(survival.at_risk)
    events = sum(survival.events) + (lost := survival.events_before_landmark or 0)
    if (
        left_out >= NOTABLE * patients
        or lost > NOTABLE * events
        or survival.ended_before_entry
        or survival.without_outcome
    ):
        why = "; ".join(f"{count:,} {reason}" for reason, count in survival.left_out().items())
        found.append(
            f"The comparison of survival leaves out {left_out:,} of {patients:,} patients: "
            f"{why}. By the landmark, {counted(lost, 'event')} had come."
        )
    if survival.agreement is not None and survival.agreement < LEAST_AGREEMENT:
        found.append(
            f"At the landmark only {survival.agreement:.0%} of patients are in the group of "
            "their whole course, which blurs differences in survival. A later survival.landmark is "
            "sharper, but leaves out more events."
        )
    return found + survival.notes
