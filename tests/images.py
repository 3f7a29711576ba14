"""Simulated NIfTI images with planted maps."""

import gzip
import io
import zipfile

import nibabel
import numpy as np

AFFINE = np.diag([3.0, 3, 3, 1])


def planted_images(people, side=12, volumes=60, seed=0):
    """Four blobs, each with a time course of its own. Returns the images, maps and courses."""
    rng, places = np.random.default_rng(seed), np.indices((side,) * 3).T / side
    centres = np.array([[1, 1, 1], [3, 3, 1], [1, 3, 3], [3, 1, 3]]) / 4
    maps = np.exp(-((places[..., None, :] - centres) ** 2).sum(axis=-1) / 0.03)
    courses = rng.normal(size=(people, volumes, 4))
    images = [
        1000 + 20 * maps @ each.T + rng.normal(0, 2, (*maps.shape[:3], volumes)) for each in courses
    ]
    return images, maps, courses


def nifti(values, affine=AFFINE):
    image = nibabel.Nifti1Image(np.asarray(values, np.float32), affine)
    if image.ndim == 4:
        image.header.set_xyzt_units("mm", "sec")
        image.header.set_zooms((*image.header.get_zooms()[:3], 2))
    return gzip.compress(image.to_bytes(), 1)


def image_zip(images, others=(), fmriprep=False):
    """`images` are arrays or files' contents, and `others` further files by name."""
    rows = ["participant_id\tgroup" + "\tfile" * (not fmriprep)]
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for at, values in enumerate(images):
            content = values if isinstance(values, bytes) else nifti(values)
            file = f"sub-{at:02}/func/sub-{at:02}_task-rest_space-MNI152_desc-preproc_bold.nii"
            archive.writestr(file := file + ".gz" * content.startswith(b"\x1f\x8b"), content)
            rows.append(
                f"sub-{at:02}\t{'patient' if at % 2 else 'control'}" + f"\t{file}" * (not fmriprep)
            )
        for name, content in {"participants.tsv": "\n".join(rows), **dict(others)}.items():
            archive.writestr(name, content)
    return buffer.getvalue()
