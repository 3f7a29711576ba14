"""Φ² and despiking against vectorised NumPy, and the memory of extraction.

python -m benchmarks.fluctuations
"""

import tempfile
import tracemalloc
from pathlib import Path

import numpy as np

import trajecta
from benchmarks.measure import print_machine, ratio, timed
from tests.harness import Embedded
from tests.images import image_zip, planted_images
from tests.oracles import numpy_despike, numpy_phi2
from trajecta.connectivity.despike import despike
from trajecta.simulate.fluctuations import NETWORKS, simulate_fluctuations
from trajecta.simulate.states import as_zip


def extraction_peak(people):
    spec = {"analysis": "connectivity_states", "control": "control", "regions": {"ica": 4}}
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "scans.zip").write_bytes(image_zip(planted_images(people, 32)[0]))
        tracemalloc.start()
        trajecta.run(spec | {"classify": None}, path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return peak


def on_the_simulator():
    spec = {"analysis": "connectivity_fluctuations", "control": "control", "networks": NETWORKS}
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder)) as service:
        spec["dataset"] = service.api.upload(as_zip(*simulate_fluctuations()))
        seconds, job = timed(lambda: service.api.run(spec | {"validation": "cross_site"}))
        for each in service.api.get(f"{job}/result").json()["contrasts"]:
            best = each["ranking"][0]
            print(
                *each["groups"],
                each["measure"],
                f"{each['auc']:.3f}",
                best["networks"],
                best["window"],
            )
    print(f"The simulated study across sites, over HTTP: {seconds:.0f} s")


def main():
    print_machine()
    rng = np.random.default_rng(0)
    for n in (15, 25):
        x, ys = rng.normal(size=n), rng.normal(size=(20_000, n))
        ours, found = timed(lambda x=x, ys=ys: trajecta.hoeffding_phi2(x, ys), 20)
        theirs, expected = timed(lambda x=x, ys=ys: numpy_phi2(x, ys), 5)
        np.testing.assert_allclose(found, expected, atol=1e-10)
        print(f"Φ², 20,000 voxels of {n} samples: {ratio(theirs, ours)}")
    courses = 1000 + rng.normal(0, 4, (200, 20_000)) + 60 * (rng.random((200, 20_000)) < 0.01)
    ours, found = timed(lambda: despike(courses, np.full(20_000, 10.0)), 3)
    theirs, expected = timed(lambda: numpy_despike(courses, 10))
    np.testing.assert_allclose(found, expected, atol=1e-8)
    print(f"Despiking, 20,000 voxels of 200 samples: {ratio(theirs, ours)}")
    extraction_peak(2)  # imports
    for people in (4, 16):
        print(f"Group ICA of {people} people: a peak of {extraction_peak(people) / 1e6:.0f} MB")
    on_the_simulator()


if __name__ == "__main__":
    main()
