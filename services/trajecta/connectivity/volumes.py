"""One person's image at a time: smoothing, masks, seeds and atlases, through nilearn."""

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import nibabel
import numpy as np
from nilearn import image

from trajecta.arrays import Bools, Floats, Singles
from trajecta.connectivity.spec import Cleaning
from trajecta.errors import InputError
from trajecta.scans.archive import Archive
from trajecta.tables import limits
from trajecta.tables.reading import read_bytes

USUAL_CONFOUNDS = [
    "trans_x",
    "trans_y",
    "trans_z",
    "rot_x",
    "rot_y",
    "rot_z",
    "white_matter",
    "csf",
]


@dataclass
class Volume:
    """`usable` marks the voxels that vary and are never NaN; the others count as outside."""

    nifti: Any
    data: Singles
    usable: Bools

    def courses(self, voxels: Bools, what: str) -> Floats:
        """A column for each usable voxel among these."""
        if not (chosen := voxels & self.usable).any():
            raise InputError(f"{what} lies outside the brain, or has no signal.")
        return self.data[chosen].T.astype(np.float64)

    def on_grid(self, other: Any, interpolation: str = "nearest") -> np.ndarray:
        """Another image's values at this one's voxels."""
        moved = image.resample_img(other, self.nifti.affine, self.usable.shape, interpolation)
        return np.asarray(np.nan_to_num(moved.dataobj))

    def spheres(self, centres: list[list[float]], radius: float) -> Bools:
        """The voxels within `radius` mm of any centre, and those that hold the centres."""
        affine, shape = self.nifti.affine, self.usable.shape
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


def read_volume(archive: Archive, name: str, smoothing: float) -> Volume:
    nifti = read_image(archive, name, 4)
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
    return Volume(nifti, data, usable)


def read_confounds(archive: Archive, about: dict[str, Any], options: Cleaning) -> Floats:
    """The named columns of the confounds file; by default motion, white matter and CSF."""
    if about["confounds"] is None and options.confounds:
        raise InputError("There is no confounds file.")
    if about["confounds"] is None or options.confounds == []:
        return np.empty((about["volumes"], 0))
    table = read_bytes(archive.read(PurePosixPath(about["confounds"])))
    if table.summary.rows != about["volumes"]:
        raise InputError("The confounds file must have a row for each volume.")
    columns = (
        table.summary.column(str(n), "cleaning.confounds")
        for n in options.confounds or USUAL_CONFOUNDS
    )
    values = np.column_stack([table.numbers(column).values for column in columns])
    return np.where(
        np.isnan(values), np.nanmean(values, axis=0), values
    )  # derivatives start with n/a
