"""Scans as real studies have them: runs, sessions, censoring, one group, a numeric outcome."""

import numpy as np
import pandas as pd
import pytest
import scipy
import statsmodels.formula.api as smf

from tests.scans import correlate, run_scans
from trajecta.connectivity.adjustment import Adjustment
from trajecta.connectivity.recording import Recording
from trajecta.connectivity.states.group_tests import compare_measures
from trajecta.connectivity.windows import Window
from trajecta.errors import InputError
from trajecta.simulate.states import simulate_states

pytestmark = pytest.mark.slow

PEOPLE, SCANS = simulate_states(40, 100, 10)
NETWORKS = {"networks": {"A": {"seed": [0], "regions": [1, 2]}}, "windows": [10], "trials": 0}
STATES = {"step": 3, "methods": [{"starts": 2}]}
ALONE = {"control": None, "participants": {"group": None}}


def twice(column, first, second, people=PEOPLE):
    return pd.concat([people.assign(**{column: first}), people.assign(**{column: second})])


def test_runs_are_pooled_and_no_window_or_move_spans_two():
    scans = SCANS + [scan[::-1] * 3 + 100 for scan in SCANS]
    result = run_scans(twice("run", 1, 2), scans, classify=None)
    assert (result.people, result.scans.scans, result.windows) == (40, 80, 80 * 79)
    assert result.table("transitions").groupby("participant")["count"].sum().eq(2 * 78).all()
    assert "session" not in result.table("group_tests")
    assert result.table("statistics").dwell.max() <= 2 * 79
    states = result.table("sequences").state.to_numpy().reshape(40, 2, 79)
    assert (states[:, 0] == states[:, 1, ::-1]).mean() > 0.999


@pytest.mark.parametrize("options", [STATES | {"classify": {"folds": 4}}, NETWORKS])
def test_a_persons_scans_stay_in_one_fold(options):
    """Each person's two scans are nearly alike, so a split between them would score near 1."""
    rng = np.random.default_rng(0)
    scans = [rng.normal(size=(100, 10)) @ rng.normal(size=(10, 10)) for _ in range(40)]
    result = run_scans(
        twice("session", "pre", "post"),
        scans + [each + rng.normal(0, 0.01, each.shape) for each in scans],
        **options,
    )
    assert set(result.table("predictions").groupby("participant").size()) == {
        2 + ("networks" in options)
    }
    assert (
        max(row.auc for row in getattr(result, "classification", None) or result.contrasts) < 0.75
    )


def test_a_change_between_sessions_is_found_within_people_and_agrees_with_scipy():
    people, scans = simulate_states(60, 200, 10)
    before, after = (
        [s for s, g in zip(scans, people.group, strict=True) if g == name]
        for name in ("control", "patient")
    )
    result = run_scans(
        twice("session", "post", "pre", people[:30]), after + before, **STATES, **ALONE
    )
    tests = result.table("group_tests").query("measure == 'fraction'")
    assert set(zip(tests.session, tests.baseline, tests.test, strict=True)) == {
        ("post", "pre", "sign_flips")
    }
    times = result.table("statistics").pivot(
        index="participant", columns=["session", "state"], values="fraction"
    )
    np.testing.assert_allclose(tests.difference, (times["post"] - times["pre"]).mean())
    np.testing.assert_allclose(
        tests.p_value, scipy.stats.ttest_rel(times["post"], times["pre"]).pvalue, atol=0.035
    )
    assert tests.p_adjusted.min() < 0.01
    assert result.classification == [] and "betas" not in result.table_names


@pytest.mark.long
@pytest.mark.parametrize("outcome", [None, "score"])
def test_the_level_holds_with_repeated_scans_skew_dropout_and_unequal_sites(outcome):
    found = []
    for seed in range(200):
        rng, n = np.random.default_rng(seed), 36
        site = np.where(np.arange(n) < 26, "a", "b")
        is_case = rng.random(n) < np.where(site == "a", 0.35, 0.7)
        people = pd.DataFrame(
            {
                "participant": range(n),
                "site": site,
                "is_case": is_case,
                "outcome": rng.exponential(size=n) + (site == "a"),
            }
        )
        people["group"], own = (
            np.where(is_case, "case", "control"),
            rng.exponential(size=(2, n)) + (site == "a"),
        )
        people = people.merge(pd.DataFrame({"order": range(3), "session": [*"123"]}), how="cross")
        people = people[
            (people.order == 0) | (rng.random(3 * n) > 0.1 + 0.2 * people.is_case)
        ].reset_index(drop=True)
        motion = pd.DataFrame({"mean_fd": rng.exponential(size=len(people)) + 0.3 * people.order})
        measures = (
            2 * own[:, people.participant]
            + rng.exponential(size=(2, len(people)))
            + motion.mean_fd.to_numpy()
        )
        comparisons = Adjustment(True, motion, motion, outcome).comparisons(people)
        tests = compare_measures(measures, pd.DataFrame({"measure": [0, 1]}), comparisons, seed)
        found.append((tests.p_adjusted.min() <= 0.05, (tests.p_value <= 0.05).mean()))
    any_finding, single = np.mean(found, axis=0)
    assert any_finding <= 0.08
    assert 0.025 < single < 0.065


