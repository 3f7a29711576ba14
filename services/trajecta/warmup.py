"""A small job that imports and compiles what real ones need, so that the first is not slow."""

from trajecta.runner import run
from trajecta.simulate.adni import STAGES, simulate_cohort


def warm_up() -> None:
    spec = {
        "columns": {"patient": "RID", "time": "M"},
        "biomarkers": ["Hippocampus"],
        "methods": [
            {"k": 2},
            {"algorithm": "dbscan"},
            {"algorithm": "hierarchical", "k": 2},
            {"algorithm": "kmeans", "k": 2, "representation": "visits"},
            {"algorithm": "som", "k": 2, "representation": "visits"},
        ],
        "diagnosis": {"column": "DX", "stages": STAGES},
    }
    visits = simulate_cohort(40)
    run(spec | {"evidence": False}, visits, threads=1)
    two = {"biomarkers": ["Hippocampus", "MMSE"]}  # which have a kernel of their own
    run(spec | two | {"methods": [{"k": 2, "starts": 1}]}, visits, threads=1)
    classes = {"analysis": "latent_classes", "methods": [{"k": 2, "starts": 2}]}
    run(classes | {name: spec[name] for name in ("columns", "biomarkers")}, visits, threads=1)
