"""The report of a `latent_classes` job."""

import numpy as np
import pandas as pd

from trajecta.analyses.latent_classes import wording
from trajecta.analyses.latent_classes.checklist import checklist
from trajecta.analyses.latent_classes.model_summary import ClassModel
from trajecta.analyses.latent_classes.result import LatentClassesResult
from trajecta.analysis import Overview
from trajecta.cohort.warnings import reasons_for_exclusion
from trajecta.evidence.result import ClassEvidence
from trajecta.report import cohort, evidence, survival
from trajecta.report.blocks import Blocks, Report, Table, by_cluster
from trajecta.report.cohort import MOST_BIOMARKERS
from trajecta.report.figures import GREY, Axis, Band, Figure, Line, Mark, colour, histogram
from trajecta.report.movements import movements, scores_by_k
from trajecta.report.naming import Naming
from trajecta.report.words import listed, verdict

INDIVIDUALS, POINTS = 40, 20_000  # per class, and in all figures
MOST_WAVES, OVERVIEW_MODELS = 20, 8


def build(result: LatentClassesResult) -> Report:
    model, spec, naming = result.model(), result.spec, _naming(result)
    names = result.cohort.biomarkers
    curves = result.table("curves")
    values = result.examples(INDIVIDUALS)
    reasons = reasons_for_exclusion(spec.preparation(), spec.min_visits == 1)
    sections: dict[str, Blocks] = {
        "The classes": [
            *(_courses(result, name, curves, values, naming) for name in names[:MOST_BIOMARKERS]),
            *[_classes(result.table("classes"))] * (model.k > 1),
        ],
        "Who is in them": _covariates(result, naming),
        "Are they real?": _evidence(result.evidence, naming)
        if result.evidence and model.k > 1
        else [],
        "Survival": _survival(result, naming),
        "The models compared": [
            *_criteria(result),
            *_other_models(result, naming),
            _models(result),
        ],
        "Estimates": [_estimates(result)],
        "The data": [
            *cohort.flow(naming, reasons, result.evidence, result.survival),
            *_data(result, naming),
        ],
        "Reporting": [checklist(result)],
    }
    return Report(
        f"Latent classes of {listed(map(naming.title, names), MOST_BIOMARKERS)}",
        wording.finding(result, curves, naming),
        sections,
        wording.methods(result, naming),
        result.verdict,
        {"Model": model.id},
    )


def _naming(result: LatentClassesResult) -> Naming:
    return Naming(result.spec, result.cohort, "class", "classes")


def overview(result: LatentClassesResult) -> Overview:
    ranked = sorted((model for model in result.models if model.rank), key=lambda m: m.rank or 0)
    rows = [
        [
            model.id,
            wording.form(model),
            model.k,
            " ".join(map(str, model.sizes)),
            f"{model.bic:.1f}",
            "" if model.entropy is None else f"{model.entropy:.2f}",
            "selected"
            if model.id == result.selected
            else ""
            if model.admissible
            else "not admissible",
        ]
        for model in ranked[:OVERVIEW_MODELS]
    ]
    table = pd.DataFrame(rows, columns=["", "model", "k", "sizes", "BIC", "entropy", ""])
    below = [verdict(result.evidence.verdict, result.evidence.sentence)] if result.evidence else []
    return Overview(
        [cohort.inclusion(result.cohort)],
        table,
        below + survival.finding(result.survival, _naming(result)),
    )


def _lines(table: pd.DataFrame, column: str, model: ClassModel, width: float = 3) -> list[Mark]:
    return [
        Line(
            part["time"],
            part[column],
            colour(group),
            f"Class {group} (n = {model.sizes[group]:,})",
            width=width,
        )
        for group, part in by_cluster(table)
    ]


def _bands(table: pd.DataFrame) -> list[Mark]:
    return [
        Band(part["time"], part["low"], colour(group), top=part["high"])
        for group, part in by_cluster(table)
    ]


