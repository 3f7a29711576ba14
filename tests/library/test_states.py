import gzip
import io
import zipfile
from typing import get_args

import numpy as np
import pandas as pd
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import trajecta
from tests.scans import as_frames, correlate
from trajecta.connectivity.states import features
from trajecta.connectivity.states.elbow import elbow
from trajecta.connectivity.states.fitting import find_states
from trajecta.connectivity.states.methods import METHODS
from trajecta.connectivity.states.results import KScore
from trajecta.control import Control
from trajecta.distances.correlation import unit_rows
from trajecta.io.reading import read_bytes
from trajecta.simulate.states import as_zip, simulate_states
from trajecta.statistics.classifier_names import ClassifierName
from trajecta.statistics.classifiers import CLASSIFIERS, held_out_scores
from trajecta.statistics.validation import auc_over_folds

SPEC = {"analysis": "connectivity_states", "control": "control"}
PAIRS = np.triu_indices(4, 1)


@pytest.fixture
def run(tmp_path):
    def run_on(people, scans, **options):
        (tmp_path / "scans.zip").write_bytes(as_zip(people, scans))
        return trajecta.run(SPEC | options, tmp_path / "scans.zip")

    return run_on


@given(st.integers(0, 999), st.integers(3, 30), st.integers(1, 7))
def test_rectangular_windows_are_numpys_correlation_at_any_level(seed, window, step):
    scan = np.random.default_rng(seed).normal(size=(40, 4))
    expected = [np.corrcoef(scan[at : at + window].T)[PAIRS] for at in range(0, 41 - window, step)]
    for level in (0, 100):
        np.testing.assert_allclose(
            correlate(scan + level, window, 0, step, False), expected, atol=1e-6
        )


def test_tapered_windows_are_weighted_correlations_without_wrapping():
    scan = np.random.default_rng(0).normal(size=(60, 4))
    found = correlate(scan + 100)
    assert len(found) == 39
    for start in (0, 17, 38):
        weights = np.exp(-((np.arange(60)[:, None] - start - np.arange(22)) ** 2) / 18).sum(axis=1)
        covariance = np.cov(scan.T, aweights=weights)
        r = covariance / np.sqrt(np.outer(*[np.diag(covariance)] * 2))
        np.testing.assert_allclose(found[start], np.arctanh(r[PAIRS]), atol=1e-5)


def test_constant_and_identical_regions_stay_finite():
    scan = np.random.default_rng(0).normal(size=(60, 4))
    scan[:, 0], scan[:, 3] = 0.1, scan[:, 2]
    found = correlate(scan)
    assert (found[:, :3] == 0).all()
    assert np.isfinite(found).all()


def test_state_statistics():
    labels, person = np.array([0, 0, 1, 0, 0, 0, 1, 1]), np.array([0] * 6 + [1] * 2)
    visited = features.visits_to_states(labels, as_frames(None, person, [2.0, 3.0]), 3)
    assert visited.dwell.tolist() == [[5, 2, 0], [0, 6, 0]]
    assert visited.changes.tolist() == [2, 0]
    assert features.transition_shares(visited.moves)[0].tolist() == [
        [0.75, 0.25, 0],
        [1, 0, 0],
        [0, 0, 1],
    ]


def test_the_elbow_is_the_joint_of_two_lines_rounded_up():
    scans = [
        KScore(k=k, dispersion=max(5.5 - k, 1.3 - k / 50), silhouette=None) for k in range(2, 10)
    ]
    assert elbow(scans) == 5


def test_betas_are_the_mean_regression_on_training_centres():
    rng = np.random.default_rng(0)
    windows = rng.normal(size=(160, 30)).astype("f")
    labels = rng.integers(0, 2, 160)
    person = np.arange(160) // 20
    is_case, training = np.arange(8) % 2 == 1, np.arange(8) < 6
    connectivity = as_frames(windows, person, np.ones(8)).connectivity(labels, 2)
    found = features.betas(connectivity, is_case[None], training)
    cells = np.where(training[person], 2 * is_case[person] + labels, -1)
    centres = np.array([windows[cells == cell].mean(axis=0) for cell in range(4)])
    each_window = np.linalg.lstsq(centres.T, windows.T)[0].T
    np.testing.assert_allclose(found[0], each_window.reshape(8, 20, 4).mean(axis=1), atol=1e-5)


