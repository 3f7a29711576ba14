import importlib.util

import nibabel
import numpy as np
import pandas as pd
import pytest
from nilearn import maskers

import trajecta
from tests.images import AFFINE, image_zip, nifti, planted_images
from trajecta.connectivity import ica
from trajecta.connectivity.extraction import Images, network_signals, region_courses
from trajecta.control import Control
from trajecta.io.reading import read_bytes, read_path
from trajecta.registry import parse_spec

IMAGES, MAPS, COURSES = planted_images(12)
LABELS = np.where(MAPS.max(axis=3) > 0.3, MAPS.argmax(axis=3) + 1, 0)
OTHERS = {
    "atlas.nii.gz": nifti(LABELS),
    "maps/template.nii.gz": nifti(MAPS**0.7),
    "mask.nii.gz": nifti(LABELS == 1),
}
STATES = {"analysis": "connectivity_states", "control": "control", "classify": None}
NETWORK = {"coordinates": [[9, 9, 9]], "radius": 3, "mask": "mask.nii.gz"}
FLUCTUATIONS = {
    "analysis": "connectivity_fluctuations",
    "control": "control",
    "networks": {"A": NETWORK},
}


@pytest.fixture
def extract(tmp_path):
    def signals(spec, *content, **options):
        (tmp_path / "scans.zip").write_bytes(image_zip(*content, **options))
        dataset, spec = read_path(tmp_path / "scans.zip"), parse_spec(spec)
        images = Images(dataset, spec)
        if spec.analysis == "connectivity_states":
            return [each.values for each in region_courses(images, spec.regions, Control())[0]]
        signals = (each["A"] for each in network_signals(images, spec.networks, Control()))
        return [(seeds[:, 0], voxels[:, 0]) for seeds, voxels in signals]

    return signals


def best_matches(found, planted):
    return np.abs(np.corrcoef(planted, found)[: len(planted), len(planted) :]).max(axis=1)


def test_both_kinds_of_ica_recover_the_planted_maps():
    data, maps = [image.reshape(-1, 60).T for image in IMAGES], MAPS.reshape(-1, 4).T
    assert best_matches(ica.group_maps(data, 4, 0), maps).min() > 0.9
    template = maps + np.random.default_rng(0).normal(0, 1.2 * maps.std(), maps.shape)
    assert best_matches(template, maps).max() < 0.7
    assert best_matches(ica.guided(data[0], template)[1], maps).min() > 0.9


@pytest.mark.parametrize(
    "regions", [{"atlas": "atlas.nii.gz"}, {"ica": 4}, {"template": "template.nii.gz"}]
)
def test_every_route_recovers_the_time_courses(extract, regions):
    images = [image.copy() for image in IMAGES[:4]]
    images[3][3, 3, 3, 10] = np.nan
    found = extract(STATES | {"regions": regions, "smoothing": 3}, images, OTHERS)
    assert best_matches(found[3].T, COURSES[3].T).min() > 0.9


@pytest.mark.parametrize(
    "name", ["nibabel_functional.nii", "nitime_fmri1.nii.gz", "nitime_fmri2.nii.gz"]
)
def test_real_images_agree_with_nilearns_maskers(extract, reference, name):
    real = nibabel.load(path := reference / "nifti" / name)
    labels = np.indices(real.shape[:3])[0] // 2 % 3 + 1
    others = {
        "atlas.nii.gz": nifti(labels, real.affine),
        "mask.nii.gz": nifti(labels == 2, real.affine),
    }
    (found,) = extract(STATES | {"regions": {"atlas": "atlas.nii.gz"}}, [path.read_bytes()], others)
    floats = nibabel.Nifti1Image(real.get_fdata(), real.affine)
    atlas = nibabel.Nifti1Image(labels.astype(np.int32), real.affine)
    np.testing.assert_allclose(
        found, maskers.NiftiLabelsMasker(atlas, standardize=None).fit_transform(floats), rtol=1e-5
    )
    centre = (real.affine @ [5, 5, 1, 1])[:3].tolist()
    spec = FLUCTUATIONS | {
        "networks": {"A": NETWORK | {"coordinates": [centre], "radius": 5}},
        "smoothing": 4,
    }
    ((seed, _),) = extract(spec, [path.read_bytes()], others)
    theirs = maskers.NiftiSpheresMasker(
        [centre], 5, smoothing_fwhm=4, standardize=None
    ).fit_transform(floats)
    np.testing.assert_allclose(seed, theirs[:, 0], rtol=1e-5)


def test_a_mask_on_another_grid_is_resampled(extract):
    finer = np.kron(LABELS == 1, np.ones((3, 3, 3)))
    affine = nibabel.affines.from_matvec(np.eye(3), [-1, -1, -1])
    ((_, found),) = extract(FLUCTUATIONS, IMAGES[:1], {"mask.nii.gz": nifti(finer, affine)})
    np.testing.assert_array_equal(found, extract(FLUCTUATIONS, IMAGES[:1], OTHERS)[0][1])


def test_fmripreps_confounds_are_found_and_removed(extract):
    names = ["trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z", "white_matter", "csf"]
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(60, 8)), columns=names)
    others = OTHERS | {
        "sub-00/func/sub-00_task-rest_desc-confounds_timeseries.tsv": table.to_csv(
            sep="\t", index=False
        )
    }
    moved = [IMAGES[0] + 100 * table.rot_x.to_numpy()]
    spec = STATES | {"regions": {"atlas": "atlas.nii.gz"}}
    (cleaned,) = extract(spec, moved, others, fmriprep=True)
    (raw,) = extract(spec | {"cleaning": {"confounds": []}}, moved, others, fmriprep=True)
    assert (
        best_matches(raw.T, COURSES[0].T).max()
        < 0.5
        < 0.8
        < best_matches(cleaned.T, COURSES[0].T).min()
    )


def test_what_cannot_be_extracted_is_named(extract):
    outside = FLUCTUATIONS | {"networks": {"A": NETWORK | {"coordinates": [[500, 0, 0]]}}}
    for spec, images, message in [
        (outside, IMAGES[:1], "'sub-00': The seed of 'A' lies outside the brain"),
        (FLUCTUATIONS, [IMAGES[0], nifti(IMAGES[1])[:-999]], "'sub-01': .*cut off"),
        (FLUCTUATIONS, [IMAGES[0][..., 0]], "'sub-00': The image must have four dimensions"),
        (
            STATES | {"regions": {"ica": 4}},
            [IMAGES[0], nifti(IMAGES[1], 2 * AFFINE)],
            "'sub-01': .*one grid",
        ),
    ]:
        with pytest.raises(trajecta.InputError, match=message):
            extract(spec, images, OTHERS)


def test_without_the_extra_a_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    with pytest.raises(trajecta.InputError, match=r"pip install '.\[imaging\]'"):
        read_bytes(image_zip(IMAGES[:1]))
