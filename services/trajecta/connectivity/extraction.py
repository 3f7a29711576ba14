"""Cleaned signals from images, with one person in memory at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import nibabel
import numpy as np
import pandas as pd

from trajecta.arrays import Bools, Floats, Ints
from trajecta.connectivity import ica
from trajecta.connectivity.fluctuations.features import Signals
from trajecta.connectivity.nuisances import MOTION
from trajecta.connectivity.options import Network, Regions, ScansSpec, image_in
from trajecta.connectivity.record import Cleaned
from trajecta.connectivity.volumes import Volume, confound_names, read_image, read_volume
from trajecta.control import Control
from trajecta.errors import InputError, counted, some
from trajecta.io.scans.archive import Archive
from trajecta.io.scans.dataset import ImageScans
from trajecta.io.scans.participants import read_each


@dataclass
class Images:
    dataset: ImageScans
    spec: ScansSpec
    people: pd.DataFrame
    # Known once the images have been read.
    samples: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        has_confounds = [bool(self.dataset.images[row].confounds) for row in self.people["row"]]
        if any(has_confounds) and not all(has_confounds) and self.spec.cleaning.confounds != []:
            lacking = some(self.people["participant"][~np.array(has_confounds)], 20)
            raise InputError(
                f"Participant {lacking} has no confounds file, and would be cleaned otherwise than "
                "the rest. Add it, or set confounds to [].",
                field="cleaning.confounds",
            )

    def each[Answer](
        self, extract: Callable[[Volume], Answer], control: Control
    ) -> Iterator[Answer]:
        """An error names the people whose images it is about."""
        rows = self.people[["participant", "row", "tr"]].to_numpy()

        def read(at: int) -> Answer:
            control.report(at / len(rows))
            person, row, tr = rows[at]
            volume = read_volume(archive, self.dataset.images[row], tr, self.spec)
            self.samples[person] = volume.samples
            self.people.loc[at, MOTION] = volume.mean_fd
            return extract(volume)

        with self.dataset.open_archive() as file:
            archive = Archive(file)
            yield from read_each(read, {person: at for at, person in enumerate(rows[:, 0])})

    def _dropped(self) -> Ints:
        volumes = [self.dataset.images[row].volumes for row in self.people["row"]]
        return np.subtract(volumes, list(self.samples.values()))

    def cleaned(self) -> Cleaned:
        """Once the images have been read."""
        has_confounds = all(self.dataset.images[row].confounds for row in self.people["row"])
        confounds = confound_names(self.spec.cleaning) if has_confounds else []
        return Cleaned(confounds, int(self._dropped().max()))

    def about_volumes(self) -> list[str]:
        """Warnings, once the images have been read."""
        dropped = self._dropped()
        if not (unsteady := dropped > self.spec.cleaning.drop_volumes).any():
            return self.warnings
        said = (
            f"In {counted(unsteady.sum(), 'person', 'people')}, the first volumes (up to "
            f"{dropped.max()}) are dropped, which fMRIPrep marks as not in a steady state."
        )
        return [*self.warnings, said]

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
            voxels = volume.courses(rest, f"The mask of {name!r}")
            found[name] = volume.courses(seed, f"The seed of {name!r}").mean(axis=1), voxels
        return found

    return images.each(extract, control)


def region_courses(
    images: Images, regions: Regions, control: Control
) -> tuple[list[Floats], list[str]]:
    """Each person's time courses, and the names of their columns."""
    if regions.atlas:
        return _by_atlas(images, regions.atlas, control)
    if regions.ica:
        courses = _by_group_ica(images, regions.ica, control)
    else:
        courses = _by_template(images, str(regions.template), control)
    return courses, [str(component) for component in range(courses[0].shape[1])]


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
            return np.zeros((volume.samples, template.shape[3]))
        maps = volume.on_grid(template, "continuous")[volume.usable].T
        return ica.guided(volume.courses(volume.usable, "The image"), maps)[0]

    return list(images.each(extract, control))


def _by_group_ica(images: Images, count: int, control: Control) -> list[Floats]:
    """Each image is read three times: for the shared voxels, the maps and the time courses."""
    shared = _shared_voxels(images, control.piece(0, 3))

    def voxels(volume: Volume) -> Floats:
        if volume.is_empty:
            return np.zeros((volume.samples, shared.sum()))
        return volume.courses(shared, "The part that all images share")

    maps = ica.group_maps(images.each(voxels, control.piece(1, 3)), count, images.spec.seed)
    return [ica.dual_regression(data, maps) for data in images.each(voxels, control.piece(2, 3))]


def _shared_voxels(images: Images, control: Control) -> Bools:
    first: dict[str, Any] = {}

    def usable(volume: Volume) -> Bools:
        shape = first.setdefault("shape", volume.usable.shape)
        affine = first.setdefault("affine", volume.affine)
        if shape != volume.usable.shape or not np.allclose(affine, volume.affine, atol=1e-3):
            raise InputError("Group ICA needs all images on one grid, and this one is on another.")
        return volume.usable | volume.is_empty

    return reduce(np.logical_and, images.each(usable, control))
