"""What a fitted model says, as tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr

from trajecta.arrays import Floats, Ints
from trajecta.cohort.transforms import transform_named
from trajecta.latent.biomarker import Biomarker
from trajecta.latent.courses import Courses
from trajecta.latent.design import Design
from trajecta.latent.fit import Fit
from trajecta.latent.hazards import risks
from trajecta.latent.parts import Estimate
from trajecta.statistics.groups import Z

POINTS = 41  # of a curve


def of_model(
    design: Design, fit: Fit, courses: Courses, labels: Ints, transforms: Mapping[str, str]
) -> dict[str, pd.DataFrame]:
    found = {
        "estimates": estimates(design, fit),
        "curves": curves(design, fit, courses, labels, transforms),
    }
    return found | (
        {"incidence": incidence(design, fit, courses, labels)} if design.hazards else {}
    )


def estimates(design: Design, fit: Fit) -> pd.DataFrame:
    """A row for each parameter. One without a `cluster` is shared by all classes."""

    def listed(parameters: Floats) -> list[tuple[str, Estimate]]:
        each = design.each(design.parts, parameters)
        return [(part.name, e) for part, own in each for e in part.estimates(own, design.terms)]

    values, errors = fit.with_errors(
        lambda parameters: np.column_stack([each.values for _, each in listed(parameters)])
    )
    rows = [
        (part, each.term, cluster, each.kind)
        for part, each in listed(fit.parameters[None])
        for cluster in (range(len(fit.parameters)) if each.values.ndim == 2 else [None])
    ]
    part, term, cluster, kind = (np.array(column) for column in zip(*rows, strict=True))
    with np.errstate(all="ignore"):
        low, high = _interval(values, errors, kind)
        columns: dict[str, Any] = {
            "part": part,
            # Of a joint model, those who entered later are a selection.
            "term": np.where((kind == "share") & bool(design.hazards), "share at time 0", term),
            "cluster": pd.array(cluster, dtype="Int64"),
            "estimate": values,
            "se": errors,
            "low": low,
            "high": high,
            "p_value": np.where(kind == "effect", 2 * ndtr(-np.abs(values / errors)), np.nan),
        }
    is_free = errors != 0  # unlike those of a reference class
    return pd.DataFrame({name: column[is_free] for name, column in columns.items()})


def _interval(values: Floats, errors: Floats, kind: np.ndarray) -> Floats:
    """Of the logit for a share, and of the square root for what is positive but may be near 0."""
    margin, roots = Z * errors * np.array([[-1], [1]]), np.sqrt(values)
    choices = {
        "share": expit(logit(values) + margin / (values * (1 - values))),
        "positive": np.maximum(roots + margin / (2 * roots), 0) ** 2,
    }
    return np.select([kind == each for each in choices], list(choices.values()), values + margin)


def curves(
    design: Design, fit: Fit, courses: Courses, labels: Ints, transforms: Mapping[str, str]
) -> pd.DataFrame:
    """Each class's typical course at the covariates' means, while its patients were seen."""

    def of_biomarker(part: Biomarker) -> pd.DataFrame:
        measured, place = courses.measured(part.channel), design.place_of(part)
        time = _times_of_classes(measured.time, labels[measured.patient], len(fit.parameters))
        at = time.ravel(), np.zeros((time.size, len(design.terms)))
        course, errors = fit.with_errors(lambda each: _own(part.course(each[..., place], *at)))
        inverse = transform_named(transforms.get(part.name)).inverse
        sides = {"value": course, "low": course - Z * errors, "high": course + Z * errors}
        with np.errstate(over="ignore"):
            figures = {name: inverse(part.to_values(each)) for name, each in sides.items()}
        return _by_class(time, {"biomarker": part.name}, figures)

    return pd.concat(map(of_biomarker, design.biomarkers), ignore_index=True)


def incidence(design: Design, fit: Fit, courses: Courses, labels: Ints) -> pd.DataFrame:
    """A joint model's chance of each kind of event, from the earliest entry on."""
    events, k = courses.events, len(fit.parameters)
    assert events is not None
    since = events.entry.min()
    time = _times_of_classes(np.r_[events.end, [since] * k], np.r_[labels, range(k)], k)
    covariates = np.zeros((POINTS, len(design.terms)))

    def log_odds(parameters: Floats) -> Floats:
        hazards = list(design.each(design.hazards, parameters))
        found = risks(hazards, covariates, np.full(POINTS, since), time)
        return np.asarray(logit(np.moveaxis(found, 0, 1).clip(1e-12, 1 - 1e-12)))

    tables = []
    for hazard, odds, errors in zip(design.hazards, *fit.with_errors(log_odds), strict=True):
        sides = {"risk": odds, "low": odds - Z * errors, "high": odds + Z * errors}
        figures = {name: expit(each).round(9) for name, each in sides.items()}
        tables.append(_by_class(time, {"cause": hazard.name}, figures))
    return pd.concat(tables, ignore_index=True)


def posteriors(patients: pd.Series[str], probabilities: Floats) -> pd.DataFrame:
    """`probabilities` is by class and patient."""
    columns = {f"probability_{at}": each for at, each in enumerate(probabilities)}
    first = {"patient": patients.array, "cluster": probabilities.argmax(axis=0)}
    return pd.DataFrame(first | columns)


def _times_of_classes(time: Floats, labels: Ints, k: int) -> Floats:
    """By class, from its first time to its last; those of all for a class without patients."""
    own = (time[labels == cluster] for cluster in range(k))
    ends = np.array([(each.min(), each.max()) for each in (t if len(t) else time for t in own)])
    return np.asarray(np.linspace(ends[:, 0], ends[:, 1], POINTS, axis=1))


def _own(by_class: Floats) -> Floats:
    """Of each class's course at the times of all classes, that at its own."""
    tries, k, _ = by_class.shape
    return by_class.reshape(tries, k, k, POINTS)[:, range(k), range(k)]


def _by_class(time: Floats, first: dict[str, Any], figures: dict[str, Floats]) -> pd.DataFrame:
    keys = {"cluster": np.repeat(range(len(time)), POINTS), "time": time.ravel()}
    return pd.DataFrame(first | keys | {name: each.ravel() for name, each in figures.items()})
