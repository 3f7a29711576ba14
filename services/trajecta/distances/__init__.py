"""Distances between series, or between vectors of features.

To add one, subclass `Distance` or `ElasticDistance` in a module here, and list it in `DISTANCES`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from trajecta.arrays import Floats
from trajecta.control import Control
from trajecta.distances.base import Distance
from trajecta.distances.cityblock import Cityblock
from trajecta.distances.correlation import Correlation
from trajecta.distances.dtw import ADTW, DTW
from trajecta.distances.edit import MSM, TWE
from trajecta.distances.euclidean import Euclidean
from trajecta.distances.shape import SBD
from trajecta.distances.soft_dtw import SoftDTW
from trajecta.errors import InputError, suggest
from trajecta.series import Times, pack, pack_times

DISTANCES: dict[str, type[Distance]] = {
    distance.name: distance
    for distance in (
        DTW,
        ADTW,
        MSM,
        TWE,
        SoftDTW,
        SBD,
        Euclidean,
        Correlation,
        Cityblock,
    )
}


def make_distance(name: str, options: Mapping[str, Any]) -> Distance:
    if name not in DISTANCES:
        raise InputError(f"Unknown distance. {suggest(str(name), DISTANCES)}", field="distance")
    return DISTANCES[name].from_options(options)


def pairwise_distances(
    series: ArrayLike | Sequence[ArrayLike],
    distance: str = "dtw",
    radius: int | None = None,
    threads: int | None = None,
    times: Times = None,
    **options: Any,
) -> Floats:
    """The distances between all pairs of series.

    Parameters
    ----------
    series : array of shape (n, length) or (n, length, channels), or a list of series
        With an elastic distance, such as DTW, the series of a list may differ in length.
    distance : str
        "dtw", "adtw", "msm", "twe", "soft_dtw", "sbd", "euclidean", "cityblock" or "correlation".
    radius : int or None
        How many steps an elastic distance may shift a value. It is widened by the difference in
        length, and None means no limit.
    threads : int or None
        By default all cores.
    times : optional
        For TWE, the time of each point: one list for all series, or a list for each.
    **options
        Any others that the distance takes.

    Returns
    -------
    array of shape (n (n - 1) / 2,)
        In the condensed order of SciPy's `pdist`. It takes 4 n² bytes.

    Examples
    --------
    >>> pairwise_distances([[0, 0, 3, 0], [0, 3, 0, 0], [0, 4]], radius=1).round(2)
    array([0.  , 4.12, 5.  ])
    """
    packed = pack(series)
    chosen = make_distance(distance, {"radius": radius, **options}).for_series(packed)
    return chosen.pairwise(
        chosen.items(packed, pack_times(times, packed)), Control.with_threads(threads)
    )


def dtw_distances(
    series: ArrayLike | Sequence[ArrayLike], radius: int | None = None, threads: int | None = None
) -> Floats:
    """Short for `pairwise_distances` with DTW."""
    return pairwise_distances(series, "dtw", radius, threads)
