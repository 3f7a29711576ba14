"""A `latent_classes` result in words: the finding, and a methods paragraph."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from trajecta.analyses.latent_classes.model_summary import ClassModel
from trajecta.analyses.latent_classes.result import LatentClassesResult
from trajecta.cohort.transforms import transform_named
from trajecta.errors import counted
from trajecta.latent.biomarker import Biomarker
from trajecta.latent.design import Design
from trajecta.latent.families import CensoredNormal
from trajecta.latent.link import SplineLink
from trajecta.latent.normal import Normal
from trajecta.latent.search import ITERATIONS
from trajecta.report import cohort, survival
from trajecta.report.naming import Naming
from trajecta.report.words import number, verdict
from trajecta.schema import p_text

CURVES = {"linear": "a straight line", "quadratic": "a quadratic curve", "cubic": "a cubic curve"}
RANDOM = {
    "none": "no random effects",
    "intercept": "a random intercept",
    "slope": "a random intercept and slope",
    "curve": "random effects on the whole curve",
}
DISCRETE = {
    "poisson": "Poisson counts with a log link",
    "zero_inflated_poisson": "Poisson counts with a log link and a share of extra zeros for each class",
    "binary": "binary with a logit link",
}


def form(model: ClassModel) -> str:
    """In a few words."""
    parts = [
        model.curve,
        "no random effects" if model.random == "none" else f"random {model.random}",
    ]
    parts += [
        family.replace("_", " ") for family in dict.fromkeys(model.families) if family != "normal"
    ]
    return ", ".join(
        parts + ["variances by class"] * (model.variances == "by_class") + ["joint"] * model.joint
    )


def curves_are(result: LatentClassesResult, name: str) -> str:
    model, spec = result.model(), result.spec
    family = spec.methods[model.method].family_of(name)
    is_mean = family in DISCRETE or (family == "normal" and name not in spec.transform)
    at = " at the covariates' means" if spec.methods[model.method].adjust_for else ""
    return f"The model's {'means' if is_mean else 'medians'}{at}"


def finding(result: LatentClassesResult, curves: pd.DataFrame, naming: Naming) -> list[str]:
    model, patients = result.model(), result.cohort
    which = (
        f"Model {model.id}, which was not selected," if result.described else "The selected model"
    )
    said = f"{which} has {counted(model.k, 'class', 'classes')} ({form(model)}), in {patients.included:,} of {patients.patients:,} patients."
    found = [" ".join([said, *cohort.use_of_values(naming)])]
    if evidence := result.evidence:
        found.append(verdict(evidence.verdict, evidence.sentence))
    elif model.k > 1:
        found[0] += " Whether the classes are real was not tested."
    observed, labels = result.observed(), result.included_labels(model)
    for cluster, size in enumerate(model.sizes):
        # A curve says little at the very ends of its times, where few are seen.
        times = observed.times[labels[observed.observed.owners] == cluster, 0]
        ends = np.quantile(times, [0.05, 0.95]) if size else ()
        changes = []
        for name, own in curves[curves["cluster"] == cluster].groupby("biomarker", sort=False):
            nearest = (own.iloc[(own["time"] - end).abs().argmin()] for end in ends)
            course = " to ".join(
                f"{number(row['value'])} at {naming.at(row['time'])}" for row in nearest
            )
            changes.append(f"{naming.title(str(name))} goes from {course}")
        found.append(
            f"In class {cluster} ({counted(size, 'patient')}), {'; '.join(changes)}."
            if size
            else f"Class {cluster} is nobody’s likeliest."
        )
    if model.k > 1:
        found[-1] += " Each class is described over the times at which most of its visits lie."
    return found + survival.finding(result.survival, naming)


def methods(result: LatentClassesResult, naming: Naming) -> list[str]:
    spec, patients, model = result.spec, result.cohort, result.model()
    design = result.fitted(model).design
    enough = (
        "at least one value"
        if spec.min_visits == 1
        else f"at least {spec.min_visits} values of each biomarker"
    )
    enough += " and all covariates of the models" if spec.model_covariates() else ""
    depends = "values that were observed" + (
        ", and on the class through the event" if model.joint else ""
    )
    data = [
        f"Latent-class trajectory models were fitted by maximum likelihood to the {patients.included:,} of {patients.patients:,} patients with {enough}.",
        f"Each value was taken at its own time, counted from {naming.origin}. None was filled in, which assumes that missed visits and dropout depend only on {depends}.",
        *cohort.about_values(naming),
        *_search(result, model),
    ]
    fitted = [
        f"This model had {counted(model.k, 'class', 'classes')}.",
        *(_biomarker(result, model, design, part) for part in design.biomarkers),
        *_other_parts(model, design),
        "Standard errors came from the observed information and the delta method.",
    ]
    paragraphs = data, fitted, _afterwards(result, model, naming)
    return [*(" ".join(each) for each in paragraphs), survival.methods(result.survival, naming)]


def _search(result: LatentClassesResult, model: ClassModel) -> Iterator[str]:
    fitted = [each for each in result.models if each.converged]
    if len(fitted) > 1:
        ks, compared = [each.k for each in fitted], sum(each.rank is not None for each in fitted)
        classes = f"{min(ks)} to {max(ks)}" if min(ks) < max(ks) else str(ks[0])
        yield f"Of {len(result.models)} models that were tried, {len(fitted)} converged, with {classes} classes."
        if result.described:
            yield f"This one was asked for by name, and the selected model is {result.selected}."
        elif compared > 1:
            least = result.spec.admissibility.smallest_allowed(model.k, 1)
            among = (
                f"among those with no class under {100 * least:.2g}% of patients"
                if model.admissible
                else "although none was admissible"
            )
            yield f"The model with the lowest BIC was selected, {among}."
    if model.k > 1:
        sample = (
            f" on a random sample of {result.searched_patients:,} patients, and the best was then refitted to all"
            if result.searched_patients < result.cohort.included
            else ""
        )
        yield f"Each random start ({model.starts} in all) was optimised for up to {ITERATIONS} quasi-Newton iterations{sample}; {model.starts_at_best} reached the highest log-likelihood."


def _biomarker(
    result: LatentClassesResult, model: ClassModel, design: Design, part: Biomarker
) -> str:
    inverse = transform_named(result.spec.transform.get(part.name)).inverse

    def listed(values: list[float]) -> str:
        return ", ".join(map(number, values))

    curve = (
        CURVES.get(model.curve)
        or f"a natural cubic spline with knots at {listed(part.curve.knots)}"
    )
    said = f"In each class, {part.name} followed {curve}"
    if adjusted := part.curve.names(design.terms)[part.curve.size :]:
        said += f", adjusted for {', '.join(adjusted)}"
    variances = (
        "variances that differed between the classes"
        if model.variances == "by_class"
        else "variances shared by the classes"
    )
    variances = f" and {variances}" if model.k > 1 else ""
    if isinstance(part, SplineLink):
        said += f", after a monotone I-spline link with knots at {listed(list(inverse(np.array(part.knots))))}"
    if isinstance(part, Normal):
        return f"{said}, with {RANDOM[model.random]}, normal errors{variances}."
    if isinstance(part, CensoredNormal):
        ends = {"below": part.floor, "above": part.ceiling}
        limits = " and ".join(
            f"{side} {number(float(inverse(np.array(at))))}"
            for side, at in ends.items()
            if at is not None
        )
        return f"{said}, with no random effects, normal errors {f'censored {limits}' if limits else 'without censoring'}{variances}."
    return f"{said}, as {DISCRETE[model.families[part.channel]]}, with no random effects."


def _other_parts(model: ClassModel, design: Design) -> Iterator[str]:
    def named(terms: list[int]) -> str:
        return ", ".join(design.terms[at].name for at in terms)

    if len(design.biomarkers) > 1:
        yield "The biomarkers were taken to be independent within a class."
    if design.membership.terms and model.k > 1:
        yield f"Class membership followed a multinomial logistic model of {named(design.membership.terms)}."
    if design.hazards:
        causes = " and for competing events" if len(design.hazards) > 1 else ""
        adjusted = (
            f", with common effects of {named(terms)}" if (terms := design.hazards[0].terms) else ""
        )
        yield f"The event was modelled jointly, with a Weibull hazard in each class for it{causes}{adjusted}; patients were at risk from their entry."


def _afterwards(result: LatentClassesResult, model: ClassModel, naming: Naming) -> Iterator[str]:
    if model.k > 1:
        yield "Patients were assigned to the class with their highest posterior probability."
    if tests := [each.bootstrap for each in result.models if each.bootstrap]:
        own = f"; for this model, {p_text(model.bootstrap.p_value)}" if model.bootstrap else ""
        yield f"Numbers of classes were tested against one fewer by a parametric bootstrap of the likelihood ratio, with {tests[0].draws} draws of {tests[0].patients:,} patients{own}."
    if (evidence := result.evidence) and evidence.gap:
        yield f"Classes were tested for gaps in {evidence.patients:,} patients, by whether fewer lay between two classes' curves than at either, and those without a gap were joined."
    if evidence and evidence.dtw:
        yield f"For comparison, {evidence.dtw.patients:,} patients were clustered by k-medoids on dynamic time warping distances."
    if "covariates" in result.table_names:
        yield from cohort.about_covariates(result.table("covariates"), naming)
    if "comparisons" in result.table_names:
        odds = (
            ", and their odds ratios were estimated by the three-step maximum-likelihood method"
            if "odds_ratios" in result.table_names
            else ""
        )
        yield f"To allow for misclassification, they were also compared by the method of Bolck, Croon and Hagenaars{odds}."