def _value_axis(naming: Naming, name: str, shown: pd.Series[float]) -> Axis:
    """A band or a curve can run far off where few are seen, and would flatten all else."""
    axis = naming.value_axis(name)
    ends = (np.log if axis.is_log else np.asarray)([shown.min(), shown.max()])
    low, high = (np.exp if axis.is_log else np.asarray)(
        ends + (np.ptp(ends) or 1) * np.array([-0.05, 0.05])
    )
    axis.ends = low, high
    return axis


def _courses(
    result: LatentClassesResult,
    name: str,
    curves: pd.DataFrame,
    values: pd.DataFrame,
    naming: Naming,
) -> Figure:
    model, count = result.model(), len(result.cohort.biomarkers)
    own, curves = (table[table["biomarker"] == name] for table in (values, curves))
    behind = [
        cohort.individuals(part, group, POINTS // model.k // min(count, 3))
        for group, part in by_cluster(own)
    ]
    marks = [*behind, *_bands(curves), *_lines(curves, "value", model)]
    axis = _value_axis(
        naming, name, pd.concat([own["value"], curves["value"].clip(*result.observed_range(name))])
    )
    note = f"{wording.curves_are(result, name)}, with 95% intervals, for as long as a class’s patients were seen. Up to {INDIVIDUALS} of them are behind."
    return Figure(
        f"Course of {naming.title(name)}", marks, Axis(naming.clock), axis, note, is_wide=count == 1
    )


def _classes(table: pd.DataFrame) -> Table:
    note = "The two shares should be close, the mean posterior over 0.7, and the odds over 5."
    return Table.of(
        "How surely patients are classified",
        table,
        note,
        cluster="Class",
        share="Assigned share",
        prior="The model’s share",
    )


def _evidence(found: ClassEvidence, naming: Naming) -> Blocks:
    blocks = evidence.gap(found, naming)
    if dtw := found.dtw:
        table = pd.DataFrame(dtw.counts).add_prefix("Cluster ").rename(index=naming.group)
        note = f"K-medoids on DTW distances, in {dtw.patients:,} patients with three values. The adjusted Rand index is {dtw.adjusted_rand_index:z.2f}."
        blocks.append(
            Table("Agreement with DTW clustering", table.reset_index(names="Class"), note)
        )
    return blocks + evidence.follow_up(found.follow_up, naming)


def _survival(result: LatentClassesResult, naming: Naming) -> Blocks:
    if result.survival:
        return survival.blocks(result.survival, result.table("survival"), naming)
    if "incidence" not in result.table_names:
        return []
    note = "From the joint model, for a patient who had no event by the time at which the curves begin, with 95% intervals. The events helped to form these classes, so no test compares them."
    return [
        Figure(
            f"Cumulative incidence of the {cause}",
            _bands(part) + _lines(part, "risk", result.model()),
            Axis(naming.clock),
            Axis(f"Share with the {cause}", ends=(0, 1.02)),
            note,
        )
        for cause, part in result.table("incidence").groupby("cause", sort=False)
    ]


def _covariates(result: LatentClassesResult, naming: Naming) -> Blocks:
    tested = result.table("covariates") if "covariates" in result.table_names else None
    blocks: Blocks = [
        cohort.table_one(
            naming,
            result.patients(),
            result.observed(),
            result.included_labels(result.model()),
            tested,
        )
    ]
    blocks[0].note += (
        " This table takes the assigned classes as known, which shrinks differences."
        * (result.model().k > 1)
    )
    corrected = {
        "comparisons": (
            "Covariates, allowing for misclassification",
            "Means, or shares for a category, by the BCH method. The test is of all classes.",
        ),
        "odds_ratios": (
            "Odds of each class against class 0",
            "By the three-step method, for one unit more or against another category, each adjusted for any other covariates.",
        ),
    }
    return blocks + [
        Table.of(title, result.table(name), note, cluster="Class")
        for name, (title, note) in corrected.items()
        if name in result.table_names
    ]


def _criteria(result: LatentClassesResult) -> Blocks:
    if len(ranked := [model for model in result.models if model.rank]) < 2:
        return []
    marks = []
    for method in dict.fromkeys(model.method for model in ranked):
        own = [model for model in ranked if model.method == method]
        flags = [model.admissible for model in own], [model is result.model() for model in own]
        marks += scores_by_k(
            [m.k for m in own], [m.bic for m in own], *flags, colour(method), wording.form(own[0])
        )
    note = "The large point is this report’s model, and open ones are not admissible."
    return [
        Figure(
            "BIC by number of classes",
            marks,
            Axis.of_counts("Classes (k)", [m.k for m in ranked]),
            Axis("BIC"),
            note,
            is_wide=True,
        )
    ]


def _other_models(result: LatentClassesResult, naming: Naming) -> Blocks:
    """Of the first biomarker: this method at each k, and each other method's best."""
    chosen, name = result.model(), result.cohort.biomarkers[0]
    converged = [model for model in result.models if model.converged]
    by_k = [model for model in converged if model.method == chosen.method]
    best = {
        m.method: m
        for m in sorted(converged, key=lambda m: (m.rank is None, m.rank, m.bic), reverse=True)
    }
    figures: Blocks = []
    for model in by_k + [best[method] for method in sorted(best) if method != chosen.method]:
        curves = result.table("curves", model.id)
        curves = curves[curves["biomarker"] == name]
        lines = _lines(curves, "value", model, 2)
        figures.append(
            Figure(
                f"Curves of {model.id}: {wording.form(model)}, k = {model.k}",
                lines,
                Axis(naming.clock),
                _value_axis(naming, name, curves["value"].clip(*result.observed_range(name))),
                height=260,
            )
        )
    moves = movements({f"{m.id}, k = {m.k}": result.included_labels(m) for m in by_k}, naming)
    return (figures if len(figures) > 1 else []) + moves


def _models(result: LatentClassesResult) -> Table:
    table = result.table("models").drop(
        columns=[
            "method",
            "curve",
            "random",
            "variances",
            "families",
            "joint",
            "converged",
            "starts",
        ]
    )
    table.insert(1, "form", list(map(wording.form, result.models)))
    table["sizes"] = table["sizes"].str.replace(" ", ", ")
    for name in ("log_likelihood", "aic", "bic"):  # they differ in their last digits
        table[name] = table[name].map("{:z.1f}".format, na_action="ignore")
    note = "BIC finds classes in any population that is not normal; the verdict says whether they are groups."
    return Table.of(
        "All models",
        table,
        note,
        log_likelihood="Log-likelihood",
        n_parameters="Parameters",
        starts_at_best="Starts at the maximum",
        reason="Why it was not fitted",
    )


def _estimates(result: LatentClassesResult) -> Table:
    note = f"Of the {'transformed ' * bool(result.spec.transform)}values, with time and covariates in their own units. A positive effect raises the biomarker, the hazard, or the odds of a class against class 0. A row without a class is shared by all."
    return Table.of(
        f"Estimates of {result.model().id}", result.table("estimates"), note, cluster="Class"
    )


def _data(result: LatentClassesResult, naming: Naming) -> Blocks:
    observed, blocks = result.observed(), Blocks()
    for name, values in zip(
        result.cohort.biomarkers[:MOST_BIOMARKERS], observed.observed.values.T, strict=False
    ):
        blocks.append(
            Figure(
                f"Distribution of {naming.title(name)}",
                [histogram(values, 40, GREY)],
                Axis(naming.title(name)),
                Axis("Values"),
                height=260,
            )
        )
    wave = observed.observed.steps + 1
    times = pd.Series(observed.times[:, 0])[wave <= MOST_WAVES].groupby(wave[wave <= MOST_WAVES])
    waves = times.agg(["size", "mean", "std", "min", "max"])
    waves.columns = pd.Index(["Patients", "Mean", "SD", "Earliest", "Latest"])
    note = f"{naming.clock}, of each patient’s first visit, second visit, and so on up to {MOST_WAVES}."
    return [*blocks, Table("Times of the visits", waves.reset_index(names="Visit"), note)]
