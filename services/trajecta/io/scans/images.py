"""Finding each person's 4-D image and confounds in an archive. Only headers are read here."""

import importlib.util
import json
import re
from pathlib import PurePosixPath
from typing import Any

lazy import nibabel

from trajecta.errors import InputError
from trajecta.io import limits
from trajecta.io.scans.archive import Archive
from trajecta.io.scans.dataset import ImageFile

PREPROCESSED = "_desc-preproc_bold.nii"
TIME_UNITS = {"sec": 1.0, "msec": 1e-3}
LONGEST_TR = 30  # seconds; anything longer is taken for another unit


def is_image(name: str) -> bool:
    return name.lower().endswith((".nii", ".nii.gz"))


def require_imaging() -> None:
    if not all(map(importlib.util.find_spec, ("nilearn", "picard"))):
        raise InputError(
            "NIfTI images need the imaging extra. In Trajecta's folder: pip install '.[imaging]'."
        )


def in_standard_space(paths: list[PurePosixPath]) -> list[PurePosixPath]:
    """Of one person's files, those in a standard space if there are any."""
    shared = [path for path in paths if not is_in_own_space(path.name)]
    return [path for path in shared if "_space-MNI" in path.name] or shared or paths


def is_in_own_space(name: str) -> bool:
    """fMRIPrep names no space, or one of these, for an image that is not normalised."""
    space = re.search(r"_space-([^_.]+)", name)
    own = ("T1w", "T2w", "anat", "func", "boldref", "sbref", "orig", "individual", "native")
    return space[1] in own if space else PREPROCESSED in name


def describe_image(archive: Archive, path: PurePosixPath) -> ImageFile:
    try:
        with archive.stream(path) as stream:
            start = stream.read(540)
        is_second = 540 in (int.from_bytes(start[:4], "little"), int.from_bytes(start[:4], "big"))
        kind: Any = nibabel.Nifti2Header if is_second else nibabel.Nifti1Header
        header = kind(start[: kind.sizeof_hdr])
        shape = header.get_data_shape()
    except Exception:  # nibabel, gzip and zip each have errors of their own
        raise InputError("The file is no NIfTI image, or is damaged.") from None
    if len(shape) != 4 or shape[3] < 3:
        raise InputError("The image must have four dimensions, the last being time.")
    limits.check_bytes(4 * shape[0] * shape[1] * shape[2] * shape[3])
    tr = float(header.get_zooms()[3]) * TIME_UNITS.get(header.get_xyzt_units()[1], 0)
    if sidecar := archive.find(path.with_name(path.name.split(".nii")[0] + ".json")):
        try:
            tr = float(json.loads(archive.read(sidecar)).get("RepetitionTime", tr))
        except ValueError, TypeError, AttributeError:
            raise InputError("The image's JSON file cannot be read.") from None
    run = path.name.split("_space-")[0].split("_desc-")[0]
    # fMRIPrep called them regressors until version 20.2.
    names = (f"{run}_desc-confounds_{kind}.tsv" for kind in ("timeseries", "regressors"))
    confounds = next(filter(None, (archive.find(path.with_name(name)) for name in names)), None)
    return ImageFile(
        file=str(path),
        volumes=shape[3],
        tr=round(tr, 6) if 0 < tr < LONGEST_TR else None,
        confounds=str(confounds) if confounds else None,
    )
