"""The likelihood, estimates and standard errors of latent classes, against outside sources."""

import functools
import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, interpolate, stats
from scipy.special import expit, logsumexp

import trajecta
from tests import lcmm, mixtures
from tests.mixtures import finisher_of
from trajecta.control import Control
from trajecta.latent import bootstrap, likelihood, search, tables
from trajecta.latent.exponential import exp
from trajecta.latent.fitting import Finisher
from trajecta.latent.surface import Surface

each_kind = pytest.mark.parametrize("kind", mixtures.KINDS)


@functools.cache
def small_study(kind):
    cohort, spec = mixtures.study(kind, patients=37)
    finisher = finisher_of(spec, cohort.table)
    return finisher.design, finisher.courses


class Direct:
    """One class's density of a patient, from the reported estimates and SciPy's distributions."""

    def __init__(self, result, cluster):
        table = result.table("estimates")
        own = table[table.cluster.fillna(cluster) == cluster]
        self.values = own.set_index(["part", "term"]).estimate.to_dict()
        self.result, self.method = result, result.spec.methods[0]

    def get(self, part, term):
        return self.values.get((part, term), 0)

    def log_odds(self, rows):
        return (
            self.get("membership", "intercept") + self.get("membership", "age") * rows.age.iloc[0]
        )

    def biomarker(self, name, rows):
        def get(term):
            return self.get(name, term)

        rows = rows.dropna(subset=name)
        t, y, male = (rows[column].to_numpy() for column in ("t", name, "male"))
        mean = get("intercept") + get("time") * t + male * (get("male") + get("male*time") * t)
        family, sd, log_slopes = self.method.family_of(name), get("residual SD"), 0
        if family == "binary" or len(t) == 0:
            return stats.bernoulli.logpmf(y, expit(mean)).sum()
        if family == "poisson":
            return stats.poisson.logpmf(y, np.exp(mean)).sum()
        if family == "zero_inflated_poisson":
            extra = expit(get("log odds of an extra zero"))
            return np.log(extra * (y == 0) + (1 - extra) * stats.poisson.pmf(y, np.exp(mean))).sum()
        if family == "censored_normal":
            around = stats.norm(mean, sd)
            return np.select(
                [y == 0, y == 10], [around.logcdf(0), around.logsf(10)], around.logpdf(y)
            ).sum()
        if family == "spline_link":
            knots, sd = self.result.saved_model().design.biomarkers[0].knots, 1
            padded = np.pad(knots, 2, "edge")
            weights = [get(f"link weight {at}") for at in range(1, len(knots) + 2)]
            slope = interpolate.BSpline(
                padded, 3 * np.array(weights) / (padded[3:] - padded[:-3]), 2
            )
            log_slopes = np.log(slope(y)).sum()
            y = [
                get("link intercept") + integrate.quad(slope, knots[0], x, points=knots)[0]
                for x in y
            ]
        across = get("covariance of intercept and time")
        effects = np.array(
            [[get("variance of intercept"), across], [across, get("variance of time")]]
        )
        design = np.column_stack([np.ones(len(t)), t])
        covariance = design @ effects @ design.T + sd**2 * np.eye(len(t))
        return stats.multivariate_normal.logpdf(y, mean, covariance) + log_slopes

    def events(self, time, status=0):
        total = 0
        for cause, part in enumerate(["event", "competing event"] * self.method.joint, 1):
            shape, scale = self.get(part, "Weibull shape"), 1 / self.get(part, "Weibull rate")
            of_time = stats.weibull_min.logpdf if status == cause else stats.weibull_min.logsf
            total += of_time(time, shape, scale=scale)
        return total


@each_kind
def test_the_estimates_give_the_likelihood_and_posteriors_by_direct_computation(kind):
    cohort, spec = mixtures.study(kind, patients=60)
    result = trajecta.run(spec, cohort.table)
    classes, joint, entry = [Direct(result, at) for at in range(2)], [], []
    for _, rows in cohort.table.groupby("id"):
        end = rows[["end", "status"]].iloc[0] if kind == "joint" else [0]
        entry.append([each.log_odds(rows) + each.events(rows.t.min()) for each in classes])
        values = [
            sum(each.biomarker(name, rows) for name in spec["biomarkers"]) for each in classes
        ]
        joint.append(np.add(values, [each.log_odds(rows) + each.events(*end) for each in classes]))
    expected = (logsumexp(joint, axis=1) - logsumexp(entry, axis=1)).sum()
    assert result.model().log_likelihood == pytest.approx(expected, abs=1e-5)
    posteriors = np.exp(joint - logsumexp(joint, axis=1, keepdims=True))
    np.testing.assert_allclose(result.table("posteriors").iloc[:, 2:], posteriors, atol=1e-5)


