"""The brain analyses on ABIDE, over HTTP: python -m benchmarks.abide [features]"""

import io
import os
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from benchmarks.measure import peak_memory, timed
from tests.harness import Embedded

STATES = {"analysis": "connectivity_states"}


def zipped(folder):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for path in [
            folder / "participants.tsv",
            folder / "regions.csv",
            *(folder / "scans").iterdir(),
        ]:
            archive.write(path, path.relative_to(folder))
    return buffer.getvalue()


def figures(row):
    return "{:.3f} ({:.2f} to {:.2f})".format(row["auc"], *row["auc_interval"])


def default_jobs(run):
    for row in run(STATES)["classification"]:
        print(row["features"], figures(row))
    spec = {"analysis": "connectivity_fluctuations", "validation": "by_site"}
    for row in run(spec | {"networks": ["SN", "DMN", "EN", "MN", "VN"]})["contrasts"]:
        print(row["measure"], figures(row))


def further_features(run):
    def areas(seed=0, methods=({"algorithm": "hmm"},), **options):
        rows = run(STATES | {"seed": seed, "methods": methods, "classify": options})[
            "classification"
        ]
        return {(row["algorithm"], row["features"]): round(row["auc"], 3) for row in rows}

    for options in ({}, {"combat": True}):
        seeds = [areas(seed, features=["tangent"], **options) for seed in range(5)]
        for kind in ("tangent", "static"):
            print(options, kind, found := [each[None, kind] for each in seeds], np.mean(found))
    print("A site left out", areas(features=["tangent"], folds="by_site"))
    methods = [{}, {"algorithm": "hmm"}, {"algorithm": "leida"}]
    print(areas(0, methods, features=["betas", "statistics", "meta_states", "concatenated"]))


def main(which="jobs"):
    data = Path(os.environ["TRAJECTA_REFERENCE_DATA"]) / "abide"
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder)) as service:
        api = service.api

        def run(spec):
            with peak_memory(service.family) as peak:
                seconds, job = timed(
                    lambda: api.run(spec | {"dataset": dataset, "control": "control"})
                )
            print(f"{spec['analysis']}: {seconds:.0f} s, {peak[0] / 1e9:.1f} GB")
            return api.get(f"{job}/result").json()

        seconds, dataset = timed(lambda: api.upload(zipped(data)))
        print(f"Upload: {seconds:.1f} s")
        {"jobs": default_jobs, "features": further_features}[which](run)


if __name__ == "__main__":
    main(*sys.argv[1:])
