"""Find groups of patients in their time series."""

import importlib
from typing import TYPE_CHECKING, Any

from trajecta.errors import InputError

if TYPE_CHECKING:
    from trajecta.distance.dtw import dtw_distances
    from trajecta.runner import run

__all__ = ["InputError", "dtw_distances", "run"]

# Loaded on first use, so that the API process and `--help` never import numba.
_HOMES = {"dtw_distances": "trajecta.distance.dtw", "run": "trajecta.runner"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'trajecta' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