@given(st.lists(st.floats(-699, 699), min_size=1, max_size=40))
def test_the_exponential_is_numpys(values):
    np.testing.assert_allclose(exp(np.array(values)), np.exp(values), rtol=1e-15)
    np.testing.assert_equal(exp(np.array([-np.inf, -800, np.nan, 800])), [0, 0, np.nan, np.inf])


@each_kind
def test_the_planted_parameters_are_found(kind):
    cohort, spec = mixtures.study(kind, patients=1500)
    found = mixtures.against_planted(cohort, trajecta.run(spec, cohort.table))
    z = (found.estimate - found.planted) / found.se
    assert z.abs().max() < 3.5
    assert 0.3 < z.std() < 1.8


@each_kind
@given(seed=st.integers(0, 999), k=st.integers(1, 3))
def test_the_gradient_is_the_slope_of_the_likelihood(kind, seed, k):
    (design, courses), rng = small_study(kind), np.random.default_rng(seed)
    surface = Surface(likelihood.Likelihood(design, courses, Control(1)), k)
    point = surface.points(np.tile(design.start(courses), (k, 1)))
    point, way = point + rng.normal(0, 0.2, len(point)), 1e-6 * rng.normal(size=len(point))
    (_, ahead, behind), gradients = surface(np.array([point, point + way, point - way]))
    assert gradients[0] @ way == pytest.approx((ahead - behind) / 2, rel=1e-4, abs=1e-10)


@each_kind
def test_a_cohort_drawn_from_a_model_gives_that_model_back(kind):
    cohort, spec = mixtures.study(kind, patients=1500)
    finisher = finisher_of(spec, cohort.table)
    design, (fit, _) = finisher.design, finisher.fit(2, 6, 0)
    drawn = bootstrap.simulate(design, fit.parameters, finisher.courses, np.random.default_rng(0))
    again, _ = Finisher(design, drawn, drawn, Control(1)).fit(2, 6, 0)
    before, after = (tables.estimates(design, each) for each in (fit, again))
    assert ((after.estimate - before.estimate) / after.se).abs().max() < 4


@pytest.mark.parametrize("kind", ["normal", "poisson", "zero_inflated_poisson", "binary"])
@pytest.mark.filterwarnings("ignore")
def test_one_class_is_the_regression_of_statsmodels(kind):
    cohort, spec = mixtures.study(kind, patients=200)
    spec["methods"][0] |= {"k": 1, "adjust_for": ["age"]}
    result, table = trajecta.run(spec, cohort.table), cohort.table
    design = sm.add_constant(table[["t", "age"]])
    if kind == "normal":
        theirs = sm.MixedLM(table.x, design, table.id, design[["const", "t"]]).fit(reml=False)
    else:
        model = {"poisson": sm.Poisson, "binary": sm.Logit}.get(kind, sm.ZeroInflatedPoisson)
        theirs = model(table.x, design).fit(method="bfgs", maxiter=500, gtol=1e-8, disp=False)
    ours = result.table("estimates")[:3]
    assert result.model().log_likelihood == pytest.approx(theirs.llf, abs=1e-3)
    np.testing.assert_allclose(ours.estimate, theirs.params[design.columns], atol=1e-3)
    np.testing.assert_allclose(ours.se, theirs.bse[design.columns], rtol=0.01)


def test_a_spline_curve_is_the_natural_spline_through_its_estimates():
    cohort, spec = mixtures.study("normal", patients=100)
    spec["methods"][0] |= {"k": 1, "curve": "spline", "time_knots": (knots := [0, 1, 3, 5])}
    result = trajecta.run(spec, cohort.table.assign(x=cohort.table.x + np.sin(cohort.table.t)))
    value, curve = result.table("estimates").set_index("term").estimate, result.table("curves")
    heights = [value.intercept + value.time * at + value.get(f"bend at {at}", 0) for at in knots]
    spline = interpolate.CubicSpline(knots, heights, bc_type="natural")
    np.testing.assert_allclose(curve.value, spline(curve.time), atol=1e-9)


def test_a_band_is_that_of_the_estimates():
    cohort, spec = mixtures.study("poisson")
    cohort.table.loc[cohort.table.t < 0.2, "t"] = 0
    result = trajecta.run(spec, cohort.table)
    start = result.table("curves").query("time == 0")[["value", "low", "high"]]
    intercepts = result.table("estimates").query("part == 'x' and term == 'intercept'")
    np.testing.assert_allclose(np.log(start), intercepts[["estimate", "low", "high"]], atol=1e-6)


