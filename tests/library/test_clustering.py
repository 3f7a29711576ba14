"""One suite for every algorithm, then each against an outside implementation."""

import itertools

import kmedoids
import numpy as np
import pytest
from dtaidistance import dtw_barycenter
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn import cluster, metrics, mixture
from sklearn.datasets import make_blobs

from tests.oracles import scikit_mixture
from trajecta.control import Control
from trajecta.distances import DTW, Euclidean
from trajecta.distances.silhouette import mean_silhouettes, silhouette_samples
from trajecta.distances.space import Space
from trajecta.models import MODELS
from trajecta.models.admissibility import Admissibility
from trajecta.models.kernels import lloyd
from trajecta.models.kernels.chain import build_tree
from trajecta.models.kernels.em import fit_mixture, responsibilities
from trajecta.series import Series, pack

ari = metrics.adjusted_rand_score
seeds = st.integers(0, 2**32 - 1)
ALGORITHMS = list(MODELS)
WITH_K = [name for name, model in MODELS.items() if model.takes("n_clusters")]
EXACTLY_K = [name for name in WITH_K if name != "bayesian_gmm"]  # which may leave clusters empty


def fit(space, threads=1, seed=0, algorithm="kmedoids", k=(2, 3, 4, 5, 6), **options):
    if MODELS[algorithm].takes("random_state"):
        options["random_state"] = seed
    model = MODELS[algorithm](**options)
    return model.fit_each_k(space, [] if model.finds_k else np.ravel(k).tolist(), Control(threads))


def run(points, threads=1, seed=0, **options):
    vectors = np.asarray(points, float).reshape(len(points), -1)
    return fit(Space(Series.from_vectors(vectors), Euclidean()), threads, seed, **options)


def k_of(algorithm, k):
    return {"algorithm": algorithm} | ({"k": k} if algorithm in WITH_K else {})


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_finds_separated_groups_and_numbers_them_by_size(algorithm):
    centres = [[0, 0], [20, 0], [0, 20]]
    points, truth = make_blobs([50, 90, 70], centers=centres, random_state=0)
    (found,) = run(points, **k_of(algorithm, 3))
    assert ari(truth, found.labels_) == 1
    assert found.sizes_ == [90, 70, 50]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_threads_change_nothing(algorithm):
    points, _ = make_blobs(700, 3, centers=8, cluster_std=2, random_state=0)
    one, three = (run(points, threads, **k_of(algorithm, [2, 5])) for threads in (1, 3))
    for a, b in zip(one, three, strict=True):
        np.testing.assert_array_equal(a.labels_, b.labels_)


@pytest.mark.parametrize("algorithm", EXACTLY_K)
def test_a_model_does_not_depend_on_the_other_values_of_k(algorithm):
    points = np.random.default_rng(1).normal(size=(120, 3))
    among = run(points, algorithm=algorithm, k=[2, 4, 12])[1]
    np.testing.assert_array_equal(among.labels_, run(points, algorithm=algorithm, k=4)[0].labels_)


@pytest.mark.parametrize("algorithm", EXACTLY_K)
def test_k_beyond_the_distinct_items_has_a_reason(algorithm):
    two, three = run([0, 0, 5, 5], algorithm=algorithm, k=[2, 3])
    assert two.labels_.tolist() == [0, 0, 1, 1]
    assert "k = 3 exceeds the number of distinct series" in three.reason


@pytest.mark.parametrize("algorithm", EXACTLY_K)
def test_ties_still_give_exactly_k_clusters(algorithm):
    assert run([0, 1, 2], algorithm=algorithm, k=2)[0].sizes_ == [2, 1]


@given(seeds, st.integers(5, 90), st.integers(2, 5))
def test_no_swap_of_the_kmedoids_package_improves_ours(seed, n, k):
    points = np.random.default_rng(seed).normal(size=(n, 2))
    (found,) = run(points, k=k, starts=1, seed=seed)
    medoids = metrics.pairwise_distances_argmin(found.references_.items.values, points)
    theirs = kmedoids.pam(square := squareform(pdist(points)), medoids)
    assert theirs.loss == pytest.approx(square[medoids].min(axis=0).sum())
    np.testing.assert_array_equal(found.labels_, square[medoids].argmin(axis=0))


@given(seeds, st.integers(6, 150), st.sampled_from(["single", "complete", "average", "ward"]))
def test_cuts_agree_with_scipy(seed, n, linkage):
    points = np.random.default_rng(seed).normal(size=(n, 2))
    tree = hierarchy.linkage(points, linkage)
    for found in run(points, algorithm="hierarchical", linkage=linkage):
        assert ari(found.labels_, hierarchy.fcluster(tree, found.n_clusters, "maxclust")) == 1
    (found,) = run(points, algorithm="hierarchical", linkage=linkage, threshold=0.8)
    assert ari(found.labels_, hierarchy.fcluster(tree, 0.8, "distance")) == 1


