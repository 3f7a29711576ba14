"""What jobs are estimated to take, beside what they do: python -m benchmarks.estimates [WORD]"""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import print_row
from tests import cohorts
from tests.examples import walks
from tests.harness import Embedded
from tests.scans import scans_zip
from trajecta.simulate.adni import STAGES, simulate_cohort
from trajecta.simulate.fluctuations import NETWORKS, simulate_fluctuations
from trajecta.simulate.states import simulate_states

COHORT = {"columns": {"patient": "RID", "time": "M"}, "biomarkers": ["Hippocampus", "MMSE"]}


def jobs(api):
    """Each as a function that gives its spec."""

    def scans(analysis, study, options):
        dataset = api.upload(scans_zip(*study))
        return {
            "analysis": f"connectivity_{analysis}",
            "dataset": dataset,
            "control": "control",
        } | options

    def states(size=(200, 200, 50), **options):
        return lambda: scans("states", simulate_states(*size), options)

    def cohort(patients, **options):
        return lambda: COHORT | {"dataset": api.upload(simulate_cohort(patients))} | options

    def large(patients, **options):
        visits = cohorts.simulate(patients, 5)[0]
        return lambda: cohorts.SPEC | {"dataset": api.upload(visits.to_pandas())} | options

    def series(count, length, **method):
        return lambda: {"series": walks(count, length), "methods": [method]}

    def assign(**options):
        def spec():
            earlier = api.run(cohort(2000, evidence=False, **options)())[-32:]
            return {
                "analysis": "assign",
                "job": earlier,
                "dataset": api.upload(simulate_cohort(100_000)),
            }

        return spec

    on_visits = {"representation": "visits"}
    yield "States by k-means", states()
    yield "States with 100 regions", states((100, 200, 100))
    yield "States from 200 starts", states(methods=[{"starts": 200}])
    yield "States by Ward", states(step=4, methods=[{"algorithm": "ward"}])
    yield "States by a mixture", states(methods=[{"algorithm": "gmm"}])
    yield "States by hidden Markov", states(methods=[{"algorithm": "hmm"}])
    yield "States by LEiDA", states(methods=[{"algorithm": "leida"}])
    yield "States of lasso windows", states(lasso=0.1, classify=None, step=4)
    yield (
        "States and tangent space",
        states((100, 200, 100), step=10, classify={"features": ["tangent"]}),
    )
    yield "States and concatenated windows", states(classify={"features": ["concatenated"]})
    yield (
        "Fluctuations",
        lambda: scans("fluctuations", simulate_fluctuations(30), {"networks": NETWORKS}),
    )
    yield "Trajectories of 8,000", cohort(8000)
    yield "Trajectories by linkage", cohort(12_000, methods=[{"algorithm": "hierarchical"}])
    yield "Trajectories from 100 starts", cohort(3000, methods=[{"starts": 100}])
    yield (
        "Trajectories by k-means from 200 starts",
        cohort(3000, methods=[{"algorithm": "kmeans", "starts": 200}]),
    )
    yield "Trajectories by a wide mixture", series(2000, 200, algorithm="gmm", **on_visits)
    yield "Trajectories of long series", series(400, 600, radius=None)
    yield "Trajectories of a million", large(1_000_000)
    yield (
        "Trajectories of a million by a mixture",
        large(1_000_000, methods=[{"algorithm": "gmm", **on_visits}]),
    )
    yield (
        "Trajectories by the adni preset",
        lambda: {
            "preset": "adni",
            "columns": COHORT["columns"],
            "diagnosis": {"column": "DX", "stages": STAGES},
            "dataset": api.upload(simulate_cohort(2400)),
        },
    )
    yield "Latent classes", cohort(3000, analysis="latent_classes")
    yield (
        "Latent classes from 500 starts",
        cohort(1000, analysis="latent_classes", methods=[{"starts": 500}]),
    )
    yield "Latent classes of 50,000", large(50_000, analysis="latent_classes")
    yield "Assigning by nearest patient", assign(methods=[{"algorithm": "hierarchical", "k": 3}])
    yield "Assigning to latent classes", assign(analysis="latent_classes")


def main(service, word=""):
    print_row(
        "Job", "Estimated s", "Core-seconds", "Estimated MB", "MB of its largest step", header=True
    )
    for name, spec in jobs(service.api):
        if word in name:
            job = service.api.run(spec())[-32:]
            lines = [json.loads(line) for line in service.logs().splitlines() if job in line]
            steps = [each for each in lines if each["message"] == "Step done"]
            [(seconds,)] = service.sql("SELECT seconds FROM jobs WHERE id = ?", job)
            largest = max(steps, key=lambda step: step["bytes"])
            sizes = (f"{largest[each] / 1e6:.0f}" for each in ("estimated_bytes", "bytes"))
            print_row(
                name, f"{seconds:.1f}", f"{sum(each['seconds'] for each in steps):.1f}", *sizes
            )


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        Embedded(Path(folder), threads=1, job_memory="2.5GB") as running,
    ):
        main(running, *sys.argv[1:])
