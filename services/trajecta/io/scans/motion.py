"""A scan's head motion, and the volumes that an earlier program censored for it."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from trajecta.arrays import Bools, Floats
from trajecta.errors import InputError
from trajecta.io.scans import names
from trajecta.io.scans.archive import Archive
from trajecta.io.scans.courses import read_courses
from trajecta.io.summary import loosely

DISPLACEMENT = "framewise_displacement"
SHIFTS, TURNS = ["trans_x", "trans_y", "trans_z"], ["rot_x", "rot_y", "rot_z"]
HEAD_RADIUS = 50  # mm, on which a rotation is a displacement (Power et al. 2012)


class Motion(NamedTuple):
    """From each volume's predecessor to it. NaN where that is not known."""

    displacement: Floats  # mm
    translation: Floats  # mm, summed over the axes
    rotation: Floats  # degrees, likewise

    @classmethod
    def of(cls, columns: Mapping[str, Floats], volumes: int) -> Motion:
        """From columns under fMRIPrep's names."""

        def change(axes: list[str]) -> Floats:
            values = [columns.get(axis, np.full(volumes, np.nan)) for axis in axes]
            return np.asarray(np.abs(np.diff(values, prepend=np.nan)).sum(axis=0))

        shift, turn = change(SHIFTS), change(TURNS)
        # XCP-D can filter out breathing, and then censors by that.
        stated = columns.get(f"{DISPLACEMENT}_filtered", columns.get(DISPLACEMENT))
        return cls(
            shift + HEAD_RADIUS * turn if stated is None else stated, shift, np.degrees(turn)
        )


def beside(archive: Archive, scan: PurePosixPath, *endings: str) -> PurePosixPath | None:
    """The first such file of the same run."""
    paths = (scan.with_name(f"{names.source(scan)}_{ending}.tsv") for ending in endings)
    return next(filter(None, map(archive.find, paths)), None)


def confounds_file(archive: Archive, scan: PurePosixPath) -> PurePosixPath | None:
    # fMRIPrep called them regressors until version 20.2.
    return beside(archive, scan, "desc-confounds_timeseries", "desc-confounds_regressors")


def motion_file(archive: Archive, scan: PurePosixPath) -> PurePosixPath | None:
    return beside(archive, scan, "motion", "desc-filtered_motion") or confounds_file(archive, scan)


def read_motion(archive: Archive, path: PurePosixPath) -> Motion:
    """Without a header: displacements alone, SPM's rp_*.txt or FSL's .par."""
    matrix, header = _read(archive, path)
    if matrix.shape[1] == 1:
        header = [DISPLACEMENT]
    elif not header and matrix.shape[1] == 6 and path.name.startswith("rp_"):
        header = SHIFTS + TURNS
    elif not header and matrix.shape[1] == 6 and path.suffix == ".par":
        header = TURNS + SHIFTS
    motion = Motion.of(dict(zip(header, matrix.T, strict=False)), len(matrix))
    if np.isnan(motion.displacement).all():
        raise InputError(f"{path.name} needs a column {DISPLACEMENT}, or trans_x to rot_z.")
    return motion


def censored_by_xcpd(archive: Archive, scan: PurePosixPath) -> Bools | None:
    if (path := beside(archive, scan, "outliers")) is None:
        return None
    matrix, header = _read(archive, path)
    return np.asarray(matrix[:, header.index("denoising") if "denoising" in header else 0] > 0)


def _read(archive: Archive, path: PurePosixPath) -> tuple[Floats, list[str]]:
    try:
        found = read_courses(archive.read(path))
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    return found.matrix, [loosely(name) for name in found.names or []]


def with_gaps(matrix: Floats, censored: Bools) -> Floats:
    """XCP-D leaves censored volumes out or interpolates them. Either way they become empty."""
    if len(matrix) not in (len(censored), (~censored).sum()):
        raise InputError("The file of outliers does not have the volumes of the time courses.")
    whole = np.full((len(censored), matrix.shape[1]), np.nan)
    whole[~censored] = matrix[~censored] if len(matrix) == len(censored) else matrix
    return whole
