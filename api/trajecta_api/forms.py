"""The specs' schemas, with the words and the order in which the workbench shows their fields.

A field that is not listed here still appears, under its own name among the further options.
"""

import functools
from typing import Any, NamedTuple

from trajecta.registry import ANALYSES, spec_class


class Hint(NamedTuple):
    title: str
    offers: str | None = None  # what its names are chosen from, in `Suggestions.offers`
    keys: str | None = None  # likewise of a mapping's keys; "chosen" are the spec's biomarkers
    only: str | None = None  # the fact about the data that it needs
    null: str | None = None  # what null means, in words
    is_ordered: bool = False  # whether the order of its list matters
    is_needed: bool = False  # though the schema allows null, for data that comes in other ways


TITLES = {
    "trajectories": (
        "Trajectories",
        "Groups patients by the shape of their courses, with few assumptions.",
    ),
    "latent_classes": (
        "Latent classes",
        "Fits a curve for each class, using every visit at its own time.",
    ),
    "assign": (
        "Place new patients",
        "Puts these patients in the groups that an earlier job found.",
    ),
    "connectivity_states": (
        "Connectivity states",
        "Finds patterns of connectivity that recur over time.",
    ),
    "connectivity_fluctuations": (
        "Connectivity fluctuations",
        "Measures how much dependence within networks varies.",
    ),
}
WITH_MODEL = ("trajectories", "latent_classes")
WITH_LABELS = (*WITH_MODEL, "assign")
HIDDEN = ("analysis", "dataset", "visits", "series")  # of a whole spec
FURTHER = "Further options"

