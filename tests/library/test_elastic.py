"""The elastic distances besides DTW, their averages, and jobs that use them."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize
from scipy.spatial.distance import squareform
from scipy.stats import zscore
from sklearn.metrics import adjusted_rand_score

import trajecta
from tests import recursions
from trajecta import InputError, pairwise_distances
from trajecta.control import Control
from trajecta.distances import make_distance
from trajecta.models import KMeans, KMedoids, from_state
from trajecta.series import pack
from trajecta.simulate import dense
from trajecta.simulate.shapes import one_group

OPTIONS = {
    "adtw": ["warp_penalty"],
    "msm": ["split_cost"],
    "twe": ["stiffness", "edit_penalty"],
    "soft_dtw": ["gamma"],
    "sbd": [],
}
each_distance = pytest.mark.parametrize("name", OPTIONS)
COLUMNS = {"columns": {"patient": "id", "time": "t"}, "biomarkers": ["x"]}


@st.composite
def collections(draw, most=19):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    channels = draw(st.sampled_from([1, 2, 5]))  # each of which has a kernel of its own
    spread = draw(st.sampled_from([1, 3, 12]))
    lengths = draw(st.integers(1, 9)) + rng.integers(0, spread, draw(st.integers(2, most)))
    return [rng.normal(size=(length, channels)) for length in lengths]


@each_distance
@settings(max_examples=25)
@given(collections(), st.none() | st.integers(0, 8), st.floats(0.01, 3))
def test_each_agrees_with_its_definition(name, series, radius, setting):
    options = {option: setting / (at + 1) for at, option in enumerate(OPTIONS[name])}
    found = squareform(pairwise_distances(series, name, radius, **options))
    for i, j in itertools.product({0, len(series) // 2}, range(len(series))):
        expected = getattr(recursions, name)(series[i], series[j], radius, **options)
        assert found[i, j] == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("name", "of_one_channel", "of_two"),
    [
        ("adtw", 7.7946137816161585, 38.227045390277446),
        ("msm", 91.00420515801213, 445.80273638489973),
        ("twe", 149.91418409939263, 483.11197710023805),
        ("soft_dtw", 30.12981575023022, 1589.9471475959951),
        ("sbd", 0.5168800533228963, 0.6364878398437479),
    ],
)
def test_long_series_give_the_values_of_aeon_and_tslearn(name, of_one_channel, of_two):
    """From aeon 1.7.0 and, for soft-DTW, tslearn 0.11.0."""
    t = np.arange(300)
    x, y = np.c_[np.sin(t / 9), 2 * np.cos(t / 31)], np.c_[np.sin(t / 8 + 1) ** 3, t / 100][:270]
    found = [pairwise_distances([x[:, :n], y[:, :n]], name)[0] for n in (1, 2)]
    np.testing.assert_allclose(found, [of_one_channel, of_two], rtol=0, atol=1e-10)


@settings(max_examples=25)
@given(collections(most=10), st.none() | st.integers(0, 8))
def test_twe_takes_real_times(series, radius):
    rng = np.random.default_rng(0)
    times = [rng.exponential(size=len(each)).cumsum() for each in series]
    found = pairwise_distances(series, "twe", radius, times=times, stiffness=0.4)
    expected = [
        recursions.twe(x, y, radius, 0.4, times=(s, t))
        for (x, s), (y, t) in itertools.combinations(zip(series, times, strict=True), 2)
    ]
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize(
    ("name", "times", "message"),
    [
        ("dtw", [0, 1], "dtw does not take times"),
        ("twe", [0, 1, 2], "one time for each point"),
        ("twe", [[0, 1], [2, 1]], "in order"),
        ("twe", [0, np.nan], "finite"),
        ("twe", 3, "finite"),
    ],
)
def test_wrong_times_are_named(name, times, message):
    with pytest.raises(InputError, match=message):
        pairwise_distances([[0, 1], [2, 3]], name, times=times)


def test_slopes_add_the_distance_of_the_standardised_gradients():
    series = zscore(np.random.default_rng(0).normal(size=(9, 30)).cumsum(axis=1), axis=1)
    both = np.dstack([series, zscore(np.gradient(series, axis=1), axis=1)])
    found = pairwise_distances(series, "msm", slopes=True)
    np.testing.assert_allclose(found, pairwise_distances(both, "msm"), rtol=1e-12)
    lines = 1000 + np.outer([0.1, 0.3, 0], np.arange(9))  # whose slopes vary by rounding alone
    assert np.array_equal(*(pairwise_distances(lines, "msm", slopes=s) for s in (True, False)))


@each_distance
@settings(max_examples=15)
@given(collections(most=40), st.none() | st.integers(0, 5), st.integers(1, 39))
def test_any_cut_of_the_work_gives_the_same_bits_and_twins_are_at_zero(name, series, radius, cut):
    distance, cut = make_distance(name, {"radius": radius}), min(cut, len(series) - 1)
    items = distance.items(pack([*series, series[0]]))
    whole = distance.pairwise(items, Control(1))
    parts = [distance.pairwise(items, Control(2), r) for r in (range(cut), range(cut, len(items)))]
    np.testing.assert_array_equal(np.concatenate(parts), whole)
    assert squareform(whole)[0, -1] == 0
    across = distance.cross(items, items.take(np.arange(cut)), Control(1))
    np.testing.assert_allclose(across, squareform(whole)[:, :cut], atol=1e-14)


def test_a_constant_has_no_shape():
    series = [[0.1] * 7, [5] * 3, [1, 2, 4], [30, 50, 90]]
    assert pairwise_distances(series, "sbd").tolist() == [0, 1, 1, 1, 1, 0]


def averaged(name, members, start, steps=1, **options):
    distance = make_distance(name, {"radius": None} | options)
    centre = distance.items(pack([start])).values
    for _ in range(steps):
        centre = distance.average(distance.items(pack(members)), centre, Control(1))
    return centre


@pytest.mark.parametrize("name", ["adtw", "msm", "twe"])
def test_an_average_follows_the_alignments_where_they_pay(name):
    members, start = [[0, 8, 0, 0, 0], [0, 0, 0, 10, 0]], [0, 0, 9.0, 0, 0]
    cheap, dear = (dict.fromkeys(OPTIONS[name], cost) for cost in (0.01, 1000))
    assert averaged(name, members, start, **cheap)[:, 0].tolist() == [0, 0, 9, 0, 0]
    assert averaged(name, members, start, **dear)[:, 0].tolist() == [0, 4, 0, 5, 0]


@pytest.mark.parametrize("radius", [None, 1])
def test_the_soft_average_ends_where_the_divergences_have_no_gradient(radius):
    rng, options = np.random.default_rng(0), {"radius": radius, "gamma": 0.7}
    members = [
        np.c_[np.linspace(0, 6, n), np.ones(n)] + rng.normal(0, 0.4, (n, 2)) for n in [5, 6] * 9
    ]

    def gradient(centre):
        def loss(flat):
            series = [flat.reshape(5, 2), *members]
            return pairwise_distances(series, "soft_dtw", **options)[: len(members)].sum()

        return np.abs(optimize.approx_fprime(centre.ravel(), loss)).max()

    assert gradient(averaged("soft_dtw", members, members[0], 300, **options)) < 1e-4
    assert gradient(members[0]) > 1


def test_k_shapes_average_is_the_leading_eigenvector_of_the_aligned_members():
    rng, bump = np.random.default_rng(0), np.exp(-(np.linspace(-8, 8, 40) ** 2))
    shifts = rng.integers(-5, 6, 20)
    members = np.array([np.roll(bump, by) for by in shifts]) + rng.normal(0, 0.02, (20, 40))
    padded = np.pad(zscore(members, axis=1), ((0, 0), (5, 5)))
    aligned = np.array([row[5 + by : 45 + by] for row, by in zip(padded, shifts, strict=True)])
    leading = np.linalg.svd(aligned - aligned.mean(axis=1, keepdims=True))[2][0]
    expected = zscore(leading * np.sign(leading @ bump))
    np.testing.assert_allclose(averaged("sbd", members, bump)[:, 0], expected, atol=1e-4)


def two_kinds(n, seed=0):
    truth = np.arange(n) % 3 == 0
    return dense.beats(n, np.random.default_rng(seed), wave=np.where(truth, -0.5, 0.5)), truth


@each_distance
def test_k_means_finds_kinds_of_beat_of_any_length_and_places_new_ones(name):
    (beats, truth), (new, new_truth) = two_kinds(120), two_kinds(30, 1)
    model = KMeans(2, distance=name).fit([5 * each[at % 4 :] for at, each in enumerate(beats)])
    assert adjusted_rand_score(truth, model.labels_) > 0.9
    assert adjusted_rand_score(new_truth, from_state(model.state()).predict(5 * new)) > 0.8


def test_k_means_finds_a_rare_series_that_its_starting_sample_lacks():
    series = np.zeros((400, 200))
    series[123, 50] = 1
    models = [KMeans(2, random_state=seed).fit(series) for seed in range(3)]
    assert [np.flatnonzero(model.labels_).tolist() for model in models] == [[123]] * 3
    with pytest.raises(InputError, match="distinct series, which is 2"):
        KMeans(3).fit(series)


@each_distance
@pytest.mark.parametrize("more", [{}, {"sample_size": 100}], ids=["whole", "sampled"])
def test_a_job_gives_a_verdict_and_a_model_that_places_its_own_patients(name, more):
    beats, truth = two_kinds(110)
    series = {f"{at:03}": each for at, each in enumerate(beats[:, ::2].tolist())}
    method = {"representation": name, "k": 2, "starts": 2}
    result = trajecta.run({"series": series, "methods": [method]} | more)
    assert result.evidence.verdict == "supported"
    assert adjusted_rand_score(truth, result.labels().cluster) > 0.9
    placed = trajecta.run(
        {"analysis": "assign", "job": "j", "series": series}, others={"j": result}
    )
    assert placed.labels().cluster.equals(result.labels().cluster)


def test_twe_in_a_job_sees_when_the_visits_were_in_any_unit():
    rng, is_slow = np.random.default_rng(0), np.arange(40) % 2
    times = np.outer(1 + 2 * is_slow, np.arange(5)) * rng.uniform(0.95, 1.05, (40, 5))
    values = np.arange(5) + rng.normal(0, 0.1, (40, 5))
    visits = pd.DataFrame({"id": np.arange(200) // 5, "t": times.ravel(), "x": values.ravel()})
    method = {"representation": "twe", "stiffness": 1, "k": 2}
    spec = COLUMNS | {"timeline": "as_observed", "methods": [method], "evidence": False}
    years, days = (trajecta.run(spec, visits.assign(t=visits.t * unit)) for unit in (1, 365))
    assert years.model().silhouette == pytest.approx(days.model().silhouette)
    assert adjusted_rand_score(is_slow, years.labels().cluster) == 1
    # The slow ones alone would have another usual step.
    slow = visits[visits.id % 2 == 1]
    placed = trajecta.run({"analysis": "assign", "job": "j"}, slow, others={"j": years})
    assert set(placed.labels().cluster) == {years.labels().cluster[1]}
    model = KMedoids(2, distance="twe", distance_params={"stiffness": 1}).fit(values, times=times)
    assert adjusted_rand_score(is_slow, model.predict(values, times=times)) == 1
    assert model.cluster_centers_.shape == (2, 5)


@pytest.mark.parametrize(
    "spec", [{"scale": "per_series"}, {"methods": [{"representation": "sbd"}]}], ids=str
)
def test_standardising_each_series_does_not_make_groups_of_slopes_around_zero(spec):
    def verdict(slopes):
        def simulate(n, rng):
            return dense.TIME[::4] * slopes(rng, (n, 1)) + rng.normal(0, 0.05, (n, 24))

        return trajecta.run(COLUMNS | spec, one_group(simulate, 150)).evidence.verdict

    assert verdict(lambda rng, n: rng.normal(size=n)) == "no_evidence"
    assert verdict(lambda rng, n: rng.choice([-1, 1], n) * rng.lognormal(0, 0.3, n)) == "supported"
