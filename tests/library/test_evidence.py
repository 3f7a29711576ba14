"""The verdict. `benchmarks.calibration` measures its rates on many more cohorts."""

from typing import get_args

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score as ari

import trajecta
from tests.examples import two_groups, walks
from trajecta.evidence.gaps import GapTest, Patients
from trajecta.evidence.spreading import spread_out
from trajecta.series import Series
from trajecta.simulate import follow_up
from trajecta.simulate.shapes import ONE_GROUP, Groups, one_group, several_groups

SPEC = {"columns": {"patient": "id", "time": "t"}, "biomarkers": ["x"]}


def gap_test(points, labels, k=2):
    return GapTest(Patients.from_distances(squareform(pdist(points))), labels, k)


@pytest.mark.parametrize("spec", [{}, {"methods": [{"k": 6}]}])
@pytest.mark.long
def test_one_group_is_seldom_supported(spec):
    cohorts = (one_group(kind, 200, seed) for seed, kind in enumerate(ONE_GROUP.values()))
    verdicts = [trajecta.run(SPEC | spec, visits).evidence.verdict for visits in cohorts]
    assert verdicts.count("supported") <= 1


@pytest.mark.parametrize("kind", get_args(Groups))
def test_separated_groups_are_supported_and_stable(kind):
    result = trajecta.run(SPEC, several_groups(kind, seed=1))
    evidence = result.evidence
    assert (evidence.verdict, evidence.covers_all_models) == ("supported", True)
    assert evidence.distinct_groups == [[0], [1]]
    assert min(evidence.stability.jaccard) > evidence.stability.null_jaccard
    assert evidence.agreement.euclidean > 0.9
    assert (evidence.agreement.baseline_only < 0.2) == (kind == "slope")
    patients = result.table("patients")
    assert patients.agreement.mean() > 0.95
    assert patients.silhouette.mean() == pytest.approx(result.model().silhouette, abs=1e-5)


@pytest.mark.parametrize(
    ("sizes", "gaps"),
    [((100, 100), "late_entry"), ((70, 70, 70), "dropout"), ((325, 100, 45, 30), None)],
)
def test_the_right_k_is_selected(sizes, gaps):
    result = trajecta.run(SPEC, several_groups("level", sizes, gaps=gaps))
    assert result.evidence.distinct_groups == [[at] for at in range(len(sizes))]


def test_a_distinct_group_that_is_too_small_to_be_selected_is_named():
    result = trajecta.run(SPEC, several_groups("level", (250, 230, 20), 10))
    assert result.model().k == 2
    assert "all 3 clusters of m2, but it is not admissible" in result.warnings[0]


def test_latrend_has_three_classes_whatever_k_is_asked_for(reference):
    table = pd.read_csv(reference / "cohorts/latrendData.csv")
    spec = {"columns": {"patient": "Id", "time": "Time"}, "biomarkers": ["Y"]}
    classes = table.groupby("Id").Class.first()
    assert ari(classes, trajecta.run(spec, table).labels().cluster) == 1
    assert trajecta.run(spec | {"select_by": "silhouette"}, table).model().k == 2
    six = trajecta.run(spec | {"methods": [{"k": 6}]}, table)
    assert "6 clusters form 3 distinct groups" in six.evidence.sentence
    group = {
        cluster: at for at, each in enumerate(six.evidence.distinct_groups) for cluster in each
    }
    assert ari(classes, six.labels().cluster.map(group)) > 0.95


def test_centres_that_were_fitted_to_noise_make_no_gap():
    found = 0
    for seed in range(40):
        points = np.random.default_rng(seed).normal(size=(60, 300))
        labels = KMeans(2, n_init=5, random_state=0).fit_predict(points)
        found += gap_test(points, labels).separates_all()
    assert found <= 3


def test_a_ring_has_a_dip_on_any_axis_but_no_gap():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 600)
    series = {str(at): [np.cos(angle), np.sin(angle)] for at, angle in enumerate(angles)}
    result = trajecta.run({"series": series, "methods": [{"k": 2, "radius": 0}]})
    assert (result.evidence.verdict, result.evidence.gap.is_bridged) == ("no_evidence", True)
    assert "This dip does not count" in result.report()