# By section; the first is open. `Class.field` goes before a bare name.
SECTIONS = {
    "": {
        "job": Hint("Earlier job", "jobs"),
        "model": Hint("Its model", "models", null="The selected one"),
        "columns": Hint("Columns", is_needed=True),
        "AssignSpec.columns": Hint("Other columns than the earlier job’s"),
        "patient": Hint("Patient", "columns"),
        "Columns.time": Hint("Time", "columns", null="None: a column for each visit"),
        "variable": Hint("Name of the measurement", "columns", null="None: a column for each"),
        "value": Hint("Value of the measurement", "columns"),
        "date_order": Hint("Order of dates", only="ambiguous_dates"),
        "biomarkers": Hint("Biomarkers", "biomarkers"),
        "transform": Hint("Transforms", keys="chosen"),
        "control": Hint("Control group", "groups"),
        "outcome": Hint("Or a numeric outcome", "numbers"),
        "baseline": Hint("Baseline session", "sessions", only="sessions"),
        "networks": Hint("Networks", "networks"),
        "StatesSpec.regions": Hint("Regions", only="images", is_needed=True),
        "name": Hint("Name of the job"),
        # Within groups of fields.
        "algorithm": Hint("Algorithm"),
        "representation": Hint("Compare patients by"),
        "curve": Hint("Curve"),
        "random": Hint("Random effects"),
        "k": Hint("Number of groups (k)"),
        "family": Hint("Distribution", keys="chosen"),
        "dataset": Hint("Table", "datasets"),
        "PatientTable.patient": Hint("Its column of patients", "second_columns"),
        "OtherFeatures.columns": Hint("Columns", "numbers"),
        "time": Hint("Time of the event or of censoring", "variables"),
        "status": Hint("Status", "variables"),
        "event": Hint("The event is", "statuses"),
        "column": Hint("Column", "variables"),
        "stages": Hint("Stages: tick the healthiest first", "diagnoses", is_ordered=True),
        "features": Hint("Features"),
        "classifiers": Hint("Classifiers"),
        "Classify.folds": Hint("Folds"),
        "Network.seed": Hint("Seed", "regions", only="courses"),
        "Network.regions": Hint("Other regions", "regions", only="courses"),
        "coordinates": Hint("Centres of the seed", only="images"),
        "mask": Hint("Mask", "images", only="images"),
        "atlas": Hint("Atlas", "images"),
        "ica": Hint("Or components of a group ICA"),
        "template": Hint("Or a template", "images"),
        "id": Hint("Id", "columns"),
        "group": Hint("Group", "columns", null="None: all are one group"),
        "session": Hint("Session", "columns"),
        "site": Hint("Site", "columns"),
        "drop_volumes": Hint("First samples to drop"),
        "scrub": Hint("Scrub above (mm)"),
        "band_pass": Hint("Band, from and to"),
        "despike": Hint("Remove spikes"),
    },
    "Methods and number of groups": {
        "preset": Hint("Preset"),
        "methods": Hint("Methods"),
        "select_by": Hint("Select by"),
        "biomarker_sets": Hint("Sets of biomarkers", "chosen", null="All together"),
        "recluster": Hint("Also cluster afresh"),
    },
    "Covariates and survival": {
        "patient_table": Hint("A second table"),
        "covariates": Hint("Covariates", "variables"),
        "ClassMethod.adjust_for": Hint("Adjust the curves for", "effects"),
        "membership": Hint("Predictors of the class", "variables"),
        "joint": Hint("Joint model with survival"),
        "survival": Hint("Survival"),
        "censored": Hint("Censored is", "statuses"),
        "last_contact": Hint("Last contact", "variables"),
        "entry": Hint("Entry", "variables"),
        "diagnosis": Hint("Diagnosis at each visit"),
        "baseline_column": Hint("Diagnosis at baseline", "variables"),
        "aliases": Hint("Other spellings", keys="diagnoses"),
    },
    "Tests and prediction": {
        "adjust_for": Hint("Adjust for", "variables"),
        "classify": Hint("Predict in held-out people"),
        "validation": Hint("Validation"),
        "folds": Hint("Folds"),
        "combat": Hint("Harmonise sites (ComBat)"),
        "compare_with": Hint("Compare with other features"),
    },
    "Missing values and visits": {
        "missing": Hint("Codes for missing values", keys="variables"),
        "min_visits": Hint("Fewest visits"),
        "time_origin": Hint("Time counts from"),
        "time_unit": Hint("Unit of time"),
        "timeline": Hint("Timeline", keys="chosen"),
        "visit_times": Hint("Times of labelled visits", null="Leave out"),
        "fill": Hint("Filling of gaps"),
        "fill_baseline": Hint("Filling of the baseline"),
        "divide_by": Hint("Divide by", "variables", "chosen"),
        "filters": Hint("Also exclude"),
        "unit": Hint("Unit of the measurement", "columns"),
    },
    "Scans and windows": {
        "participants": Hint("Columns of the participants"),
        "cleaning": Hint("Cleaning"),
        "confounds": Hint("Confounds", "regions"),
        "smoothing": Hint("Smoothing", only="images"),
        "time_axis": Hint("Time axis", only="courses"),
        "keep": Hint("Regions to keep", "regions"),
        "window": Hint("Window"),
        "window_seconds": Hint("Or the window in seconds"),
        "windows": Hint("Lengths of window"),
        "taper": Hint("Taper"),
        "step": Hint("Step"),
        "lasso": Hint("Graphical lasso"),
        "fisher_z": Hint("Fisher’s z"),
    },
    FURTHER: {
        "titles": Hint("Titles in the report", keys="variables"),
        "evidence": Hint("Test whether the groups are real"),
        "radius": Hint("Radius", null="No limit"),
        "knots": Hint("Knots", keys="chosen"),
        "limits": Hint("Floor and ceiling", keys="chosen"),
        "at": Hint("Value to use"),
    },
}
# For values whose own name says too little. Jargon is replaced in messages too.
LABELS = {"auto": "Automatic", "given": "The file’s own zero", "visits": "Values at each visit"}
JARGON = {
    "adni": "ADNI",
    "adtw": "Amerced DTW",
    "bayesian_gmm": "Bayesian Gaussian mixture",
    "by_site": "Leave one site out",
    "cross_site": "Train on one site, test on each other",
    "dbscan": "DBSCAN",
    "dtw": "Dynamic time warping (DTW)",
    "gmm": "Gaussian mixture",
    "hmm": "Hidden Markov model",
    "kmeans": "k-means",
    "kmedoids": "k-medoids",
    "latent_classes": "Latent classes",
    "leida": "LEiDA",
    "log1p": "Log of 1 + value",
    "minmax": "From 0 to 1",
    "mlp": "Neural network",
    "msm": "Move-split-merge",
    "rbf_svm": "Radial SVM",
    "sbd": "Shape-based distance",
    "soft_dtw": "Soft-DTW",
    "som": "Self-organising map",
    "sqrt": "Square root",
    "svm": "Linear SVM",
    "twe": "Time warp edit",
}
_HINTS = {
    name: (section, hint) for section, hints in SECTIONS.items() for name, hint in hints.items()
}


@functools.cache
def by_analysis() -> dict[str, Any]:
    return {
        "labels": LABELS,
        "jargon": JARGON,
        "analyses": {name: _form(name) for name in ANALYSES},
    }


def _form(analysis: str) -> dict[str, Any]:
    schema = spec_class(analysis).model_json_schema()
    for name in HIDDEN:
        schema["properties"].pop(name, None)
    for part in (schema, *schema["$defs"].values()):
        _arrange(part)
    title, about = TITLES.get(analysis, (analysis, schema["description"]))
    abilities = {"x-has-model": analysis in WITH_MODEL, "x-has-labels": analysis in WITH_LABELS}
    return schema | abilities | {"title": title, "description": about}


def _arrange(schema: dict[str, Any]) -> None:
    placed = []
    for name, field in schema.get("properties", {}).items():
        key = own if (own := f"{schema['title']}.{name}") in _HINTS else name
        section, hint = _HINTS.get(key, (FURTHER, Hint(name.replace("_", " ").capitalize())))
        field |= {"title": hint.title, "x-section": section}
        field |= {f"x-{k}": v for k, v in hint._asdict().items() if v and k != "title"}
        placed.append(([*_HINTS, key].index(key), name, field))
    schema["properties"] = {
        name: field for _, name, field in sorted(placed, key=lambda each: each[0])
    }
