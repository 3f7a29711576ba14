"""How each kind of saved model places new patients."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
import pandas as pd

from trajecta.analyses.assign.result import Validation
from trajecta.analyses.assign.spec import AssignSpec
from trajecta.analysis import Workspace
from trajecta.clustering.saved import SavedModel
from trajecta.cohort.cohort import Biomarker, Cohort, build_cohort
from trajecta.cohort.patients import Sources
from trajecta.cohort.survival.options import SurvivalOptions
from trajecta.errors import FitError, counted
from trajecta.latent import forecast, tables
from trajecta.latent.fitting import Finisher
from trajecta.latent.link import SplineLink
from trajecta.latent.saved import SavedClasses
from trajecta.latent.search import searched
from trajecta.models import model_class
from trajecta.models.base import Unfitted
from trajecta.models.placing import Placement
from trajecta.outcomes.survival.result import SurvivalComparison
lazy from trajecta.outcomes.survival import classes, landmark

Work = Workspace[AssignSpec]


class Placer(ABC):
    cohort: Cohort
    placement: Placement
    rule: str
    any_value: bool  # whether one value was enough

    def tables(self, patients: pd.Series[str]) -> dict[str, pd.DataFrame]:
        """Those that only this kind of model gives, of the included patients."""
        return {}

    def warnings(self) -> list[str]:
        return []

    @abstractmethod
    def validate(self) -> Validation:
        """Fit these patients afresh, and compare."""

    @abstractmethod
    def survival(self, study: landmark.Study, options: SurvivalOptions) -> SurvivalComparison: ...


class InClusters(Placer):
    def __init__(
        self, work: Work, saved: SavedModel, sources: Sources, biomarkers: Mapping[str, Biomarker]
    ) -> None:
        self._work, self._saved, self.rule = work, saved, model_class(saved).rule
        self.any_value = work.spec.takes_any_value(saved)
        self.cohort = build_cohort(sources.visits, biomarkers, {}, work.memory, self.any_value)
        self._space = saved.space_of(self.cohort)
        self.placement = saved.place(self._space, work.control)

    def validate(self) -> Validation:
        saved = self._saved
        if self._space is None or len(self._space) < 2:
            return Validation(reason="Clustering needs two patients or more.")
        estimator = saved.method.model(self._work.spec.seed, saved.admissibility)
        found = estimator.fit_copy(self._space, self._work.control)
        if isinstance(found, Unfitted):
            return Validation(reason=found.reason)
        return Validation.of(self.placement.labels, found.labels_, saved.n_clusters)

    def survival(self, study: landmark.Study, options: SurvivalOptions) -> SurvivalComparison:
        return landmark.analyse_survival(self._work, study, self._saved, options, [])


class InClasses(Placer):
    rule = "with the highest posterior probability, given their visits so far"

    def __init__(
        self, work: Work, saved: SavedClasses, sources: Sources, biomarkers: Mapping[str, Biomarker]
    ) -> None:
        self._work, self._saved = work, saved
        self.any_value = work.spec.takes_any_value(saved)
        self.cohort, self._courses, _ = saved.include(sources, biomarkers, work.memory)
        found = saved.posteriors(self._courses, work.control)
        self._posteriors = found.probabilities
        second, first = np.sort(np.vstack([0 * found.typicality, found.probabilities]), axis=0)[-2:]
        labels = found.probabilities.argmax(axis=0)
        self.placement = Placement(labels, first - second, saved.are_unusual(self._courses, found))

    def tables(self, patients: pd.Series[str]) -> dict[str, pd.DataFrame]:
        spec, given = self._work.spec, (self._saved, self._courses, self._posteriors)
        times = np.array(spec.times or self._saved.times)
        expected = forecast.expected_courses(*given, times, self._work.control)
        expected["patient"] = patients.array.take(expected["patient"].to_numpy())
        found = {"posteriors": tables.posteriors(patients, self._posteriors), "expected": expected}
        if horizon := spec.horizon or self._saved.horizon:
            found["risks"] = forecast.risks_ahead(*given, horizon)
            found["risks"].insert(0, "patient", patients)
        return found

    def warnings(self) -> list[str]:
        first, last = self._saved.period
        margin = (last - first) / 20
        times = {
            "visit": self._courses.time,
            "expected value": np.array(self._work.spec.times or []),
        }
        outside = {
            what: ((at < first - margin) | (at > last + margin)).sum() for what, at in times.items()
        }
        cut = [
            f"The model's link knows no value of {part.name} beyond those of its own cohort. For "
            f"{counted(count, 'new value')} beyond them, `expected` stays within that range."
            for part in self._saved.design.biomarkers
            for values in [self._courses.measured(part.channel).value]
            if isinstance(part, SplineLink) and (count := (part.to_values(values) != values).sum())
        ]
        return cut + [
            f"The model's own times go from {first:g} to {last:g}. For {counted(count, what)} "
            "outside them, its curves may mean little. Are time's unit and origin the same?"
            for what, count in outside.items()
            if count
        ]

    def validate(self) -> Validation:
        saved, work = self._saved, self._work
        if len(self._courses) < 2:
            return Validation(reason="Fitting needs two patients or more.")
        design, k = saved.design.without_events(), saved.n_clusters
        finisher = Finisher(
            design, self._courses, searched(self._courses, work.spec.seed), work.control.silent()
        )
        try:
            _, posteriors = finisher.fit(k, saved.method.starts, work.spec.seed)
        except FitError as error:
            return Validation(reason=str(error))
        return Validation.of(self.placement.labels, posteriors.argmax(axis=0), k)

    def survival(self, study: landmark.Study, options: SurvivalOptions) -> SurvivalComparison:
        return classes.analyse_survival(self._work, study, self._saved, options, [])
