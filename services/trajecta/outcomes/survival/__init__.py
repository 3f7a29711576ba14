"""Survival by cluster, from a landmark on, with nothing that was measured after it."""
