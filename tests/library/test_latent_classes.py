"""The analysis `latent_classes`, and its models in `assign` and as an estimator."""

import doctest
import html

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

import trajecta
from tests import mixtures
from tests.mixtures import SPEC, SURVIVAL
from trajecta import InputError
from trajecta.models import LatentClasses, latent_classes
from trajecta.simulate.classes import simulate_classes
from trajecta.simulate.examples import EXAMPLES
from trajecta.simulate.shapes import ONE_GROUP, one_group, several_groups

DEFAULT = SPEC | {"evidence": True}
DEMO = {"analysis": "latent_classes"} | EXAMPLES["latent_classes"].spec
LINES = SPEC | {"methods": [{"curve": "linear", "k": [1, 2, 3], "starts": 8}]}


def with_method(spec=SPEC, **method):
    return spec | {"methods": [{"curve": "linear", "k": 2, "starts": 6} | method]}


def assign(result, visits, **fields):
    spec = {"analysis": "assign", "job": "model"} | fields
    return trajecta.run(spec, visits, others={"model": result})


@pytest.fixture(scope="module")
def demo():
    return trajecta.run(DEMO, simulate_classes())


def test_the_default_job_finds_the_planted_classes_and_calls_them_distinct(demo):
    model, truth = demo.model(), simulate_classes().groupby("id").group.first()
    assert (model.k, model.curve, model.random) == (3, "quadratic", "slope")
    assert model.bic == min(each.bic for each in demo.models if each.admissible)
    assert demo.cohort.included == 500
    assert adjusted_rand_score(truth, demo.labels().cluster) > 0.85
    assert (demo.evidence.verdict, demo.evidence.distinct_groups) == ("supported", [[0], [1], [2]])
    assert demo.evidence.dtw.adjusted_rand_index > 0.7
    assert np.sum(demo.evidence.dtw.counts) == demo.evidence.dtw.patients < 500


def test_the_figures_of_a_model_follow_from_its_posteriors(demo):
    model, table = demo.model("m16"), demo.table("posteriors", "m16")
    posteriors = table.iloc[:, 2:].to_numpy()
    assert model.bic == pytest.approx(model.n_parameters * np.log(500) - 2 * model.log_likelihood)
    assert model.entropy == pytest.approx(1 - stats.entropy(posteriors, axis=1).mean() / np.log(4))
    assert model.sizes == sorted(np.bincount(table.cluster), reverse=True)
    classes = demo.table("classes", "m16")
    sure = pd.Series(posteriors.max(axis=1)).groupby(table.cluster).mean()
    prior = demo.table("estimates", "m16").query("term == 'share'").estimate.to_numpy()
    np.testing.assert_allclose(classes.mean_posterior, sure, rtol=1e-5)
    odds = sure / (1 - sure) / (prior / (1 - prior))
    np.testing.assert_allclose(classes.odds_of_correct_classification, odds, rtol=1e-3)


def test_one_normal_population_is_one_class():
    result = trajecta.run(DEFAULT, one_group(ONE_GROUP["Gaussian"]))
    assert (result.model().k, result.evidence.verdict) == (1, "no_evidence")
    assert "One class describes" in result.report()


@pytest.mark.parametrize(
    "kind", ["Skewed levels", "Counts", "Yes or no", "A peak at a varying time"]
)
def test_the_classes_of_any_other_population_are_called_slices(kind):
    result = trajecta.run(DEFAULT, one_group(ONE_GROUP[kind]))
    assert result.model().k > 1
    assert (result.evidence.verdict, len(result.evidence.distinct_groups)) == ("no_evidence", 1)


def test_slices_of_two_groups_are_joined_into_those():
    spec = with_method(DEFAULT, random="none", k=4)
    result = trajecta.run(spec, several_groups("level", [150, 150], 7))
    assert result.evidence.verdict == "supported"
    assert sorted(map(len, result.evidence.distinct_groups)) == [2, 2]


