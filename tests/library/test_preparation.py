"""From visits to series. With `scale: none` and radius 0, distances show the series."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trajecta
from tests.examples import SIMPLE, two_groups
from trajecta.cohort.cohort import build_cohort, read_biomarker
from trajecta.cohort.origin import choose_origin
from trajecta.cohort.preparation import learn_preparation
from trajecta.cohort.visits import read_visits
from trajecta.io.tables.reading import read_frame
from trajecta.registry import parse_spec


def prepare(rows, names=("x",), **options):
    spec = parse_spec(
        SIMPLE | {"biomarkers": list(names), "min_visits": 1, "scale": "none"} | options
    )
    frame = (
        rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows, columns=["id", "t", *names])
    )
    visits = read_visits(read_frame(frame), spec)
    choose_origin(visits)
    cohort = build_cohort(visits, {name: read_biomarker(visits, name) for name in names}, {}, 10**9)
    _, series = learn_preparation(cohort, spec)
    return cohort.summary, series


def test_inner_gaps_are_linear_in_time():
    _, series = prepare([("a", 0, 0), ("a", 10, 10)], timeline=[0, 1, 10])
    assert series.values.ravel().tolist() == [0, 1, 10]


@given(st.lists(st.booleans(), min_size=6, max_size=6).filter(any), st.integers(0, 999))
def test_filling_agrees_with_numpy(seen, seed):
    timeline, values = np.array([0, 1, 3, 7, 8, 20.0]), np.random.default_rng(seed).normal(size=6)
    rows = [("a", t, v) for t, v in zip(timeline[seen], values[seen], strict=True)]
    _, series = prepare(rows, timeline=timeline.tolist(), time_origin="given", fill="carry_forward")
    expected = np.interp(timeline, timeline[seen], values[seen])
    np.testing.assert_allclose(series.values.ravel(), expected, atol=1e-12)


def test_the_nearest_visit_wins_and_equal_times_are_averaged():
    rows = [("a", 0, 1), ("a", 0, 3), ("a", 9, 5), ("a", 14, 99), ("a", 24, 7), ("a", 26, 99)]
    summary, series = prepare(rows, timeline=[0, 10, 20])
    assert series.values.ravel().tolist() == [2, 5, 7]
    counts = summary.values["x"]
    assert (counts.averaged, counts.superseded, counts.off_timeline, counts.used) == (1, 1, 1, 3)


def test_a_missed_baseline_stays_missed_where_most_start_together():
    rows = [("a", 0, 1), ("a", 6, 2), ("b", 0, 3), ("b", 6, 4), ("c", 6, 9), ("c", 12, 10)]
    summary, series = prepare(rows, timeline=[0, 6, 12], fill="carry_forward")
    assert (summary.time_origin, series.stack()[2].ravel().tolist()) == ("given", [9, 9, 10])
    _, series = prepare(rows, timeline=[0, 6, 12], fill_baseline="cohort_mean")
    assert series.stack()[2].ravel().tolist() == [2, 9, 10]


def test_ages_count_from_the_first_visit():
    rows = [(i, 60 + 1.1 * i + 2.1 * visit, visit) for i in range(5) for visit in range(3)]
    summary, _ = prepare(rows)
    assert (summary.time_origin, summary.timeline) == ("first_visit", {"x": [0, 2.1, 4.2]})


@pytest.mark.parametrize(("name", "youngest"), [("t", 18), ("Age (years)", 2)])
def test_young_ages_with_a_long_follow_up_are_still_ages(name, youngest):
    rows = [(i, youngest + i / 4 + 5 * visit, 1) for i in range(50) for visit in range(6)]
    frame = pd.DataFrame(rows, columns=["id", name, "x"])
    summary, _ = prepare(frame, columns={"patient": "id", "time": name})
    assert summary.time_origin == "first_visit"


def test_days_since_surgery_are_taken_as_given():
    rng = np.random.default_rng(0)
    rows = [(i, day, day) for i in range(50) for day in (rng.integers(-14, 60), 90, 180, 270)]
    summary, series = prepare(rows)
    assert summary.time_origin == "given"
    assert series.stack()[:, -3:, 0].tolist() == [[90, 180, 270]] * 50


@pytest.mark.parametrize(
    "schedule", [[0, 182, 365, 730, 1095, 1460], [0, 1, 7, 30, 90, 365], [0, 14, 28, 42, 56]]
)
def test_a_schedule_is_found_though_visits_are_early_late_or_missed(schedule):
    rng, gaps = np.random.default_rng(0), np.diff(schedule, prepend=0)
    days = np.round(schedule + rng.normal(0, 0.07, (200, len(schedule))) * gaps)
    rows = [(i, day, 1) for i, own in enumerate(days) for day in own if rng.random() > 0.1]
    timeline = prepare(rows, min_visits=3)[0].timeline["x"]
    np.testing.assert_allclose(timeline, schedule, rtol=0.03)


def test_visits_at_random_times_get_a_regular_grid_and_everyone_with_three_is_included():
    days = np.random.default_rng(0).exponential(100, (300, 8)).cumsum(axis=1)
    rows = [(i, day - own[0], 1) for i, own in enumerate(days) for day in own]
    summary, _ = prepare(rows, min_visits=3)
    np.testing.assert_allclose(np.diff(summary.timeline["x"]), 100 * np.log(2), rtol=0.15)
    assert summary.included > 290


@pytest.mark.parametrize("between_visits", [7, 30, 365])
def test_repeats_on_one_day_are_one_visit(between_visits):
    rng, start = np.random.default_rng(0), pd.Timestamp("2020-01-01 08:00")
    rows = [
        (i, start + pd.Timedelta(days=i + between_visits * visit, minutes=minutes), 1)
        for i in range(40)
        for visit in range(4 if i else 1)
        for minutes in (0, rng.integers(1, 9), rng.integers(9, 400))
    ]
    summary, _ = prepare(rows, min_visits=3)
    assert summary.timeline["x"] == [between_visits * visit for visit in range(4)]
    assert summary.excluded == {"too_few_visits": 1}


def test_min_visits_counts_visits_and_gives_the_true_reason():
    rows = [("close", t, 1) for t in (0, 9, 11)] + [("few", t, 1) for t in (0, 10)]
    rows += [("late", t, 1) for t in (0, 50, 60)] + [("all", t, 1) for t in (0, 10, 20)]
    summary, _ = prepare(rows, timeline=[0, 10, 20], min_visits=3)
    assert summary.excluded == {"too_few_visits": 1, "visits_outside_timeline": 1}
    summary, _ = prepare(rows, timeline=[0, 10, 20], min_visits=3, fill="carry_forward")
    assert summary.excluded == {"too_few_visits": 3}


def test_what_is_dropped_or_filled_in_quantity_is_a_warning():
    visits = two_groups(40)
    assert trajecta.run(SIMPLE, visits).warnings == []
    number = visits.id.str[1:].astype(int)
    visits = visits[((number >= 4) | (visits.t < 12)) & ((number < 20) | (visits.t != 6))]
    result = trajecta.run(SIMPLE | {"timeline": [0, 6, 12, 18]}, visits)
    excluded, dropped, filled, advice = result.warnings
    assert "latent_classes" in advice
    assert excluded.startswith("4 of 40 patients are excluded: 4 with fewer than 3 values")
    assert "36 lie outside the timeline" in dropped
    assert filled.startswith("20 of 144 points of x were not measured")


@pytest.mark.parametrize(("transform", "function"), [("log1p", np.log1p), ("sqrt", np.sqrt)])
def test_counts_with_zeros_can_be_transformed(transform, function):
    rows = [("a", 0, 0), ("a", 1, 4), ("a", 2, 9)]
    _, series = prepare(rows, transform={"x": transform})
    np.testing.assert_allclose(series.values.ravel(), function([0, 4, 9]))
    with pytest.raises(trajecta.InputError, match="log1p or sqrt"):
        prepare(rows, transform={"x": "log"})


def test_a_channel_missing_at_a_visit_is_filled_as_observed():
    rows = [("a", 0, 1, 0), ("a", 1, 2, None), ("a", 4, None, 8), ("a", 5, None, None)]
    _, series = prepare(rows, ("x", "y"), timeline="as_observed", fill="carry_forward")
    assert series.values.tolist() == [[1, 0], [2, 2], [2, 8]]


@pytest.mark.parametrize("scale", ["standard", "minmax", "per_series"])
def test_a_constant_scales_to_zeros(scale):
    _, series = prepare([(i, t, 0.1) for i in "abc" for t in range(3)], scale=scale)
    assert (series.values == 0).all()


def test_scaling_is_over_the_whole_cohort():
    frame = two_groups()
    x = frame.x.to_numpy()
    for scale, expected in [
        ("standard", (x - x.mean()) / x.std()),
        ("minmax", (x - x.min()) / np.ptp(x)),
    ]:
        np.testing.assert_allclose(prepare(frame, scale=scale)[1].values.ravel(), expected)


def test_ratios_use_the_same_visit():
    frame = pd.DataFrame({"id": 1, "t": [0, 1, 2], "x": [2, 6, 12], "icv": [2, None, 4]})
    summary, series = prepare(frame, divide_by={"x": "icv"}, timeline=[0, 1, 2])
    assert series.values.ravel().tolist() == [1, 2, 3]
    assert summary.values["x"].without_divisor == 1


def test_log_of_zero_names_the_patient_and_not_the_value():
    frame = two_groups()
    frame.loc[17, "x"] = -3.21
    with pytest.raises(trajecta.InputError, match=r"'x' has no logarithm.*'p3'") as caught:
        trajecta.run(SIMPLE | {"transform": {"x": "log"}}, frame)
    assert "3.21" not in str(caught.value)


def test_ready_series_can_list_their_codes_for_a_missing_value():
    series = {str(at): [10 + at, 20 + at, 30 + at, 40 + at] for at in range(9)}
    spec = {"series": series | {"x": [10, -1, 30, 40]}, "methods": [{"k": 2}], "evidence": False}
    with pytest.raises(trajecta.InputError, match="look like codes"):
        trajecta.run(spec)
    for codes, kept in ([-1], [10, 30, 40]), ([], [10, -1, 30, 40]):
        values = trajecta.run(spec | {"missing": {"value": codes}}).table("values")
        assert values.query("patient == 'x'")["value"].tolist() == kept