def test_units_and_origins_of_time_and_values_change_nothing_but_the_estimates():
    cohort, spec = mixtures.study("covariates", patients=200)
    spec["methods"][0] |= {"curve": "cubic"}
    table = cohort.table
    changed = table.assign(t=730_000 + 365 * table.t, x=1e6 + 1e3 * table.x, age=table.age / 1e4)
    ours, theirs = (
        trajecta.run(spec, table),
        trajecta.run(spec, changed.sample(frac=1, random_state=0)),
    )
    shifted = theirs.model().log_likelihood + len(table) * np.log(1e3)
    assert shifted == pytest.approx(ours.model().log_likelihood, abs=1e-4)
    pd.testing.assert_frame_equal(ours.table("posteriors"), theirs.table("posteriors"), atol=1e-4)


@pytest.mark.parametrize("kind", ["covariates", "joint", "several_biomarkers"])
def test_starts_on_a_sample_and_sums_in_blocks_reach_the_same_maximum(kind, monkeypatch):
    cohort, spec = mixtures.study(kind)
    whole = trajecta.run(spec, cohort.table)
    monkeypatch.setattr(likelihood, "BLOCK", 210)
    monkeypatch.setattr(search, "SEARCHED_PATIENTS", 200)
    one, two = (trajecta.run(spec, cohort.table, threads=threads) for threads in (1, 2))
    assert one.searched_patients == 200
    assert one.model_dump() == two.model_dump()
    assert one.model().log_likelihood == pytest.approx(whole.model().log_likelihood, abs=1e-4)
    np.testing.assert_allclose(one.table("estimates").se, whole.table("estimates").se, rtol=1e-3)


def test_a_covariate_that_changes_counts_from_the_visit_that_shows_it():
    cohort, spec = mixtures.study("normal")
    table = cohort.table
    treated = table.t > cohort.rng.uniform(0, 8, 500)[table.id]
    table = table.assign(x=table.x - treated, drug=np.where(treated, "yes", "no"))
    only_changes = table.assign(
        drug=table.drug.where(table.drug != table.groupby("id").drug.shift())
    )
    spec["methods"][0]["adjust_for"] = ["drug"]
    found, again = (trajecta.run(spec, each).table("estimates") for each in (table, only_changes))
    assert found.set_index("term").estimate["drug=yes"] == pytest.approx(-1, abs=0.1)
    pd.testing.assert_frame_equal(found, again)


@pytest.mark.parametrize("name", lcmm.MODELS)
def test_the_maxima_of_lcmm_are_reached_with_any_seed(name, reference):
    visits = lcmm.visits(name, reference)
    for seed in range(3):
        models = trajecta.run(lcmm.spec(name) | {"seed": seed}, visits).models
        assert min(np.subtract([m.log_likelihood for m in models], lcmm.MODELS[name][2])) > -0.01


def in_lcmms_parameters(design, fit):
    """The estimates for which lcmm gives standard errors, in its order."""
    k = len(fit.parameters)
    ours = tables.estimates(design, fit)
    # Its log odds are against the last class, and it takes square roots to keep things positive.
    against_last = tables.estimates(design, fit.reordered(np.roll(range(k), 1)))
    roots = ours.assign(estimate=ours.estimate.abs() ** 0.5)
    ours = ours.mask(
        ours.term.str.match("Weibull|link weight"),
        roots.assign(se=ours.se / 2 / roots.estimate),
        axis=0,
    )
    weibull = ours[ours.part == "event"].sort_values("cluster", kind="stable")
    rest = ours[~ours.part.isin(["membership", "event"]) & ~ours.term.str.contains("variance")]
    return pd.concat([against_last[: k - 1], weibull, rest])


@pytest.mark.parametrize("name", lcmm.MODELS)
def test_estimates_errors_and_posteriors_are_those_of_lcmm(name, reference):
    recorded = json.loads((reference / "lcmm/reference.json").read_text())["models"]
    finisher = finisher_of(lcmm.spec(name), lcmm.visits(name, reference))
    for k in range(1, len(lcmm.MODELS[name][2]) + 1):
        fit, posteriors = finisher.fit(k, 30, 0)
        ((key, theirs),) = (
            (key, each)
            for key, each in recorded.items()
            if abs(each["loglik"] - fit.log_likelihood) < 0.01
        )
        assert fit.n_parameters == theirs["n_parameters"]
        order = np.argsort(np.argsort(np.negative(theirs.get("class_n", [1]))))
        ours = in_lcmms_parameters(finisher.design, fit.reordered(order))
        expected = pd.DataFrame(theirs["parameters"]).dropna()
        np.testing.assert_allclose(ours.se, expected.se, rtol=0.02)
        assert (
            np.abs((ours.estimate.abs().to_numpy() - expected.value.abs()) / expected.se).max()
            < 0.02
        )
        if (file := reference / f"lcmm/{key}.csv").exists():
            np.testing.assert_allclose(
                posteriors[order].T, pd.read_csv(file).iloc[:, 2:], atol=0.01
            )
