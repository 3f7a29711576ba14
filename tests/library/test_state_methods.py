"""The methods of the brain analyses, each against an implementation that is not ours."""

import contextlib
import io

import numpy as np
import pandas as pd
import pytest
import scipy
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.covariance import ShrunkCovariance, graphical_lasso
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin, roc_auc_score
from statsmodels.stats.multitest import multipletests

from tests.scans import as_frames, brief_states, hmmlearn_from, run_scans
from trajecta.connectivity.recording import Recording
from trajecta.connectivity.states import markov
from trajecta.connectivity.states.frames import leading_eigenvectors
from trajecta.connectivity.states.meta_states import meta_states
from trajecta.connectivity.tangent import tangent_vectors
from trajecta.connectivity.windows import Window
from trajecta.control import Control
from trajecta.errors import InputError
from trajecta.models.kernels import lloyd, wide
from trajecta.simulate.states import simulate_states
from trajecta.statistics.adjusted import LinearModel, compare_many
from trajecta.statistics.combat import harmonise

pytestmark = pytest.mark.slow


def people_for(scans):
    ids = [f"p{at:03}" for at in range(len(scans))]
    return pd.DataFrame({"participant_id": ids, "group": np.resize(["control", "case"], len(ids))})


@pytest.mark.filterwarnings("ignore::DeprecationWarning:hmmlearn")
def test_the_hidden_markov_model_takes_hmmlearns_path_from_the_same_start():
    scans = [scan[: 60 + at] for at, scan in enumerate(brief_states(12, 80, 6, 8, k=3)[0])]
    samples, lengths = np.concatenate(scans), list(map(len, scans))
    follows = np.concatenate([np.arange(length) > 0 for length in lengths])
    start = markov.first_guess(samples, 3, 0, Control())
    ours = markov.refine(samples, follows, start, Control(), 15, -np.inf)
    theirs = hmmlearn_from(start, 15).fit(samples, lengths)
    likelihood = markov.expect(samples, follows, ours)[2]
    assert likelihood == pytest.approx(theirs.score(samples, lengths), abs=0.01)
    assert likelihood > markov.expect(samples, follows, start)[2] + 50
    np.testing.assert_allclose(ours.moves, theirs.transmat_, atol=1e-4)
    np.testing.assert_array_equal(
        markov.decode(samples, follows, ours), theirs.predict(samples, lengths)
    )


def test_it_recovers_states_of_eight_samples_which_windows_miss():
    scans, states = brief_states(40, 150, 20, 8, seed=3)
    result = run_scans(people_for(scans), scans, methods=[{"algorithm": "hmm"}, {}], classify=None)
    chain, windows = (result.table("sequences", each) for each in ("m1", "m2"))
    assert adjusted_rand_score(states.ravel(), chain.state) > 0.85
    assert adjusted_rand_score(states[:, 11:-10].ravel(), windows.state) < 0.4
    assert result.table("statistics").dwell.mean() == pytest.approx(8, abs=0.7)
    assert result.states[0].evidence.verdict == "supported"
    assert result.elbow == min(result.k_scan, key=lambda each: each.bic).k == 5


@pytest.mark.parametrize("algorithm", ["hmm", "leida"])
def test_stationary_scans_have_no_states_without_windows_either(algorithm):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(40, 150, 12)) @ rng.normal(size=(12, 12))
    scans = list(scipy.signal.lfilter([1], [1, -0.7], noise, axis=1))
    result = run_scans(people_for(scans), scans, methods=[{"algorithm": algorithm}], classify=None)
    assert result.states[0].evidence.verdict == "no_evidence"


