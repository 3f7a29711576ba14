"""The brain analyses on ABIDE, over HTTP: python -m benchmarks.abide"""

import io
import os
import tempfile
import zipfile
from pathlib import Path

import pandas as pd

from benchmarks.measure import peak_memory, timed
from tests.harness import Embedded


def zipped(folder):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for path in [folder / "participants.tsv", *(folder / "scans").iterdir()]:
            archive.write(path, path.relative_to(folder))
    return buffer.getvalue()


def networks(folder):
    regions = pd.read_csv(folder / "regions.csv")
    return {
        name: {"seed": part.column[part.seed].tolist(), "regions": part.column.tolist()}
        for name, part in regions.groupby("network")
        if part.seed.any()
    }


def main():
    data = Path(os.environ["TRAJECTA_REFERENCE_DATA"]) / "abide"
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder)) as service:
        api = service.api

        def run(spec):
            with peak_memory(service.family()) as peak:
                seconds, job = timed(
                    lambda: api.run(spec | {"dataset": dataset, "control": "control"})
                )
            result = api.get(f"{job}/result").json()
            print(
                f"{spec['analysis']}: {seconds:.0f} s, {peak[0] / 1e9:.1f} GB", result["warnings"]
            )
            return result

        seconds, dataset = timed(lambda: api.upload(zipped(data)))
        print(f"Upload: {seconds:.1f} s")
        for row in run({"analysis": "connectivity_states"})["classification"]:
            print(row["features"], *(f"{x:.3f}" for x in (row["auc"], *row["auc_interval"])))
        spec = {"analysis": "connectivity_fluctuations", "validation": "by_site"}
        for row in run(spec | {"networks": networks(data)})["contrasts"]:
            print(row["measure"], *(f"{x:.3f}" for x in (row["auc"], *row["auc_interval"])))


if __name__ == "__main__":
    main()
