"""One person's image at a time: smoothing, masks, seeds and atlases, through nilearn."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import nibabel
import numpy as np
from nilearn import image

from trajecta.arrays import Bools, Floats, Singles
from trajecta.connectivity.cleaning import clean, kept_samples
from trajecta.connectivity.options import Cleaning, ScansSpec
from trajecta.errors import InputError
from trajecta.io import limits
from trajecta.io.scans.archive import Archive
from trajecta.io.scans.dataset import ImageFile
from trajecta.io.scans.images import is_in_own_space
from trajecta.io.scans.motion import DISPLACEMENT, SHIFTS, TURNS, Motion
from trajecta.io.tables.reading import read_table
from trajecta.io.tables.table import Table

USUAL_CONFOUNDS = [*SHIFTS, *TURNS, "white_matter", "csf"]


@dataclass
class Volume:
    """`usable` marks the voxels that vary and are never NaN; the others count as outside."""

    affine: Floats
    data: Singles
    usable: Bools
    clean: Callable[[Floats], Floats]  # by this person's confounds and TR
    kept: Bools  # for each sample that is left after cleaning, whether it is not censored
    motion: Motion | None  # from fMRIPrep's confounds

    @property
    def is_empty(self) -> bool:
        """Such a person gets constant time courses, and so is left out like any without signal."""
        return not self.usable.any()

    def courses(self, voxels: Bools, what: str) -> Floats:
        """A column for each usable voxel among these."""
        if not (chosen := voxels & self.usable).any():
            raise InputError(f"{what} lies outside the brain, or has no signal.")
        return self.clean(self.data[chosen].T.astype(np.float64))

    def on_grid(self, other: Any, interpolation: str = "nearest") -> np.ndarray:
        """Another image's values at this one's voxels."""
        moved = image.resample_img(other, self.affine, self.usable.shape, interpolation)
        return np.asarray(np.nan_to_num(moved.dataobj))

    def spheres(self, centres: list[list[float]], radius: float) -> Bools:
        """The voxels within `radius` mm of any centre, and those that hold the centres."""
        affine, shape = self.affine, self.usable.shape
        places = np.moveaxis(np.indices(shape), 0, -1) @ affine[:3, :3].T + affine[:3, 3]
        inside = np.zeros(shape, bool)
        for centre in centres:
            inside |= ((places - centre) ** 2).sum(axis=-1) <= radius**2
            index = np.round(np.linalg.solve(affine, [*centre, 1])[:3])
            if ((index >= 0) & (index < shape)).all():
                inside[tuple(index.astype(int))] = True
        return inside


def read_image(archive: Archive, name: str, dimensions: int) -> Any:
    data = archive.read(PurePosixPath(name))
    kind = nibabel.Nifti2Image if data[4:7] == b"n+2" else nibabel.Nifti1Image
    try:
        nifti: Any = kind.from_bytes(data)
        limits.check_bytes(4 * int(np.prod(nifti.shape, dtype=float)))
        values = nifti.get_fdata(dtype=np.float32)
    except InputError:
        raise
    except Exception:  # nibabel has errors of its own
        raise InputError(f"The image {name!r} is damaged or cut off.") from None
    values = values[..., 0] if values.shape[dimensions:] == (1,) else values
    if values.ndim != dimensions:
        raise InputError(f"The image {name!r} must have {dimensions} dimensions.")
    return nibabel.Nifti1Image(values, nifti.affine)


def read_volume(archive: Archive, about: ImageFile, tr: float, spec: ScansSpec) -> Volume:
    if is_in_own_space(name := PurePosixPath(about.file).name):
        raise InputError(
            f"{name!r} is in the person's own space, where no atlas, mask or other person's image "
            "fits it. Use fMRIPrep's image in a standard space."
        )
    table = _confounds_table(archive, about)
    confounds = _chosen_confounds(table, about.volumes, spec.cleaning)
    dropped = max(spec.cleaning.drop_volumes, _unsteady_volumes(table))
    if about.volumes - dropped < 5:
        raise InputError("Fewer than five volumes are in a steady state.")
    nifti, smoothing = read_image(archive, about.file, 4), spec.smoothing
    data = np.asarray(nifti.dataobj)
    usable = np.isfinite(data).all(axis=3) & (data != data[..., :1]).any(axis=3)
    data = np.where(usable[..., None], data, 0)
    if smoothing:
        # Divided by the smoothed mask, or voxels beside a hole would be darkened by it.
        blurred, cover = (
            np.asarray(image.smooth_img(nibabel.Nifti1Image(each, nifti.affine), smoothing).dataobj)
            for each in (data, usable.astype(np.float32))
        )
        data = blurred / np.maximum(cover, 1e-6)[..., None]
    options = spec.cleaning.model_copy(update={"drop_volumes": dropped})
    motion = _motion(table, about.volumes)
    kept = kept_samples(np.zeros(about.volumes, bool), motion, options)
    cleaner = partial(clean, confounds=confounds, tr=tr, options=options, kept=kept)
    return Volume(nifti.affine, data.astype(np.float32, copy=False), usable, cleaner, kept, motion)


def _confounds_table(archive: Archive, about: ImageFile) -> Table | None:
    if about.confounds is None:
        return None
    table = read_table(archive.read(PurePosixPath(about.confounds)), digest="")
    if table.summary.rows != about.volumes:
        raise InputError("The confounds file must have a row for each volume.")
    return table


def _unsteady_volumes(table: Table | None) -> int:
    """fMRIPrep has a column for each first volume that is brighter than the rest."""
    if table is None:
        return 0
    columns = (c for c in table.summary.columns if c.name.startswith("non_steady_state_outlier"))
    flagged = [at for c in columns for at in np.flatnonzero(table.numbers(c).values > 0)]
    return int(max(flagged, default=-1)) + 1


def _motion(table: Table | None, volumes: int) -> Motion | None:
    if table is None:
        return None
    found = {name: table.summary.find(name) for name in (DISPLACEMENT, *SHIFTS, *TURNS)}
    return Motion.of({n: table.numbers(c).values for n, c in found.items() if c}, volumes)


def confound_names(options: Cleaning) -> list[str]:
    """By default motion, white matter and CSF."""
    return USUAL_CONFOUNDS if options.confounds is None else list(map(str, options.confounds))


def _chosen_confounds(table: Table | None, volumes: int, options: Cleaning) -> Floats:
    if table is None and options.confounds:
        raise InputError("There is no confounds file.")
    if table is None or options.confounds == []:
        return np.empty((volumes, 0))
    columns = (table.summary.column(name, "cleaning.confounds") for name in confound_names(options))
    values = np.column_stack([table.numbers(column).values for column in columns])
    # Derivatives start with n/a.
    return np.where(np.isnan(values), np.nanmean(values, axis=0), values)
