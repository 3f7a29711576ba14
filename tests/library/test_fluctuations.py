import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trajecta
from tests.oracles import numpy_despike, numpy_phi2
from trajecta import hoeffding_phi2
from trajecta.connectivity.cleaning import clean
from trajecta.connectivity.despike import despike
from trajecta.connectivity.options import Cleaning
from trajecta.simulate.fluctuations import NETWORKS, simulate_fluctuations
from trajecta.simulate.states import as_zip
from trajecta.statistics import venkatraman

SPEC = {"analysis": "connectivity_fluctuations", "control": "control", "networks": NETWORKS}
SPEC |= {"windows": [15], "trials": 0}


def test_known_values_of_phi2():
    ys = [[1, 2, 3, 4, 5], [5, 4, 3, 2, 1], [2, 1, 4, 3, 5], [2, 5, 3, 1, 4], [7, 7, 7, 7, 7]]
    assert hoeffding_phi2(range(5), ys) == pytest.approx([1, 1, 14 / 19, 6 / 19, 0])
    assert hoeffding_phi2(range(10), [[3, 1, 4, 10, 5, 9, 2, 6, 8, 7]]) == pytest.approx(
        [0.3675889328]
    )


@given(st.integers(0, 999), st.integers(2, 40), st.integers(1, 40))
def test_phi2_is_the_published_estimator(seed, n, m):
    x, *ys = np.random.default_rng(seed).normal(size=(m + 1, n))
    np.testing.assert_allclose(hoeffding_phi2(x, ys), numpy_phi2(x, np.array(ys)), atol=1e-10)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=2, max_size=5))
def test_ties_average_the_counts_over_all_ways_to_break_them(pairs):
    (x, y), n = np.array(pairs).T, len(pairs)
    ranks = np.arange(1, n + 1)

    def counted(values):
        ways = [
            np.argsort(np.lexsort((order, values))) for order in itertools.permutations(range(n))
        ]
        return np.mean([way[:, None] < ranks for way in ways], axis=0)

    total = ((n * counted(x).T @ counted(y) - np.outer(ranks, ranks)) ** 2).sum()
    expected = 180 * total / (n**2 * (n**2 - 1) * (2 * n**2 + 7))
    assert hoeffding_phi2(x, [y]) == pytest.approx([expected], abs=1e-12)


def test_known_values_of_despiking():
    series = np.full((64, 1), 1000.0)
    series[30] = 1100
    expected = [1007.8192, 1012.5096, 1022.6354, 1014.9430, 1008.4539]
    assert despike(series, np.array([10.0]))[28:33, 0] == pytest.approx(expected, abs=1e-4)
    np.testing.assert_array_equal(despike(series, np.array([np.inf])), series)


@given(st.integers(0, 999), st.integers(5, 150))
def test_despiking_follows_its_definition(seed, length):
    courses = 1000 + 8 * np.random.default_rng(seed).standard_t(2, (length, 3))
    np.testing.assert_allclose(
        despike(courses, np.full(3, 10.0)), numpy_despike(courses, 10), atol=1e-8
    )


@pytest.mark.parametrize(("level", "scale"), [(1000, 3), (1, 0.003), (0, 1), (0, 1e-6)])
def test_spikes_shrink_at_any_scale(level, scale):
    signal = np.random.default_rng(0).normal(size=(128, 5))
    spiked = level + scale * (signal + 30 * (np.arange(128) == 60)[:, None])
    cleaned = (clean(spiked, np.empty((128, 0)), 2, Cleaning(despike=True)) - level) / scale
    assert np.abs(cleaned[60]).max() < 12
    np.testing.assert_allclose(cleaned[:30], signal[:30], atol=1)


def test_the_band_follows_each_scans_tr_and_confounds_go():
    for tr in (1, 3):
        seconds = np.arange(261)[:, None] * tr
        slow, fast = (np.sin(2 * np.pi * hertz * seconds) for hertz in (0.04, 0.14))
        passed = clean(
            slow + fast, np.empty((261, 0)), tr, Cleaning(band_pass=[0.01, 0.08], drop_volumes=5)
        )
        np.testing.assert_allclose(passed[20:-20], slow[25:-20], atol=0.1)
        np.testing.assert_allclose(clean(slow + 5 * fast, fast, tr, Cleaning()), slow, atol=0.2)


