"""Time courses as XCP-D and GIFT save them, parcellated CIFTI, and networks by name."""

import io
import json

import nibabel
import numpy as np
import pandas as pd
import pytest
import scipy

from tests.images import image_zip, nifti, planted_images
from tests.scans import run_scans, run_zip, zip_of
from trajecta import hoeffding_phi2
from trajecta.errors import InputError
from trajecta.io.reading import read_bytes

pytestmark = pytest.mark.slow

HEADERS = [
    f"{side}H_{network}_{at}" for side in "LR" for network in ("Vis", "Default") for at in (1, 2)
]
SCANS = np.random.default_rng(0).normal(size=(12, 2, 60, 8)).round(4)
PEOPLE = pd.DataFrame(
    {"participant_id": [f"sub-{at + 1:02}" for at in range(12)], "group": ["control", "case"] * 6}
)
OUTLIERS = np.isin(np.arange(60), [0, 20, 21, 59])
QUICK = {"windows": [10], "trials": 0, "folds": 2}


def cifti(scan):
    voxels = nibabel.cifti2.BrainModelAxis.from_mask(np.ones(8), "CortexLeft")
    parcels = nibabel.cifti2.ParcelsAxis.from_brain_models(
        [(name, voxels[at : at + 1]) for at, name in enumerate(HEADERS)]
    )
    return nibabel.Cifti2Image(
        scan, (nibabel.cifti2.SeriesAxis(0, 0.8, len(scan)), parcels)
    ).to_bytes()


def xcp_d(atlases=("4S156Parcels",), is_interpolated=False):
    files = {"xcp_d/participants.tsv": PEOPLE}
    for person, runs in zip(PEOPLE.participant_id, SCANS, strict=True):
        start = f"xcp_d/{person}/func/{person}_task-rest"
        for run, scan in enumerate(runs, 1):
            files[f"{start}_run-{run}_outliers.tsv"] = pd.DataFrame(
                {"framewise_displacement": OUTLIERS * 1}
            )
            files[f"{start}_run-{run}_motion.tsv"] = pd.DataFrame(
                {"framewise_displacement": 0.1 + OUTLIERS, "rmsd": 0.1}
            )
            files[f"{start}_run-{run}_design.tsv"] = pd.DataFrame(scan[:, :3])
            for atlas in atlases:
                name = f"{start}_run-{run}_space-fsLR_seg-{atlas}_stat"
                files[f"{name}-mean_timeseries.tsv"] = pd.DataFrame(
                    scan if is_interpolated else scan[~OUTLIERS], columns=HEADERS
                )
                files[f"{name}-mean_timeseries.json"] = json.dumps({"RepetitionTime": 0.8})
                files[f"{name}-pearsoncorrelation_relmat.tsv"] = pd.DataFrame(
                    np.corrcoef(scan.T), columns=HEADERS
                )
        files[f"{start}_space-fsLR_seg-{atlases[0]}_stat-mean_timeseries.tsv"] = pd.DataFrame(
            np.vstack(runs), columns=HEADERS
        )
    return zip_of(files)


@pytest.mark.parametrize("is_interpolated", [False, True])
def test_xcp_d_gives_runs_with_their_gaps_motion_and_tr(is_interpolated):
    dataset = read_bytes(content := xcp_d(is_interpolated=is_interpolated))
    np.testing.assert_array_equal(dataset.matrices, (SCANS * ~OUTLIERS[:, None]).reshape(24, 60, 8))
    result = run_zip(content, networks=["Default"], **QUICK)
    assert (result.scans.scans, result.scans.trs, result.scans.samples) == (24, [0.8], (56, 56))
    assert result.table("motion")["mean"].tolist() == pytest.approx([0.1 + 4 / 60] * 2)


def test_of_several_atlases_one_is_asked_for():
    with pytest.raises(InputError, match=r"'4S156Parcels', 'Gordon'\. Choose one"):
        read_bytes(content := xcp_d(["4S156Parcels", "Gordon"]))
    assert run_zip(content, atlas="gordon", classify=None).regions == HEADERS


def test_parcellated_cifti_has_its_names_and_tr():
    files = {
        f"{person}_task-rest_atlas-Schaefer_bold.ptseries.nii": cifti(runs[0])
        for person, runs in zip(PEOPLE.participant_id, SCANS, strict=True)
    }
    dataset = read_bytes(zip_of({"participants.tsv": PEOPLE} | files))
    np.testing.assert_array_equal(dataset.matrices, SCANS[:, 0])
    assert (dataset.summary.scans.region_names, dataset.summary.scans.trs) == (HEADERS, [0.8])


