"""Filling and describing courses that end early, against the truth and against statsmodels."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import trajecta
from tests.examples import SIMPLE, two_groups
from trajecta.cohort import mixed_model
from trajecta.cohort.options import Preparation
from trajecta.outcomes.courses import mean_courses, trends
from trajecta.series import Series

TIMES = np.arange(7.0)
MODEL, PAPER = Preparation(), Preparation(fill="carry_forward")


def sickest_leave(patients=1000, seed=0):
    """Simulated lines with noise, whole and as seen when a high value is the last."""
    rng = np.random.default_rng(seed)
    level, slope = rng.normal([[0], [0.3]], [[1], [0.4]], (2, patients))[:, :, None]
    whole = level + slope * TIMES + rng.normal(0, 0.3, (patients, 7))
    gone = np.logical_or.accumulate(whole > 2.5, axis=1)
    seen = np.where(np.roll(gone, 1, axis=1) & (TIMES > 0), np.nan, whole)
    return whole, Series.from_stack(seen[:, :, None]), np.tile(TIMES, patients)[:, None]


def test_expected_values_are_those_of_the_true_normal_distribution():
    _, observed, times = sickest_leave()
    knots = mixed_model.choose_knots(times[~np.isnan(observed.values)], True, 5)
    model = mixed_model.fit(observed, times, [knots])
    ours = mixed_model.expected_values(model, observed, times).reshape(-1, 7)
    covariance, errors = 1 + 0.16 * np.outer(TIMES, TIMES) + 0.09 * np.eye(7), []
    for values, expected in zip(observed.stack()[:, :, 0], ours, strict=True):
        seen = ~np.isnan(values)
        weights = np.linalg.solve(covariance[seen][:, seen], (values - 0.3 * TIMES)[seen])
        errors += list((0.3 * TIMES + covariance[:, seen] @ weights - expected)[~seen])
    assert len(errors) > 500
    assert np.sqrt(np.mean(np.square(errors))) < 0.2


def test_the_mean_course_is_that_of_everyone_and_not_of_the_survivors():
    whole, observed, times = sickest_leave()
    labels = np.zeros(len(whole), int)
    modelled, plain = (mean_courses(observed, times, ["x"], labels, by) for by in (MODEL, PAPER))
    np.testing.assert_allclose(modelled["mean"], whole.mean(axis=0), atol=0.08)
    assert plain["mean"].iloc[-1] < whole[:, -1].mean() - 1
    assert modelled["count"].tolist() == np.isfinite(observed.stack()).sum(axis=(0, 2)).tolist()


def test_a_skewed_biomarker_is_modelled_as_transformed_and_described_as_measured():
    whole, observed, times = sickest_leave(3000)
    skewed = Series(np.exp(observed.values / 3), observed.offsets)
    spec = Preparation(transform={"x": "log"})
    course = mean_courses(skewed, times, ["x"], np.zeros(3000, int), spec)
    np.testing.assert_allclose(course["mean"], np.exp(whole / 3).mean(axis=0), rtol=0.03)


def test_no_mean_lies_beyond_a_ceiling():
    _, observed, times = sickest_leave()
    capped = Series(np.minimum(observed.values + times, 3), observed.offsets)
    labels = (capped.stack()[:, 0, 0] > 1).astype(int)
    assert mean_courses(capped, times, ["x"], labels, MODEL)["mean"].max() <= 3


def test_flat_courses_stay_alike_when_each_is_standardised():
    visits = two_groups(100, 7)
    number = visits.id.str[1:].astype(int)
    visits = visits.assign(x=visits.x.where(number % 2 == 1, 10))[visits.t <= 12 + number % 29]
    labels = trajecta.run(SIMPLE | {"scale": "per_series"}, visits).labels()
    assert labels.cluster[labels.patient.str[1:].astype(int) % 2 == 0].nunique() == 1


def test_intervals_cover_the_true_mean():
    covered = []
    for seed in range(60):
        _, observed, times = sickest_leave(200, seed)
        course = mean_courses(observed, times, ["x"], np.zeros(200, int), MODEL)
        covered.append((course.low < 0.3 * TIMES) & (course.high > 0.3 * TIMES))
    assert np.mean(covered, axis=0).min() > 0.85


def test_without_gaps_the_model_gives_the_plain_mean_and_its_error():
    whole, _, times = sickest_leave(50)
    observed = Series.from_stack(whole[:, :, None])
    model = mixed_model.fit(observed, times, [mixed_model.choose_knots(times[:, 0], True, 4)])
    curve = mixed_model.mean_curve(model, observed, times)
    np.testing.assert_allclose(curve[:2], [whole.mean(axis=0), stats.sem(whole)], rtol=1e-4)


@pytest.mark.parametrize("timeline", ["auto", "as_observed"])
@pytest.mark.filterwarnings("ignore")
def test_trends_on_pbcseq_are_those_of_statsmodels(reference, timeline):
    table = pd.read_csv(reference / "cohorts/pbcseq.csv")
    table = pd.DataFrame({"id": table.id, "t": table.day / 365, "x": table.bili})
    result = trajecta.run(SIMPLE | {"timeline": timeline, "transform": {"x": "log"}}, table)
    for cluster, values in result.table("values").groupby("cluster"):
        theirs = smf.mixedlm("value ~ time", values, groups="patient", re_formula="~time")
        ours = result.table("trends").loc[cluster, ["intercept", "slope"]].astype(float)
        np.testing.assert_allclose(
            ours, theirs.fit(reml=False, method="powell").fe_params, rtol=0.04
        )


def test_a_line_through_exact_values_is_exact():
    values = np.array([[1, 3, 5, np.nan], [2, 4, 6, 8], [np.nan, 5, 7, 9]])[:, :, None]
    times = np.tile(np.arange(4.0), 3)[:, None]
    found = trends(Series.from_stack(values), times, ["x"], np.zeros(3, int), MODEL)
    assert found.loc[0, ["slope", "intercept"]].tolist() == pytest.approx([2, 2], abs=0.01)


@pytest.mark.parametrize("fill", ["model", "carry_forward"])
def test_the_headline_does_not_rest_on_one_late_visit(fill):
    visits = two_groups(80)
    visits["t"] += np.random.default_rng(0).uniform(0, 2, len(visits)) * (visits.t > 0)
    visits.loc[len(visits)] = ["p0", 200, 11]
    report = trajecta.run(SIMPLE | {"timeline": "as_observed", "fill": fill}, visits).report()
    ends = re.findall(r"to \S+ at time ([\d.]+\d)", report)
    assert len(ends) == 2
    assert all(20 < float(end) < 27 for end in ends)
