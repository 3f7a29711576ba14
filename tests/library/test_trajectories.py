import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import trajecta
from tests.examples import PBC, PBC_EXPECTED, SIMPLE, read_ucr, two_groups, walks
from trajecta.simulate.adni import simulate_cohort


def test_pbcseq(reference):
    result = trajecta.run(PBC_EXPECTED, reference / "cohorts/pbcseq.csv")
    assert (result.cohort.included, result.cohort.excluded) == (228, {"too_few_visits": 84})
    assert result.model().sizes == [121, 107]
    assert result.model().silhouette == pytest.approx(0.379, abs=5e-4)


@pytest.mark.parametrize(
    ("file", "patient", "time", "biomarkers", "timeline", "included"),
    [
        (
            "pbcseq.csv",
            "id",
            "day",
            PBC["biomarkers"],
            365.25 * np.array([0, 0.5, 1, 2, 3, 4, 5]),
            259,
        ),
        ("paquid.csv", "ID", "age", ["MMSE"], [0, 2.07, 4.17, 6.63, 8.87, 11.48], 336),
        ("aids.csv", "patient", "obstime", ["CD4"], [0, 2, 6, 12], 313),
    ],
)
def test_automatic_timelines(reference, file, patient, time, biomarkers, timeline, included):
    spec = {"columns": {"patient": patient, "time": time}, "biomarkers": biomarkers}
    result = trajecta.run(spec, reference / "cohorts" / file)
    assert result.cohort.timeline[biomarkers[0]] == pytest.approx(timeline, rel=0.02)
    assert result.cohort.included == included


@pytest.mark.parametrize(("name", "k", "expected"), [("Trace", 4, 0.666), ("CBF", 3, 0.810)])
def test_ucr(reference, name, k, expected):
    values, truth = read_ucr(reference, name)
    series = {str(i): row for i, row in enumerate(values.tolist())}
    spec = {"series": series, "scale": "per_series", "methods": [{"k": k, "radius": None}]}
    spec["evidence"] = False
    assert ari(truth, trajecta.run(spec).labels().cluster) == pytest.approx(expected, abs=1e-3)


def test_recovers_the_simulated_groups():
    visits = simulate_cohort(500, seed=3)
    spec = {"columns": {"patient": "RID", "time": "M"}, "biomarkers": ["ABETA", "TAU"]}
    labels = trajecta.run(spec, visits).labels()
    assert (labels.cluster.isna() == labels.excluded.notna()).all()
    placed = labels.dropna(subset="cluster")
    truth = visits.groupby("RID").group.first()[placed.patient.astype(int)]
    assert ari(truth, placed.cluster) > 0.95
    pd.testing.assert_frame_equal(visits, simulate_cohort(500, seed=3))


def test_row_order_and_threads_change_nothing():
    visits = simulate_cohort(700)
    methods = [{}, {"algorithm": "hierarchical"}, {"algorithm": "dbscan"}]
    spec = {
        "columns": {"patient": "RID", "time": "M"},
        "biomarkers": ["WholeBrain"],
        "methods": methods,
        "evidence": False,
    }
    first = trajecta.run(spec, visits, threads=1)
    second = trajecta.run(spec, visits.sample(frac=1, random_state=0), threads=3)
    assert first.models == second.models
    for model in first.models:
        pd.testing.assert_frame_equal(first.labels(model.id), second.labels(model.id))


def test_unscaled_series_have_the_distances_of_the_kernel():
    series = {name: values[: 5 + i] for i, (name, values) in enumerate(walks(12, 20).items())}
    spec = {"series": series, "scale": "none", "methods": [{"radius": 2}], "keep_distances": True}
    result = trajecta.run(spec)
    assert result.labels().patient.tolist() == list(series)
    np.testing.assert_array_equal(result.distances(), trajecta.dtw_distances([*series.values()], 2))


def test_an_outlier_split_is_not_selected_unless_it_is_all_there_is():
    visits = two_groups(60)
    visits.loc[visits.id == "p7", "x"] += 40
    outlier = {"algorithm": "hierarchical", "k": 2}
    result = trajecta.run(SIMPLE | {"methods": [outlier, {"k": 2}]}, visits.query("id != 'p0'"))
    assert [model.admissible for model in result.models] == [False, True]
    assert result.models[0].silhouette > result.models[1].silhouette
    assert result.selected == "m2"
    alone = trajecta.run(SIMPLE | {"methods": [outlier]}, visits)
    assert alone.selected == "m1"
    assert "cluster 1 has only 1 of 60" in alone.warnings[0]


def test_nothing_is_selected_without_two_clusters():
    result = trajecta.run(SIMPLE | {"methods": [{"algorithm": "dbscan", "eps": 99}]}, two_groups())
    assert result.selected is None
    assert set(result.labels().cluster) == {0}


def test_progress_rises_from_the_start_to_near_the_end():
    seen = []
    trajecta.run(
        {"series": walks(150, 100)}, progress=lambda share, _: seen.append(share), threads=1
    )
    assert len(set(seen)) > 10
    assert (seen[0], 0.9 < seen[-1] < 1) == (0, True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"biomarker": ["x"]}, "Did you mean 'biomarkers'"),
        ({"methods": [{"algoritm": "dbscan"}]}, "methods.0.algoritm.*'algorithm'"),
        ({"methods": [{"algorithm": "kmedoid"}]}, "Did you mean 'kmedoids'"),
        ({"methods": [{"algorithm": "dbscan", "k": 2}]}, "dbscan does not take k"),
        ({"methods": [{"k": 1}]}, "methods.0.k: "),
        ({"biomarkers": ["xx"]}, "no column 'xx'. Did you mean 'x'"),
        ({"biomarkers": ["id"]}, "'id' has text .* row 1"),
        ({"transform": {"y": "log"}}, "'y' is not among the biomarkers"),
        ({"timeline": [0, 12, 6]}, "must increase"),
        ({"timeline": [0, 6]}, "fewer points than min_visits"),
        ({"timeline": [100, 101, 102]}, "40 excluded as visits_outside_timeline"),
        ({"fill": "model", "fill_baseline": "cohort_mean"}, "belongs to carry_forward"),
        ({"covariates": ["t", {"column": "t"}]}, "listed twice"),
        ({"columns": None}, "needs columns"),
        ({"series": {"a": [1]}, "biomarkers": None}, "given twice"),
    ],
)
def test_mistakes_are_named(change, message):
    with pytest.raises(trajecta.InputError, match=message):
        trajecta.run(SIMPLE | change, two_groups())


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"series": {"a": [1, 2], "b": [1, None]}}, "Series 'b'.*missing"),
        ({"series": {"a": [1, 2], "b": [1, 3]}, "min_visits": 2}, "does not apply to series"),
        (
            {"series": {"a": [1], "b": [1], "c": [2], "d": [2]}, "methods": [{"k": 3}]},
            "k = 3 exceeds the number of distinct series",
        ),
        ({}, "Give the data"),
    ],
)
def test_mistakes_with_series_are_named(spec, message):
    with pytest.raises(trajecta.InputError, match=message):
        trajecta.run(spec)


def test_a_result_can_be_passed_between_processes():
    result = trajecta.run(SIMPLE, two_groups(), progress=lambda *_: None)
    passed = pickle.loads(pickle.dumps(result))
    assert passed.spec == result.spec
    assert passed.labels().equals(result.labels())
