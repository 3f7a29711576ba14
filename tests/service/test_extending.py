"""A new model and a new distance, each one file and one registration, in a copy of the library."""

import io
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import trajecta
from tests.examples import SIMPLE, two_groups, walks
from tests.harness import Embedded, problem
from trajecta.simulate.states import as_zip, simulate_states

pytestmark = pytest.mark.slow

EXTENSIONS = Path(__file__).parents[1] / "extensions"
FUZZY = {"algorithm": "fuzzy", "fuzziness": 1.5}


def add(package, module, name, after):
    shutil.copy(EXTENSIONS / f"{module}.py", package)
    listing = (package / "__init__.py").read_text()
    listing = listing.replace(f"        {after},\n", f"        {after},\n        {name},\n")
    imported = f"from trajecta.{package.name}.{module} import {name}\n"
    listing = listing.replace("\nfrom trajecta.errors", f"\n{imported}from trajecta.errors")
    (package / "__init__.py").write_text(listing)


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extended")
    library = shutil.copytree(Path(trajecta.__file__).parent, folder / "code/trajecta")
    add(library / "models", "fuzzy", "FuzzyCMeans", after="SOM")
    add(library / "models", "weighted", "WeightedMedoids", after="SOM")
    add(library / "distances", "minkowski", "Minkowski", after="Cityblock")
    add(library / "distances", "slopes", "SlopeDTW", after="Cityblock")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(library.parent))
        with Embedded(folder) as service:
            yield service.api


def test_the_schema_shows_who_takes_their_options(api):
    schemas = api.get("/openapi.json").json()["components"]["schemas"]
    for suffix in ("Method", "StateMethod"):
        assert schemas[f"FuzzyCMeans{suffix}"]["properties"]["fuzziness"]["default"] == 2
        medoids = schemas[f"KMedoids{suffix}"]["properties"]
        assert "fuzziness" not in medoids
        assert medoids["power"]["x-distances"] == ["minkowski"]
    spec = {"series": {"a": [1], "b": [2]}}
    for method, message in (({"fuzziness": 3}, "kmedoids does not"), ({"power": 4}, "minkowski")):
        assert message in problem(api.post("/jobs", json=spec | {"methods": [method]}), 422)


@pytest.mark.parametrize(
    ("method", "words"),
    [
        (FUZZY | {"representation": "visits"}, "fuzzy c-means on .*fuzziness 1.5"),
        ({"representation": "minkowski", "power": 4}, "on Minkowski distances .*power 4"),
        ({"representation": "minkowski", "algorithm": "kmeans"}, "k-means on Minkowski"),
    ],
)
def test_they_reach_the_evidence_the_report_and_assign(api, method, words):
    spec = {"dataset": api.upload(two_groups(120)), "methods": [method | {"k": [2, 3]}]}
    job = api.run(SIMPLE | spec | {"evidence": True})
    evidence = api.get(f"{job}/result").json()["evidence"]
    assert (evidence["verdict"], evidence["stability"]["jaccard"]) == ("supported", [1, 1])
    assert re.search(words, api.get(f"{job}/report").text)
    new = {"dataset": api.upload(two_groups(120, seed=1)), "job": job.rpartition("/")[2]}
    placed = api.run({"analysis": "assign", "recluster": True, **new})
    assert api.labels(placed).equals(api.labels(job))
    assert api.get(f"{placed}/result").json()["validation"]["adjusted_rand_index"] == 1


@pytest.mark.parametrize("sampling", [{}, {"sample_size": 100}])
def test_a_rule_of_its_own_places_patients_in_the_job_and_in_assign(api, sampling):
    data = {"series": walks(300, 6)}

    def run(favour):
        methods = [{"algorithm": "weighted", "favour": favour, "k": 3}]
        return api.run(data | sampling | {"methods": methods})

    plain, job = run(0), run(1)
    placed = api.run(data | {"analysis": "assign", "job": job.rpartition("/")[2]})
    assert api.labels(placed).equals(api.labels(job))
    assert not api.labels(plain).equals(api.labels(job))
    assert "favouring large clusters" in api.get(f"{placed}/report").text


def test_the_distance_gets_its_option(api):
    series = np.random.default_rng(0).normal(size=(9, 4))
    spec = {"series": dict(zip("abcdefghi", series.tolist(), strict=True)), "scale": "none"}
    methods = [{"representation": "minkowski", "power": 4, "k": 2}]
    job = api.run(spec | {"methods": methods, "keep_distances": True})
    kept = np.load(io.BytesIO(api.get(f"{job}/distances").content))
    np.testing.assert_allclose(kept, pdist(series, "minkowski", p=4))


def test_an_elastic_distance_has_a_band_and_takes_unequal_lengths(api):
    series = {name: row[: 14 + at % 5] for at, (name, row) in enumerate(walks(40, 20).items())}
    elastic = {"representation": "slope_dtw", "slope_weight": 0, "k": 2}
    methods = [elastic, {"k": 2}, elastic | {"algorithm": "kmeans"}]
    job = api.run({"series": series, "methods": methods})
    ours, dtw, kmeans = api.get(f"{job}/result").json()["models"]
    assert ours["parameters"] == {"radius": 2, "slope_weight": 0, "starts": 10}
    assert ours["silhouette"] == pytest.approx(dtw["silhouette"])
    assert "no average of its own" in kmeans["reason"]
    placed = api.run({"analysis": "assign", "series": series, "job": job.rpartition("/")[2]})
    assert api.labels(placed).equals(api.labels(job))


def test_they_find_brain_states(api):
    methods = [FUZZY | {"k": 3}, {"algorithm": "kmedoids", "distance": "minkowski", "power": 4}]
    spec = {"analysis": "connectivity_states", "control": "control", "step": 5, "methods": methods}
    spec |= {"dataset": api.upload(as_zip(*simulate_states(16, 80, 8))), "classify": {"folds": 2}}
    result = api.get(f"{(job := api.run(spec))}/result").json()
    assert [states["k"] for states in result["states"]] == [3, 5]
    assert all(states["evidence"]["variance_ratio"] > 1 for states in result["states"])
    assert {row["algorithm"] for row in result["classification"]} == {"fuzzy", "kmedoids", None}
    assert "fuzziness 1.5" in api.get(f"{job}/report").text
