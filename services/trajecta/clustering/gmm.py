"""Gaussian mixtures, each started from k-means. Items go to their likeliest component."""

from dataclasses import replace

import numpy as np

from trajecta.clustering import lloyd
from trajecta.clustering.contract import Fit, Request, Space
from trajecta.clustering.mixture import Mixture, fit_mixture, responsibilities
from trajecta.clustering.options import Clusterer
from trajecta.control import library_threads
from trajecta.errors import InputError

MAX_FEATURES = 2000


def fit(space: Space, options: Clusterer, request: Request) -> list[Fit]:
    features, control = space.items.values, replace(request.control.silent(), threads=1)
    n, d = features.shape

    def from_start(k: int, start: int) -> Mixture:
        labels = lloyd.best_of(features, k, 1, request.seed + start, control).labels
        return fit_mixture(features, np.eye(k)[:, labels], False, control)

    def best(k: int) -> Fit:
        if d > MAX_FEATURES:
            return Fit(k=k, reason=f"A mixture takes up to {MAX_FEATURES:,} features.")
        try:
            found = max(
                (from_start(k, at) for at in range(options.starts or 1)), key=lambda m: m.score
            )
        except InputError as error:
            return Fit(k=k, reason=str(error))
        shares, likelihood = responsibilities(found, features)
        bic = (k * (1 + d + d * (d + 1) / 2) - 1) * np.log(n) - 2 * n * likelihood
        return Fit(shares.argmax(axis=0), parameters={"bic": float(bic)}, k=k)

    with library_threads(1):
        return request.control.map(best, request.ks)
