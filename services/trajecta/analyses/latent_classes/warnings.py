"""What a reader of a `latent_classes` result must know."""

import numpy as np
import pandas as pd

from trajecta.analyses.latent_classes.model_summary import ClassModel
from trajecta.analyses.latent_classes.spec import LatentClassesSpec
from trajecta.cohort.scaling import bounds
from trajecta.errors import some
from trajecta.latent.courses import Courses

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


def about_selection(
    spec: LatentClassesSpec, models: list[ClassModel], selected: ClassModel
) -> list[str]:
    found, ranked = [], [model for model in models if model.rank]
    lowest = min(ranked, key=lambda model: model.bic or 0)
    if not selected.admissible:
        found.append(
            f"No model is admissible. {selected.id} is the best, with {_smallest(selected)}."
        )
    elif not lowest.admissible:
        found.append(
            f"{lowest.id} has a lower BIC, but is not admissible, with {_smallest(lowest)}. "
            "See `admissibility`."
        )
    ks = spec.methods[selected.method].ks
    if selected.k == ks[-1] > ks[0]:
        found.append(f"The selected model has the most classes that were tried, {selected.k}.")
    if selected.starts > 1 and selected.starts_at_best == 1:
        found.append(
            f"Only one of {selected.starts} starts reached the maximum of {selected.id}, so there "
            "may be a higher one. Try more starts."
        )
    least_sure = min(each.mean_posterior or 0 for each in selected.classes)
    if selected.entropy is not None and (selected.entropy < POOR_ENTROPY or least_sure < UNSURE):
        found.append(
            f"Many patients' classes are uncertain: the entropy is {selected.entropy:.2f}, "
            f"and the lowest mean posterior of a class is {least_sure:.2f}."
        )
    if others := [model.id for model in models if model.converged and not model.rank]:
        found.append(
            f"The BIC of {some(others)} does not compare with that of the first method, since "
            "their likelihood is of another kind. They could not be selected."
        )
    if failed := sum(not model.converged for model in models):
        found.append(f"{failed} of {len(models)} models could not be fitted; see their reason.")
    return found


def _smallest(model: ClassModel) -> str:
    return f"a class of only {model.sizes[-1]:,} of {sum(model.sizes):,} patients"


def about_estimates(estimates: pd.DataFrame) -> list[str]:
    if not (count := int(estimates["se"].isna().sum())):
        return []
    return [
        f"{count} estimates have no standard error, since the data leave them open. That happens "
        "where a class has no events, or never has one of the two values of a binary biomarker."
    ]