def test_an_outcome_is_tested_as_statsmodels_does_and_predicted_in_held_out_people():
    rng = np.random.default_rng(0)
    people = PEOPLE.assign(
        score=10 * (PEOPLE.group == "patient") + rng.normal(0, 2, 40), sex=[*"mffm"] * 10
    )
    people.loc[0, "score"] = np.nan
    result = run_scans(
        people,
        SCANS,
        control=None,
        outcome="score",
        classify={"folds": 3, "features": ["statistics"]},
        **STATES,
    )
    assert (result.people, result.scans.without_outcome, result.adjusted_for) == (39, 1, ["sex"])
    table = (
        result.table("statistics")
        .query("state == 0")
        .merge(people, left_on="participant", right_on="participant_id")
    )
    theirs = smf.ols("fraction ~ score + sex", table).fit(cov_type="HC1")
    ours = result.table("group_tests").iloc[0]
    assert ours.difference == pytest.approx(theirs.params["score"])
    assert ours.p_value == pytest.approx(theirs.pvalues["score"], abs=0.04)
    scored = result.table("predictions").query("features == 'statistics'")
    expected = [
        scipy.stats.pearsonr(part.outcome, part.score)[0] for _, part in scored.groupby("fold")
    ]
    assert result.prediction[0].by_fold == pytest.approx(expected)
    assert result.prediction[0].r_interval[0] > 0.2


def test_age_as_the_outcome_is_not_adjusted_for_and_fluctuations_predict_it():
    rng, age = np.random.default_rng(0), np.linspace(20, 80, 40)
    scans = [rng.normal(size=(100, 4)) + rng.normal(size=(100, 1)) * years / 40 for years in age]
    result = run_scans(PEOPLE.assign(age=age), scans, control=None, outcome="Age", **NETWORKS)
    assert result.adjusted_for == []
    assert {row.features: row.r for row in result.prediction}["static"] > 0.8
    assert result.table("feature_tests").query("measure == 'static'").p_adjusted.item() < 0.01


@pytest.mark.parametrize("options", [STATES, NETWORKS])
def test_one_group_needs_no_column_and_no_control(options):
    result = run_scans(PEOPLE.drop(columns="group"), SCANS, control=None, **options)
    assert result.scans.groups == {"everyone": 40}
    assert not {"group_tests", "feature_tests", "predictions"} & set(result.table_names)
    with pytest.raises(InputError, match="Name the controls"):
        run_scans(PEOPLE, SCANS, control=None, **options)


def test_a_censored_sample_has_no_weight_in_a_window():
    scan, kept = SCANS[0][:30].copy(), np.arange(30) % 10 != 4
    scan[~kept] = 1e3
    found = Window(20).slide(Recording.of(scan, kept))
    np.testing.assert_allclose(
        found[3], correlate(scan[3:23][kept[3:23]], 18, 0, 1, False)[0], atol=1e-4
    )


@pytest.mark.parametrize(
    "options", [{"classify": None}, {"classify": None, "methods": [{"algorithm": "hmm"}]}, NETWORKS]
)
def test_scrubbing_leaves_no_trace_of_the_spikes_and_equals_a_file_without_them(options):
    rng = np.random.default_rng(0)
    shares = np.where(PEOPLE.group == "patient", 0.08, 0.01)
    shares[0] = 0.7
    moved = rng.random((40, 100)) < shares[:, None]
    files = {f"fd{at}.txt": "\n".join(map(str, 0.1 + each)) for at, each in enumerate(moved)}
    people = PEOPLE.assign(motion_file=list(files))
    spiked, emptied = (
        [np.where(m[:, None], value, s) for m, s in zip(moved, SCANS, strict=True)]
        for value in (5, np.nan)
    )
    scrubbed = run_scans(
        people, spiked, files, cleaning={"scrub": 0.5, "band_pass": [0.01, None]}, **options
    )
    censored = run_scans(people, emptied, files, cleaning={"band_pass": [0.01, None]}, **options)
    name = "features" if "networks" in options else "statistics"
    pd.testing.assert_frame_equal(scrubbed.table(name), censored.table(name))
    assert (scrubbed.people, scrubbed.scans.censored) == (39, 1)
    assert scrubbed.scans.censored_share == pytest.approx(moved[1:].mean())
    motion, is_patient = 0.1 + moved[1:].mean(axis=1), (PEOPLE.group == "patient")[1:]
    expected = scipy.stats.ttest_ind(
        motion[is_patient], motion[~is_patient], equal_var=False
    ).pvalue
    assert scrubbed.table("motion").p_value.tolist() == pytest.approx([expected] * 2)
    assert any("Head motion differs" in each for each in scrubbed.warnings)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (twice("site", "a", "a"), {}, "listed twice. Give their scans a column `run`"),
        (
            twice("session", 1, 2).assign(group=["control"] * 40 + ["patient"] * 40),
            {},
            "in several groups",
        ),
        (twice("session", 1, 2), {"cleaning": {"scrub": 0.5}}, "needs each scan's head motion"),
        (twice("session", 1, 2), {"outcome": "tr"}, "either control or outcome"),
        (twice("session", 1, 2), {"outcome": "group", "control": None}, "does not hold numbers"),
    ],
)
def test_what_is_unclear_is_asked(table, options, message):
    with pytest.raises(InputError, match=message):
        run_scans(table, SCANS * 2, **options)