@given(seeds, st.integers(2, 120), st.sampled_from(["single", "complete", "average", "ward"]))
def test_trees_are_scipys(seed, n, linkage):
    condensed = pdist(np.random.default_rng(seed).normal(size=(n, 3)))
    ours = build_tree(condensed, n, linkage, Control(1))
    np.testing.assert_allclose(ours, hierarchy.linkage(condensed, linkage), rtol=1e-10)


@pytest.mark.parametrize("linkage", ["single", "complete", "average", "ward"])
@pytest.mark.parametrize("layout", ["cloud", "one long chain", "pairs first", "ties"])
def test_large_trees_are_scipys_and_leave_the_matrix_alone(linkage, layout):
    rng, n = np.random.default_rng(3), 700
    points = {
        "cloud": rng.normal(size=(n, 8)),
        "one long chain": np.sqrt(np.arange(n))[:, None],
        "pairs first": np.eye(n // 2).repeat(2, axis=0) + rng.normal(0, 1e-3, (n, n // 2)),
        "ties": rng.integers(0, 4, (n, 4)),
    }[layout]
    ours = build_tree(condensed := pdist(points), n, linkage, Control(1))
    np.testing.assert_array_equal(condensed, pdist(points))
    theirs = hierarchy.linkage(condensed, linkage)
    if layout == "ties" and linkage in ("single", "ward"):  # SciPy breaks these another way
        assert ours[:, 2].sum() == pytest.approx(theirs[:, 2].sum(), rel=0.01)
    else:
        np.testing.assert_allclose(ours, theirs, rtol=1e-10)


@pytest.mark.parametrize(
    ("linkage", "metric", "theirs"),
    [("centroid", "euclidean", "euclidean"), ("average", "manhattan", "cityblock")],
)
def test_other_linkages_and_metrics_agree_with_scipy(linkage, metric, theirs):
    points = np.random.default_rng(5).normal(size=(80, 4))
    (found,) = run(points, algorithm="hierarchical", linkage=linkage, metric=metric, k=2)
    expected = hierarchy.cut_tree(hierarchy.linkage(points, linkage, theirs), 2).ravel()
    assert ari(found.labels_, expected) == 1


def test_median_linkage_is_the_median_of_the_cross_distances():
    tree = build_tree(np.array([1, 2, 10, 2, 10, 50.0]), 4, "median", Control(1))
    assert tree[:, 2].tolist() == [1, 2, 10]


@given(seeds, st.integers(2, 22))
def test_median_linkage_follows_its_definition(seed, n):
    condensed = pdist(np.random.default_rng(seed).normal(size=(n, 2)))
    square, clusters, heights = squareform(condensed), [[i] for i in range(n)], []
    while len(clusters) > 1:
        pairs = itertools.combinations(clusters, 2)
        height, a, b = min((np.median(square[np.ix_(a, b)]), a, b) for a, b in pairs)
        clusters = [c for c in clusters if c not in (a, b)] + [a + b]
        heights.append(height)
    np.testing.assert_allclose(build_tree(condensed, n, "median", Control(1))[:, 2], heights)


@given(seeds, st.integers(60, 300), st.integers(2, 5), st.integers(1, 20))
def test_kmeans_from_the_same_start_is_scikit_learns(seed, n, k, features):
    points = np.random.default_rng(seed).normal(size=(n, features))
    ours = lloyd.refine(points, points[:k], Control(1))
    theirs = cluster.KMeans(k, init=points[:k], tol=0).fit(points)
    np.testing.assert_array_equal(ours.labels, theirs.labels_)
    assert ours.cost == pytest.approx(theirs.inertia_)


def test_kmeans_starts_are_as_good_as_scikit_learns():
    points, _ = make_blobs(600, centers=12, random_state=2)
    ours = lloyd.best_of(points, 12, 10, 0, Control(1)).cost
    assert ours <= 1.01 * cluster.KMeans(12, n_init=10, random_state=0).fit(points).inertia_


@given(seeds, st.booleans())
@settings(max_examples=12)
def test_mixtures_from_the_same_start_are_scikit_learns(seed, bayesian):
    points, _ = make_blobs(200, 3, cluster_std=[1, 2, 3], random_state=seed)
    start = cluster.KMeans(3, n_init=1, random_state=0).fit_predict(points)
    ours = fit_mixture(points, np.eye(3)[:, start], bayesian, Control(1))
    theirs = scikit_mixture(points, 3, bayesian).fit(points)
    np.testing.assert_allclose(
        responsibilities(ours, points)[0].T, theirs.predict_proba(points), atol=1e-6
    )


@pytest.mark.parametrize("metric", ["cityblock", "correlation"])
def test_kmeans_with_other_distances_reaches_a_fixed_point(metric):
    points = make_blobs(300, 8, centers=4, cluster_std=5, random_state=1)[0].astype(np.float32)
    rows, features = (
        np.arange(0, 300, 2),
        lloyd.unit_rows(points) if metric == "correlation" else points,
    )
    centres, labels, _ = lloyd.best_of(features, 4, 2, 0, Control(1), rows, metric)
    np.testing.assert_array_equal(labels, cdist(points[rows], centres, metric).argmin(axis=1))
    middle = (np.median if metric == "cityblock" else np.mean)(features[rows][labels == 0], axis=0)
    assert cdist([middle], centres[:1], metric) < 1e-5


def test_mixtures_find_the_same_at_any_scale():
    points, _ = make_blobs(200, cluster_std=[0.5, 2, 3], random_state=4)
    theirs = mixture.GaussianMixture(3, n_init=3, random_state=0).fit_predict(points)
    for scale in (1, 1e-5):
        assert ari(run(points * scale, algorithm="gmm", k=3)[0].labels_, theirs) == 1


@settings(max_examples=15)
@given(seeds, st.none() | st.integers(0, 6), st.integers(1, 3))
def test_a_barycentre_step_agrees_with_dtaidistance(seed, radius, channels):
    rng = np.random.default_rng(seed)
    centre, *members = (rng.normal(size=(n, channels)) for n in rng.integers(8, 11, 30))
    window = {} if radius is None else {"window": radius + 1}
    theirs = dtw_barycenter.dba([x.squeeze() for x in members], centre.squeeze(), **window)
    ours = DTW(radius=radius).average(pack(members), centre, Control(1))
    np.testing.assert_allclose(ours, np.reshape(theirs, centre.shape), atol=1e-12)


@pytest.mark.parametrize("algorithm", [n for n, m in MODELS.items() if m.needs == "distances"])
def test_finds_shifted_shapes_of_unequal_length_by_dtw(algorithm):
    rng, truth = np.random.default_rng(0), np.arange(60) % 2
    series = [rng.normal(0, 0.05, rng.integers(20, 30)) for _ in truth]
    for values, group in zip(series, truth, strict=True):
        values[rng.integers(3, 12) + np.arange(4)] += 2 * group - 1
    (found,) = fit(Space(pack(series), DTW(radius=None)), 2, **k_of(algorithm, 2))
    assert ari(found.labels_, truth) == 1


@given(seeds, st.integers(25, 200), st.booleans())
def test_dbscan_agrees_with_scikit_learn(seed, n, with_ties):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(n, 2)).round(1 if with_ties else 9) + 3 * rng.integers(0, 2, (n, 1))
    square = squareform(pdist(points))
    for options in ({}, {"eps": rng.uniform(0.2, 0.8), "min_samples": int(rng.integers(2, 9))}):
        (found,) = run(points, algorithm="dbscan", **options)
        theirs = cluster.DBSCAN(**found.settings_, metric="precomputed").fit_predict(square)
        assert ari(found.labels_, theirs) == 1
        np.testing.assert_array_equal(found.labels_ < 0, theirs < 0)


