"""What a reader of a `latent_classes` result must know."""

import numpy as np
import pandas as pd

from trajecta.analyses.latent_classes.model_summary import ClassModel
from trajecta.analyses.latent_classes.result import LatentClassesResult
from trajecta.analyses.latent_classes.spec import LatentClassesSpec
from trajecta.arrays import Floats
from trajecta.cohort.scaling import bounds
from trajecta.errors import counted, some
from trajecta.latent.courses import Courses

OUTLIERS = 3
SKEWED, PILED = 1.5, 0.1
POOR_ENTROPY, UNSURE = 0.6, 0.7


def about_values(spec: LatentClassesSpec, sample: Courses) -> list[str]:
    """A model of normal values explains any other shape by adding classes."""
    found = []
    for channel, name in enumerate(spec.biomarkers or []):
        values = sample.measured(channel).value
        if len(set(values)) < 2 or any(m.family_of(name) != "normal" for m in spec.methods):
            continue
        if len(set(values)) == 2:
            fault, remedy = "take only two values", "the family binary"
        elif np.isin(values, bounds(values)).mean() > PILED:
            fault, remedy = (
                "pile up at a bound",
                "the family censored_normal, spline_link or poisson",
            )
        elif abs(np.mean(((values - values.mean()) / values.std()) ** 3)) > SKEWED:
            fault, remedy = "are very skewed", "a transform, or the family spline_link"
        else:
            continue
        found.append(
            f"The values of {name} {fault}, which a normal model can explain by adding classes. "
            f"Consider {remedy}."
        )
    return found


def about_times(time: Floats) -> list[str]:
    low, high = np.quantile(time, [0.02, 0.98])
    if high > low and (far := (np.abs(time - np.clip(time, low, high)) > 5 * (high - low)).sum()):
        said = (
            f"{counted(far, 'visit lies', 'visits lie')} far outside the times {low:g} to {high:g}"
        )
        return [f"{said} of nearly all others, and can bend the curves. Check the column of time."]
    return []


def about_selection(
    spec: LatentClassesSpec, models: list[ClassModel], selected: ClassModel
) -> list[str]:
    found, ranked = [], [model for model in models if model.rank]
    lowest = min(ranked, key=lambda model: model.bic or 0)
    if not selected.admissible:
        found.append("No model is admissible.")
    elif not lowest.admissible:
        found.append(
            f"{lowest.id} has a lower BIC, but is not admissible, with {_smallest(lowest)}. "
            "See `admissibility`."
        )
    ks = spec.methods[selected.method].ks
    if selected.k == ks[-1] > ks[0]:
        found.append(f"The selected model has the most classes that were tried, {selected.k}.")
    if others := [model.id for model in models if model.converged and not model.rank]:
        found.append(
            f"The BIC of {some(others)} does not compare with that of the first method, since "
            "their likelihood is of another kind. They could not be selected."
        )
    if failed := sum(not model.converged for model in models):
        found.append(f"{failed} of {len(models)} models could not be fitted; see their reason.")
    return found


def _smallest(model: ClassModel) -> str:
    if model.sizes[-1] == 0:
        return "a class that is nobody's likeliest"
    return f"a class of only {model.sizes[-1]:,} of {sum(model.sizes):,} patients"


def about_outliers(result: LatentClassesResult) -> list[str]:
    """A few patients who get a class of their own can hide the classes of the rest."""
    lowest = min((model for model in result.models if model.rank), key=lambda m: m.bic or 0)
    few = [at for at, size in enumerate(lowest.sizes) if 0 < size <= OUTLIERS]
    if lowest.admissible or not few or len(few) == lowest.k:
        return []
    labels = result.labels(lowest.id)
    who = some(labels["patient"][labels["cluster"].isin(few)], 10)
    return [f"In {lowest.id}, patient {who} is in a class apart. Check the values for mistakes."]


def about_model(model: ClassModel, estimates: pd.DataFrame) -> list[str]:
    found = [] if model.admissible else [f"{model.id} is not admissible, with {_smallest(model)}."]
    if model.starts > 1 and model.starts_at_best == 1:
        found.append(
            f"Only one of {model.starts} starts reached the maximum of {model.id}, so there "
            "may be a higher one. Try more starts."
        )
    least_sure = min(each.mean_posterior or 0 for each in model.classes)
    if model.entropy is not None and (model.entropy < POOR_ENTROPY or least_sure < UNSURE):
        found.append(
            f"Many patients' classes are uncertain: the entropy is {model.entropy:.2f}, "
            f"and the lowest mean posterior of a class is {least_sure:.2f}."
        )
    if len(names := estimates["term"][estimates["se"].isna()].unique()):
        found.append(
            f"The data leave {some(names)} open, with no standard error. That happens where a "
            "class has no events, or never has one of the values of a covariate or a biomarker."
        )
    if model.k > 1 and (model.n_parameters or 0) > (patients := sum(model.sizes)):
        found.append(f"With more parameters than its {patients} patients, {model.id} is not sure.")
    return found
