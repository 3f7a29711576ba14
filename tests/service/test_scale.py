"""A cohort whose matrix does not fit, on a real service."""

import pandas as pd
import pytest

import trajecta
from tests import cohorts
from tests.harness import problem


@pytest.mark.slow
def test_it_is_clustered_on_samples_by_several_steps(service, api):
    visits = cohorts.simulate(130_000, 3)[0].to_pandas()
    spec = cohorts.SPEC | {"methods": [{"k": 3, "starts": 2}], "evidence": False}
    given = spec | {"dataset": api.upload(visits)}
    refused = api.post("/jobs", json=given | {"methods": [{"algorithm": "hierarchical"}]})
    assert "use kmedoids or kmeans" in problem(refused, 422)

    result = api.get(f"{(job := api.run(given))}/result").json()
    assert result["cohort"]["sampling"] == {"samples": 5, "size": 3000}
    here = trajecta.run(spec | {"sample_size": 3000}, visits).labels()
    pd.testing.assert_series_equal(api.labels(job).cluster, here.cluster, check_dtype=False)
    ours = [line for line in service.logs().splitlines() if job[-32:] in line]
    assert sum("clustering samples" in line for line in ours) == 5
    assert sum("placing everyone" in line for line in ours) == 3  # one hands out the other two
