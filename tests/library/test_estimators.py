"""The models as Python users meet them."""

import doctest
import importlib
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist
from sklearn import mixture
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import trajecta
from trajecta import InputError, pairwise_distances
from trajecta.control import Control
from trajecta.distances import DISTANCES, make_distance
from trajecta.models import (
    DBSCAN,
    MODELS,
    GaussianMixture,
    Hierarchical,
    KMeans,
    KMedoids,
    State,
    from_state,
)
from trajecta.series import pack

ESTIMATORS = [model() for model in MODELS.values()]
ESTIMATORS += [each(distance="euclidean") for each in MODELS.values() if each.takes("distance")]
POINTS, TRUTH = make_blobs([60, 40, 20], centers=8 * np.eye(3), random_state=0)


def exceptions(estimator):
    """Each is explained in docs/python.md too."""
    if getattr(estimator, "distance", None) != "dtw":
        return {}
    reason = "DTW compares series of any lengths, so predict takes other lengths than fit did."
    return dict.fromkeys(["check_n_features_in_after_fitting"], reason)


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=exceptions, xfail_strict=True)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "module",
    sorted(
        [
            "trajecta.runner",
            "trajecta.connectivity.hoeffding",
            "trajecta.distances",
            "trajecta.models",
            *{m.__module__ for m in MODELS.values()},
        ]
    ),
)
def test_the_examples_in_docstrings(module):
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert (failed, attempted > 0) == (0, True)


def with_three(estimator):
    return clone(estimator).set_params(**({} if estimator.finds_k else {"n_clusters": 3}))


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_a_model_predicts_its_own_labels_also_after_a_trip_through_json(estimator):
    model = with_three(estimator).fit(POINTS)
    assert adjusted_rand_score(TRUTH, model.labels_) > 0.9
    restored = from_state(State(**json.loads(model.state().model_dump_json())))
    for each in (model, restored):
        np.testing.assert_array_equal(each.predict(POINTS), model.labels_)
    new = np.random.default_rng(0).uniform(-2, 10, (200, 3))
    np.testing.assert_array_equal(restored.predict(new), model.predict(new))
    np.testing.assert_array_equal(clone(restored).fit(POINTS).labels_, model.labels_)


@pytest.mark.parametrize("algorithm", MODELS)
def test_a_job_finds_what_the_estimator_does(algorithm):
    series = np.random.default_rng(1).normal(size=(90, 12)).cumsum(axis=1)
    estimator = with_three(MODELS[algorithm]())
    method = {"algorithm": algorithm} | ({} if estimator.finds_k else {"k": 3})
    method["representation"] = "dtw" if estimator.takes("distance") else "visits"
    spec = {"series": {f"{at:02}": row for at, row in enumerate(series.tolist())}}
    result = trajecta.run(spec | {"methods": [method], "scale": "none", "evidence": False})
    np.testing.assert_array_equal(result.labels()["cluster"], estimator.fit_predict(series))


def test_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), GaussianMixture())
    grid = {"gaussianmixture__n_clusters": np.arange(1, 4)}
    search = GridSearchCV(pipeline, grid, cv=3).fit(pd.DataFrame(POINTS))
    assert search.best_params_ == {"gaussianmixture__n_clusters": 3}
    assert search.predict_proba(POINTS).shape == (120, 3)


def test_a_mixtures_posteriors_and_criteria_are_scikit_learns():
    points, _ = make_blobs(400, cluster_std=[0.5, 1.5, 1], center_box=(-6, 6), random_state=3)
    ours = GaussianMixture(3).fit(points)
    theirs = mixture.GaussianMixture(3, means_init=ours.means_, random_state=0).fit(points)
    np.testing.assert_allclose(ours.predict_proba(points), theirs.predict_proba(points), atol=0.03)
    assert ours.scores_["bic"] == pytest.approx(theirs.bic(points), abs=1)
    assert ours.scores_["aic"] == pytest.approx(theirs.aic(points), abs=1)
    densities = [
        weight * stats.multivariate_normal(mean, covariance).pdf(points)
        for weight, mean, covariance in zip(
            ours.weights_, ours.means_, ours.covariances_, strict=True
        )
    ]
    np.testing.assert_allclose(
        ours.predict_proba(points).T, densities / np.sum(densities, axis=0), atol=1e-9
    )


