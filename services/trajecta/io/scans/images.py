"""Finding each person's 4-D image and confounds in an archive. Only headers are read here."""

import json
import re
from pathlib import PurePosixPath
from typing import Any

lazy import nibabel

from trajecta.errors import InputError
from trajecta.io import limits
from trajecta.io.scans import names
from trajecta.io.scans.archive import Archive
from trajecta.io.scans.dataset import ImageFile
from trajecta.io.scans.motion import confounds_file

PREPROCESSED = "_desc-preproc_bold.nii"
TIME_UNITS = {"sec": 1.0, "msec": 1e-3}
LONGEST_TR = 30  # seconds; anything longer is taken for another unit


def is_image(name: str) -> bool:
    return is_nifti(name) and not (names.GIFT.search(name) or ".ptseries." in name)


def is_nifti(name: str) -> bool:
    return name.lower().endswith((".nii", ".nii.gz"))


def in_standard_space(paths: list[PurePosixPath]) -> list[PurePosixPath]:
    """Of one person's files, those in a standard space if there are any."""
    shared = [path for path in paths if not is_in_own_space(path.name)]
    return [path for path in shared if "_space-MNI" in path.name] or shared or paths


def is_in_own_space(name: str) -> bool:
    """fMRIPrep names no space, or one of these, for an image that is not normalised."""
    space = re.search(r"_space-([^_.]+)", name)
    own = ("T1w", "T2w", "anat", "func", "boldref", "sbref", "orig", "individual", "native")
    return space[1] in own if space else PREPROCESSED in name


def describe_image(archive: Archive, path: PurePosixPath) -> tuple[ImageFile, float | None]:
    """Also returns the TR in its header."""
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
    confounds = confounds_file(archive, path)
    return ImageFile(str(path), shape[3], str(confounds) if confounds else None), tr


def stated_tr(archive: Archive, path: PurePosixPath, in_header: float | None) -> float | None:
    """That of the scan's JSON file comes first. XCP-D has it in that of the denoised image."""
    tr, stem = in_header or 0, re.sub(r"(\.ptseries)?\.(?!gz$)\w+(\.gz)?$", "", path.name)
    denoised = f"{names.source(path)}_space-{names.label(path, ('space',))}"
    stems = [f"{denoised}{grid}_desc-denoised_bold" for grid in ("", "_res-2", "_den-91k")]
    for sidecar in filter(
        None, (archive.find(path.with_name(f"{s}.json")) for s in [*stems, stem])
    ):
        try:
            tr = float(json.loads(archive.read(sidecar)).get("RepetitionTime", tr))
        except ValueError, TypeError, AttributeError:
            raise InputError("The scan's JSON file cannot be read.") from None
    return round(tr, 6) if 0 < tr < LONGEST_TR else None
