"""Clustering algorithms behind one contract.

To add one, write a module here with `fit(space, options, request) -> list[Fit]` (see
`contract.py`) and give it a line in `ALGORITHMS` in `options.py`.
"""
