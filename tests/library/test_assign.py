import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import trajecta
from tests.examples import SIMPLE, walks
from trajecta.simulate.adni import simulate_cohort
from trajecta.simulate.shapes import several_groups

VISITS = simulate_cohort(600, seed=5)
OLD, NEW = VISITS[VISITS.RID <= 300], VISITS[VISITS.RID > 300][["RID", "M", "ABETA", "TAU"]]
METHODS = [
    {"k": 2},
    {"algorithm": "kmeans", "k": 2},
    {"algorithm": "dbscan"},
    {"algorithm": "hierarchical", "k": 2, "linkage": "complete"},
    {"algorithm": "kmeans", "k": 3, "representation": "polynomial"},
    {"algorithm": "gmm", "k": 2, "representation": "baseline"},
    {"algorithm": "som", "k": 2, "representation": "visits"},
]


@pytest.fixture(scope="module", params=[{}, {"fill_baseline": "cohort_mean"}])
def trained(request):
    spec = {
        "columns": {"patient": "RID", "time": "M"},
        "biomarkers": ["ABETA", "TAU"],
        "transform": {"TAU": "log"},
        "methods": METHODS,
        "diagnosis": {"column": "DX", "stages": ["CN", "MCI", "Dementia"]},
        "evidence": False,
    }
    return trajecta.run(spec | request.param, OLD)


def assign(trained, data=None, **options):
    return trajecta.run({"analysis": "assign", "job": "j", **options}, data, others={"j": trained})


@pytest.mark.parametrize("model", [f"m{number + 1}" for number in range(len(METHODS))])
def test_training_patients_get_their_own_labels_whoever_else_is_there(trained, model):
    everyone = assign(trained, OLD, model=model, min_visits=3)
    pd.testing.assert_frame_equal(everyone.labels(), trained.labels(model))
    expected = everyone.table("patients").iloc[[7]].reset_index(drop=True)
    alone = assign(trained, OLD[OLD.RID.astype(str) == expected.patient[0]], model=model)
    pd.testing.assert_frame_equal(alone.table("patients"), expected, check_exact=True)


def test_a_held_out_half_gets_its_groups_without_any_outcome(trained):
    result = assign(trained, NEW, model="m1", recluster=True, min_visits=3)
    patients = result.table("patients")
    assert (
        ari(VISITS.groupby("RID").group.first()[patients.patient.astype(int)], patients.cluster)
        > 0.95
    )
    assert result.validation.adjusted_rand_index > 0.95
    assert patients.unusual.mean() < 0.06
    assert patients.margin.between(0, 1).all()


def test_patients_unlike_every_cluster_are_flagged(trained):
    result = assign(trained, NEW.assign(ABETA=NEW.ABETA * 10), min_visits=3)
    assert result.table("patients").unusual.all()
    assert "units" in result.warnings[0]


def test_one_visit_is_enough_unless_values_are_carried_forward(trained):
    first_visits = NEW.dropna().query("M == 0")
    labels = assign(trained, first_visits, model="m1").labels()
    if trained.spec.fill == "carry_forward":
        assert set(labels.excluded) == {"too_few_visits"}
    else:
        truth = VISITS.groupby("RID").group.first()[labels.patient.astype(int)]
        assert ari(truth, labels.cluster) > 0.85


ENTRY = pd.Timestamp("2015-01-01")
TIMES = {
    "months": lambda v: v.t,
    "days since surgery": lambda v: 30 * v.t + v.id % 40,
    "ages": lambda v: 60 + v.id / 7 + v.t / 12,
    "calendar years": lambda v: 1990 + v.id % 13 + v.t / 6,
    "own dates": lambda v: ENTRY + pd.to_timedelta(30 * v.t + 3 * v.id, "D"),
    "one start date": lambda v: ENTRY + pd.to_timedelta(30 * v.t, "D"),
    "dates as numbers": lambda v: TIMES["one start date"](v).dt.strftime("%Y%m%d").astype(int),
    "hours": lambda v: v.t.map("{:02}".format) + ":" + (v.id % 60).map("{:02}".format),
    "visit codes": lambda v: v.t.map("m{:02}".format).replace("m00", "bl"),
}


@pytest.mark.parametrize("options", [{}, {"timeline": "as_observed"}, {"time_origin": "given"}])
@pytest.mark.parametrize("time", TIMES)
def test_training_patients_get_their_own_labels_for_every_kind_of_time(time, options):
    visits = several_groups("slope", (60, 60), 3, gaps="late_entry")
    visits = visits.assign(t=TIMES[time](visits))
    trained = trajecta.run(SIMPLE | options | {"methods": [{"k": 4}]}, visits)
    expected = trained.labels().cluster.dropna()
    assert len(expected) >= 50
    pd.testing.assert_series_equal(
        assign(trained, visits).labels().cluster[expected.index], expected
    )


def test_a_start_date_holds_only_for_the_study_that_had_it():
    visits = several_groups("slope", (30, 30))

    def starting(days):
        return visits.assign(t=ENTRY + pd.to_timedelta(30 * visits.t + days, "D"))

    trained = trajecta.run(SIMPLE, starting(0))
    pd.testing.assert_frame_equal(assign(trained, starting(3000)).labels(), trained.labels())
    with pytest.raises(trajecta.InputError, match="60 of these 60 patients were first seen"):
        assign(trained, starting(200))
    later = assign(trained, starting(200), time_origin="first_visit")
    pd.testing.assert_frame_equal(later.labels(), trained.labels())


def test_a_saved_model_works_from_its_file(trained, tmp_path):
    (path := tmp_path / "model.json").write_text(trained.saved_model("m5").model_dump_json())
    columns = {"patient": "who", "time": "M"}
    spec = {"analysis": "assign", "job": str(path), "columns": columns}
    from_file = trajecta.run(spec, NEW.rename(columns={"RID": "who"}))
    pd.testing.assert_frame_equal(from_file.labels(), assign(trained, NEW, model="m5").labels())


def test_series_are_assigned_and_must_suit_the_model(trained):
    by_series = trajecta.run({"series": walks(20, 9), "evidence": False})
    pd.testing.assert_frame_equal(
        assign(by_series, series=walks(20, 9)).labels(), by_series.labels()
    )
    with pytest.raises(trajecta.InputError, match="1 channels"):
        assign(by_series, series={"a": [[1, 2]]})
    with pytest.raises(trajecta.InputError, match="fitted to a table"):
        assign(trained, series={"a": [1]})
