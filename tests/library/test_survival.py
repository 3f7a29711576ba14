import numpy as np
import pandas as pd
import pytest
from scipy import stats

import trajecta
from tests.examples import PBC_EXPECTED, SIMPLE, two_groups

SPEC = SIMPLE | {"methods": [{"k": 2}], "survival": {"time": "end", "status": "s", "event": 2}}


@pytest.fixture(scope="module")
def visits():
    """Simulated: the rising group dies three times as fast, and some get a transplant."""
    table, rng = two_groups(400), np.random.default_rng(0)
    death = 15 + rng.exponential(np.where(np.arange(400) % 2, 20, 60))
    other = 15 + rng.exponential(80, 400)
    status = np.where(death < other, 2, rng.integers(0, 2, 400))
    table = table.assign(end=np.minimum(death, other).round(2).repeat(5), s=status.repeat(5))
    return table[table.t < table.end].assign(
        age=rng.normal(60, 5, 400).repeat(5)[table.t < table.end]
    )


def test_agrees_with_scipy_from_the_landmark_on(visits):
    result = trajecta.run(SPEC | {"covariates": ["age"]}, visits)
    patients = visits.groupby("id").first().join(result.labels().set_index("patient"))
    survival, at_risk = result.survival, patients[patients.end > 24]
    assert (survival.landmark, survival.ended_before_landmark) == (24, 400 - len(at_risk))
    ended = patients.end[patients.s > 0]
    assert survival.filled_after_event == (ended < 18).sum() + (ended < 24).sum()
    groups = [
        stats.CensoredData.right_censored(part.end, part.s != 2)
        for _, part in at_risk.groupby("cluster")
    ]
    assert survival.log_rank_p_value == pytest.approx(stats.logrank(*groups).pvalue, rel=1e-4)
    curve, theirs = result.table("survival").query("cluster == 0")[:100], stats.ecdf(groups[0]).sf
    np.testing.assert_allclose(curve.survival, theirs.evaluate(curve.time))
    with np.errstate(all="ignore"), pytest.warns(RuntimeWarning):
        low = theirs.confidence_interval(method="log-log").low
    np.testing.assert_allclose(curve.low[10:], low.evaluate(curve.time[10:]), rtol=1e-5)
    assert 0 < curve.incidence.iloc[-1] < 1 - curve.survival.iloc[-1]
    cox = {row.term: row for row in survival.cox}
    assert cox["cluster=1"].low < 3 < cox["cluster=1"].high
    assert cox["age"].low < 1 < cox["age"].high
    pd.testing.assert_frame_equal(
        result.labels(), trajecta.run(SPEC | {"survival": None}, visits).labels()
    )


def test_ages_dates_words_and_other_units_give_the_same(visits):
    expected = trajecta.run(SPEC, visits).survival
    entry = visits.id.str[1:].astype(int) / 8 + 500
    enrolled = pd.Timestamp("2001-01-01") + pd.to_timedelta(entry, "D")
    dates = {name: enrolled + pd.to_timedelta(visits[name], "D") for name in ("t", "end")}
    words = visits.s.map({0: "Alive", 1: "transplant", 2: "DEAD "})
    for table, options in [
        (visits.assign(t=visits.t + entry, end=visits.end + entry), {}),
        (visits.assign(t=visits.t + entry), {}),
        (visits.assign(**dates), {}),
        (visits.assign(end=visits.end / 12), {"scale": 12}),
        (visits.assign(s=words), {"event": "dead", "censored": "alive"}),
    ]:
        found = trajecta.run(SPEC | {"survival": SPEC["survival"] | options}, table).survival
        assert (found.events, found.competing_events) == (
            expected.events,
            expected.competing_events,
        )
        assert found.log_rank_p_value == pytest.approx(expected.log_rank_p_value, rel=0.05)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"end": 1.0}, "Are the units the same"),
        ({"end": -1}, "negative"),
        ({"s": 0}, "No patient has this event"),
        ({"s": lambda table: table.s.replace(0, 3)}, "which status means censored"),
    ],
)
def test_doubtful_outcomes_are_refused(visits, change, message):
    with pytest.raises(trajecta.InputError, match=message):
        trajecta.run(SPEC, visits.assign(**change))


def test_nobody_at_risk_is_a_note_and_no_failure(visits):
    result = trajecta.run(SPEC | {"survival": SPEC["survival"] | {"landmark": 9999}}, visits)
    assert (result.survival.at_risk, result.survival.log_rank_p_value) == ([0, 0], None)
    assert result.table("survival").empty


def test_pbcseq_keeps_its_clusters(reference):
    spec = PBC_EXPECTED | {"survival": {"time": "futime", "status": "status", "event": 2}}
    result = trajecta.run(spec | {"evidence": False}, reference / "cohorts/pbcseq.csv")
    assert result.model().sizes == [121, 107]
    assert result.survival.log_rank_p_value < 1e-6
