"""Small jobs that load what real ones need, so that the first is not slow."""

from typing import Any

from trajecta.kernel_cache import without_compiling
from trajecta.runner import run
from trajecta.simulate.adni import STAGES, simulate_cohort

_ONE = {"biomarkers": ["Hippocampus"], "evidence": False}
_SPECS: list[dict[str, Any]] = [
    {"biomarkers": ["Hippocampus", "MMSE"], "methods": [{"k": 2, "starts": 1}]},
    _ONE | {"methods": [{"k": 2}], "diagnosis": {"column": "DX", "stages": STAGES}},
    _ONE | {"methods": [{"algorithm": "hierarchical", "k": 2}]},
    _ONE | {"methods": [{"algorithm": "dbscan"}]},
    _ONE | {"methods": [{"algorithm": "kmeans", "k": 2, "representation": "visits"}]},
    _ONE | {"analysis": "latent_classes", "methods": [{"k": 2, "starts": 2}], "evidence": True},
]


def warm_up() -> None:
    """It compiles nothing: that waits for a job that needs the kernel."""
    visits = simulate_cohort(40)
    for spec in _SPECS:
        with without_compiling():
            run(spec | {"columns": {"patient": "RID", "time": "M"}}, visits, threads=1)
