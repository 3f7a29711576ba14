"""Fitting one method to one cohort, in the pieces that jobs share out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from trajecta.arrays import Floats
from trajecta.control import Control
from trajecta.errors import FitError
from trajecta.latent.courses import Courses
from trajecta.latent.design import Design
from trajecta.latent.fit import SPURIOUS, Fit, finish
from trajecta.latent.likelihood import Likelihood
from trajecta.latent.options import ClassMethod
from trajecta.latent.saved import SavedClasses, least_typical
from trajecta.latent.search import Maximum, batches, search
from trajecta.latent.summary import by_size


def search_batch(
    design: Design, sample: Courses, most: int, starts: int, seed: int, batch: int, control: Control
) -> list[Maximum]:
    """One of the `batches` of the starts. Its answer does not depend on the others."""
    rng = np.random.default_rng([seed, 3, batch])
    return search(design, sample, most, batches(starts, len(sample))[batch], rng, control)


@dataclass
class Finisher:
    """Takes maxima that were found on `sample` to those of all `courses`."""

    design: Design
    courses: Courses
    sample: Courses
    control: Control

    def finish(self, found: Maximum) -> tuple[Fit, Floats]:
        """The fit and its posteriors, with the largest class first. Raises FitError."""
        k = len(found.parameters)
        if k > len(self.courses):
            raise FitError("There are more classes than patients.")
        if (count := len(self.design.layout(k))) >= self._values:
            raise FitError(
                f"{self._values:,} values are too few for a model with {count} parameters."
            )
        if np.isinf(found.values.max()):
            raise FitError(SPURIOUS)
        fit = finish(self._of_all, found.parameters, self._of_sample)
        return by_size(fit, self._of_all.posteriors(fit.parameters)[1])

    def fit(self, k: int, starts: int, seed: int) -> tuple[Fit, Floats]:
        """The search too, with the answer that a job gives."""
        found = [
            search_batch(self.design, self.sample, k, starts, seed, batch, self.control)[-1]
            for batch in range(len(batches(starts, len(self.sample))))
        ]
        return self.finish(Maximum.best_of(found))

    def saved(
        self, fit: Fit, model: str, method: ClassMethod, reading: dict[str, Any]
    ) -> SavedClasses:
        """`reading` is from `reading_of`."""
        events, time, horizon = self.sample.events, self.courses.time, None
        if events and self.design.hazards:
            at_risk = events.end - events.entry
            horizon = float(f"{np.median(at_risk[at_risk > 0]) if at_risk.any() else 1:.1g}")
        return SavedClasses(
            **reading,
            analysis="latent_classes",
            model=model,
            method=method.model_copy(update={"k": len(fit.parameters)}),
            design=self.design,
            parameters=fit.parameters.tolist(),
            period=(time.min(), time.max()),
            horizon=horizon,
            least_typical=least_typical(self.design, fit.parameters, self.sample, self.control),
        )

    @cached_property
    def _values(self) -> int:
        return int((~np.isnan(self.courses.values.values)).sum())

    @cached_property
    def _of_all(self) -> Likelihood:
        return Likelihood(self.design, self.courses, self.control)

    @cached_property
    def _of_sample(self) -> Likelihood:
        is_all = len(self.sample) == len(self.courses)
        return self._of_all if is_all else Likelihood(self.design, self.sample, self.control)
