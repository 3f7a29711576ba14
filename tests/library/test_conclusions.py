"""The brain analyses' conclusions survive site, motion, missing regions and awkward files."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.signal
import statsmodels.formula.api as smf

import trajecta
from tests.images import image_zip, nifti, planted_images
from trajecta.connectivity.states.evidence import surrogate
from trajecta.io.reading import read_bytes
from trajecta.simulate.fluctuations import NETWORKS, simulate_fluctuations
from trajecta.simulate.states import as_zip, simulate_states
from trajecta.statistics.adjusted import LinearModel, compare_adjusted

pytestmark = pytest.mark.slow

SPEC = {"analysis": "connectivity_states", "control": "control", "classify": None, "step": 3}
PEOPLE, SCANS = simulate_states(80, 120, 10)
IS_PATIENT = (PEOPLE.group == "patient").to_numpy()


@pytest.fixture
def run(tmp_path):
    def run_on(people, scans=None, **options):
        (tmp_path / "scans.zip").write_bytes(people if scans is None else as_zip(people, scans))
        return trajecta.run(SPEC | options, tmp_path / "scans.zip")

    return run_on


def smooth_scans(people, samples, regions, seed=0):
    """Simulated, stationary and autocorrelated, with one pattern of correlations in everyone."""
    rng = np.random.default_rng(seed)
    sources = scipy.signal.lfilter([1], [1, -0.7], rng.normal(size=(people, samples, regions)), 1)
    return list(sources @ (np.eye(regions) + rng.normal(0, 0.2, (regions, regions))))


def relabelled(confounder, seed):
    """Four fifths of those with the confounder are called patients, and a fifth of the others."""
    is_case = np.random.default_rng(seed).random(len(confounder)) < np.where(confounder, 0.8, 0.2)
    return np.where(is_case, "patient", "control")


def differs(result):
    return result.table("group_tests").p_adjusted.min() < 0.05


@pytest.mark.parametrize("name", ["site", "mean_fd"])
def test_what_site_or_motion_explains_is_no_difference(run, name):
    motion = 0.1 + 0.2 * IS_PATIENT + np.random.default_rng(0).uniform(0, 0.1, 80)
    people = PEOPLE.assign(**{name: PEOPLE.group if name == "site" else motion})
    studies = [people.assign(group=relabelled(IS_PATIENT, seed)) for seed in range(8)]
    results = [run(each, SCANS) for each in studies]
    assert sum(map(differs, results)) <= 1
    assert sum(differs(run(each, SCANS, adjust_for=[])) for each in studies) >= 5
    assert results[0].adjusted_for == [name]
    assert results[0].table("nuisances").query("variable == @name").p_value.min() < 1e-4
    assert any(f"goes with {name!r}" in each for each in results[0].warnings)


def test_adjusted_differences_are_those_of_statsmodels():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"group": rng.integers(3, size=90), "site": rng.integers(2, size=90)})
    table["age"] = rng.normal(size=90) + table.group
    table["y"] = rng.normal(size=90) + table.age + table.site - 0.8 * (table.group == 2)
    theirs = smf.ols("y ~ C(group) + site + age", table).fit(cov_type="HC1", use_t=True)
    groups = np.column_stack([table.group == 1, table.group == 2])
    design = np.column_stack([np.ones(90), table.site, table.age])
    ours = compare_adjusted(
        table.y.to_numpy()[None], LinearModel(groups, design, table.site.to_numpy()), 0
    )
    np.testing.assert_allclose(ours.difference[0], theirs.params.iloc[1:3])
    np.testing.assert_allclose(ours.p_value[0], theirs.pvalues.iloc[1:3], atol=0.03)


def test_groups_from_different_sites_get_no_finding(run, tmp_path):
    result = run(PEOPLE.assign(site=PEOPLE.group), SCANS, classify={"folds": 2})
    assert result.table("group_tests").p_value.isna().all()
    report = result.report()
    assert ("cannot be told apart from site" in report, "told from controls" in report) == (
        True,
        False,
    )
    assert run(PEOPLE.assign(site=PEOPLE.group), SCANS, adjust_for=[]).inseparable == ["patient"]
    people, scans = simulate_fluctuations(4, 60)
    spec = {"analysis": "connectivity_fluctuations", "control": "control", "networks": NETWORKS}
    spec |= {"windows": [10], "folds": 2, "trials": 0}
    (path := tmp_path / "sites.zip").write_bytes(as_zip(people.assign(site=people.group), scans))
    assert "scanned at different sites" in trajecta.run(spec, path).report()

    # Leaving out sites cannot test a group that has one site, but it can test the others.
    last = max(people.group)
    path.write_bytes(as_zip(people.assign(site=people.site.mask(people.group == last, "Z")), scans))
    result = trajecta.run(spec | {"validation": "by_site"}, path)
    assert result.contrasts
    assert all(last not in each.groups for each in result.contrasts)
    assert sum("No split has enough" in each for each in result.warnings) == 2


def test_effects_are_each_group_minus_the_controls(run):
    tests = [
        run(PEOPLE.replace({"patient": name}), SCANS)
        .table("group_tests")
        .query("measure == 'fraction'")
        for name in ("autism", "schizophrenia")
    ]
    np.testing.assert_allclose(tests[0].effect, tests[1].effect)
    means = run(PEOPLE, SCANS).table("statistics").groupby(["group", "state"]).fraction.mean()
    np.testing.assert_allclose(tests[0].difference, means["patient"] - means["control"])


def test_balanced_sites_score_chance_and_a_copy_of_the_diagnosis_is_no_covariate(run):
    people = PEOPLE.sort_values("group").assign(site=np.resize(list("abcd"), 80))
    people["diagnosis"] = people.group
    people["age"] = np.random.default_rng(0).normal(size=80)
    rows = run(people, SCANS, classify={"folds": 7}).table("classification").set_index("features")
    assert rows.auc["site"] == pytest.approx(0.5, abs=0.01)
    assert rows.auc["covariates"] < 0.7


def test_an_unvisited_state_has_no_dwell_time_and_changes_are_a_rate(run):
    result = run(PEOPLE, [scan[: 60 + 60 * (at % 2)] for at, scan in enumerate(SCANS)])
    table = result.table("statistics")
    assert (table.fraction == 0).any()
    assert table.dwell.isna().equals(table.fraction == 0)
    lasts = result.table("sequences").groupby("participant").start.max()
    np.testing.assert_allclose(table.change_rate, table.changes / table.participant.map(lasts))


@pytest.mark.parametrize(("lacking", "people", "regions"), [(3, 77, 10), (30, 80, 8)])
def test_a_missing_region_is_left_out_and_named(run, lacking, people, regions):
    scans = [scan * ((np.arange(10) < 8) | (at >= lacking)) for at, scan in enumerate(SCANS)]
    result = run(PEOPLE, scans)
    assert (result.people, len(result.regions)) == (people, regions)
    assert (
        "region '8', '9' has no signal in participant 'sim-0000', 'sim-0001'" in result.warnings[0]
    )
    whole = run(PEOPLE[80 - people :], [scan[:, :regions] for scan in SCANS[80 - people :]])
    pd.testing.assert_frame_equal(result.table("group_tests"), whole.table("group_tests"))


def test_a_scan_of_zeros_is_left_out(run):
    result = run(PEOPLE, [0 * SCANS[0], *SCANS[1:]])
    assert (result.people, "participant 'sim-0000'" in result.warnings[0]) == (79, True)


def test_surrogates_keep_covariance_and_spectrum():
    scan = smooth_scans(1, 100, 4)[0]
    other = surrogate(scan, np.random.default_rng(0))
    np.testing.assert_allclose(np.cov(other.T), np.cov(scan.T))
    np.testing.assert_allclose(
        *(scipy.signal.periodogram(each.T)[1] for each in (other, scan)), atol=1e-9
    )
    assert not np.allclose(other, scan - scan.mean(axis=0))


def test_only_states_that_change_over_time_are_supported(run):
    rng = np.random.default_rng(1)
    assert run(PEOPLE, SCANS).states[0].evidence.verdict == "supported"
    for scans in (
        [surrogate(scan, rng) for scan in SCANS],
        smooth_scans(80, 120, 10),
        list(rng.normal(size=(80, 120, 10))),
    ):
        result = run(PEOPLE, scans)
        assert result.states[0].evidence.verdict == "no_evidence"
        assert result.states[0].evidence.variance_ratio == pytest.approx(1, abs=0.15)
    assert "Verdict: no evidence" in result.report()


def test_a_state_that_is_one_person_or_one_site_is_named(run):
    scans = smooth_scans(40, 120, 10)
    scans[3] = scans[3] + 30 * scans[3][:, :1]
    scans[20:] = smooth_scans(20, 120, 10, seed=5)
    result = run(PEOPLE[:40].assign(site=np.repeat(["a", "b"], 20)), scans, methods=[{"k": 3}])
    assert "State 2 of m1 is 100% participant 'sim-0003'." in result.warnings
    assert any(each.endswith("% site 'b'.") for each in result.warnings)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"window": 3}, "Windows of 6 s are shorter than 30 s"),
        ({"cleaning": {"band_pass": [0.01, 0.08]}}, "shorter than one cycle at 0.01 Hz"),
        ({"cleaning": {"band_pass": [0.05, 0.06]}}, "the band holds only 3"),
    ],
)
def test_doubtful_settings_get_a_warning(run, options, words):
    assert any(words in each for each in run(PEOPLE[:8], SCANS[:8], **options).warnings)


def test_a_scan_that_is_cut_short_is_named(run):
    result = run(PEOPLE[:8], [SCANS[0][:20], *SCANS[1:8]], window=16)
    assert "participant 'sim-0000' is under two fifths as long" in result.warnings[0]


@pytest.mark.parametrize("shape", [(156, 116), (80, 116), (60, 60), (200, 5)])
def test_the_values_show_which_axis_is_time(shape):
    scans = smooth_scans(6, *shape)
    for saved in (scans, [scan.T for scan in scans]):
        np.testing.assert_array_equal(read_bytes(as_zip(PEOPLE[:6], saved)).matrices, scans)


def test_a_few_neighbouring_regions_that_correlate_are_not_taken_for_time():
    scans = [scan[:60, :8] for scan in SCANS[:12]]  # these have no autocorrelation
    np.testing.assert_array_equal(read_bytes(as_zip(PEOPLE[:12], scans)).matrices, scans)


def test_files_that_lack_regions_do_not_turn_the_study_over(run):
    scans = smooth_scans(12, 80, 40)
    lacking = [scan[:, : 39 if at in (3, 7) else 40] for at, scan in enumerate(scans)]
    with pytest.raises(trajecta.InputError, match="'sim-0003', 'sim-0007' does not have the 40"):
        run(PEOPLE[:12], lacking)
    shorter = [scan[: 70 if at in (3, 7) else 80] for at, scan in enumerate(scans)]
    read = read_bytes(as_zip(PEOPLE[:12], [scan.T for scan in shorter])).matrices
    assert all(map(np.array_equal, read, shorter, strict=True))


def test_an_axis_that_nothing_shows_is_asked_about(run):
    noise = list(np.random.default_rng(0).normal(size=(8, 30, 40)))
    with pytest.raises(trajecta.InputError, match="Set time_axis"):
        run(PEOPLE[:8], noise)
    for axis, regions in (("rows", 40), ("columns", 30)):
        assert len(run(PEOPLE[:8], noise, time_axis=axis).regions) == regions


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def as_text(scan):
    return pd.DataFrame(scan).to_csv(index=False, header=False)


@pytest.mark.parametrize("lacking", [1, 5])
def test_empty_last_regions_need_no_header(lacking):
    scans = [np.where((np.arange(10) > 7) & (at < lacking), np.nan, SCANS[at]) for at in range(8)]
    files = {
        f"{who}.csv": as_text(scan) for who, scan in zip(PEOPLE.participant_id, scans, strict=False)
    }
    dataset = read_bytes(zipped(files | {"participants.csv": PEOPLE[:8].to_csv(index=False)}))
    np.testing.assert_allclose(dataset.matrices, np.nan_to_num(scans))


def test_a_table_and_files_as_abide_has_them(run):
    table = pd.DataFrame(
        {"row": range(1, 15), "SUB_ID": range(50001, 50015), "SITE_ID": ["UM_1", "NYU"] * 7}
    )
    table["DX_GROUP"] = np.where(IS_PATIENT[:14], 1, 2)
    files = {
        f"Outputs/{site}_{number:07}_rois_aal.1D": as_text(scan)
        for number, site, scan in zip(table.SUB_ID[:12], table.SITE_ID, SCANS, strict=False)
    }
    files["Phenotypic_V1_0b.csv"] = table.to_csv(index=False)
    result = run(zipped(files), control=2, participants={"id": "SUB_ID", "group": "DX_GROUP"})
    assert result.warnings[0] == "People who have no scan and are left out (2): '50013', '50014'."
    expected = run(PEOPLE[:12].assign(site=table.SITE_ID[:12]), SCANS[:12]).table("statistics")
    np.testing.assert_allclose(result.table("statistics").fraction, expected.fraction)
    assert result.adjusted_for == ["site"]
    with pytest.raises(trajecta.InputError, match="no column 'group'"):
        run(zipped(files))
    first, second, *_ = files
    with pytest.raises(
        trajecta.InputError, match=r"'50001': The file is cut.*'50002': The file is empty"
    ):
        read_bytes(zipped(files | {first: files[first][:-50], second: ""}))


@pytest.mark.parametrize("stray", ["rp_8.txt", "pilot-08_rois.1D"])
def test_a_stray_file_with_a_persons_number_is_not_taken_for_their_scan(stray):
    files = {f"{number}_rois.1D": as_text(SCANS[number]) for number in range(1, 8)}
    files["participants.csv"] = PEOPLE[:8].assign(participant_id=range(1, 9)).to_csv(index=False)
    assert read_bytes(zipped(files)).summary.scans.without_scan == ["8"]
    with pytest.raises(trajecta.InputError, match=f"'{stray}' is named unlike the other scans"):
        read_bytes(zipped(files | {stray: as_text(SCANS[8])}))


def test_only_what_varies_is_allowed_for_and_its_gaps_are_counted(run):
    result = run(PEOPLE[:16].assign(sex="F", age=[np.nan] * 3 + list(range(13))), SCANS[:16])
    assert result.adjusted_for == ["age"]
    assert any("'age' is missing for 3 of 16" in each for each in result.warnings)


@pytest.mark.parametrize("regions", [{"ica": 3}, {"template": "maps.nii.gz"}])
def test_an_image_of_zeros_is_left_out_and_all_damaged_ones_are_named(run, regions):
    images, maps, _ = planted_images(6, side=8, volumes=40)
    images[2] = 0 * images[2]
    data = image_zip(images, {"maps.nii.gz": nifti(maps)})
    result = run(data, regions=regions, window=20)
    assert result.people == 5
    assert any("left out" in each and "'sub-02'" in each for each in result.warnings)
    archive = zipfile.ZipFile(io.BytesIO(data))
    files = {name: archive.read(name) for name in archive.namelist()}
    cut = {name: files[name][:-2000] for name in files if "-01" in name or "-04" in name}
    with pytest.raises(trajecta.InputError, match=r"'sub-01'.*'sub-04'"):
        run(zipped(files | cut), regions=regions, window=20)


def fmriprep_study(suffix="timeseries", space="MNI152"):
    images, maps, _ = planted_images(2, side=6, volumes=30)
    confounds = pd.DataFrame({"csf": np.arange(30) % 3})
    for at in range(2):
        confounds[f"non_steady_state_outlier0{at}"] = (np.arange(30) == at).astype(int)
    others = {"atlas.nii.gz": nifti(maps.argmax(axis=3) + 1)}
    for at in range(2):
        name = f"sub-0{at}/func/sub-0{at}_task-rest_desc-confounds_{suffix}.tsv"
        moved = confounds.assign(framewise_displacement=0.2 + at / 10)
        others[name] = moved.to_csv(sep="\t", index=False)
    archive = zipfile.ZipFile(io.BytesIO(image_zip(images, others, fmriprep=True)))
    return zipped(
        {name.replace("MNI152", space): archive.read(name) for name in archive.namelist()}
    )


@pytest.mark.parametrize("suffix", ["timeseries", "regressors"])
def test_fmripreps_unsteady_volumes_are_dropped_and_its_motion_is_known(run, suffix):
    options = {"regions": {"atlas": "atlas.nii.gz"}, "window": 20, "step": 1}
    result = run(fmriprep_study(suffix), **options, cleaning={"confounds": ["csf"]})
    assert (result.windows, result.adjusted_for) == (2 * (28 - 20 + 1), ["mean_fd"])
    assert "first volumes (up to 2) are dropped" in result.warnings[0]
    with pytest.raises(trajecta.InputError, match="in the person's own space"):
        run(fmriprep_study(suffix, "T1w"), **options)


@pytest.fixture
def case(reference):
    def run_case(name):
        folder = reference.parent / "cases" / name
        return trajecta.run(json.loads((folder / "spec.json").read_text()), folder / "input.zip")

    return run_case


def correlations(result):
    table = result.table("matrices").query("group == 'all'")
    weights = np.array(result.states[0].occupancy)[table.state]
    return (table.value * weights).groupby([table.region_a, table.region_b]).sum()


def test_the_cases_of_atlases(case):
    assert case("atlas_background_minus_one").regions == ["0", "1", "2", "3"]
    result = case("atlas_region_outside_some_scans")
    assert "40" not in result.regions
    assert "region '40' has no signal in participant 'p0', 'p2'" in result.warnings[0]


def test_the_cases_of_cleaning(case):
    assert correlations(case("band_high_pass_null"))["0", "1"] < -0.9
    assert correlations(case("confound_then_filter")).abs().max() < 0.15
    with pytest.raises(trajecta.InputError, match="holds no frequency"):
        case("band_holds_no_frequency")
