import numpy as np
import pandas as pd
import pytest
from scipy import stats

import trajecta
from tests.examples import PBC_EXPECTED, SIMPLE, two_groups
from trajecta.simulate import follow_up
from trajecta.simulate.shapes import several_groups

SPEC = SIMPLE | {"methods": [{"k": 2}], "survival": {"time": "end", "status": "s", "event": 2}}


def run(visits, spec=(), **survival):
    return trajecta.run(SPEC | dict(spec) | {"survival": SPEC["survival"] | survival}, visits)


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
    result = run(visits, {"covariates": ["age"]}, landmark=24)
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
    assert survival.crude[0].hazard_ratio == pytest.approx(cox["cluster=1"].hazard_ratio, rel=0.05)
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
        (visits.assign(**{name: each.dt.strftime("%Y%m%d") for name, each in dates.items()}), {}),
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
        (
            {"end": lambda table: 30 * (table.groupby("id").t.transform("max") + 3)},
            "Give the scale",
        ),
        ({"end": -1}, "negative"),
        ({"s": 0}, "No patient has this event"),
        ({"s": lambda table: table.s.replace(0, 3)}, "which status means censored"),
    ],
)
def test_doubtful_outcomes_are_refused(visits, change, message):
    with pytest.raises(trajecta.InputError, match=message):
        trajecta.run(SPEC, visits.assign(**change))


def test_the_only_member_of_a_cluster_stays_in_it(visits):
    apart = visits.assign(x=visits.x + 600 * (visits.id == "p0"))
    result = run(apart, {"methods": [{"algorithm": "hierarchical", "k": 2}]})
    assert result.survival.at_risk[1] == result.model().sizes[1] == 1


def test_a_category_names_the_one_that_it_is_compared_with(visits):
    result = run(visits.assign(arm=np.where(visits.age > 60, "b", "a")), {"covariates": ["arm"]})
    assert (result.survival.cox[-1].term, result.survival.cox[-1].against) == ("arm=b", "a")
    assert "arm: b against a" in result.report()


def test_nobody_at_risk_is_a_note_and_no_failure(visits):
    result = trajecta.run(SPEC | {"survival": SPEC["survival"] | {"landmark": 9999}}, visits)
    assert (result.survival.at_risk, result.survival.log_rank_p_value) == ([0, 0], None)
    assert result.table("survival").empty


@pytest.mark.parametrize(
    "spec",
    [{}, {"fill": "carry_forward"}, {"timeline": "as_observed"}],
    ids=["model", "carry_forward", "as_observed"],
)
def test_nothing_after_the_landmark_reaches_the_comparison(visits, spec):
    """By one model, in a second cohort whose later values are changed and partly removed."""
    trained = trajecta.run(SPEC | spec | {"survival": None}, visits)
    survival = SPEC["survival"] | {"landmark": 13, "adjust_for": [{"column": "x", "at": "last"}]}
    later = visits.t > 13
    changed = visits.assign(x=visits.x.mask(later, 30 - visits.x))[~later | (visits.index % 3 > 0)]
    first, second = (
        trajecta.run(
            {"analysis": "assign", "job": "j", "survival": survival}, table, others={"j": trained}
        )
        for table in (visits, changed)
    )
    assert not first.labels().equals(second.labels())
    pd.testing.assert_frame_equal(first.table("landmark"), second.table("landmark"))
    assert first.survival.cox == second.survival.cox
    assert "from the landmark at time 13" in first.report()


@pytest.mark.parametrize(
    "method", [{"k": 2}, {"k": 2, "algorithm": "hierarchical", "linkage": "complete"}]
)
def test_clusters_that_part_only_after_the_landmark_say_nothing_at_it(method):
    table = several_groups("level", (100, 100))
    table["x"] -= 6 * table.group * (table.t < 18)
    table = table.assign(end=40 + 30 * table.group + table.id / 10, s=2)
    assert run(table, {"methods": [method]}, landmark=30).survival.log_rank_p_value < 1e-20
    early = run(table, {"methods": [method]})
    assert (early.survival.landmark, sum(early.survival.at_risk)) == (12, 200)
    assert early.survival.agreement < 0.65
    assert any("in the group of their whole course" in each for each in early.warnings)


@pytest.mark.long
def test_unrelated_deaths_seldom_differ():
    spec = SIMPLE | {"survival": follow_up.SURVIVAL, "methods": [{"k": 2}]}
    results = (trajecta.run(spec, follow_up.late_visits(3, seed)) for seed in range(80))
    assert sum(result.survival.log_rank_p_value < 0.05 for result in results) <= 9


def test_patients_who_were_not_clustered_are_at_risk_too(visits):
    result = run(visits[(visits.t == 0) | (visits.id.str.len() > 3)])
    assert (result.cohort.included, sum(result.survival.at_risk)) == (300, 400)


def test_covariates_from_after_the_landmark_adjust_nothing(visits):
    table = visits.assign(late=visits.x.where(visits.t > 12))
    covariates = ["age", "late", {"column": "x", "at": "last"}]
    result = run(table, {"covariates": covariates})
    assert result.survival.adjusted_for == ["age"]
    assert "not adjusted for 'late', 'last x'" in result.warnings[-1]
    own = run(table, {"covariates": covariates}, adjust_for=[]).survival
    assert own.cox == own.crude == result.survival.crude


def test_hazards_that_cross_are_noticed(visits):
    assert run(visits).survival.proportional_p_value > 0.05
    number, rng = visits.id.str[1:].astype(int), np.random.default_rng(0)
    end = 25 + 40 * rng.weibull(np.where(np.arange(400) % 2, 0.7, 3))
    result = run(visits.assign(end=end[number], s=2))
    assert result.survival.proportional_p_value < 1e-6
    assert "changes with time" in result.warnings[-1]


def test_with_staggered_entry_the_visits_tell_the_clock_or_it_is_asked(visits):
    entry = visits.id.str[1:].astype(int) % 20
    staggered = visits.assign(t=visits.t + entry)
    for origin in ("auto", "first_visit"):
        since_entry = run(staggered, {"time_origin": origin})
        same_clock = run(staggered.assign(end=visits.end + entry), {"time_origin": origin})
        pd.testing.assert_frame_equal(since_entry.table("landmark"), same_clock.table("landmark"))
    only_events = staggered.assign(s=2)
    with pytest.raises(trajecta.InputError, match="Set clock to visit_clock"):
        run(only_events)
    assert run(only_events, clock="since_first_visit").survival.ended_before_entry == 0


def test_pbcseq_keeps_its_clusters(reference):
    spec = PBC_EXPECTED | {"survival": {"time": "futime", "status": "status", "event": 2}}
    result = trajecta.run(spec | {"evidence": False}, reference / "cohorts/pbcseq.csv")
    assert result.model().sizes == [121, 107]
    assert result.survival.log_rank_p_value < 1e-6


@pytest.mark.parametrize(
    ("file", "names", "event", "events", "before_entry"),
    [
        ("pbcseq.csv", "id day bili futime status", 2, 140, 0),
        ("aids.csv", "patient obstime CD4 Time death", 1, 188, 0),
        ("paquid.csv", "ID age MMSE agedem dem", 1, 128, 4),
    ],
)
def test_real_cohorts_keep_most_events(reference, file, names, event, events, before_entry):
    table = pd.read_csv(reference / "cohorts" / file)[names.split()]
    survival = run(table.set_axis(["id", "t", "x", "end", "s"], axis=1), event=event).survival
    assert sum(survival.events) > 0.6 * events
    assert sum(survival.events) + survival.events_before_landmark == events
    assert survival.ended_before_entry == before_entry
