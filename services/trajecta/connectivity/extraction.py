"""Cleaned signals from images, with one person in memory at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from trajecta.arrays import Bools, Floats
from trajecta.connectivity import ica
from trajecta.connectivity.cleaning import clean
from trajecta.connectivity.fluctuations.spec import FluctuationsSpec
from trajecta.connectivity.spec import ScansSpec, image_in
from trajecta.connectivity.states.spec import StatesSpec
from trajecta.connectivity.volumes import Volume, read_confounds, read_image, read_volume
from trajecta.control import Control
from trajecta.errors import InputError
from trajecta.scans.archive import Archive
from trajecta.scans.dataset import naming
from trajecta.tables.dataset import Dataset

Answer = TypeVar("Answer")
Cleaner = Callable[[Floats], Floats]


@dataclass
class Images:
    dataset: Dataset
    spec: ScansSpec
    people: pd.DataFrame

    def each(
        self, extract: Callable[[Volume, Cleaner], Answer], control: Control
    ) -> Iterator[Answer]:
        """`extract` gets a person's image, and the function that cleans its signals."""
        with self.dataset.open_archive() as file:
            archive = Archive(file)
            for at, (person, row, tr) in enumerate(
                self.people[["participant", "row", "tr"]].to_numpy()
            ):
                control.report(at / len(self.people))
                about, cleaning = self.dataset.images[row], self.spec.cleaning
                with naming(person):
                    confounds = read_confounds(archive, about, cleaning)
                    cleaner = partial(clean, confounds=confounds, tr=tr, options=cleaning)
                    yield extract(read_volume(archive, about["file"], self.spec.smoothing), cleaner)

    def other(self, name: str, dimensions: int = 3) -> Any:
        assert self.dataset.summary.scans is not None
        with self.dataset.open_archive() as file:
            return read_image(Archive(file), image_in(self.dataset.summary.scans, name), dimensions)


def network_signals(
    images: Images, spec: FluctuationsSpec, control: Control
) -> Iterator[dict[str, tuple[Floats, Floats]]]:
    masks = {name: images.other(str(network.mask)) for name, network in spec.networks.items()}

    def extract(volume: Volume, cleaner: Cleaner) -> dict[str, tuple[Floats, Floats]]:
        found = {}
        for name, network in spec.networks.items():
            seed = volume.spheres(network.coordinates or [], network.radius)
            voxels = volume.courses(
                (volume.on_grid(masks[name]) > 0) & ~seed, f"The mask of {name!r}"
            )
            found[name] = (
                cleaner(volume.courses(seed, f"The seed of {name!r}")).mean(axis=1),
                cleaner(voxels),
            )
        return found

    return images.each(extract, control)


def region_courses(
    images: Images, spec: StatesSpec, control: Control
) -> tuple[list[Floats], list[str]]:
    """Each person's time courses, and the names of their columns."""
    assert spec.regions is not None
    if spec.regions.atlas:
        atlas = images.other(spec.regions.atlas)
        labels = np.setdiff1d(np.nan_to_num(atlas.get_fdata()), [0])
        if not 3 <= len(labels) <= 2000 or (labels % 1).any():
            raise InputError("An atlas has 3 to 2,000 whole-number labels.", field="regions.atlas")
        return list(images.each(partial(_by_atlas, atlas, labels), control)), [
            f"{n:g}" for n in labels
        ]
    if spec.regions.template:
        template = images.other(spec.regions.template, 4)

        def by_template(volume: Volume, cleaner: Cleaner) -> Floats:
            maps = volume.on_grid(template, "continuous")[volume.usable].T
            return ica.guided(cleaner(volume.courses(volume.usable, "The image")), maps)[0]

        courses = list(images.each(by_template, control))
    else:
        shared = _shared_voxels(images, control.piece(0, 3))

        def voxels(volume: Volume, cleaner: Cleaner) -> Floats:
            return cleaner(volume.courses(shared, "The part that all images share"))

        maps = ica.group_maps(
            images.each(voxels, control.piece(1, 3)), spec.regions.ica or 0, spec.seed
        )
        courses = [
            ica.dual_regression(data, maps) for data in images.each(voxels, control.piece(2, 3))
        ]
    return courses, [str(component) for component in range(courses[0].shape[1])]


def _by_atlas(atlas: Any, labels: Floats, volume: Volume, cleaner: Cleaner) -> Floats:
    """A region without a usable voxel is constant."""
    label_of = volume.on_grid(atlas)
    voxels = volume.courses(label_of != 0, "The atlas")
    place = np.searchsorted(labels, label_of[(label_of != 0) & volume.usable])
    sums = np.array([np.bincount(place, values, len(labels)) for values in voxels])
    return cleaner(sums / np.maximum(np.bincount(place, minlength=len(labels)), 1))


def _shared_voxels(images: Images, control: Control) -> Bools:
    grid: dict[str, Any] = {}

    def narrow(volume: Volume, _: Cleaner) -> None:
        affine, shared = (
            grid.setdefault("affine", volume.nifti.affine),
            grid.setdefault("shared", volume.usable),
        )
        if shared.shape != volume.usable.shape or not np.allclose(
            affine, volume.nifti.affine, atol=1e-3
        ):
            raise InputError("Group ICA needs all images on one grid, and this one is on another.")
        shared &= volume.usable

    list(images.each(narrow, control))
    return np.asarray(grid["shared"])
