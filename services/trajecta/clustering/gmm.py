"""Gaussian mixtures with full covariances (scikit-learn). Items go to their likeliest part."""

from dataclasses import replace

import numpy as np
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from trajecta.clustering.contract import Fit, Request, Space
from trajecta.clustering.options import Clusterer

MAX_FEATURES = 2000


def fit(space: Space, options: Clusterer, request: Request) -> list[Fit]:
    features = space.items.values

    def mixture(k: int) -> Fit:
        if features.shape[1] > MAX_FEATURES:
            return Fit(k=k, reason=f"A mixture takes up to {MAX_FEATURES:,} features.")
        # The ridge follows the data's scale: the default would swamp unscaled ratios.
        ridge = 1e-6 * features.var(axis=0).mean()
        model = GaussianMixture(
            k, n_init=options.starts, reg_covar=ridge, random_state=request.seed
        )
        try:
            labels = model.fit_predict(features)
        except ValueError:
            return Fit(k=k, reason="A component of the mixture collapsed.")
        return Fit(labels.astype(np.int64), parameters={"bic": float(model.bic(features))}, k=k)

    with threadpool_limits(1):  # the libraries' sums depend on how many threads share them
        return replace(request.control, threads=1).map(mixture, request.ks)