def gift(people, as_matlab):
    files = {"participants.csv": people}
    for number, scan in enumerate(SCANS[:, 0], 1):
        scipy.io.savemat(saved := io.BytesIO(), {"tc": scan.T.copy().T, "ic": np.ones((8, 500))})
        files[f"study_ica_c{number}-1.mat"] = saved.getvalue()
        if not as_matlab:
            files[f"study_sub{number:03}_timecourses_ica_s1_.nii"] = nibabel.Nifti1Image(
                scan[:, :, None], np.eye(4)
            ).to_bytes()
            files[f"study_sub{number:03}_component_ica_s1_.nii"] = nibabel.Nifti1Image(
                np.ones((3, 3, 3, 8)), np.eye(4)
            ).to_bytes()
    return zip_of(files)


@pytest.mark.parametrize("as_matlab", [False, True])
def test_gifts_subjects_are_matched_by_its_own_numbers(as_matlab):
    np.testing.assert_array_equal(read_bytes(gift(PEOPLE, as_matlab)).matrices, SCANS[:, 0])
    others = PEOPLE.assign(participant_id=range(101, 113))
    with pytest.raises(InputError, match="column gift_subject"):
        read_bytes(gift(others, as_matlab))
    content = gift(others.assign(gift_subject=range(12, 0, -1)), as_matlab)
    np.testing.assert_array_equal(read_bytes(content).matrices, SCANS[::-1, 0])
    assert run_zip(content, keep=["IC2", "IC5", "ic8"], classify=None).regions == [
        "IC2",
        "IC5",
        "IC8",
    ]


@pytest.mark.parametrize("written", ["n/a", "NaN", "", "0"])
def test_a_censored_row_keeps_its_place_however_it_is_written(written):
    levels = np.arange(8) * 100
    scans = np.where(OUTLIERS[:59, None], np.nan, SCANS[:, 0, :59] + levels)
    files = {
        f"{person}.csv": pd.DataFrame(scan, columns=HEADERS).to_csv(index=False, na_rep=written)
        for person, scan in zip(PEOPLE.participant_id, scans, strict=True)
    }
    dataset = read_bytes(zip_of({"participants.csv": PEOPLE} | files))
    np.testing.assert_allclose(dataset.matrices, np.nan_to_num(scans))


def test_schaefers_headers_name_networks_whose_regions_each_meet_the_rest():
    result = run_zip(xcp_d(), networks=["DMN"], **QUICK)
    assert result.networks["DMN"].regions == [each for each in HEADERS if "Default" in each]
    runs = SCANS[0][:, ~OUTLIERS][:, :, [2, 3, 6, 7]]
    expected = np.mean(
        [
            hoeffding_phi2(np.delete(run, at, 1).mean(axis=1), run[:, [at]].T)
            for run in runs
            for at in range(4)
        ]
    )
    assert result.table("features").query("measure == 'static'").value.iloc[0] == pytest.approx(
        expected
    )
    with pytest.raises(InputError, match="Choose among 'Default', 'Vis'"):
        run_zip(xcp_d(), networks=[])
    with pytest.raises(InputError, match="No network is called 'SN'"):
        run_zip(xcp_d(), networks=["SN"])


def test_a_table_of_regions_gives_what_the_columns_would():
    regions = pd.DataFrame(
        {"network": ["Ventral attention", "visual"] * 4, "seed": ["x", "", "x"] + [""] * 5}
    )
    by_name, by_hand = (
        run_scans(
            PEOPLE, list(SCANS[:, 0]), {"regions.csv": regions}, networks=networks, **QUICK
        ).table("features")
        for networks in (["SN"], {"SN": {"seed": [0, 2], "regions": [4, 6]}})
    )
    pd.testing.assert_frame_equal(by_name, by_hand)


def test_images_have_the_papers_seeds_by_name_and_a_choice_of_components():
    images, maps, _ = planted_images(12, 8)
    content = image_zip(images, {"masks/DMN.nii.gz": nifti(maps[..., 0] > 0.1)})
    with pytest.raises(
        InputError, match=r"The seed of 'DMN'"
    ):  # which lies outside these few voxels
        run_zip(content, networks=["DMN"], **QUICK)
    with pytest.raises(InputError, match=r"one SN.nii.gz"):
        run_zip(content, networks=["SN"], **QUICK)
    whole, part = (
        run_zip(content, regions={"ica": 4}, keep=keep, classify=None) for keep in (None, [0, 2, 3])
    )
    assert part.regions == ["0", "2", "3"]
    pd.testing.assert_frame_equal(whole.table("components"), part.table("components"))


@pytest.mark.parametrize("first", ["0", "0.000000", "n/a"])
def test_a_column_of_displacements_may_begin_with_none(first):
    files = {"fd.txt": "\n".join([first, *["0.1"] * 58, "0.9"])}
    result = run_scans(
        PEOPLE.assign(motion_file="fd.txt"),
        list(SCANS[:, 0]),
        files,
        cleaning={"scrub": 0.5},
        classify=None,
    )
    assert result.scans.samples == (59, 59)
