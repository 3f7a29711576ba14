"""Cleaned signals from images, with one person in memory at a time."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import nibabel
import numpy as np
import pandas as pd

from trajecta.arrays import Bools, Floats
from trajecta.connectivity import ica
from trajecta.connectivity.fluctuations.features import Signals
from trajecta.connectivity.options import Network, Regions, ScansSpec, image_in
from trajecta.connectivity.people import list_scans
from trajecta.connectivity.recording import Recording
from trajecta.connectivity.study import Study, measures_of
from trajecta.connectivity.volumes import Volume, confound_names, read_image, read_volume
from trajecta.control import Control
from trajecta.errors import InputError, counted, some
from trajecta.io.scans.archive import Archive
from trajecta.io.scans.dataset import ImageScans
from trajecta.io.scans.participants import read_each


class Images:
    def __init__(self, dataset: ImageScans, spec: ScansSpec) -> None:
        self.dataset, self.spec, self.scans = dataset, spec, list_scans(dataset, spec)
        self._files = [dataset.images[row] for row in self.scans["row"]]
        # Known once the images have been read.
        self.kept: dict[int, Bools] = {}
        self._measures: dict[int, dict[str, float]] = {}
        self.warnings: list[str] = []
        self.components: pd.DataFrame | None = None  # of a group ICA
        self._have_confounds = np.array([bool(each.confounds) for each in self._files])
        if 0 < self._have_confounds.mean() < 1 and spec.cleaning.confounds != []:
            lacking = some(self.scans["name"][~self._have_confounds], 20)
            raise InputError(
                f"Participant {lacking} has no confounds file, and would be cleaned otherwise than "
                "the rest. Add it, or set confounds to [].",
                field="cleaning.confounds",
            )

    def each[Answer](
        self, extract: Callable[[Volume], Answer], control: Control
    ) -> Iterator[Answer]:
        """An error names the people whose images it is about."""

        def read(at: int) -> Answer:
            control.report(at / len(self.scans))
            volume = read_volume(archive, self._files[at], self.scans["tr"].iloc[at], self.spec)
            self.kept[at], self._measures[at] = volume.kept, measures_of(volume.kept, volume.motion)
            return extract(volume)

        with self.dataset.open_archive() as file:
            archive = Archive(file)
            yield from read_each(read, {name: at for at, name in enumerate(self.scans["name"])})

    def study[Data](self, data: list[Data]) -> Study[Data]:
        """With what was read from each image."""
        dropped = np.array(
            [each.volumes - len(self.kept[at]) for at, each in enumerate(self._files)]
        )
        warnings = list(self.warnings)
        if (unsteady := dropped > self.spec.cleaning.drop_volumes).any():
            warnings.append(
                f"In {counted(unsteady.sum(), 'scan')}, the first volumes (up to {dropped.max()}) "
                "are dropped, which fMRIPrep marks as not in a steady state."
            )
        scans = self.scans.join(pd.DataFrame(self._measures.values()))
        confounds = confound_names(self.spec.cleaning) if self._have_confounds.all() else []
        return Study(scans, data, confounds, int(dropped.max()), warnings=warnings).usable(
            self.spec
        )

    def other(self, name: str, dimensions: int = 3) -> Any:
        """A mask, atlas or template."""
        assert self.dataset.summary.scans is not None
        path = image_in(self.dataset.summary.scans, name)
        with self.dataset.open_archive() as file:
            return read_image(Archive(file), path, dimensions)


def network_signals(
    images: Images, networks: dict[str, Network], control: Control
) -> Iterator[Signals]:
    masks = {name: images.other(str(network.mask)) for name, network in networks.items()}

    def extract(volume: Volume) -> Signals:
        found = {}
        for name, network in networks.items():
            seed = volume.spheres(network.coordinates or [], network.radius)
            rest = (volume.on_grid(masks[name]) > 0) & ~seed
            voxels = volume.courses(rest, f"The mask of {name!r}")[volume.kept]
            series = volume.courses(seed, f"The seed of {name!r}")[volume.kept]
            found[name] = series.mean(axis=1, keepdims=True), voxels[:, None]
        return found

    return images.each(extract, control)


def region_courses(
    images: Images, regions: Regions, control: Control
) -> tuple[list[Recording], list[str]]:
    """Each scan's time courses, and the names of their columns."""
    if regions.atlas:
        courses, names = _by_atlas(images, regions.atlas, control)
    else:
        courses = (
            _by_group_ica(images, regions.ica, control)
            if regions.ica
            else _by_template(images, str(regions.template), control)
        )
        names = [str(component) for component in range(courses[0].shape[1])]
    return list(map(Recording.of, courses, images.kept.values(), strict=True)), names