def test_ward_and_dbscan_agree_with_scipy_and_scikit_learn():
    scans = simulate_states(12, components=15)[1]
    windows = np.concatenate([correlate(scan) for scan in scans])
    everyone = np.ones(1, bool)  # with more than one block of windows
    ours, *_ = find_states(
        as_frames(windows), everyone, METHODS["ward"](algorithm="ward"), 0, Control()
    )
    assert (
        adjusted_rand_score(ours, hierarchy.fcluster(hierarchy.ward(windows), 5, "maxclust")) == 1
    )
    method = METHODS["dbscan"](algorithm="dbscan", eps=0.1, min_samples=20)
    ours, _, noise = find_states(as_frames(unit_rows(windows)), everyone, method, 0, Control())
    theirs = DBSCAN(0.1, min_samples=20, metric="correlation").fit_predict(windows)
    assert adjusted_rand_score(ours, theirs) == 1
    np.testing.assert_array_equal(ours == noise, theirs < 0)


def test_all_algorithms_run_and_kmeans_finds_the_blocks(run):
    methods = [{"algorithm": name} for name in ("kmeans", "gmm", "bayesian_gmm", "ward")]
    methods += [{"algorithm": "dbscan", "eps": 0.1, "min_samples": 20}, {"distance": "cityblock"}]
    result = run(
        *simulate_states(60, components=15), methods=methods, step=4, classify={"folds": 3}
    )
    matrices = (
        result.table("matrices").query("group == 'all'").astype({"region_a": int, "region_b": int})
    )
    strongest = matrices.sort_values("value").groupby("state").tail(3)
    blocks = (strongest[["region_a", "region_b"]] // 3).groupby(strongest.state).agg(set)
    assert (
        sorted(map(tuple, blocks.region_a))
        == sorted(map(tuple, blocks.region_b))
        == [(b,) for b in range(5)]
    )
    assert min(row.auc for row in result.classification if row.algorithm != "dbscan") > 0.8
    assert result.table("group_tests").query("measure == 'fraction'").p_adjusted.min() < 0.01
    assert result.table("statistics", "m4").groupby(
        "participant"
    ).fraction.sum().tolist() == pytest.approx([1] * 60)
    assert [scan.k for scan in result.k_scan] == list(range(2, 10))
    assert [name for name, table in result.tables.items() if table.empty] == ["nuisances"]
    assert [each.evidence.verdict for each in result.states[:4]] == ["supported"] * 4
    assert result.states[0].evidence.agreement_of_halves > 0.5


@pytest.mark.long
def test_noise_with_random_labels_scores_chance_for_every_kind_of_feature(run):
    """With centroids from everyone's labels, the betas would score near 1 here."""
    people, rows, significant = simulate_states(100, 30, 5)[0], [], 0
    options = {"features": ["sequence", "statistics", "betas"], "folds": 3}
    for seed in range(14):
        scans = list(np.random.default_rng(seed).normal(size=(100, 40, 20)))
        result = run(people, scans, step=3, methods=[{"starts": 1}], classify=options, seed=seed)
        rows.append(result.table("classification"))
        significant += (
            result.table("group_tests").query("test == 'permutation'").p_adjusted.min() <= 0.05
        )
    means = pd.concat(rows).groupby("features").auc.mean()
    assert means.to_dict() == pytest.approx(
        dict.fromkeys([*options["features"], "static"], 0.5), abs=0.05
    )
    assert significant <= 3


def test_sites_and_covariates_get_baselines_and_trs_share_a_window_in_seconds(run):
    people, scans = simulate_states(40, 80, 10)
    people = people.assign(
        site=["a", "b"] * 20, tr=[1.0, 3.0] * 20, motion=(people.group != "control") * 1.0
    )
    result = run(people, scans, classify={"folds": "by_site"})
    assert {row.features: row.auc for row in result.classification}["covariates"] == 1
    windows = result.table("sequences").groupby("participant").start.agg(["count", "max"])
    assert windows[:2].to_numpy().tolist() == [[37, 36], [66, 195]]
    assert "site" in {
        row.features for row in run(people, scans, classify={"folds": 2}).classification
    }
    with pytest.raises(trajecta.InputError, match="'sim-0000'"):
        run(people, scans, window_seconds=100)


def test_every_classifier_learns_a_plain_difference():
    assert set(get_args(ClassifierName)) == set(CLASSIFIERS)
    labels = np.arange(80) % 2 == 1
    x = np.random.default_rng(0).normal(size=(80, 60)) + labels[:, None] * 1.5
    for name, (_, scores) in held_out_scores(
        list(CLASSIFIERS), x[:50], labels[:50], x[50:], 0, Control()
    ).items():
        assert roc_auc_score(labels[50:], scores) > 0.7, name


def test_the_auc_is_scikit_learns_and_its_interval_covers():
    rng, truth, covered = np.random.default_rng(0), np.arange(100) % 2 == 1, 0
    for _ in range(300):
        scores = rng.normal(size=100) + truth
        _, (low, high) = auc_over_folds(np.split(truth, 5), np.split(scores, 5))
        covered += low < 0.7602 < high  # the normal distribution at 1 / √2
    assert covered / 300 == pytest.approx(0.95, abs=0.04)
    assert auc_over_folds([truth], [scores.round()])[0] == pytest.approx(
        roc_auc_score(truth, scores.round())
    )


SCANS = [np.random.default_rng(n).normal(size=(n, 4)).round(4) for n in (30, 32, 34)]


def zipped(files, names=("a", "b", "c"), folder=""):
    rows = "".join(
        f"id-{at},{name},{'Control' if at else 'case'}\n" for at, name in enumerate(names)
    )
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(f"{folder}participants.csv", f"Participant_ID,file,group\n{rows}")
        for name, content in zip("abc", files, strict=False):
            archive.writestr(folder + name, content)
    return buffer.getvalue()


def text(scan, **options):
    table = pd.DataFrame(scan, columns=options.pop("columns", None))
    return table.to_csv(**{"index": False, "header": False} | options).encode()


def binary(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


FORMS = {
    "csv": text,
    "1D": lambda scan: b"# made by a tool\n#1 #2 #3 #4\n" + text(scan, sep=" "),
    "tsv, gzipped": lambda scan: gzip.compress(
        text(scan, sep="\t", header=True, columns=[*"wxyz"])
    ),
    "semicolons": lambda scan: text(scan, sep=";", decimal=",", lineterminator="\r\n") + b";;;\r\n",
    "utf-16": lambda scan: text(scan).decode().encode("utf-16"),
    "pandas": lambda scan: text(scan, header=True, index=True),
    "numbered header": lambda scan: text(scan, header=True),
    "named rows": lambda scan: text(scan, header=True, index=True, columns=[*"wxyz"]),
    "transposed": lambda scan: text(scan.T),
    "one transposed": lambda scan: text(scan.T if len(scan) == 32 else scan),
    "other order": lambda scan: text(
        scan[:, (o := np.roll(range(4), len(scan) - 30))],
        header=True,
        columns=np.array([*"wxyz"])[o],
    ),
    "other letter case": lambda scan: text(
        scan, header=True, columns=[*("wxyz" if len(scan) == 32 else "WXYZ")]
    ),
    "npy": lambda scan: binary(lambda file: np.save(file, scan)),
    "mat": lambda scan: binary(lambda file: scipy.io.savemat(file, {"tc": scan, "tr": 2})),
}


@pytest.mark.parametrize("form", FORMS)
def test_time_courses_are_read_however_they_are_saved(form):
    dataset = read_bytes(zipped(map(FORMS[form], SCANS), folder="study/"))
    for found, expected in zip(dataset.matrices, SCANS, strict=True):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("empty", range(4))
def test_a_region_without_values_keeps_its_place_and_name(empty, separator):
    scans = [np.where(np.arange(4) == empty, np.nan, scan) for scan in SCANS]
    files = [text(scan, sep=separator, header=True, columns=[*"wxyz"]) for scan in scans]
    dataset = read_bytes(zipped(files))
    assert dataset.summary.scans.region_names == [*"wxyz"]
    np.testing.assert_array_equal(dataset.matrices[0], np.nan_to_num(scans[0]))


@pytest.mark.parametrize(
    ("last", "names", "message"),
    [
        (text(SCANS[2])[:-15], "abc", "'id-2': The file is cut off"),
        (FORMS["npy"](SCANS[2])[:-15], "abc", "'id-2': The file is cut off"),
        (text(SCANS[2][:, :3]), "abc", "'id-2' does not have the 4 regions"),
        (text(SCANS[2]) + b"1,2,NaN,4\n", "abc", "'id-2': Row 35 .* missing"),
        (b"1,#DIV/0!,3,4\n" + text(SCANS[2]), "abc", "'id-2': Row 1 has text"),
        (b"", "abb", "'id-1', 'id-2' is given a file that is listed twice"),
        (b"", ["a", "b", "../c"], "leads out of the zip"),
    ],
    ids=range(7),
)
def test_faults_name_the_person(last, names, message):
    with pytest.raises(trajecta.InputError, match=message):
        read_bytes(zipped([text(SCANS[0]), text(SCANS[1]), last], names))


def test_equally_long_scans_are_turned_when_the_spec_says_so(run):
    people, scans = simulate_states(12, 60, 10)
    turned = run(people[::-1], [scan.T for scan in scans[::-1]], time_axis="columns", classify=None)
    pd.testing.assert_frame_equal(
        turned.table("sequences"), run(people, scans, classify=None).table("sequences")
    )
    with pytest.raises(trajecta.InputError, match="'sim-0000' does not have the 10 regions"):
        run(people, [scans[0][:, :9], *scans[1:]], classify=None)


def test_a_real_cut_off_file_is_named(reference):
    (damaged,) = (reference / "abide/damaged").iterdir()
    with pytest.raises(trajecta.InputError, match="'id-0': The file is cut off"):
        read_bytes(zipped([damaged.read_bytes()], "a"))
