"""Spatial ICA. Data has a row for each volume and a column for each voxel."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from picard import picard

from trajecta.arrays import Floats
from trajecta.errors import InputError

GAUSSIAN_LOG_COSH = 0.3745672075
MAX_STEPS = 100
STRONG = 2  # standard deviations of a map


def _principal_maps(data: Floats, most: int) -> tuple[Floats, Floats]:
    """The leading spatial components at their own scale, and their lengths."""
    sizes, directions = np.linalg.eigh(data @ data.T)
    kept = np.flatnonzero(sizes > 1e-10 * sizes.max())[::-1][:most]
    return directions[:, kept].T @ data, np.sqrt(sizes[kept])


def _centred(data: Floats) -> Floats:
    data = data - data.mean(axis=0)
    return np.asarray(data - data.mean(axis=1, keepdims=True))


def group_maps(people: Iterable[Floats], count: int, seed: int) -> Floats:
    """Infomax on the group's principal components, which are updated one person at a time."""
    kept = None
    for data in people:
        maps, lengths = _principal_maps(_centred(data), int(1.5 * count))
        maps /= np.linalg.norm(lengths)  # every person weighs the same
        kept = maps if kept is None else _principal_maps(np.vstack([kept, maps]), 4 * count + 50)[0]
    assert kept is not None
    maps, lengths = _principal_maps(kept, count)
    if len(maps) < count:
        raise InputError(f"The images hold only {len(maps)} components.", field="regions.ica")
    white = maps / lengths[:, None] * np.sqrt(maps.shape[1])
    _, _, sources = picard(white, ortho=False, extended=False, whiten=False, random_state=seed)
    return np.asarray(sources * np.where((sources**3).sum(axis=1, keepdims=True) < 0, -1, 1))


def describe(maps: Floats, places: Floats, courses: list[Floats]) -> pd.DataFrame:
    """What helps to tell networks from artefacts. `places` has each voxel's coordinates."""
    scores = maps / maps.std(axis=1, keepdims=True)
    table = pd.DataFrame(places[scores.argmax(axis=1)], columns=["x", "y", "z"])
    lagged = sum((each[1:] * each[:-1]).sum(axis=0) for each in courses)
    table["voxels"] = (scores > STRONG).sum(axis=1)
    table["autocorrelation"] = lagged / sum((each**2).sum(axis=0) for each in courses)
    return table.reset_index(names="component")


def dual_regression(data: Floats, maps: Floats) -> Floats:
    """Its first stage: a person's time course for each map."""
    return np.asarray(_centred(data) @ np.linalg.pinv(maps - maps.mean(axis=1, keepdims=True)))


def guided(data: Floats, templates: Floats) -> tuple[Floats, Floats]:
    """GIG-ICA (Du and Fan 2013): time courses, and maps both independent and like the templates."""
    data, voxels = _centred(data), data.shape[1]
    white, lengths = _principal_maps(data, len(data))
    white *= np.sqrt(voxels) / lengths[:, None]
    templates = templates - templates.mean(axis=1, keepdims=True)
    if not (spreads := templates.std(axis=1, keepdims=True)).all():
        raise InputError(
            "A map of the template is flat within the brain.", field="regions.template"
        )
    maps = np.array(
        [_climb(white, likeness) @ white for likeness in templates / spreads @ white.T / voxels]
    )
    return data @ maps.T / voxels, maps


def _climb(white: Floats, likeness: Floats) -> Floats:
    """`likeness @ w` is the correlation of the map `w @ white` with its template."""

    def excess(w: Floats) -> float:
        y = w @ white
        return float(np.mean(np.logaddexp(y, -y)) - np.log(2) - GAUSSIAN_LOG_COSH)

    def merit(w: Floats) -> float:
        return float(np.arctan(balance * excess(w) ** 2) / np.pi + likeness @ w / 2)

    w, step = likeness / np.linalg.norm(likeness), 1.0
    balance = np.tan(np.pi / 2 * min(float(likeness @ w), 0.999)) / max(excess(w) ** 2, 1e-12)
    for _ in range(MAX_STEPS):
        gap = excess(w)
        slope = 2 * balance * gap / np.pi / (1 + (balance * gap**2) ** 2)
        gradient = slope * white @ np.tanh(w @ white) / white.shape[1] + likeness / 2
        size, before = np.linalg.norm(gradient), merit(w)
        while True:
            moved = w + step * gradient / size
            moved /= np.linalg.norm(moved)
            if ((moved - w) ** 2).sum() < 1e-5:
                return np.asarray(moved)
            if merit(moved) - before >= 0.02 * step * size:
                break
            step /= 2
        w = moved
    return np.asarray(w)
