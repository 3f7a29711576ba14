"""Whole studies as defaults for a spec. Whatever the spec itself says wins."""

import itertools
from typing import Any

SINGLES = ["AV45", "ABETA", "TAU", "PTAU", "FDG"]
MRI = ["Ventricles", "Hippocampus", "Entorhinal", "Fusiform", "MidTemp", "WholeBrain"]
MONTHS = {"AV45": [0, 24, 48, 72, 96], "FDG": [0, 6, 12, 18, 24]}
YEARLY = [0, 12, 24, 36, 48]


def adni(given: dict[str, Any]) -> dict[str, Any]:
    """Sanz Ilundain's 2022 study of ADNIMERGE. Given `biomarkers` narrow it down."""
    names = given.get("biomarkers")
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        names = SINGLES + MRI
    singles = [name for name in names if name not in MRI]
    volumes = [name for name in names if name in MRI]
    sets = [[name] for name in singles] + [list(p) for p in itertools.combinations(singles[:99], 2)]

    trees = [{"linkage": linkage} for linkage in ("ward", "centroid")] + [
        {"linkage": linkage, "metric": metric}
        for linkage in ("single", "complete", "average")
        for metric in ("euclidean", "manhattan")
    ]
    on_features = [{"algorithm": "kmeans"}, {"algorithm": "som"}]
    on_features += [{"algorithm": "hierarchical", **tree} for tree in trees]
    methods = [
        {"representation": representation, **method}
        for representation in ("baseline", "visits", "polynomial")
        for method in on_features
    ]
    methods += [
        {"algorithm": "hierarchical", "linkage": linkage}
        for linkage in ("single", "complete", "average", "median")
    ]
    return {
        "columns": {"patient": "RID", "time": "VISCODE"},
        "biomarkers": names,
        "biomarker_sets": sets + ([volumes] if volumes else []),
        "missing": [-4, -1],
        "time_origin": "given",
        "timeline": {name: MONTHS.get(name, YEARLY) for name in names},
        "divide_by": dict.fromkeys(volumes, "ICV"),
        "filters": ["no_variability", "first_stage_throughout", "step_back", "many_transitions"],
        "fill_baseline": None if given.get("fill") == "model" else "cohort_mean",
        "scale": "minmax",
        "methods": [*methods, {"algorithm": "dbscan"}],
        "admissibility": {"min_cluster": 0.1},
        "select_by": "progression_accuracy",
        "diagnosis": {
            "column": "DX",
            "baseline_column": "DX_bl",
            "stages": ["CN", "MCI", "Dementia"],
            "aliases": {"NL": "CN", "SMC": "CN", "EMCI": "MCI", "LMCI": "MCI"}
            | {"AD": "Dementia", "DEM": "Dementia"},
        },
        "covariates": [
            "PTGENDER",
            {"column": "APOE4", "categorical": True},
            {"column": "MMSE", "at": "last"},
            "AGE",
            "PTEDUCAT",
        ],
    } | given