@given(st.integers(0, 999), st.integers(3, 12))
@settings(max_examples=20)
def test_leidas_closed_form_is_the_leading_eigenvector(seed, regions):
    scan = np.random.default_rng(seed).normal(size=(30, regions))
    phases = np.angle(scipy.signal.hilbert(scan - scan.mean(axis=0), axis=0))
    expected = np.linalg.eigh(np.cos(phases[:, :, None] - phases[:, None]))[1][:, :, -1]
    found = leading_eigenvectors(Recording.of(scan + 50))
    np.testing.assert_allclose(np.abs((found * expected).sum(axis=1)), 1)
    assert ((found > 0).sum(axis=1) <= regions / 2).all()


def test_leida_finds_the_regions_that_swing_against_the_rest():
    rng, block, scans = np.random.default_rng(0), np.arange(12) // 3, []
    states = rng.integers(0, 3, (20, 8)).repeat(25, axis=1)
    for own in states:
        wave = np.sin(np.arange(200) * 0.7 + rng.random() * 6)[:, None]
        scans.append(np.where(own[:, None] == block, -wave, wave) + rng.normal(0, 0.3, (200, 12)))
    result = run_scans(
        people_for(scans), scans, methods=[{"algorithm": "leida", "k": 3}], classify=None
    )
    assert adjusted_rand_score(states.ravel(), result.table("sequences").state) > 0.9
    apart = result.table("centres").query("value > 0").groupby("state").region.agg("".join)
    assert sorted(apart) == ["012", "345", "678"]
    assert result.states[0].evidence.verdict == "supported"


@pytest.mark.parametrize("penalty", [0.1, 0.3])
def test_lasso_windows_are_scikit_learns(penalty):
    scan = brief_states(1, 40, 8, 20)[0][0]
    found = Window(22, penalty=penalty).slide(Recording.of(scan))
    for start in (0, 9, 18):
        expected = graphical_lasso(
            np.corrcoef(scan[start : start + 22].T), penalty, tol=1e-6, enet_tol=1e-8
        )[0]
        np.testing.assert_allclose(found[start], expected[np.triu_indices(8, 1)], atol=2e-3)


def test_tangent_vectors_are_nilearns_also_for_people_who_were_held_out():
    from nilearn.connectome import ConnectivityMeasure

    scans = [scipy.stats.zscore(each) for each in brief_states(20, 50, 8, 25)[0]]
    theirs = ConnectivityMeasure(ShrunkCovariance(shrinkage=0.3), "tangent", standardize=False)
    expected = theirs.fit(scans[:14]).transform(scans)[:, *np.triu_indices(8)]
    squares = np.array([Recording.of(each).correlations() for each in scans], np.float32)
    for tolerance, allowed in (({"tolerance": 1e-6}, 1e-4), ({}, 0.01)):
        ours = tangent_vectors(squares, 0.3, np.arange(20) < 14, Control(), **tolerance)
        np.testing.assert_allclose(ours, expected, atol=allowed)


def test_combat_is_neurocombats_and_learns_nothing_from_those_held_out(monkeypatch):
    from neuroCombat import neuroCombat

    monkeypatch.setattr(np, "int", int, raising=False)  # which it still uses
    rng, sites = np.random.default_rng(0), np.repeat([0, 1, 2], [30, 12, 18])
    age = rng.normal(40, 10, 60) + 5 * sites
    x = (
        rng.normal(size=(60, 25)) * (1 + sites[:, None])
        + rng.normal(size=(3, 25))[sites]
        + age[:, None] / 10
    )
    with contextlib.redirect_stdout(io.StringIO()):
        theirs = neuroCombat(
            x.T, pd.DataFrame({"site": sites, "age": age}), "site", continuous_cols=["age"]
        )
    np.testing.assert_allclose(
        harmonise(x, sites, age[:, None], np.ones(60, bool)), theirs["data"].T, atol=2e-3
    )
    training = np.arange(60) % 5 > 0
    changed = np.where(np.arange(60)[:, None] == 0, 1000, x)
    before, after = (harmonise(each, sites, age[:, None], training) for each in (x, changed))
    np.testing.assert_array_equal(before[1:], after[1:])


