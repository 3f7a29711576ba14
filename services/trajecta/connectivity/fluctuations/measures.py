"""One person's features for one network."""

import numpy as np

from trajecta.arrays import Floats
from trajecta.connectivity.fluctuations.hoeffding import in_windows


def measure(seed: Floats, regions: Floats, lengths: list[int]) -> dict[tuple[str, int], float]:
    """By measure and window length, which is 0 for the whole scan. Regions are columns.

    Regions that are constant throughout are left out. With none left, or with a constant seed,
    there are no features.
    """
    regions = regions[:, np.ptp(regions, axis=0) > 0]
    if not regions.size or np.ptp(seed) == 0:
        return {}
    found = {("static", 0): float(in_windows(seed[None], regions.T[None]).mean())}
    for length in lengths:
        used = len(seed) // length * length
        x = seed[:used].reshape(-1, length)
        ys = regions[:used].reshape(len(x), length, -1).transpose(0, 2, 1)
        for name, values in (
            ("phi2", in_windows(x, ys)),
            ("pearson", (_unit(ys) @ _unit(x)[:, :, None])[:, :, 0]),
        ):
            found[name, length] = float(values.mean(axis=1).std(ddof=1))
    return found


def _unit(values: Floats) -> Floats:
    centred = values - values.mean(axis=-1, keepdims=True)
    norms = np.linalg.norm(centred, axis=-1, keepdims=True)
    return np.asarray(centred / np.where(np.ptp(values, axis=-1, keepdims=True) > 0, norms, np.inf))
