import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import SpectralClustering
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import trajecta
from trajecta.distances.condensed import nearest_items
from trajecta.models import Spectral, from_state, spectral


@pytest.mark.parametrize("count", [150, 600])  # with the dense solver and the sparse one
def test_it_follows_rings_as_scikit_learn_does(count):
    points, truth = make_circles(count, noise=0.03, factor=0.4, random_state=0)
    theirs = SpectralClustering(2, gamma=50, random_state=0).fit_predict(points)
    ours = Spectral(2, distance="euclidean").fit_predict(points)
    assert adjusted_rand_score(theirs, ours) == adjusted_rand_score(truth, ours) == 1


def test_the_graph_and_its_eigenvectors_are_those_of_the_dense_formulas():
    distances = pdist(np.random.default_rng(0).normal(size=(250, 2)))
    neighbours, reach = nearest_items(distances, 250, 9)
    links = spectral._weights(neighbours, reach**2)
    square, units = squareform(distances), reach[:, 7]
    directed = np.exp(-(square**2) / np.outer(units, units)) * (square <= reach[:, -1:])
    np.testing.assert_allclose(links.toarray(), (directed + directed.T) / 2 - np.eye(250), 0, 1e-14)

    weights = links.toarray() + 0.01 * links.mean()
    degrees = weights.sum(axis=1)
    values, vectors = np.linalg.eigh(weights / np.sqrt(np.outer(degrees, degrees)))
    found, ours = spectral._leading(links, 12, 0)
    np.testing.assert_allclose(found, values[:-13:-1], atol=1e-12)
    np.testing.assert_allclose(np.abs(ours.T @ vectors[:, :-13:-1]), np.eye(12), atol=1e-6)


@pytest.mark.parametrize(("sizes", "length"), [([500, 30], 2), ([300, 30, 30], 10)])
def test_a_small_group_that_lies_apart_is_a_cluster(sizes, length):
    truth = np.repeat(range(len(sizes)), sizes)
    series = np.random.default_rng(0).normal(5 * truth[:, None], 0.3, (len(truth), length))
    assert adjusted_rand_score(truth, Spectral(len(sizes)).fit_predict(series)) == 1


def test_scores_with_many_ties_still_part_by_distance():
    truth = np.repeat([0, 1], 150)
    scores = np.random.default_rng(0).integers(0, 2, (300, 3)) + 10 * truth[:, None]
    assert adjusted_rand_score(truth, Spectral(2, distance="msm").fit_predict(scores)) == 1


def test_equal_series_share_a_cluster():
    scores = np.random.default_rng(0).poisson(0.4, (500, 3))
    model = Spectral(4, distance="euclidean").fit(scores)
    assert len(np.unique(np.c_[scores, model.labels_], axis=0)) == len(np.unique(scores, axis=0))


def test_a_large_cohort_needs_no_matrix():
    points, truth = make_moons(20_000, noise=0.05, random_state=0)
    model = Spectral(2, distance="euclidean", graph_size=500)
    model.fit(points[:600])  # compiling takes memory too
    tracemalloc.start()
    model.fit(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * len(points) ** 2 / 20
    assert adjusted_rand_score(truth, model.labels_) > 0.99
    np.testing.assert_array_equal(from_state(model.state()).predict(points), model.labels_)


def test_the_recipe_finds_the_published_classes_of_cbf(reference):
    table = np.loadtxt(reference / "ucr/pooled/CBF.tsv.gz")
    series = {f"{at:03}": row for at, row in enumerate(table[:, 1:].tolist())}
    method = {"algorithm": "spectral", "representation": "msm", "slopes": True, "k": 3}
    spec = {"series": series, "scale": "per_series", "methods": [method], "evidence": False}
    # The best in the KASBA paper is 0.786.
    assert adjusted_rand_score(table[:, 0], trajecta.run(spec).labels().cluster) > 0.786