def test_meta_states_follow_their_definition():
    windows = np.random.default_rng(0).normal(size=(60, 7)).astype("f")
    labels, person = np.arange(60) % 3, np.arange(60) // 20
    found = meta_states(as_frames(windows, person, np.ones(3)), labels, 3, np.ones(3, bool))
    distances = scipy.spatial.distance.cdist(windows, pd.DataFrame(windows).groupby(labels).mean())
    weights = 1 - distances / distances.sum(axis=1, keepdims=True)
    for at, codes in enumerate(pd.qcut(weights.ravel(), 4, labels=False).reshape(3, 20, 3)):
        steps = np.abs(np.diff(codes, axis=0)).sum(axis=1)
        span = np.abs(codes[:, None] - codes).sum(axis=2).max()
        assert found.loc[at].tolist() == [
            len(set(map(tuple, codes))),
            (steps > 0).sum(),
            span,
            steps.sum(),
        ]


def test_tests_of_many_measures_agree_with_statsmodels():
    rng, is_case = np.random.default_rng(0), np.arange(200) % 3 == 0
    design = np.column_stack([np.ones(200), rng.normal(size=200) + is_case])
    values = rng.normal(size=(12, 200)) + design[:, 1] + np.linspace(0, 0.5, 12)[:, None] * is_case
    ours = compare_many([values], LinearModel(is_case[:, None], design, np.zeros(200, int)), 0)
    theirs = [
        sm.OLS(each, np.column_stack([is_case, design])).fit(cov_type="HC1") for each in values
    ]
    np.testing.assert_allclose(ours.difference[:, 0], [each.params[0] for each in theirs])
    np.testing.assert_allclose(ours.p_value[:, 0], [each.pvalues[0] for each in theirs], atol=0.04)


def test_an_edge_that_differs_in_one_state_is_found_there_and_counted_in_its_networks():
    people, scans = simulate_states(80, 200, 10)
    rng = np.random.default_rng(0)
    for scan in (
        scan for scan, group in zip(scans, people.group, strict=True) if group == "patient"
    ):
        is_on = np.abs(scan[:, 2:4]).mean(axis=1) > np.abs(scan[:, 4:]).max(
            axis=1
        )  # state of 2 and 3
        scan[is_on, 8] = scan[is_on, 0] + rng.normal(0, 0.005, is_on.sum())
    regions = pd.DataFrame({"name": [*"abcdefghij"], "network": ["front"] * 5 + ["back"] * 5})
    result = run_scans(people, scans, {"regions.csv": regions}, classify=None, step=2)
    edges, networks = result.table("edge_tests"), result.table("network_tests")
    state = (
        result.table("matrices")
        .query("group == 'all' and region_a == '2' and region_b == '3'")
        .set_index("state")
        .value.idxmax()
    )
    best = edges.loc[edges.effect.abs().idxmax()]
    assert (best.state, best.region_a, best.region_b, best.group) == (state, "0", "8", "patient")
    assert best.difference > 0 and best.p_adjusted < 0.01
    assert best.q_value < 0.01
    tested = edges.dropna(subset="p_value")
    np.testing.assert_allclose(tested.q_value, multipletests(tested.p_value, method="fdr_bh")[1])
    row = networks.query(f"state == {state} and network_a != network_b").iloc[0]
    across = edges.query(f"state == {state} and region_a < '5' <= region_b")
    assert (row.edges, row.difference) == (25, pytest.approx(across.difference.mean(), abs=1e-5))
    assert (
        row.higher
        == len(across.query("difference > 0 and (q_value <= 0.05 or p_adjusted <= 0.05)"))
        > 0
    )


