"""Find groups of patients in their time series."""

from trajecta.errors import InputError

# Loaded on first use, so that `--help` need not wait for numba.
lazy from trajecta.connectivity.hoeffding import hoeffding_phi2
lazy from trajecta.distances import dtw_distances, pairwise_distances
lazy from trajecta.runner import run

__all__ = ["InputError", "dtw_distances", "hoeffding_phi2", "pairwise_distances", "run"]
