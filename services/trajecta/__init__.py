"""Find groups of patients in their time series."""

import importlib
from typing import TYPE_CHECKING, Any

from trajecta.errors import InputError

if TYPE_CHECKING:
    from trajecta.connectivity.fluctuations.hoeffding import hoeffding_phi2
    from trajecta.distance.dtw import dtw_distances
    from trajecta.runner import run

__all__ = ["InputError", "dtw_distances", "hoeffding_phi2", "run"]

# Loaded on first use, so that the API process and `--help` never import numba.
_HOMES = {
    "dtw_distances": "trajecta.distance.dtw",
    "hoeffding_phi2": "trajecta.connectivity.fluctuations.hoeffding",
    "run": "trajecta.runner",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'trajecta' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
