"""Roughly what a job of latent classes costs, before its data has been read."""

from trajecta.analysis import Inputs
from trajecta.latent.curves import DEGREES
from trajecta.latent.options import WITH_RANDOM_EFFECTS, ClassMethod, ClassOptions
from trajecta.latent.search import searched_patients

ITERATIONS = 80  # that a start usually takes
# Seconds for one class in one iteration: for each product that a patient has, or for each visit.
BY_PRODUCT, BY_VISIT = 0.6e-9, 8e-9


def check_capacity(
    options: ClassOptions, draws: int, patients: int, visits: int, inputs: Inputs
) -> None:
    sample, seconds, dearest = searched_patients(patients, visits), 0.0, 0.0
    for method in options.methods:
        products, by_visit, parameters = _sizes(method, options)
        iteration = BY_PRODUCT * products + BY_VISIT * by_visit * visits / patients
        searches = [
            ITERATIONS * method.starts * sample * iteration * k * (k + 1) / 2 for k in method.ks
        ]
        finishes = [(ITERATIONS + 2 * parameters * k) * patients * iteration * k for k in method.ks]
        seconds += searches[-1] + sum(finishes)
        dearest = max(dearest, sum(searches))
        size = 8 * (patients * products + visits * 3 * parameters)
        inputs.require(0, size, "Use fewer biomarkers, covariates or knots.")
    inputs.require(seconds + draws * dearest, 0, "Use fewer starts, classes or bootstrap draws.")


def _sizes(method: ClassMethod, options: ClassOptions) -> tuple[float, int, int]:
    """A patient's products, the biomarkers that go by visit, and about a class's parameters."""
    columns = (
        DEGREES[method.curve] + 2 + 3 * (method.curve == "spline") + 2 * len(method.adjust_for)
    )
    families = [method.family_of(name) for name in options.biomarkers or []]
    sizes = [columns + 5 * (f == "spline_link") for f in families if f in WITH_RANDOM_EFFECTS]
    products = sum(size * (size + 1) / 2 for size in sizes) + 10 * method.joint
    return products, len(families) - len(sizes), columns * len(families)