def test_equal_curves_never_differ_however_many_scores_are_tied():
    cases, tied = np.arange(40) % 2 == 0, np.zeros(40)
    rng = np.random.default_rng(0)
    assert {venkatraman.paired(cases, tied, tied, rng, 19) for _ in range(20)} == {1}


def test_known_values_of_venkatramans_statistics():
    cases = np.arange(8) > 3
    first = np.array([1, 2, 3, 5, 4, 6, 7, 8])
    second = np.array([2, 7, 4, 5, 1, 8, 3, 6])
    assert venkatraman.paired_statistic(cases, first, second) == 14
    assert venkatraman.unpaired_statistic((cases, first), (cases, second)) == pytest.approx(
        0.203125
    )


@pytest.mark.parametrize("other", [None, (15, 15), (45, 45), (20, 70)])
def test_venkatramans_tests_hold_their_level_and_see_a_difference(other):
    rng, cases = np.random.default_rng(0), np.arange(30) < 15
    theirs = cases if other is None else np.repeat([True, False], other)

    def p_value(shift):
        first = rng.normal(size=30) + cases
        second = 7 * (rng.normal(size=len(theirs)) + shift * theirs)
        if other is None:
            return venkatraman.paired(cases, first, second, rng, 19)
        return venkatraman.unpaired((cases, first), (theirs, second), rng, 19)

    assert np.mean([p_value(1) <= 0.05 for _ in range(400)]) == pytest.approx(0.05, abs=0.03)
    assert np.mean([p_value(-1) <= 0.05 for _ in range(20)]) > 0.7


@pytest.fixture
def run(tmp_path):
    def run_on(people, scans, others=None, **options):
        (tmp_path / "scans.zip").write_bytes(as_zip(people, scans))
        return trajecta.run(SPEC | options, tmp_path / "scans.zip", others=others)

    return run_on


def test_the_planted_pair_ranks_first_and_carries_across_sites(run):
    people, scans = simulate_fluctuations()
    people = people[people.group != "second"]
    result = run(people, [scans[at] for at in people.index], windows=[25], validation="cross_site")
    phi2, pearson, _ = result.contrasts
    assert (set(phi2.ranking[0].networks), len(phi2.splits)) == ({"DMN", "SN"}, 6)
    assert phi2.auc >= 0.9 > 0.7 > pearson.auc
    assert result.roc_tests[0].second == "pearson"
    assert result.roc_tests[0].p_value < 0.01
    assert all(len(table) for table in result.tables.values())


def test_shuffled_labels_score_chance(run):
    (people, scans), rng, areas = simulate_fluctuations(12, 60), np.random.default_rng(0), []
    networks = {name: NETWORKS[name] for name in ("DMN", "SN")}
    for seed in range(10):
        shuffled = people.assign(
            group=rng.permutation(np.resize(["control", "other"], len(people)))
        )
        result = run(shuffled, scans, networks=networks, folds=2, seed=seed)
        areas.append([each.auc for each in result.contrasts])
    assert np.mean(areas, axis=0) == pytest.approx([0.5] * 3, abs=0.05)


def test_tuning_other_features_and_a_constant_seed(run):
    people, scans = simulate_fluctuations(8, 60)
    people, scans = people[:16], scans[:16]
    atrophy = pd.DataFrame(
        {"participant_id": people.participant_id, "loss": people.index // 8 + 0.5}
    )
    options = {"compare_with": {"dataset": "mri", "columns": ["loss"]}, "validation": "half_split"}
    result = run(people, scans, {"mri": atrophy[::-1]}, trials=2, **options)
    assert (result.contrasts[-1].measure, result.contrasts[-1].confusion) == (
        "other",
        [[4, 0], [0, 4]],
    )
    assert result.roc_tests[-1].second == "other"
    scans[0][:, 0] = 0
    result = run(people, scans, validation="half_split", trials=0)
    assert (
        "1 of 16 scans are left out: region '0' has no signal in participant 'sim-0000'"
        in result.warnings[0]
    )
    with pytest.raises(trajecta.InputError, match="no column 99"):
        run(people, scans, networks={"A": {"seed": [0], "regions": [99]}})