@given(seeds, st.integers(30, 200))
def test_silhouettes_agree_with_scikit_learn(seed, n):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(n, 3))
    labelings = [rng.integers(-1, k, n) for k in (2, 3, 20)]
    ours = silhouette_samples(pdist(points), labelings, Control(2))
    for labels, row in zip(labelings, ours, strict=True):
        expected = metrics.silhouette_samples(points[labels >= 0], labels[labels >= 0])
        np.testing.assert_allclose(row[labels >= 0], expected, atol=1e-7)
        assert np.isnan(row[labels < 0]).all()


def test_silhouette_leaves_noise_out():
    points = np.array([0, 1, 10, 11, -50, 60.0])[:, None]
    labelings = [np.array([0, 0, 1, 1, -1, -1]), np.array([0, 0, 0, 0, -1, -1])]
    two, one = mean_silhouettes(silhouette_samples(pdist(points), labelings, Control(1)))
    assert two == pytest.approx(0.90, abs=0.005)
    assert np.isnan(one)


def test_admissibility():
    allows = Admissibility().allows
    assert allows([121, 107], 228)
    assert allows([75, 5], 100)
    assert not allows([227, 1], 228)
    assert not allows([40, 39], 100)
    assert not allows([100], 100)
    assert allows([3] + [4] * 24, 100)  # with 25 clusters, 5% each is impossible