@pytest.mark.parametrize("separation", [0.05, 0.5])
def test_wide_k_means_ends_where_the_exact_one_does(separation):
    rng, rows = np.random.default_rng(0), np.arange(3000)
    x = (
        rng.normal(size=(3000, 1200))
        + separation * rng.normal(size=(3000, 3)) @ rng.normal(size=(3, 1200))
    ).astype("f")
    ours = wide.best_of(x, 4, 5, 0, Control(), rows, "euclidean")
    assert ours.cost < 1.002 * lloyd.best_of(x, 4, 5, 0, Control()).cost
    assert (ours.labels == pairwise_distances_argmin(x, ours.centres)).mean() > 0.999
    assert adjusted_rand_score(ours.labels, lloyd.refine(x, ours.centres, Control()).labels) > 0.9


def test_each_algorithm_has_its_own_elbow_and_each_fold_its_auc():
    methods = [{}, {"algorithm": "ward"}, {"algorithm": "dbscan", "eps": 0.1, "min_samples": 20}]
    options = {
        "folds": 3,
        "classifiers": ["bernoulli_naive_bayes"],
        "features": ["betas", "concatenated"],
    }
    result = run_scans(
        *simulate_states(36, components=15), methods=methods, step=3, classify=options
    )
    kmeans, ward, dbscan = result.states
    assert kmeans.k_scan == result.k_scan != ward.k_scan
    assert [each.k for each in ward.k_scan] == list(range(2, 10))
    assert (dbscan.k_scan, dbscan.elbow) == ([], None)
    scored = result.table("predictions").query("features == 'concatenated'").groupby("fold")
    expected = [roc_auc_score(part.is_case, part.score) for _, part in scored]
    assert result.table("folds").query("features == 'concatenated'").auc.tolist() == pytest.approx(
        expected
    )


@pytest.mark.long
def test_shuffled_labels_score_chance_with_every_new_feature():
    """With real states, two scans a person, and sites that differ."""
    people, scans = simulate_states(60, 60, 10)
    people, rows = people.assign(site=np.resize(["a", "a", "b"], 60)), []
    scans = [
        scan + (site == "a") * scan[:, :1] for scan, site in zip(scans, people.site, strict=True)
    ]
    options = {
        "features": ["tangent", "meta_states", "concatenated", "betas"],
        "folds": 3,
        "combat": True,
    }
    for seed in range(12):
        rng = np.random.default_rng(seed)
        table = people.assign(group=rng.permutation(people.group))
        table = pd.concat([table.assign(session="pre"), table.assign(session="post")])
        again = [scan + rng.normal(0, 0.002, scan.shape) for scan in scans]
        methods = [
            {"starts": 1, "k": 3},
            {"algorithm": "hmm", "k": 2, "starts": 1, "components": 4},
        ]
        rows.append(
            run_scans(
                table, scans + again, step=4, methods=methods[: 1 + seed % 2], classify=options
            ).table("classification")
        )
    means = pd.concat(rows).groupby("features").auc.mean()
    assert means.to_dict() == pytest.approx(
        dict.fromkeys([*options["features"], "static", "site"], 0.5), abs=0.07
    )


def test_the_result_does_not_depend_on_how_many_folds_run_at_once():
    study = simulate_states(24, 60, 10)
    options = {"classify": {"folds": 4, "features": ["betas", "tangent"]}}
    one, two = (run_scans(*study, threads=threads, **options) for threads in (1, 2))
    assert one.model_dump(exclude={"data_sha256"}) == two.model_dump(exclude={"data_sha256"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classify": {"combat": True, "folds": "by_site"}}, "ComBat cannot learn a site"),
        (
            {"methods": [{"algorithm": "hmm"}], "classify": {"features": ["meta_states"]}},
            "no meta-states",
        ),
        ({"keep": [0, 1]}, "three regions"),
        ({"keep": [0, 1, 10]}, "no column 10"),
    ],
)
def test_what_cannot_be_done_is_refused(options, message):
    people, scans = simulate_states(24, 60, 10)
    with pytest.raises(InputError, match=message):
        run_scans(people.assign(site=["a", "b"] * 12), scans, **options)