@pytest.mark.parametrize(
    ("sessions", "baseline"),
    [
        (["posttreatment", "pretreatment"], "pretreatment"),
        (["3mo", "6wk"], "6wk"),
        (["m06", "sc"], "sc"),
        (["-1", "-2"], "-2"),
        (["retest", "test"], "test"),
        (["scan10", "scan9"], "scan9"),
        (["2yearFollowUp", "baselineYear1Arm1"], "baselineYear1Arm1"),
        (["post rest", "pre nback", "pre rest"], "pre rest"),
        (["awake", "asleep"], None),
        (["01/02/2021", "03/12/2020"], None),
    ],
)
def test_the_baseline_is_plain_from_the_names_or_asked_for(sessions, baseline):
    table = pd.concat([PEOPLE[:8].assign(session=each) for each in sessions])

    def found(**options):
        result = run_scans(table, SCANS[: len(table)], **NETWORKS, **ALONE, **options)
        return set(result.table("feature_tests").baseline)

    assert found(baseline=sessions[0].upper()) == {sessions[0]}
    if baseline:
        assert found() == {baseline}
    else:
        with pytest.raises(InputError, match="Name the session"):
            found()


@pytest.mark.parametrize("fault", ["length", "censoring"])
def test_patients_with_less_data_are_not_found_to_differ(fault):
    rng = np.random.default_rng(0)
    scans = list(scipy.signal.lfilter([1], [1, -0.6], rng.normal(size=(40, 240, 6)), axis=1))
    losses = rng.uniform(0, 0.15, 40) + 0.1 * (PEOPLE.group == "patient")
    scans = [
        scan[int(720 * loss) :]
        if fault == "length"
        else np.where(rng.random((60, 1)).repeat(4, 0) < loss, np.nan, scan)
        for scan, loss in zip(scans, losses, strict=True)
    ]
    methods = [{"k": 3, "starts": 1}, {"algorithm": "hmm", "k": 2, "starts": 1}]
    result = run_scans(
        PEOPLE, scans, methods=methods, classify={"features": ["meta_states"], "folds": 4}
    )
    tables = [result.table("group_tests", "m2"), result.table("meta_state_tests")]
    assert min(each.p_adjusted.min() for each in tables) > 0.05
    assert result.classification[0].auc < 0.7
    assert any("The groups differ in their" in each for each in result.warnings)


def test_a_session_that_only_patients_had_does_not_classify_and_a_broken_run_is_left_out():
    patients = PEOPLE[PEOPLE.group == "patient"]
    table = pd.concat(
        [
            PEOPLE.assign(session="pre", run=1),
            patients.assign(session="post", run=1),
            PEOPLE[:1].assign(session="pre", run=2),
        ]
    )
    scans = list(np.random.default_rng(0).normal(size=(61, 100, 6)))
    scans[40:] = [scan + 3 * scan[:, :1] for scan in scans[40:60]] + [scans[60][:10]]
    for options in (STATES | {"classify": {"folds": 4}}, NETWORKS):
        result = run_scans(table, scans, **options)
        assert (
            max(row.auc for row in getattr(result, "classification", None) or result.contrasts)
            < 0.8
        )
        assert "'post' is not used to classify" in (said := " ".join(result.warnings))
        assert "left out (1): 'sim-0000" in said


def test_a_change_is_tested_against_the_baselines_outcome_and_against_its_change():
    rng, score = np.random.default_rng(0), np.linspace(0, 2, 40)
    scans = list(rng.normal(size=(40, 100, 4))) + [
        rng.normal(size=(100, 4)) + each * rng.normal(size=(100, 1)) for each in score
    ]

    def changes(later):
        table = pd.concat(
            [PEOPLE.assign(session=1, score=score), PEOPLE.assign(session="02", score=later)]
        )
        tests = run_scans(table, scans, control=None, outcome="score", **NETWORKS).table(
            "feature_tests"
        )
        return (
            tests.query("measure == 'static' and baseline == '1'").set_index("group").p_adjusted
            < 0.05
        ).to_dict()

    assert changes(np.nan) == changes(score + 2) == {"everyone": True, "score": True}
    assert changes(score + rng.normal(size=40)) == {
        "everyone": True,
        "score": True,
        "change in score": False,
    }
