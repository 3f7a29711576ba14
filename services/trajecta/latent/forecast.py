"""What a model expects of a patient, given their visits so far."""

import numpy as np
import pandas as pd

from trajecta.arrays import Floats
from trajecta.cohort.transforms import transform_named
from trajecta.control import Control
from trajecta.latent.biomarker import Distribution
from trajecta.latent.courses import Courses
from trajecta.latent.hazards import risks
from trajecta.latent.saved import SavedClasses

CELLS = 20_000  # patients × times at once
HALVINGS = 24
COLUMNS = ["patient", "biomarker", "time", "expected", "median", "low", "high"]


def expected_courses(
    saved: SavedClasses, courses: Courses, probabilities: Floats, times: Floats, control: Control
) -> pd.DataFrame:
    """The mean of a new value at each time, and the interval that holds 95% of such values.

    `patient` is a place in the courses. The parameters are taken as known.
    """
    if len(courses) == 0:
        return pd.DataFrame(columns=COLUMNS).astype({"patient": int})
    design = saved.design

    def of_patients(chosen: np.ndarray) -> pd.DataFrame:
        some, weights, tables = courses.take(chosen), probabilities[:, chosen, None], []
        for part, own in design.each(design.biomarkers, np.array(saved.parameters)):
            inverse = transform_named(saved.preparation.transform.get(part.name)).inverse
            with np.errstate(over="ignore", invalid="ignore"):
                new = part.forecast(own, some, times, inverse)
                figures = {
                    "expected": np.where(weights > 0, weights * new.mean, 0).sum(axis=0),
                    "median": _quantile(new, weights, 0.5),
                    "low": _quantile(new, weights, 0.025),
                    "high": _quantile(new, weights, 0.975),
                }
            keys = {"patient": np.repeat(chosen, len(times)), "biomarker": part.name}
            keys["time"] = np.tile(times, len(chosen))
            tables.append(pd.DataFrame(keys | {name: x.ravel() for name, x in figures.items()}))
        return pd.concat(tables)

    pieces = np.array_split(np.arange(len(courses)), 1 + len(courses) * len(times) // CELLS)
    return pd.concat(control.map(of_patients, pieces), ignore_index=True)


def _quantile(new: Distribution, weights: Floats, share: float) -> Floats:
    """Of the mixture over the classes, by bisection."""
    low = np.where(weights > 1e-6, new.low, np.inf).min(axis=0)
    high = np.where(weights > 1e-6, new.high, -np.inf).max(axis=0)
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        is_above = (weights * new.share_below(middle)).sum(axis=0) >= share
        low, high = np.where(is_above, low, middle), np.where(is_above, middle, high)
    return new.to_values(high)


def risks_ahead(
    saved: SavedClasses, courses: Courses, probabilities: Floats, horizon: float
) -> pd.DataFrame:
    """The chance of each kind of event within the horizon, from a patient's last visit."""
    design, since = saved.design, courses.time[courses.last]
    hazards = list(design.each(design.hazards, np.array(saved.parameters)))
    by_class = risks(hazards, courses.covariates[courses.first], since, since + horizon)
    chances = dict(
        zip(["risk", "competing_risk"], (by_class * probabilities).sum(axis=1), strict=False)
    )
    return pd.DataFrame({"last_visit": since, "horizon": horizon, **chances})