def test_the_bootstrap_rejects_one_class_but_not_the_planted_two():
    result = trajecta.run(
        LINES | {"bootstrap": 19}, mixtures.study("normal", patients=150)[0].table
    )
    one, two, three = (model.bootstrap for model in result.models)
    assert (one, two.p_value, two.draws) == (None, 0.05, 19)
    assert three.p_value > 0.1


@pytest.mark.long
def test_corrected_comparisons_undo_the_shrinking_by_misclassification():
    found = np.mean([mixtures.compared(seed, 2000) for seed in range(4)], axis=0)
    for planted, (naive, corrected, *_) in zip(mixtures.EFFECTS.values(), found, strict=True):
        assert abs(corrected - planted) < (planted - naive) / 2


def test_with_sure_classes_the_corrections_are_the_plain_comparisons():
    visits = several_groups("level", [90, 60], 20)
    rng = np.random.default_rng(0)
    site = np.array(list("abc"))[(rng.integers(3, size=150)[visits.id] + visits.group) // 2 % 3]
    result = trajecta.run(with_method(SPEC | {"covariates": ["site"]}), visits.assign(site=site))
    plain, corrected = result.table("covariates"), result.table("comparisons")
    np.testing.assert_allclose(corrected["mean"], plain.share, atol=1e-6)
    counts = plain.pivot(index="cluster", columns="level", values="count").to_numpy(float)
    expected = stats.contingency.odds_ratio(counts.astype(int), kind="sample")
    found = result.table("odds_ratios").loc[0, ["odds_ratio", "low", "high"]].astype(float)
    np.testing.assert_allclose(
        found, [expected.statistic, *expected.confidence_interval()], rtol=1e-3
    )


def test_survival_uses_no_value_from_after_the_landmark(demo):
    visits, time = simulate_classes(), demo.survival.landmark
    early = assign(demo, visits[visits.year <= time]).labels().cluster
    at_landmark = demo.table("landmark").cluster
    assert (early == at_landmark)[at_landmark.notna()].all()
    assert demo.survival.log_rank_p_value < 1e-3


def test_a_model_that_cannot_be_fitted_is_a_row_with_a_reason():
    visits = several_groups("level", [30, 30]).query("t < 18").assign(twin=lambda v: 2 * v.t)
    methods = [
        {"curve": "cubic"},
        {"curve": "linear"},
        {"random": "curve"},
        {"adjust_for": ["twin"]},
    ]
    result = trajecta.run(SPEC | {"methods": [each | {"k": 2} for each in methods]}, visits)
    assert [model.converged for model in result.models] == [False, True, False, False]
    words = [
        "too few times",
        None,
        "cannot be told from noise",
        "'twin' is the same for all, or follows",
    ]
    assert all(
        word is None or word in m.reason for word, m in zip(words, result.models, strict=True)
    )
    with pytest.raises(InputError, match="m1 was not fitted"):
        result.labels("m1")
    assert "too few times" in result.report()


def test_a_class_without_noise_is_no_maximum():
    visits = one_group(ONE_GROUP["Gaussian"], 60)
    visits.loc[visits.id < 25, "x"] = 5
    result = trajecta.run(with_method(variances="by_class", k=[1, 2], random="none"), visits)
    assert result.selected == "m1"
    assert "spurious" in result.models[1].reason


def test_likelihoods_of_another_kind_are_not_ranked():
    cohort, spec = mixtures.study("poisson", patients=100)
    spec["methods"] = [{"k": 1}, *spec["methods"]]
    result = trajecta.run(spec, cohort.table)
    assert (result.selected, result.models[1].rank) == ("m1", None)
    assert any("does not compare" in each for each in result.warnings)


def test_patients_who_lack_a_covariate_of_any_model_are_in_none():
    table = mixtures.study("normal", patients=100)[0].table
    table["site"] = np.where(table.id < 10, None, np.where(table.id % 2, "North", "south"))
    result = trajecta.run(SPEC | {"methods": [{"k": 1}, {"k": 2, "membership": ["site"]}]}, table)
    assert result.cohort.excluded == {"missing_covariate": 10}
    assert [sum(model.sizes) for model in result.models] == [90, 90]
    assert assign(result, table.assign(site="SOUTH"), model="m2").cohort.included == 100
    with pytest.raises(InputError, match="category of 'site' that the model does not know"):
        assign(result, table.assign(site="West"), model="m2")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (with_method(family="poisson"), "must be whole numbers"),
        (with_method(family="binary"), "must be 0 or 1"),
        (with_method(family="poisson", random="slope"), "have random effects"),
        (with_method(family={"y": "poisson"}), "'y' is not among the biomarkers"),
        (with_method(family="censored_normal", limits=[0, 1]), "within its limits"),
        (with_method(family="spline_link", knots=[0, 1, 2]), "must take in all values"),
        (with_method(knots=3), "belongs to the family spline_link"),
        (with_method(joint=True), "needs survival"),
        (with_method(adjust_for=["mael*time"]), "Did you mean 'male'"),
        (with_method() | {"bootstrap": 9}, "must list both"),
        (SPEC | {"timeline": [0, 1]}, "Unknown field 'timeline'"),
        (SPEC | {"min_visits": 20}, "No patient has enough values"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(spec, message):
    with pytest.raises(InputError, match=message):
        trajecta.run(spec, mixtures.study("normal", patients=40)[0].table)


def test_counts_at_one_time_stay_counts():
    cohort, spec = mixtures.study("poisson", patients=100)
    yearly = cohort.table.assign(t=cohort.table.t.round())
    result = trajecta.run(spec, yearly)
    apart = trajecta.run(spec, yearly.assign(t=yearly.t + 1e-8 * yearly.groupby("id").cumcount()))
    assert result.model().log_likelihood == pytest.approx(apart.model().log_likelihood)
    assert any("each value counts" in each for each in result.warnings)
    assert assign(result, yearly).labels().equals(result.labels())


def test_ready_series_are_visits_at_their_steps():
    visits = several_groups("slope", [20, 20])
    series = {str(name): rows.x.tolist() for name, rows in visits.groupby("id")}
    ours = trajecta.run(with_method({"analysis": "latent_classes", "series": series}))
    theirs = trajecta.run(with_method(), visits)
    assert ours.model().log_likelihood == pytest.approx(theirs.model().log_likelihood)
    assert assign(ours, None, series=series).labels().equals(ours.labels())


def test_the_report_has_what_its_checklist_points_to(demo):
    report = html.unescape(demo.report())
    for heading in (
        "All models",
        "Times of the visits",
        "Follow-up audit",
        "The spec",
        "Flow of patients",
    ):
        assert f"<figcaption>{heading}</figcaption>" in report
        assert f": {heading}" in report
    assert "Only “shared” was tried" in report
    assert "marker followed a quadratic curve, with a random intercept and slope" in report
    assert "bootstrap" not in report.partition("<h2>Methods</h2>")[2].partition("</div>")[0]


@pytest.mark.parametrize("kind", mixtures.KINDS)
def test_new_patients_next_values_fall_in_their_intervals(kind):
    cohort, spec = mixtures.study(kind)
    result = trajecta.run(spec, cohort.table)
    assert "Methods" in result.report()
    new = mixtures.study(kind, seed=1, patients=1500)[0].table.assign(t=lambda v: v.t.round(1))
    new = new.drop_duplicates(["id", "t"])
    later = new[new.t.isin([3.5, 4.0, 4.5])].astype({"id": str})
    placed = assign(result, new[new.t < 3.5], times=[3.5, 4.0, 4.5])
    both = (
        placed.table("expected")
        .query("biomarker == 'x'")
        .merge(later, left_on=["patient", "time"], right_on=["id", "t"])
    )
    inside, errors = both.x.between(both.low, both.high).mean(), both.x - both.expected
    assert 0.9 < inside <= (0.99 if both.x.nunique() > 50 and kind != "censored_normal" else 1)
    assert abs(errors.mean()) < 4 * errors.sem()
    assert placed.unusual < 0.04 * placed.cohort.included


def test_a_saved_model_gives_its_own_patients_their_posteriors(demo, tmp_path):
    (file := tmp_path / "model.json").write_text(demo.saved_model().model_dump_json())
    spec = {"analysis": "assign", "job": str(file), "recluster": True, "survival": DEMO["survival"]}
    placed = trajecta.run(spec, simulate_classes())
    pd.testing.assert_frame_equal(placed.table("posteriors"), demo.table("posteriors"), atol=1e-6)
    assert placed.validation.adjusted_rand_index == 1
    assert placed.survival.log_rank_p_value == demo.survival.log_rank_p_value
    assert "What to expect" in placed.report()
    with pytest.raises(InputError, match="Only a joint model"):
        assign(demo, simulate_classes(5), horizon=3)


def test_patients_in_other_units_are_noticed(demo):
    visits = simulate_classes(50, seed=1)
    assert assign(demo, visits.assign(marker=visits.marker * 300)).unusual > 45
    assert any(
        "outside them" in w for w in assign(demo, visits.assign(year=12 * visits.year)).warnings
    )
    assert assign(demo, visits, min_visits=50).table("expected").empty


@pytest.mark.parametrize("visits", [1, 2, 8])
def test_few_are_unusual_however_few_their_visits(demo, visits):
    assert assign(demo, simulate_classes(1500, seed=1).groupby("id").head(visits)).unusual < 50


def test_classes_of_yes_and_no_can_be_distinct():
    visits = pd.DataFrame({"id": np.repeat(range(600), 12), "t": np.tile(range(12), 600)})
    visits["x"] = np.random.default_rng(0).binomial(1, np.where(visits.id < 240, 0.9, 0.1))
    assert (
        trajecta.run(with_method(DEFAULT, family="binary"), visits).evidence.verdict == "supported"
    )


def test_a_patient_who_gets_a_class_alone_is_named():
    table = mixtures.study("normal", patients=200)[0].table
    result = trajecta.run(LINES, table.assign(x=table.x + 200 * (table.id == 17)))
    assert any("patient '17' is in a class apart" in each for each in result.warnings)


def test_an_entry_may_be_a_date_and_one_that_cannot_be_is_noticed():
    cohort, spec = mixtures.study("joint", patients=100)
    table = cohort.table.assign(
        t=(cohort.table.t * 365).round(), end=(cohort.table.end * 365).round() + 1
    )
    table["t"] *= table.groupby("id").cumcount() > 0
    table["entry"], spec["survival"] = table.id % 2, SURVIVAL | {"entry": "entry"}
    dates = {
        name: pd.Timestamp("2020-01-01") + pd.to_timedelta(table[name], "D")
        for name in ("t", "end", "entry")
    }
    numbers, dated = (trajecta.run(spec, each).model() for each in (table, table.assign(**dates)))
    assert dated.log_likelihood == pytest.approx(numbers.log_likelihood)
    late = trajecta.run(spec, table.assign(entry=5000 * (table.status == 0)))
    assert any("censored before entry" in each for each in late.warnings)
    with pytest.raises(InputError, match=r"'entry'.*negative"):
        trajecta.run(spec, table.assign(entry=table.entry - 0.5))


def test_a_joint_model_gives_the_risks_of_its_hazards():
    cohort, spec = mixtures.study("joint")
    result = trajecta.run(spec, cohort.table)
    placed = assign(result, cohort.table.query("id < 9").drop(columns=["end", "status"]), horizon=2)
    value = result.table("estimates").set_index(["part", "term", "cluster"]).estimate.to_dict()

    def risk(cluster, since):
        event, other = (
            stats.weibull_min(
                value[part, "Weibull shape", cluster],
                scale=1 / value[part, "Weibull rate", cluster],
            )
            for part in ("event", "competing event")
        )
        within = integrate.quad(lambda t: event.pdf(t) * other.sf(t), since, since + 2)[0]
        return within / event.sf(since) / other.sf(since)

    for row in placed.table("risks").merge(placed.table("posteriors"))[:3].itertuples():
        expected = row.probability_0 * risk(0, row.last_visit) + row.probability_1 * risk(
            1, row.last_visit
        )
        assert row.risk == pytest.approx(expected, abs=1e-4)
    assert result.survival is None
    assert (
        result.table("incidence").groupby(["cause", "cluster"]).risk.is_monotonic_increasing.all()
    )


def test_the_estimator_is_the_model_of_a_job():
    cohort, spec = mixtures.study("joint", patients=150)
    model = LatentClasses(2, "id", "t", ["x"], survival=spec["survival"], curve="linear", starts=10)
    model, job = clone(model).fit(cohort.table), trajecta.run(spec, cohort.table)
    assert model.bic_ == job.model().bic
    pd.testing.assert_frame_equal(model.estimates_, job.table("estimates"))
    placed = assign(job, cohort.table).table("posteriors").set_index("patient")
    np.testing.assert_allclose(model.predict_proba(cohort.table), placed.iloc[:, 1:])
    failed, attempted = doctest.testmod(latent_classes)
    assert failed == 0 < attempted


PUBLIC = {
    "pbcseq.csv": ("id", "day", ["chol"], 304),
    "paquid.csv": ("ID", "age", ["MMSE", "IST"], 500),
    "aids.csv": ("patient", "obstime", ["CD4"], 467),
    "latrendData.csv": ("Id", "Time", ["Y"], 200),
}


@pytest.mark.parametrize("file", PUBLIC)
def test_public_cohorts_run_unedited_with_everyone_who_has_a_value(file, reference):
    patient, time, biomarkers, expected = PUBLIC[file]
    spec = DEFAULT | {"columns": {"patient": patient, "time": time}, "biomarkers": biomarkers}
    result = trajecta.run(spec | {"methods": [{"k": [1, 2, 3]}]}, reference / "cohorts" / file)
    assert result.cohort.included == expected
    assert all(model.converged for model in result.models)


def test_intensive_care_stays_run_unedited(reference):
    columns = {"patient": "RecordID", "time": "Time", "variable": "Parameter", "value": "Value"}
    spec = DEFAULT | {"columns": columns, "biomarkers": ["HR"], "missing": [-1]}
    spec |= {"patient_table": {"dataset": str(reference / "cohorts/icu_outcomes.csv")}}
    spec = with_method(spec | {"covariates": ["In-hospital_death"]}, adjust_for=["Age"])
    result = trajecta.run(spec, file := reference / "cohorts/icu_measurements.csv.gz")
    assert result.cohort.included == pd.read_csv(file).query("Parameter == 'HR'").RecordID.nunique()


def test_age_is_the_time_scale_of_a_joint_model_with_delayed_entry(reference):
    survival = SURVIVAL | {"time": "agedem", "status": "dem", "entry": "age_init"}
    spec = SPEC | {"columns": {"patient": "ID", "time": "age"}, "biomarkers": ["IST"]}
    spec = with_method(spec | {"survival": survival}, joint=True, k=1)
    result = trajecta.run(spec, file := reference / "cohorts/paquid.csv")
    assert result.table("curves").time.min() > 65
    rate, shape = result.table("estimates").query("part == 'event'").estimate
    ends = pd.read_csv(file).dropna(subset="IST").groupby("ID").first().query("agedem >= age_init")
    expected = ((rate * ends.agedem) ** shape - (rate * ends.age_init) ** shape).sum()
    assert expected == pytest.approx(ends.dem.sum(), rel=1e-3)  # as at any maximum
