"""Find groups of patients in their time series."""

import importlib
from typing import TYPE_CHECKING, Any

from trajecta.errors import InputError

if TYPE_CHECKING:
    from trajecta.connectivity.hoeffding import hoeffding_phi2
    from trajecta.distances import dtw_distances, pairwise_distances
    from trajecta.runner import run

__all__ = ["InputError", "dtw_distances", "hoeffding_phi2", "pairwise_distances", "run"]

# Loaded on first use, so that `--help` need not wait for numba.
_HOMES = {
    "dtw_distances": "trajecta.distances",
    "pairwise_distances": "trajecta.distances",
    "hoeffding_phi2": "trajecta.connectivity.hoeffding",
    "run": "trajecta.runner",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'trajecta' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
