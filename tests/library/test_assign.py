import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import trajecta
from tests.examples import walks
from trajecta.simulate.adni import simulate_cohort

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


@pytest.fixture(scope="module")
def trained():
    spec = {
        "columns": {"patient": "RID", "time": "M"},
        "biomarkers": ["ABETA", "TAU"],
        "transform": {"TAU": "log"},
        "fill_baseline": "cohort_mean",
        "methods": METHODS,
        "diagnosis": {"column": "DX", "stages": ["CN", "MCI", "Dementia"]},
        "evidence": False,
    }
    return trajecta.run(spec, OLD)


def assign(trained, data=None, **options):
    return trajecta.run({"analysis": "assign", "job": "j", **options}, data, others={"j": trained})


@pytest.mark.parametrize("model", [f"m{number + 1}" for number in range(len(METHODS))])
def test_training_patients_get_their_own_labels_whoever_else_is_there(trained, model):
    everyone = assign(trained, OLD, model=model)
    pd.testing.assert_frame_equal(everyone.labels(), trained.labels(model))
    expected = everyone.table("patients").iloc[[7]].reset_index(drop=True)
    alone = assign(trained, OLD[OLD.RID.astype(str) == expected.patient[0]], model=model)
    pd.testing.assert_frame_equal(alone.table("patients"), expected, check_exact=True)


def test_a_held_out_half_gets_its_groups_without_any_outcome(trained):
    result = assign(trained, NEW, model="m1", recluster=True)
    patients = result.table("patients")
    assert (
        ari(VISITS.groupby("RID").group.first()[patients.patient.astype(int)], patients.cluster)
        > 0.95
    )
    assert result.validation.adjusted_rand_index > 0.95
    assert patients.unusual.mean() < 0.06
    assert patients.margin.between(0, 1).all()


def test_patients_unlike_every_cluster_are_flagged(trained):
    result = assign(trained, NEW.assign(ABETA=NEW.ABETA * 10))
    assert result.table("patients").unusual.all()
    assert "units" in result.warnings[0]


def test_a_patient_with_too_few_visits_gets_a_reason(trained):
    assert assign(trained, NEW.dropna()[:1]).labels().excluded.tolist() == ["too_few_visits"]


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
