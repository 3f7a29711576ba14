"""Gaussian mixtures, each started from k-means."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from scipy.special import softmax

from trajecta.arrays import Floats, Ints, for_kernel
from trajecta.control import Control
from trajecta.distances.base import Distance
from trajecta.distances.space import Space
from trajecta.errors import FitError
from trajecta.models.base import Cost, Model
from trajecta.models.estimator import NClusters, Seed, SeriesLike
from trajecta.models.kernels import em, lloyd
from trajecta.models.placing import Placement

KMEANS_STARTS_ON_EXEMPLARS = 10  # they are few, so each start of the mixture can be a careful one


@dataclass(eq=False, repr=False)
class GaussianMixture(Model):
    """A mixture of normal distributions with full covariances, fitted by EM.

    The series must be equally long, with up to 2,000 values each. No matrix of distances is
    needed. A series goes to the component with the highest posterior probability.

    Parameters
    ----------
    n_clusters : int, default 2
    starts : int, default 3
        Starts from k-means, of which the likeliest is kept.
    random_state : int, RandomState or None, default 0
    threads : int, optional
        By default all cores. The result does not depend on it.

    Attributes
    ----------
    labels_ : array of shape (n,)
        Clusters count from 0, from the largest down.
    means_ : array of shape (n_clusters, features)
    covariances_ : array of shape (n_clusters, features, features)
    weights_ : array of shape (n_clusters,)
    scores_ : dict
        The `log_likelihood`, `bic` and `aic` of the training series.

    Examples
    --------
    >>> model = GaussianMixture(2).fit([[0], [1], [2], [1], [20], [24], [28]])
    >>> model.predict_proba([[1], [12]]).round(2)
    array([[1., 0.],
           [0., 1.]])
    """

    algorithm = "gmm"
    title = "a Gaussian mixture"
    rule = "with the highest posterior probability"
    most_features = 2000
    saved_attributes = ("means_", "whiteners_", "offsets_")
    is_bayesian: ClassVar[bool] = False

    n_clusters: NClusters = 2
    _: KW_ONLY
    starts: Annotated[
        int, Field(ge=1, le=100, description="Starts from k-means; the likeliest is kept.")
    ] = 3
    random_state: Seed = 0

    @property
    def weights_(self) -> Floats:
        volumes = np.log(np.diagonal(self.whiteners_, axis1=1, axis2=2)).sum(axis=1)
        return np.asarray(softmax(self.offsets_ - volumes))

    @property
    def covariances_(self) -> Floats:
        return np.linalg.inv(self.whiteners_.transpose(0, 2, 1) @ self.whiteners_).astype(float)

    def predict_proba(self, X: SeriesLike) -> Floats:
        """The posterior probability of each cluster (columns) for each series."""
        return self._posteriors(self.space_of(X))

    def score(self, X: SeriesLike, y: object = None) -> float:
        """The mean log likelihood of these series; in a Bayesian mixture, a lower bound on it."""
        features = _features(self.space_of(X))
        return em.responsibilities(self._mixture(), features)[1]

    def cost(self, items: int, features: float, distance: Distance) -> Cost:
        k = self.n_clusters
        seconds = 1e-8 * self.starts * k * items * (50 + features + features**2 / 10)
        return Cost(seconds, bytes=8 * items * (4 * k + 2 * features) + 100 * k * features**2)

    def predict_space(self, space: Space, control: Control) -> Ints:
        control.report(0)
        return np.asarray(self._posteriors(space).argmax(axis=1))

    def place(self, space: Space, control: Control, own: Ints | None = None) -> Placement:
        """The margin compares the two highest posteriors."""
        posteriors = self._posteriors(space)
        second, first = np.sort(np.column_stack([np.zeros(len(space)), posteriors])).T[-2:]
        is_far = self.distances_to_clusters(space, control)[0] > self.usual_distances_
        return Placement(
            posteriors.argmax(axis=1), 1 - second / first, np.asarray(is_far.all(axis=1))
        )

    def distances_to_clusters(
        self, space: Space, control: Control, own: Ints | None = None
    ) -> tuple[Floats, Ints]:
        """Mahalanobis's."""
        squares = em.squared_distances(self._mixture(), _features(space))
        return np.sqrt(squares).T, np.arange(len(squares))

    def _fit(self, space: Space, shared: None, control: Control) -> Ints:
        features = _features(space)
        if not np.ptp(features, axis=0).any():
            raise FitError("All series are alike, which gives a mixture only one sample.")
        mixture = self._best_start(features, space.exemplars, control.silent())
        if space.exemplars is not None:
            shares, _ = em.responsibilities(mixture, features)
            mixture = em.fit_mixture(features, shares, self.is_bayesian, control)
        shares, mean_likelihood = em.responsibilities(mixture, features)
        self.means_, self.whiteners_, self.offsets_ = mixture[:3]
        self._refer_to(space, space.as_items(mixture.means))
        if not self.is_bayesian:  # whose components are not so many free parameters
            self.scores_ = self._criteria(mean_likelihood, *features.shape)
        return np.asarray(shares.argmax(axis=0))

    def _best_start(self, features: Floats, exemplars: Ints | None, control: Control) -> em.Mixture:
        k, kmeans_starts = self.n_clusters, 1
        if exemplars is not None:
            features, kmeans_starts = features[exemplars], KMEANS_STARTS_ON_EXEMPLARS

        def from_start(start: int) -> em.Mixture:
            labels = lloyd.best_of(features, k, kmeans_starts, self.seed_ + start, control).labels
            return em.fit_mixture(features, np.eye(k)[:, labels], self.is_bayesian, control)

        return max(map(from_start, range(self.starts)), key=lambda mixture: mixture.score)

    def _criteria(self, mean_likelihood: float, n: int, d: int) -> dict[str, float]:
        parameters = self.n_clusters * (1 + d + d * (d + 1) / 2) - 1
        likelihood = n * mean_likelihood
        return {
            "log_likelihood": likelihood,
            "bic": float(parameters * np.log(n) - 2 * likelihood),
            "aic": 2 * parameters - 2 * likelihood,
        }

    def _mixture(self) -> em.Mixture:
        return em.Mixture(self.means_, self.whiteners_, self.offsets_)

    def _posteriors(self, space: Space) -> Floats:
        return em.responsibilities(self._mixture(), _features(space))[0].T


@dataclass(eq=False, repr=False)
class BayesianGaussianMixture(GaussianMixture):
    """A Gaussian mixture with a Dirichlet-process prior, fitted by variational inference.

    It may leave some of its components without members. Its parameters and attributes are those
    of `GaussianMixture`, but it has no `scores_`.

    Examples
    --------
    >>> values = np.random.default_rng(0).normal([0] * 60 + [20] * 40)
    >>> BayesianGaussianMixture(5).fit(values[:, None]).sizes_
    [60, 40]
    """

    algorithm = "bayesian_gmm"
    title = "a Bayesian Gaussian mixture"
    is_bayesian = True


def _features(space: Space) -> Floats:
    vectors, rows = space.vectors()
    return for_kernel(vectors if len(rows) == len(vectors) else vectors[rows])
