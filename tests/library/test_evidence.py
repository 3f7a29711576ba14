"""The verdict. `benchmarks.calibration` measures its rates on many more cohorts."""

from typing import get_args

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import trajecta
from benchmarks.calibration import SPEC, is_supported, survival_differs, verdict_as_observed
from tests.examples import two_groups, walks
from trajecta.distance.series import Series
from trajecta.simulate.shapes import Groups, OneGroup, one_group, several_groups
from trajecta.trajectories.evidence import verdict
from trajecta.trajectories.evidence.null import draw, fit_null


def test_one_group_is_seldom_supported():
    cases = [(kind, gaps) for kind in get_args(OneGroup) for gaps in (False, True)]
    found = [
        is_supported(one_group, seed, kind, 100, gaps=gaps)
        for seed, (kind, gaps) in enumerate(cases * 2)
    ]
    assert sum(found) <= 2


@pytest.mark.parametrize("kind", get_args(Groups))
def test_separated_groups_are_supported_and_stable(kind):
    result = trajecta.run(SPEC, several_groups(kind, 2, seed=1))
    evidence = result.evidence
    assert (evidence.verdict, evidence.covers_all_models) == ("supported", True)
    assert min(evidence.stability.jaccard) > evidence.stability.null_jaccard
    assert evidence.agreement.euclidean > 0.9
    assert (evidence.agreement.baseline_only < 0.2) == (kind == "slope")
    patients = result.table("patients")
    assert patients.agreement.mean() > 0.95
    assert patients.silhouette.mean() == pytest.approx(result.model().silhouette, abs=1e-5)


def null_of(values):
    observed, logged, rng = (
        Series.from_stack(values[:, :, None]),
        np.array([False]),
        np.random.default_rng(0),
    )
    return draw(fit_null(observed, logged, rng), observed, logged, rng).stack()[:, :, 0]


def test_the_null_keeps_scores_ceilings_gaps_and_correlation():
    real = one_group("ceiling", 3000).x.to_numpy(copy=True).reshape(-1, 5)
    real[::3, 4] = np.nan
    drawn = null_of(real)
    np.testing.assert_array_equal(np.isnan(drawn), np.isnan(real))
    assert set(drawn[:, 0]) <= set(range(31))
    assert (drawn == 30).mean() == pytest.approx((real == 30).mean(), abs=0.03)
    np.testing.assert_allclose(pd.DataFrame(drawn).corr(), pd.DataFrame(real).corr(), atol=0.06)


def test_the_null_keeps_the_variance_and_loses_the_modes():
    real = several_groups("level", patients=3000).x.to_numpy().reshape(-1, 5)
    drawn = null_of(real)
    np.testing.assert_allclose(drawn.std(axis=0), real.std(axis=0), rtol=0.05)
    for values, has_valley in ((real, True), (drawn, False)):
        low, middle, high = stats.gaussian_kde(values[:, 0])([0, 3, 6])
        assert (middle < 0.8 * min(low, high)) == has_valley


def test_stopping_early_keeps_the_level():
    rng, supported = np.random.default_rng(0), 0
    for observed, *draws in rng.random((4000, 100)).tolist():
        made = next(draws[:n] for n in (20, 39, 69, 99) if verdict.is_settled(observed, draws[:n]))
        supported += verdict.p_value(observed, made) <= verdict.LEVEL
    assert supported / 4000 == pytest.approx(0.05, abs=0.012)


def test_a_large_cohort_is_sampled_and_stops_early_alike_on_any_threads():
    visits = several_groups("shape", 3, patients=1500)
    one, two = (trajecta.run(SPEC | {"methods": [{"k": 3}]}, visits, threads=n) for n in (1, 2))
    assert (one.evidence.patients, len(one.evidence.null_silhouettes)) == (500, 39)
    assert one.evidence == two.evidence
    assert one.table("patients").agreement.notna().sum() == 1500


def test_a_sweep_says_what_the_p_value_covers():
    methods = [{"k": [2, 3]}, {"representation": "visits", "algorithm": "kmeans", "k": 2}]
    evidence = trajecta.run(SPEC | {"methods": methods}, two_groups()).evidence
    assert not evidence.covers_all_models
    assert "2 of the 3 models: kmedoids on dtw of x" in evidence.covers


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


def test_follow_up_does_not_pass_for_biology(reference):
    pattern = pd.read_csv(reference / "cohorts/pbcseq.csv")
    assert sum(survival_differs(pattern, seed, {}) for seed in range(20)) <= 3
    assert verdict_as_observed(pattern, 0, 1, {"timeline": "as_observed"}) == "confounded"
