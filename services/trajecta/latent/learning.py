"""From a method and a cohort to a design, or to the reason why there can be none."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from trajecta.arrays import Floats
from trajecta.cohort.options import as_covariates
from trajecta.cohort.scaling import bounds
from trajecta.cohort.transforms import Transform, transform_named
from trajecta.errors import FitError, counted
from trajecta.latent.courses import Courses, Variables
from trajecta.latent.curves import Curve
from trajecta.latent.design import AnyBiomarker, Design
from trajecta.latent.families import Binary, CensoredNormal, Poisson, ZeroInflatedPoisson
from trajecta.latent.hazards import Hazard
from trajecta.latent.link import SplineLink
from trajecta.latent.membership import Membership
from trajecta.latent.normal import Normal
from trajecta.latent.options import ClassMethod
from trajecta.latent.parts import at_first_visit
from trajecta.schema import finite

CAUSES = {1: "event", 2: "competing event"}
DISCRETE_FAMILIES: dict[str, type[Poisson | Binary]] = {
    "poisson": Poisson,
    "zero_inflated_poisson": ZeroInflatedPoisson,
    "binary": Binary,
}


def learn_design(method: ClassMethod, courses: Courses, variables: Variables) -> Design:
    """Raises FitError where these courses cannot support the method."""
    hazards = []
    if method.joint:
        assert courses.events is not None
        terms = variables.places(variables.of_hazards)
        hazards = [
            Hazard.learn(name, cause, courses.events, terms)
            for cause, name in CAUSES.items()
            if cause in courses.events.status
        ]
    membership = variables.places(as_covariates(method.membership))
    for terms in (membership, *(hazard.terms for hazard in hazards)):
        names = ["intercept", *(variables.terms[at].name for at in terms)]
        _check_covariates(at_first_visit(courses, terms), names)
    return Design(
        terms=variables.terms,
        membership=Membership(name="membership", terms=membership),
        biomarkers=[
            _biomarker(method, courses, variables, at) for at in range(len(variables.biomarkers))
        ],
        hazards=hazards,
    )


def _biomarker(
    method: ClassMethod, courses: Courses, variables: Variables, channel: int
) -> AnyBiomarker:
    name, (patient, time, values, covariates) = (
        variables.biomarkers[channel],
        courses.measured(channel),
    )
    if len(values) == 0 or np.ptp(values) == 0:
        raise FitError(f"{name!r} has no two different values in the included patients.")
    adjustments = method.adjustments(variables.time_column)
    curve = Curve.learn(
        time,
        method.curve,
        method.time_knots,
        variables.places([each.covariate for each in adjustments]),
        variables.places([each.covariate for each in adjustments if each.with_time]),
    )
    matrix = curve.matrix(time, covariates)
    if not is_independent(matrix[: curve.size]):
        where = ", or too few lie between its knots" if isinstance(method.time_knots, list) else ""
        raise FitError(f"{name!r} is measured at too few times for a {method.curve} curve{where}.")
    _check_covariates(matrix, curve.names(variables.terms))

    family, common = method.family_of(name), {"name": name, "channel": channel, "curve": curve}
    if family in DISCRETE_FAMILIES:
        discrete = DISCRETE_FAMILIES[family](**common)
        discrete.check(values)
        return discrete
    common["by_class"] = method.variances == "by_class"
    scale = {"centre": values.mean(), "spread": values.std()}
    transform = transform_named(variables.transforms.get(name))
    if family == "censored_normal":
        floor, ceiling = _limits(_for(name, method.limits, None), values, transform)
        censored = CensoredNormal(**common, **scale, floor=floor, ceiling=ceiling)
        censored.check(values)
        return censored

    random = method.random_effects(variables.biomarkers)
    common["effects"] = effects = {"none": 0, "intercept": 1, "slope": 2}.get(random, curve.size)
    if np.bincount(patient).max() <= effects:
        raise FitError(
            f"Random effects of the {random} cannot be told from noise: no patient has over "
            f"{counted(effects, 'value')} of {name!r}. Set `random` to fewer, or to none."
        )
    if family == "normal":
        return Normal(**common, **scale)
    return SplineLink(**common, knots=_knots(name, _for(name, method.knots, 5), values, transform))


def _for(name: str, option: Any, default: Any) -> Any:
    """An option that is given for all biomarkers, or by name."""
    return option.get(name, default) if isinstance(option, Mapping) else option


def _limits(
    given: list[float | None] | None, values: Floats, transform: Transform
) -> list[float | None]:
    if given is None:
        return [finite(each) for each in bounds(values)]
    with np.errstate(all="ignore"):  # a floor of 0 is none for logarithms
        return [finite(each) for each in transform.function(np.array(given, np.float64))]


def _knots(
    name: str, given: int | list[float], values: Floats, transform: Transform
) -> list[float]:
    if isinstance(given, int):
        knots = np.unique(np.quantile(values, np.linspace(0, 1, given)))
    elif transform.takes(np.array(given)).all():
        knots = transform.function(np.array(given))
    else:
        raise FitError(f"A knot of {name!r} {transform.fault}.")
    if knots[0] > values.min() or knots[-1] < values.max():
        raise FitError(f"The first and last knot must take in all values of {name!r}.")
    # With fewer, the link could be a staircase, whose density has no bound.
    if len(np.unique(values)) <= len(knots) + 1:
        raise FitError(f"{name!r} takes too few values for a link with {len(knots)} knots.")
    return list(knots.tolist())


def _check_covariates(rows: Floats, names: list[str]) -> None:
    if not is_independent(rows):
        name = next(name for at, name in enumerate(names) if not is_independent(rows[: at + 1]))
        raise FitError(f"{name!r} is the same for all, or follows from time and other covariates.")


def is_independent(rows: Floats) -> bool:
    return bool(np.linalg.matrix_rank(rows @ rows.T, rtol=1e-12, hermitian=True) == len(rows))