def test_a_mixture_places_new_patients_by_posterior_and_not_by_the_nearest_one():
    """Beside a tight cluster, the nearest patient is one of it, but the wide one is likelier."""
    values = np.append(np.linspace(-0.1, 0.1, 60), np.linspace(3, 20, 40))
    spec = {"methods": [{"algorithm": "gmm", "representation": "baseline", "k": 2}]}
    series = {f"{at:03}": [value] for at, value in enumerate(values)}
    result = trajecta.run(spec | {"series": series, "evidence": False})
    assert list(result.model().scores) == ["log_likelihood", "bic", "aic"]
    assert "bic" not in result.model().parameters
    new = {"analysis": "assign", "job": "first", "series": {"a": [0.05], "b": [1], "c": [90]}}
    placed = trajecta.run(new, others={"first": result})
    assert placed.table("patients")[["cluster", "unusual"]].to_numpy().tolist() == [
        [0, False],
        [1, True],
        [1, True],
    ]
    assert "highest posterior" in placed.report()


def test_centres_are_shaped_like_the_series():
    series = np.random.default_rng(0).normal(size=(30, 8, 2))
    medoids = KMedoids(3).fit(series)
    np.testing.assert_array_equal(medoids.cluster_centers_, series[medoids.medoid_indices_])
    assert medoids.score(series) == pytest.approx(-medoids.inertia_)
    for distance in DISTANCES:
        assert KMeans(3, distance=distance).fit(series).cluster_centers_.shape == (3, 8, 2)
    ragged = KMedoids(2).fit([[0, 0], [0, 0, 1], [0, 1], [9, 9, 9, 9]])
    assert [centre.ndim for centre in ragged.cluster_centers_] == [1, 1]


@pytest.mark.parametrize(
    ("model", "series", "message"),
    [
        (KMedoids(starts=0), POINTS, "starts: .*greater than"),
        (KMedoids(distance="dwt"), POINTS, "Did you mean 'dtw'"),
        (KMedoids(radius=-1), POINTS, "radius"),
        (KMedoids(distance="euclidean", radius=2), POINTS, "euclidean does not take radius"),
        (KMedoids(2.5), POINTS, "n_clusters"),
        (KMedoids(), np.ma.masked_equal([[1, -1], [2, 3]], -1), "NaN"),
        (KMedoids(), list(np.ma.masked_equal([[1, -1], [2, 3]], -1)), "missing"),
        (KMedoids(3), [[1], [1], [2]], "k = 3 exceeds"),
        (KMedoids(), [[1, 2], [1, None]], "Series '1'.*missing"),
        (Hierarchical(linkage="ward"), POINTS, "ward needs Euclidean"),
        (GaussianMixture(), [[1, 2], [1, 2, 3], [4]], "differ in length"),
    ],
)
def test_mistakes_are_named(model, series, message):
    with pytest.raises(InputError, match=message):
        model.fit(series)


@given(st.integers(0, 2**32 - 1), st.sampled_from(["euclidean", "cityblock", "correlation"]))
def test_distances_between_vectors_are_scipys_whole_in_tiles_and_in_float32(seed, name):
    vectors = np.random.default_rng(seed).normal(size=(12, 5)).astype(np.float32)
    expected, distance = pdist(vectors, name), make_distance(name, {})
    np.testing.assert_allclose(pairwise_distances(vectors, name), expected, atol=1e-12)
    tiles = [distance.pairwise(pack(vectors), Control(), rows) for rows in (range(4), range(4, 12))]
    np.testing.assert_allclose(np.concatenate(tiles), expected, atol=1e-12)
    compact = distance.pairwise_in_float32(distance.normalise(vectors), np.arange(12), Control())
    np.testing.assert_allclose(compact, expected, atol=1e-5)


def test_a_fit_that_fails_changes_nothing():
    with pytest.raises(InputError):
        (model := DBSCAN(min_samples=5)).fit([[1], [2]])
    with pytest.raises(NotFittedError):
        model.predict([[1]])
    with pytest.raises(InputError):
        model.fit(POINTS).fit([[1], [2]])
    np.testing.assert_array_equal(model.predict(POINTS), model.labels_)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_a_model_keeps_no_view_of_its_input_and_refuses_swapped_axes(estimator):
    series = (
        np.random.default_rng(0).normal(size=(60, 4, 2)) + 9 * (np.arange(60) % 2)[:, None, None]
    )
    model = clone(estimator).fit(given := series.copy())
    given[:] = 0
    np.testing.assert_array_equal(model.predict(series), model.labels_)
    with pytest.raises(InputError, match=r"shape \(length, 2\)"):
        model.predict(series.transpose(0, 2, 1))


def test_whole_numbers_of_any_type_are_taken():
    assert KMeans(3.0, starts=np.int32(2)).fit(POINTS).sizes_ == [60, 40, 20]


def test_a_bayesian_mixture_never_predicts_a_cluster_without_members():
    points, _ = make_blobs(200, centers=[[0, 0, 0], [10, 10, 10]], random_state=0)
    model = MODELS["bayesian_gmm"](8).fit(points)
    assert model.n_clusters_ < 8
    assert model.predict_proba([[5, 5, 5]]).shape == (1, model.n_clusters_)