def test_calling_the_middle_noise_makes_no_gap():
    points = np.random.default_rng(0).uniform(size=(400, 1))
    labels = np.select([points[:, 0] < 0.4, points[:, 0] > 0.6], [0, 1], -1)
    assert not gap_test(points, labels).separates_all()
    assert gap_test(points[labels >= 0], labels[labels >= 0]).separates_all()


def test_coordinates_keep_the_distances():
    distances = pdist(np.random.default_rng(0).normal(size=(80, 7)))
    kept = pdist(Patients.from_distances(squareform(distances)).coordinates)
    np.testing.assert_allclose(kept / kept.max(), distances / distances.max(), atol=1e-6)


@given(st.integers(2, 9), st.integers(2, 60), st.integers(0, 99))
def test_distinct_groups_hold_each_cluster_once(k, patients, seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(-1, k, patients)
    points = rng.normal(size=(patients, 2)) + 20 * (labels[:, None] % 2)
    test = gap_test(points, labels, k)
    groups, p_value, *_ = test.distinct_groups(
        np.bincount(labels + 1, minlength=k + 1)[1:].tolist(), 0
    )
    assert sorted(cluster for group in groups for cluster in group) == list(range(k))
    assert (p_value <= 0.05) == (len(groups) > 1)


def test_a_score_with_a_ceiling_is_spread_back_to_its_continuum():
    latent = np.random.default_rng(0).normal(28, 3, (3000, 1, 1))
    scores = Series.from_stack(np.minimum(latent.round(), 30))
    spread = spread_out(scores, [None], np.random.default_rng(0)).values
    assert stats.ks_2samp(spread.ravel(), latent.ravel()).statistic < 0.03


def test_a_large_cohort_is_sampled_alike_on_any_threads():
    visits = several_groups("shape", (500, 500, 500))
    one, two = (trajecta.run(SPEC | {"methods": [{"k": 3}]}, visits, threads=n) for n in (1, 2))
    assert (one.evidence.patients, one.evidence.verdict) == (1000, "supported")
    assert one.evidence == two.evidence
    assert one.table("patients").agreement.notna().sum() == 1500


def test_a_sweep_says_what_the_p_value_covers():
    methods = [{"k": [2, 3]}, {"representation": "visits", "algorithm": "kmeans", "k": 2}]
    evidence = trajecta.run(SPEC | {"methods": methods}, two_groups()).evidence
    assert not evidence.covers_all_models
    assert "the 2 of 3 models that have" in evidence.covers


@pytest.mark.parametrize(
    "spec",
    [
        {"series": {"a": [1], "b": [2]}},
        {"series": {"a": [1, 1], "b": [1, 1], "c": [2, 2]}},
        {"series": {n: v[: 3 + i] for i, (n, v) in enumerate(walks(12, 20).items())}},
        {"series": walks(30, 5), "methods": [{"algorithm": "dbscan"}]},
        {"series": walks(30, 5), "methods": [{"algorithm": "hierarchical", "threshold": 0.1}]},
    ],
)
def test_awkward_cohorts_still_get_a_verdict(spec):
    assert trajecta.run(spec).evidence.verdict in ("no_evidence", "confounded")


def test_a_real_group_that_leaves_early_is_still_supported():
    visits = several_groups("level")
    visits = visits[(visits.group == 0) | (visits.t < 18) | (visits.id % 5 == 0)]
    evidence = trajecta.run(SPEC, visits).evidence
    assert (evidence.verdict, evidence.follow_up.kappa > 0.5) == ("supported", True)
    assert trajecta.run(SPEC | {"fill": "carry_forward"}, visits).evidence.verdict == "confounded"


def test_a_group_at_the_floor_is_still_a_group():
    visits = several_groups("level")
    visits["x"] *= visits.group
    assert trajecta.run(SPEC, visits).evidence.distinct_groups == [[0], [1]]


def test_follow_up_does_not_pass_for_biology():
    visits = follow_up.late_visits(drift=1)
    assert trajecta.run(SPEC | {"timeline": "as_observed"}, visits).evidence.verdict == "confounded"