def _by_atlas(images: Images, name: str, control: Control) -> tuple[list[Floats], list[str]]:
    """A region without a usable voxel is constant."""
    atlas = images.other(name)
    values = np.nan_to_num(atlas.get_fdata())
    background = _background(values)
    labels = np.setdiff1d(values, background)
    if not 3 <= len(labels) <= 2000 or (labels % 1).any():
        raise InputError("An atlas has 3 to 2,000 whole-number labels.", field="regions.atlas")
    if background not in ([0], []):
        shown = " and ".join(f"{label:g}" for label in background)
        images.warnings.append(f"The atlas's background is taken to be {shown}.")
    # Numbered from 1, since resampling gives 0 to what is outside the atlas.
    numbers = np.where(np.isin(values, labels), np.searchsorted(labels, values) + 1, 0)
    numbered = nibabel.Nifti1Image(numbers.astype(np.float32), atlas.affine)

    def extract(volume: Volume) -> Floats:
        number = volume.on_grid(numbered).astype(np.int64)
        place = number[(number > 0) & volume.usable] - 1
        voxels = volume.data[(number > 0) & volume.usable].T.astype(np.float64)
        sums = np.array([np.bincount(place, values, len(labels)) for values in voxels])
        return volume.clean(sums / np.maximum(np.bincount(place, minlength=len(labels)), 1))

    return list(images.each(extract, control)), [f"{label:g}" for label in labels]


def _background(atlas: Floats) -> list[float]:
    """Negative labels, and 0 unless it is a region beside them. Failing both, the corners'."""
    labels, sizes = np.unique(atlas, return_counts=True)
    negative = labels[labels < 0].tolist()
    if 0 in labels:
        is_region = negative and sizes[labels == 0] <= 3 * sizes[labels > 0].max(initial=0)
        return negative if is_region else [*negative, 0]
    corners = np.unique(atlas[np.ix_([0, -1], [0, -1], [0, -1])]).tolist()
    return list(negative or (corners if len(corners) == 1 else []))


def _by_template(images: Images, name: str, control: Control) -> list[Floats]:
    template = images.other(name, 4)

    def extract(volume: Volume) -> Floats:
        if volume.is_empty:
            return np.zeros((len(volume.kept), template.shape[3]))
        maps = volume.on_grid(template, "continuous")[volume.usable].T
        return ica.guided(volume.courses(volume.usable, "The image"), maps)[0]

    return list(images.each(extract, control))


def _by_group_ica(images: Images, count: int, control: Control) -> list[Floats]:
    """Each image is read three times: for the shared voxels, the maps and the time courses."""
    shared, affine = _shared_voxels(images, control.piece(0, 3))

    def voxels(volume: Volume) -> Floats:
        if volume.is_empty:
            return np.zeros((len(volume.kept), shared.sum()))
        return volume.courses(shared, "The part that all images share")

    maps = ica.group_maps(images.each(voxels, control.piece(1, 3)), count, images.spec.seed)
    courses = [ica.dual_regression(data, maps) for data in images.each(voxels, control.piece(2, 3))]
    images.components = ica.describe(
        maps, np.argwhere(shared) @ affine[:3, :3].T + affine[:3, 3], courses
    )
    return courses


def _shared_voxels(images: Images, control: Control) -> tuple[Bools, Floats]:
    first: dict[str, Any] = {}

    def usable(volume: Volume) -> Bools:
        shape = first.setdefault("shape", volume.usable.shape)
        affine = first.setdefault("affine", volume.affine)
        if shape != volume.usable.shape or not np.allclose(affine, volume.affine, atol=1e-3):
            raise InputError("Group ICA needs all images on one grid, and this one is on another.")
        return volume.usable | volume.is_empty

    return reduce(np.logical_and, images.each(usable, control)), first["affine"]
