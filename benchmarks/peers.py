"""aeon, tslearn, wildboar and tsdistances, which need an environment of their own.

`call` runs a function of this file there. The environment is made from peers.txt on first use.
"""

import json
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
ENVIRONMENT = HERE.parent / ".venv/peers"


def call(function, **arguments):
    """Arguments and answer travel as JSON."""
    uv, python = [sys.executable, "-m", "uv", "--quiet"], ENVIRONMENT / "bin/python"
    if not python.exists():
        # The last for which tsdistances has a build.
        subprocess.run([*uv, "venv", "--python", "3.14", ENVIRONMENT], check=True)
    subprocess.run([*uv, "pip", "install", "-p", python, "-r", HERE / "peers.txt"], check=True)
    given = json.dumps(arguments, default=np.ndarray.tolist)
    command = [python, "-P", __file__, function.__name__]
    return json.loads(subprocess.check_output(command, input=given, text=True).splitlines()[-1])


def distances(series, radius):
    """Each library's seconds a pair on one thread, and its distances among the first five series.

    A library gets only as many of the series as keep it busy for about a second.
    """
    from aeon.distances import dtw_pairwise_distance
    from tsdistances import dtw_distance
    from tslearn.metrics import cdist_dtw
    from wildboar.distance import pairwise_distance

    series = [np.array(each).reshape(len(each), -1) for each in series]
    length, channels = series[0].shape
    alike = all(len(each) == length for each in series)

    def share(steps):
        return 1.0 if radius is None else (radius + steps) / length

    def for_aeon(some):
        return np.array([x.T for x in some]) if alike else [x.T.copy() for x in some]

    libraries = {
        "aeon": lambda some: dtw_pairwise_distance(for_aeon(some), window=share(0.5)) ** 0.5,
        "tslearn": lambda some: cdist_dtw(some, sakoe_chiba_radius=radius),
    }
    if channels == 1 and alike:  # wildboar warps channels one by one; tsdistances takes only one
        libraries["wildboar"] = lambda some: pairwise_distance(
            np.array(some)[:, :, 0], metric="dtw", metric_params={"r": share(1.5 * bool(radius))}
        )
        libraries["tsdistances"] = lambda some: np.sqrt(
            dtw_distance(np.array(some)[:, :, 0], band=share(0), par=False)
        )
    return _time_pairs(libraries, series)


def _time_pairs(libraries, series):
    found = {}
    for name, square in libraries.items():
        first, count, seconds = square(series[:5])[np.triu_indices(5, 1)], 4, 0
        while seconds < 0.5 and count < len(series):
            count, started = min(2 * count, len(series)), time.perf_counter()
            square(series[:count])
            seconds = time.perf_counter() - started
        found[name] = {"seconds": seconds / (count * (count - 1) / 2), "first": first.tolist()}
    return found


def elastic(series, distance):
    """As `distances`, for one of the others without a band. Series are (n, length, channels)."""
    import aeon.distances
    import tsdistances
    from tslearn.metrics import cdist_soft_dtw_normalized
    from wildboar.distance import pairwise_distance

    series = np.array(series).transpose(0, 2, 1).copy()
    power = 0.5 if distance == "adtw" else 1
    libraries = {
        "aeon": lambda x: getattr(aeon.distances, f"{distance}_pairwise_distance")(x) ** power
    }
    if series.shape[1] == 1 and distance != "soft_dtw":
        function = getattr(tsdistances, f"{distance.replace('sbd', 'sb')}_distance")
        libraries["tsdistances"] = lambda x: np.array(function(x[:, 0], par=False)) ** power
    # wildboar takes channels one by one, which is right for MSM alone.
    if distance == "msm" or (series.shape[1] == 1 and distance in ("twe", "adtw")):
        libraries["wildboar"] = lambda x: x.shape[1] * pairwise_distance(x, metric=distance)
    found = _time_pairs(libraries, series)
    if distance == "soft_dtw":  # aeon is timed on soft-DTW itself, which is less work
        square = cdist_soft_dtw_normalized(series[:5].transpose(0, 2, 1))
        found["aeon"]["first"] = square[np.triu_indices(5, 1)].tolist()
    return found


def kmeans(library, sets, seeds):
    """The seconds and labels for each set and seed, of k-Shape or KASBA on one thread."""
    from aeon.clustering import KASBA
    from threadpoolctl import threadpool_limits
    from tslearn.clustering import KShape

    model = KShape if library == "tslearn" else KASBA
    with threadpool_limits(1):
        return [
            _time_fits(lambda seed, k=k: model(n_clusters=k, random_state=seed), series, seeds)
            for series, k in sets
        ]


def _time_fits(model, series, seeds):
    """After compiling."""
    series, runs = np.array(series), []
    model(0).fit(series[:30])
    for seed in seeds:
        started = time.perf_counter()
        labels = model(seed).fit(series).labels_
        runs.append((time.perf_counter() - started, labels.tolist()))
    return runs


def barycentres(library, series, k, seeds, threads):
    """The seconds and labels of one start of k-means for each seed."""
    import aeon.clustering
    import tslearn.clustering

    def model(seed):
        common = {"n_clusters": k, "n_init": 1, "random_state": seed, "n_jobs": threads}
        if library == "tslearn":
            return tslearn.clustering.TimeSeriesKMeans(metric="dtw", **common)
        return aeon.clustering.TimeSeriesKMeans(distance="dtw", **common)

    return _time_fits(model, series, seeds)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(globals()[sys.argv[1]](**json.load(sys.stdin))))
