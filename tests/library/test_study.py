"""Sweeps, diagnoses and the descriptions of clusters."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score as ari
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.oneway import anova_oneway

import trajecta
from tests.examples import SIMPLE, two_groups
from trajecta.clustering.representations import View, represent
from trajecta.control import Control
from trajecta.outcomes.progression import score_progression
from trajecta.series import Series
from trajecta.simulate.adni import simulate_adnimerge, simulate_cohort
from trajecta.statistics.groups import compare

ADNI = {"columns": {"patient": "RID", "time": "M"}}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    table, truth = simulate_adnimerge(500)
    table.to_csv(path := tmp_path_factory.mktemp("adni") / "ADNIMERGE.csv", index=False)
    return trajecta.run({"preset": "adni"}, path), table, truth


def test_the_preset_runs_the_whole_study(study):
    result, _, truth = study
    kinds = {(tuple(m.biomarkers), m.representation, m.algorithm) for m in result.models}
    assert (len(result.cohorts), len(kinds)) == (16, 16 * 11)
    assert sum(model.best for model in result.models) == 16 * 4
    assert result.table("models").id[0] == result.selected
    labels = result.labels().dropna(subset="cluster")
    assert ari(truth[labels.patient.astype(int)], labels.cluster) > 0.9
    assert result.model().progression_p_value < 0.01
    noise = [m.progression_p_value or 1 for m in result.models if m.biomarkers == ["FDG"]]
    assert min(noise) > 0.05
    assert result.cohorts[1].values["ABETA"].censored > 0
    assert list(result.cohort.steps)[-1] == "many_transitions"


def test_the_preset_can_be_narrowed_and_ignores_row_order(study):
    result, table, _ = study
    narrow = trajecta.run({"preset": "adni", "biomarkers": ["AV45"]}, table[::-1], threads=1)
    for model in narrow.models[::7]:
        pd.testing.assert_frame_equal(narrow.labels(model.id), result.labels(model.id))


@pytest.mark.parametrize(("patients", "categories"), [(12, 9), (60, 3), (20_000, 3)])
def test_sparse_tables_of_any_size_get_an_exact_test(patients, categories):
    values = pd.Series(np.minimum(np.arange(patients), categories - 1).astype(str))
    found = compare(values, np.arange(patients) % 2)
    assert (found.test, found.p_value) == ("fisher_monte_carlo", pytest.approx(1, abs=0.02))


def test_the_papers_descriptions_are_of_observed_values_for_any_model():
    visits = simulate_cohort(300)
    spec = ADNI | {
        "biomarkers": ["TAU"],
        "transform": {"TAU": "log"},
        "timeline": [0, 12, 24, 36, 48],
        "fill": "carry_forward",
    }
    result = trajecta.run(spec | {"covariates": ["AGE", "PTGENDER", "PTEDUCAT"]}, visits)
    cluster = result.labels("m2").astype({"patient": int}).set_index("patient").cluster
    ours = visits[visits.RID.map(cluster).eq(1).fillna(False)].dropna(subset="TAU")
    course = result.table("courses", "m2").query("cluster == 1 and time == 36").iloc[0]
    interval = stats.ttest_1samp(ours.TAU[ours.M == 36], 0).confidence_interval()
    assert (course.low, course.high) == pytest.approx(interval)
    trend, line = result.table("trends", "m2").iloc[1], stats.linregress(ours.M, ours.TAU)
    assert (trend.slope, trend.intercept) == pytest.approx((line.slope, line.intercept))
    tests = result.table("covariates", "m2").drop_duplicates("covariate")
    age = visits.groupby("RID").AGE.first()[cluster.notna()]
    assert tests.p_value.iloc[0] == pytest.approx(anova_oneway(age, cluster.dropna()).pvalue)
    assert tests.p_holm.tolist() == pytest.approx(multipletests(tests.p_value, method="holm")[1])
    pd.testing.assert_frame_equal(result.labels(), trajecta.run(spec, visits).labels())


def test_group_tests_agree_with_scipy():
    groups, numbers = np.arange(60) % 2, pd.Series(np.random.default_rng(0).normal(size=60))
    welch = stats.ttest_ind(numbers[::2], numbers[1::2], equal_var=False)
    assert compare(numbers, groups)[:2] == ("welch_t", pytest.approx(welch.pvalue))
    common, rare = (pd.Series(np.where(numbers > cut, "a", "b")) for cut in (0, 1.3))
    chi = stats.chi2_contingency(pd.crosstab(groups, common), correction=False)
    assert compare(common, groups)[:2] == ("chi_square", pytest.approx(chi.pvalue))
    fisher = stats.fisher_exact(pd.crosstab(groups, rare))
    assert compare(rare, groups)[:2] == ("fisher_exact", pytest.approx(fisher.pvalue))
    assert compare(rare, np.arange(60) % 3).test == "fisher_monte_carlo"
    assert compare(numbers * 0, groups).test is None


def test_polynomial_features_agree_with_numpy():
    values, days = (
        np.random.default_rng(0).normal(size=(30, 5)),
        np.array([0, 90, 400, 800, 3000.0]),
    )
    space, _ = represent(
        View("polynomial"), Series.from_stack(values[:, :, None]), np.tile(days, 30)[:, None]
    )
    np.testing.assert_allclose(
        space.items.values, stats.zscore(np.polyfit(days, values.T, 2).T), atol=1e-9
    )


def accuracy(labelings, active):
    everyone = np.ones(len(active), bool)
    return score_progression([(np.array(labelings), everyone)], active.astype(float), 0, Control(1))


def test_progression_accuracy_of_the_published_example():
    labels, active = np.repeat([0, 1], 27), np.repeat([1, 0, 1, 0], [21, 6, 8, 19])
    (model,) = accuracy([labels], active)
    assert model.accuracy == pytest.approx(0.741, abs=5e-4)
    assert model.majority == pytest.approx(29 / 54)
    assert model.p_value < 0.01


def test_the_best_of_many_random_models_is_seldom_significant():
    rng = np.random.default_rng(0)
    sweeps = [accuracy(rng.integers(0, 2, (30, 54)), rng.random(54) < 0.5) for _ in range(100)]
    assert sum(min(m.p_value for m in models) <= 0.05 for models in sweeps) <= 10


def test_filters_give_each_patient_one_reason():
    visits = two_groups(12).assign(dx="MCI")
    visits.loc[visits.id == "p0", "x"] = 5
    visits.loc[visits.id == "p1", "dx"] = "NL"
    visits.loc[visits.id == "p2", "dx"] = ["MCI", "AD", "MCI", None, "AD"]
    visits.loc[visits.id == "p3", "dx"] = ["CN", "NL to MCI", "AD", "AD", "End"]
    diagnosis = {"column": "dx", "stages": ["CN", "MCI", "AD", "End"], "aliases": {"NL": "CN"}}
    filters = ["no_variability", "first_stage_throughout", "step_back", "many_transitions"]
    result = trajecta.run(SIMPLE | {"diagnosis": diagnosis, "filters": filters}, visits)
    assert result.labels().excluded.dropna().tolist() == filters
    assert list(result.cohort.steps.values()) == [12, 11, 10, 9, 8]
    with pytest.raises(trajecta.InputError, match="'p1' has a diagnosis that is none"):
        trajecta.run(SIMPLE | {"diagnosis": diagnosis | {"aliases": {}}}, visits)


def test_a_model_that_cannot_be_fitted_is_a_row_with_a_reason():
    visits = two_groups().assign(rare=lambda table: table.x.where(table.t == 0))
    spec = SIMPLE | {"biomarkers": ["rare", "x"], "biomarker_sets": "singles"}
    result = trajecta.run(spec | {"methods": [{"k": [2, 50]}]}, visits)
    assert [bool(model.reason) for model in result.models] == [True, True, False, True]
    assert result.selected == "m3"


@pytest.mark.parametrize(
    "method", [{"linkage": "ward", "algorithm": "hierarchical"}, {"algorithm": "som"}]
)
def test_what_needs_features_is_refused_on_dtw(method):
    with pytest.raises(trajecta.InputError, match="not dtw"):
        trajecta.run(SIMPLE | {"methods": [method]}, two_groups())


def test_intensive_care_data_runs_unedited(reference):
    spec = {
        "columns": {
            "patient": "RecordID",
            "time": "Time",
            "variable": "Parameter",
            "value": "Value",
        },
        "biomarkers": ["HR", "GCS"],
        "missing": [-1],
        "patient_table": {"dataset": str(reference / "cohorts/icu_outcomes.csv")},
        "covariates": ["Age", "In-hospital_death"],
    }
    result = trajecta.run(spec, reference / "cohorts/icu_measurements.csv.gz")
    assert (result.cohort.time_unit, result.cohort.included > 380) == ("hours", True)
    deaths = result.table("covariates").query("level == '1'")["count"].sum()
    outcomes = pd.read_csv(spec["patient_table"]["dataset"], index_col=0)["In-hospital_death"]
    assert deaths == outcomes[result.labels().dropna(subset="cluster").patient.astype(int)].sum()
