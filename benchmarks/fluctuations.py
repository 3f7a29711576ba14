"""Φ² and despiking against vectorised NumPy, and the memory of extraction.

python -m benchmarks.fluctuations
"""

import math
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

import trajecta
from benchmarks.measure import print_machine, ratio, timed
from tests.harness import Embedded
from tests.images import image_zip, planted_images
from trajecta.connectivity.despike import despike
from trajecta.simulate.fluctuations import NETWORKS, simulate_fluctuations
from trajecta.simulate.states import as_zip


def numpy_phi2(x, ys):
    """The published estimator, for data without ties."""
    n = len(x)
    u, v = ((values.argsort(axis=-1).argsort(axis=-1) + 1) / n for values in (x, ys))
    j, c = np.arange(1, n + 1), ((n - 1) * (2 * n - 1) / (6 * n**2)) ** 2
    pairs = 1 - np.maximum(v[:, :, None], v[:, None, :])
    a = pairs.reshape(len(ys), -1) @ (1 - np.maximum.outer(u, u)).ravel() / n**2
    b = (1 - v**2 - (1 - v) / n) @ (1 - u**2 - (1 - u) / n) / (2 * n)
    d = ((1 - j / n) ** 2 * (2 * j - 1)).sum() / n**2 + c
    return (a - b + c) / (d - 2 / n * (((n * (n - 1) - j * (j - 1)) / (2 * n**2)) ** 2).sum())


def numpy_despike(courses, threshold):
    g = np.array([1 + 3**0.5, 3 + 3**0.5, 3 - 3**0.5, 1 - 3**0.5]) / 8
    h, levels = g[::-1] * [1, -1, 1, -1], range(math.ceil(math.log2(len(courses))) - 1)

    def convolve(taps, signal, stride):
        return sum(tap * np.roll(signal, at * stride, axis=0) for at, tap in enumerate(taps))

    def near(marks, steps=(-2, -1, 0, 1, 2)):
        return np.logical_or.reduce([np.roll(marks, step, axis=0) for step in steps])

    smooth, details = np.vstack([courses, courses[::-1]]), []
    for level in levels:
        details.append(convolve(h, smooth, 2**level))
        smooth = convolve(g, smooth, 2**level)
    aligned = [np.roll(each, 1 - 3 * 2**level, axis=0) for level, each in enumerate(details)]
    for sign in (1, -1):
        marks = []
        for a in (sign * each for each in aligned):
            high, low = (f(a, 5, axis=0, mode="wrap") for f in (maximum_filter1d, minimum_filter1d))
            marks.append((a > threshold) & ((a >= high / 2) | (low >= 0)))
        for level in levels:
            support = near(marks[level], (-2, -1, 1, 2)) & (level != 1)
            for other in {level - 1, level + 1 if level != 1 else 0} & set(levels):
                support |= near(marks[other])
            confirmed = marks[level] & support
            marks[level] = confirmed if level == 1 else marks[level]
            details[level][np.roll(confirmed, 3 * 2**level - 1, axis=0)] = 0
    for level in reversed(levels):
        smooth = convolve(h, details[level], -(2**level)) + convolve(g, smooth, -(2**level))
    return smooth[: len(courses)]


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
