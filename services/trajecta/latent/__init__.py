"""Latent-class models of trajectories: mixtures of curves, fitted by maximum likelihood.

A `Design` is a list of parts, each of which says how likely some of a patient's data is in one
class. `Likelihood` adds them up, `search` climbs it from many starts, and `Fit` is what it found.
"""
