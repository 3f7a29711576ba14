"""Cohorts that are clustered on samples."""

import numpy as np
import pandas as pd
import pytest
from dtaidistance import dtw
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import silhouette_samples

import trajecta
from tests.examples import SIMPLE, two_groups, walks
from trajecta.distances import Euclidean
from trajecta.simulate.shapes import several_groups

VISITS = several_groups("shape", (550, 500, 450))
SAMPLED = SIMPLE | {"sample_size": 200}


@pytest.fixture
def room_for_400(monkeypatch):
    monkeypatch.setattr("trajecta.runner.available_memory", lambda: 800_000)


@pytest.mark.parametrize("representation", ["dtw", "visits", "polynomial"])
@pytest.mark.parametrize("algorithm", ["kmedoids", "kmeans"])
def test_samples_find_what_the_full_matrix_does(algorithm, representation):
    methods = {"methods": [{"algorithm": algorithm, "representation": representation, "k": [2, 3]}]}
    exact, sampled = (trajecta.run(spec | methods, VISITS) for spec in (SIMPLE, SAMPLED))
    assert (exact.cohort.sampling, sampled.cohort.sampling.size) == (None, 200)
    assert sampled.selected == exact.selected
    assert ari(sampled.labels().cluster, exact.labels().cluster) > 0.97
    assert sampled.model().silhouette == pytest.approx(exact.model().silhouette, abs=0.03)
    assert sampled.model().sizes == sampled.labels().cluster.value_counts().tolist()


def test_a_default_job_that_does_not_fit_runs_on_samples_and_says_so(room_for_400):
    result = trajecta.run(SIMPLE | {"evidence": True}, VISITS)
    assert result.cohort.sampling.model_dump() == {"samples": 5, "size": 400}
    assert ari(result.labels().cluster, VISITS.groupby("id").group.first()) > 0.97
    assert result.evidence.verdict == "supported"
    assert "5 samples of 400" in result.warnings[0]
    assert "5 random samples of 400" in result.report()
    assert result.table("patients").agreement.notna().all()


def test_everyone_gets_the_nearest_medoid_and_a_sample_a_silhouette(monkeypatch):
    monkeypatch.setattr("trajecta.analyses.trajectories.sampling.BATCH", 70)
    series = {name: row[: 5 + at % 4] for at, (name, row) in enumerate(walks(300, 8).items())}
    spec = {"series": series, "scale": "none", "sample_size": 100, "evidence": False}
    result = trajecta.run(spec | {"methods": [{"k": 4, "radius": None}]})
    rows, patients = [np.array(row) for row in series.values()], result.table("patients")
    medoids = [np.ravel(each) for each in result.saved_model().references]
    nearest = [np.argmin([dtw.distance(row, each) for each in medoids]) for row in rows]
    assert patients.cluster.tolist() == nearest
    scored = patients.dropna(subset="silhouette")
    square = dtw.distance_matrix_fast([rows[at] for at in scored.index], parallel=False)
    expected = silhouette_samples(square, scored.cluster, metric="precomputed")
    assert len(scored) == 100
    np.testing.assert_allclose(scored.silhouette, expected, atol=1e-5)


def test_threads_and_row_order_change_nothing_and_assign_gives_the_same_labels():
    result = trajecta.run(SAMPLED, VISITS, threads=1)
    again = trajecta.run(SAMPLED, VISITS.sample(frac=1, random_state=0), threads=3)
    assert result.models == again.models
    placed = trajecta.run({"analysis": "assign", "job": "it"}, VISITS, others={"it": result})
    pd.testing.assert_frame_equal(placed.labels(), result.labels())
    assert placed.unusual < 0.05 * 1500


def test_several_methods_and_sets_keep_their_order():
    visits = VISITS.assign(y=VISITS.x.where(VISITS.id < 150))
    methods = [
        {"k": [3, 2]},
        {"k": 2, "representation": "baseline"},
        {"k": 4, "algorithm": "kmeans"},
    ]
    spec = {"biomarkers": ["x", "y"], "biomarker_sets": "singles", "methods": methods}
    result = trajecta.run(SAMPLED | spec, visits)
    assert [bool(cohort.sampling) for cohort in result.cohorts] == [True, False]
    assert [(m.method, m.k) for m in result.models] == 2 * [(0, 2), (0, 3), (1, 2), (2, 4)]


def test_k_beyond_the_distinct_series_has_a_reason():
    visits = two_groups(400)
    result = trajecta.run(SAMPLED, visits.assign(x=visits.index // 5 % 2))
    assert result.model().sizes == [200, 200]
    assert all("number of distinct series" in model.reason for model in result.models[1:])


@pytest.mark.parametrize(
    ("change", "field", "alternative"),
    [
        ({"methods": [{}, {"algorithm": "hierarchical"}]}, "methods.1.algorithm", "kmedoids or"),
        (
            {"methods": [{"algorithm": "dbscan"}], "sample_size": 100},
            "methods.0.algorithm",
            "use k",
        ),
        ({"keep_distances": True}, "keep_distances", "Without keep_distances"),
        ({"sample_size": 500}, "sample_size", "room for 400"),
        ({"sample_size": 5000}, "sample_size", "room for 400"),
        ({"methods": [{"k": [*range(2, 30)]}]}, "methods", "fewer k"),
    ],
)
def test_what_cannot_work_on_samples_is_refused(room_for_400, change, field, alternative):
    with pytest.raises(trajecta.InputError, match=alternative) as refusal:
        trajecta.run(SIMPLE | change, VISITS, progress=lambda *_: pytest.fail("work began"))
    assert refusal.value.field == field


@pytest.mark.parametrize("algorithm", ["gmm", "kmeans", "som"])
def test_models_on_features_cluster_everyone_without_a_matrix(algorithm, monkeypatch):
    sizes, pairwise = [], Euclidean.pairwise
    monkeypatch.setattr(
        Euclidean, "pairwise", lambda *given: sizes.append(len(given[1])) or pairwise(*given)
    )
    truth = np.arange(150_000) % 3 == 0
    values = np.random.default_rng(0).normal(10 * truth)
    visits = pd.DataFrame({"id": np.arange(len(truth)), "t": 0, "x": values})
    method = {"algorithm": algorithm, "representation": "baseline", "k": 2}
    result = trajecta.run(SIMPLE | {"methods": [method], "min_visits": 1}, visits)
    assert (result.labels()["cluster"] == truth).mean() > 0.999
    assert max(sizes) == result.model().silhouette_sample == 10_000
    assert result.cohort.sampling is None
    assert len(result.saved_model().references) <= 225


def test_a_job_may_mix_models_on_samples_with_models_on_everyone(room_for_400):
    methods = [{"k": 2, "representation": "visits"}]
    methods += [{"algorithm": name, "k": 2, "representation": "visits"} for name in ("gmm", "som")]
    visits = two_groups(900)
    result = trajecta.run(SIMPLE | {"methods": methods, "evidence": True}, visits)
    assert [model.sizes for model in result.models] == [[450, 450]] * 3
    assert {model.silhouette_sample for model in result.models} == {400}
    for model in result.models:
        spec = {"analysis": "assign", "job": "first", "model": model.id}
        placed = trajecta.run(spec, visits, others={"first": result})
        pd.testing.assert_frame_equal(placed.labels(), result.labels(model.id))
