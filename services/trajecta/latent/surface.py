"""The likelihood for k classes, as a function of the parameters that are free."""

import numpy as np

from trajecta.arrays import Floats
from trajecta.latent.likelihood import Likelihood


class Surface:
    """A point has each free parameter once; `parameters` spreads it over the classes."""

    def __init__(self, likelihood: Likelihood, k: int) -> None:
        self._likelihood, self._k = likelihood, k
        layout = likelihood.design.layout(k)
        self.layout = layout.reshape(len(layout), k * layout.shape[2])

    def __call__(self, points: Floats) -> tuple[Floats, Floats]:
        values, gradients = self._likelihood(self.parameters(points))
        with np.errstate(all="ignore"):
            return values, gradients.reshape(len(points), -1) @ self.layout.T

    def parameters(self, points: Floats) -> Floats:
        return (points @ self.layout).reshape(*points.shape[:-1], self._k, -1)

    def points(self, parameters: Floats) -> Floats:
        flat = parameters.reshape(*parameters.shape[:-2], -1)
        return np.asarray(flat @ self.layout.T / self.layout.sum(axis=1))
