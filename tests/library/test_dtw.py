import itertools

import numpy as np
import pytest
from dtaidistance import dtw_ndim
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

from trajecta import InputError, dtw_distances
from trajecta.control import Control
from trajecta.distances import DTW
from trajecta.distances.condensed import pair_index, row_start
from trajecta.series import pack


def oracle(series, radius):
    window = None if radius is None else radius + 1
    pairs = itertools.combinations(series, 2)
    return [dtw_ndim.distance_fast(a, b, window=window, use_pruning=False) for a, b in pairs]


@st.composite
def collections(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    count, channels, shortest = (draw(st.integers(*r)) for r in ((2, 45), (1, 5), (1, 30)))
    lengths = shortest + rng.integers(0, draw(st.sampled_from([1, 1, 3, 40])), count)
    return [rng.normal(size=(length, channels)) for length in lengths]


@given(collections(), st.none() | st.integers(0, 45))
def test_agrees_with_dtaidistance(series, radius):
    np.testing.assert_allclose(dtw_distances(series, radius), oracle(series, radius), 1e-12, 1e-12)


@given(collections(), st.none() | st.integers(0, 10), st.integers(1, 44))
def test_any_cut_of_the_work_gives_the_same_bits(series, radius, cut):
    packed, cut = pack(series), min(cut, len(series) - 1)
    whole = DTW(radius=radius).pairwise(packed, Control(1))
    rows = [range(cut), range(cut, len(series))]
    parts = [DTW(radius=radius).pairwise(packed, Control(2), each) for each in rows]
    np.testing.assert_array_equal(np.concatenate(parts), whole)
    across = DTW(radius=radius).cross(pack(series[:cut]), pack(series[cut:]), Control(1))
    np.testing.assert_array_equal(across, squareform(whole)[:cut, cut:])


@pytest.mark.parametrize("radius", [None, 7])
def test_many_tiles_on_many_threads(radius):
    rng = np.random.default_rng(0)
    series = [rng.normal(size=(length, 1)) for length in rng.integers(150, 400, 45)]
    np.testing.assert_allclose(dtw_distances(series, radius, 3), oracle(series, radius), 1e-12)


def test_radius_zero_is_euclidean():
    series = np.random.default_rng(1).normal(size=(1500, 6, 2))
    np.testing.assert_allclose(dtw_distances(series, 0), pdist(series.reshape(1500, -1)), 1e-12)


def test_known_values():
    shifted = [[0, 0, 1, 0], [0, 1, 0, 0]]
    assert dtw_distances(shifted, radius=1) == [0]
    assert dtw_distances(shifted, radius=0) == pytest.approx([2**0.5])
    assert dtw_distances([[1, 2]]).shape == (0,)


def test_the_band_widens_for_very_unequal_lengths():
    assert dtw_distances([np.zeros(40), np.ones(410)], radius=5) == pytest.approx([410**0.5])


def test_any_array_layout_is_read_by_value():
    series = np.arange(60, dtype=np.float32).reshape(6, 10) ** 2
    expected = dtw_distances(series[::2, ::-1].tolist())
    np.testing.assert_array_equal(dtw_distances(series[::2, ::-1]), expected)


@pytest.mark.parametrize(
    ("series", "message"),
    [
        ([[1, 2], [1, np.nan]], "Series '1'.*missing"),
        (np.array([[1, 2], [1e200, 1]]), "Series '1'.*beyond"),
        ([[1, 2], []], "Series '1'.*no values"),
        ([[[1, 2]], [[1, 2, 3]]], "Series '1'.*channels"),
        ([[[1, 2], [3]], [[1, 2]]], "Series '0'.*per channel"),
        ([1, 2, 3], "Series '0'.*list of numbers"),
        ([], "no series"),
    ],
)
def test_bad_series_are_named(series, message):
    with pytest.raises(InputError, match=message):
        dtw_distances(series)


def test_pair_indexes_are_64_bit():
    n = 3_000_000
    assert row_start(n, np.array([n - 2]))[0] == pair_index(n, n - 1, n - 2) == n * (n - 1) // 2 - 1
    # The kernel subtracts a tile's start from such indexes; the last rows need little memory.
    series = pack(np.arange(100_000.0)[:, None])
    last = DTW(radius=None).pairwise(series, Control(1), range(99_997, 100_000))
    np.testing.assert_array_equal(last, [1, 2, 1])
