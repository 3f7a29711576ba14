"""Simulated cohorts of two latent classes, with the parameters that were planted.

They share no code with the models, so they check the estimates and what those are said to mean.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import trajecta
from trajecta.cohort.patients import Sources
from trajecta.control import Control
from trajecta.io.tables.reading import read_frame
from trajecta.latent.fitting import Finisher
from trajecta.latent.learning import learn_design
from trajecta.latent.reading import open_visits, read
from trajecta.registry import parse_spec

SPEC = {
    "analysis": "latent_classes",
    "columns": {"patient": "id", "time": "t"},
    "biomarkers": ["x"],
    "evidence": False,
}
SURVIVAL = {"time": "end", "status": "status", "event": 1, "censored": 0}
SHARE = 0.3  # of the second class
COVARIANCE = np.array([[0.25, -0.02], [-0.02, 0.02]])


class Cohort:
    """Irregular visits over five years, one to eight for each patient."""

    def __init__(self, seed, patients=500, odds_by_age=0.0):
        self.rng = rng = np.random.default_rng([seed, 17])
        self.age, self.male = rng.normal(60, 10, patients), rng.integers(2, size=patients)
        chance = expit(logit(SHARE) + odds_by_age * (self.age - 60))
        self.group = (rng.random(patients) < chance).astype(int)
        self.id = np.repeat(np.arange(patients), rng.integers(1, 9, patients))
        time = rng.uniform(0, 5, len(self.id))
        self.t = time[np.lexsort((time, self.id))]
        of_patients = {"age": self.age, "male": self.male, "group": self.group}
        self.table = pd.DataFrame({"id": self.id, "t": self.t})
        self.table = self.table.assign(
            **{name: each[self.id] for name, each in of_patients.items()}
        )
        self.planted = {("membership", "intercept", 1): logit(SHARE) - 60 * odds_by_age}

    def lines(self, name, intercepts, slopes):
        self.plant(name, "intercept", intercepts)
        self.plant(name, "time", slopes)
        group = self.group[self.id]
        return np.take(intercepts, group) + np.take(slopes, group) * self.t

    def deviations(self, name, noise=0.5, scales=1.0):
        """Random intercepts and slopes, and noise. An argument is shared, or is by class."""
        terms = {"variance of intercept": (0, 0), "variance of time": (1, 1)}
        for term, at in (terms | {"covariance of intercept and time": (0, 1)}).items():
            self.plant(name, term, COVARIANCE[at] * np.square(scales))
        self.plant(name, "residual SD", noise)
        noise, scales = (np.broadcast_to(each, 2)[self.group[self.id]] for each in (noise, scales))
        level, slope = self.rng.multivariate_normal([0, 0], COVARIANCE, len(self.group))[self.id].T
        return scales * (level + slope * self.t) + self.rng.normal(0, noise)

    def plant(self, part, term, values):
        each = enumerate(values) if np.ndim(values) else [(-1, values)]
        self.planted |= {(part, term, cluster): value for cluster, value in each}


def normal(cohort):
    cohort.table["x"] = cohort.lines("x", [0, 2], [0.1, 0.6]) + cohort.deviations("x")
    return {}


def with_dropout(cohort):
    """After a high value, a patient is likely not to come back."""
    normal(cohort)
    table = cohort.table
    leaves = pd.Series(cohort.rng.random(len(table)) < expit(2 * (table.x - 3.5)))
    cohort.table = table[leaves.groupby(table.id).cumsum() - leaves == 0]
    return {}


def by_class(cohort):
    deviations = cohort.deviations("x", [0.4, 0.7], [1, 1.4])
    cohort.table["x"] = cohort.lines("x", [0, 3], [0.1, 0.6]) + deviations
    return {"variances": "by_class"}


def covariates(cohort):
    normal(cohort)
    cohort.table["x"] += cohort.table.male * (0.4 - 0.1 * cohort.t)
    cohort.planted |= {("x", "male", -1): 0.4, ("x", "male*time", -1): -0.1}
    cohort.planted["membership", "age", 1] = 0.05
    return {"adjust_for": ["male*time"], "membership": ["age"]}


def spline_link(cohort):
    """The link is a logarithm, which its splines can follow closely but not exactly."""
    latent = cohort.lines("x", [0, 4], [0.2, 1.0]) + cohort.deviations("x", 1.0)
    cohort.table["x"] = np.exp(latent / 8)
    del cohort.planted["x", "intercept", 0], cohort.planted["x", "residual SD", -1]
    return {"family": "spline_link"}


def censored_normal(cohort):
    latent = cohort.rng.normal(cohort.lines("x", [1, 6], [0.2, 0.8]), 1.5)
    cohort.table["x"] = latent.clip(0, 10)
    cohort.plant("x", "residual SD", 1.5)
    return {"family": "censored_normal", "limits": [0, 10]}


def poisson(cohort):
    cohort.table["x"] = cohort.rng.poisson(np.exp(cohort.lines("x", [0, 1], [-0.1, 0.2])))
    return {"family": "poisson"}


def zero_inflated_poisson(cohort):
    counts = cohort.rng.poisson(np.exp(cohort.lines("x", [0.8, 1.8], [-0.1, 0.1])))
    cohort.plant("x", "log odds of an extra zero", odds := np.array([-0.5, -1.5]))
    is_zero = cohort.rng.random(len(counts)) < expit(odds)[cohort.table.group]
    cohort.table["x"] = np.where(is_zero, 0, counts)
    return {"family": "zero_inflated_poisson"}


def binary(cohort):
    chance = expit(cohort.lines("x", [-2, 0], [0.1, 0.5]))
    cohort.table["x"] = 1 * (cohort.rng.random(len(chance)) < chance)
    return {"family": "binary"}


def several_biomarkers(cohort):
    normal(cohort)
    cohort.table["y"] = cohort.lines("y", [1, 0], [0, -0.3]) + cohort.deviations("y", 0.3)
    cohort.table["z"] = cohort.rng.poisson(np.exp(cohort.lines("z", [0, 0.5], [0, 0.2])))
    cohort.table.loc[cohort.rng.random(len(cohort.t)) < 0.3, "y"] = np.nan
    return {"family": {"z": "poisson"}}


def joint(cohort):
    """Two causes, and only those who are still without an event at their first visit are seen."""
    normal(cohort)
    times = [np.full(len(cohort.group), 8.0)]
    hazards = {"event": ([0.08, 0.22], [1.5, 2.0]), "competing event": ([0.06, 0.08], [1.2, 1.5])}
    for part, (rates, shapes) in hazards.items():
        cohort.plant(part, "Weibull rate", rates)
        cohort.plant(part, "Weibull shape", shapes)
        times.append(
            cohort.rng.weibull(np.take(shapes, cohort.group)) / np.take(rates, cohort.group)
        )
    table = cohort.table.assign(
        end=np.min(times, 0)[cohort.id], status=np.argmin(times, 0)[cohort.id]
    )
    cohort.table = table[table.t < table.end]
    return {"joint": True}


KINDS = {
    each.__name__: each
    for each in (
        *(normal, with_dropout, by_class, covariates, spline_link, censored_normal, poisson),
        *(zero_inflated_poisson, binary, several_biomarkers, joint),
    )
}


def study(kind, seed=0, patients=500):
    """A cohort of this kind, and the spec of its true model."""
    cohort = Cohort(seed, patients * (1 + (kind == "joint")), 0.05 * (kind == "covariates"))
    method = KINDS[kind](cohort) | {"curve": "linear", "k": 2, "starts": 10}
    names = [name for name in "xyz" if name in cohort.table]
    spec = SPEC | {"biomarkers": names, "methods": [method], "seed": seed}
    return cohort, spec | (
        {"survival": SURVIVAL | {"clock": "visit_clock"}} if kind == "joint" else {}
    )


def finisher_of(spec, visits):
    spec = parse_spec(spec)
    reading = read(Sources(open_visits(read_frame(visits), spec)), spec, 2**32)
    courses = reading.included.courses
    design = learn_design(spec.methods[0], courses, reading.variables)
    return Finisher(design, courses, courses, Control(1))


def against_planted(cohort, result):
    """The estimates of the planted parameters, with those."""
    estimates = result.table("estimates").fillna({"cluster": -1})
    found = estimates.set_index(["part", "term", "cluster"]).loc[list(cohort.planted)]
    return found.assign(planted=list(cohort.planted.values()))


def covered(kind, seed):
    """Whether each 95% interval holds its planted value; None if the model was not fitted."""
    cohort, spec = study(kind, seed)
    try:
        found = against_planted(cohort, trajecta.run(spec, cohort.table, threads=1))
    except trajecta.InputError:
        return None
    return 1 * found.planted.between(found.low, found.high)


EFFECTS = {"Mean age of class 1": 65.0, "Odds ratio for ten years": 1.65, "Hazard ratio": 3.0}


def compared(seed, patients=1000):
    """For each of the effects: with the assigned classes, corrected, and the latter's interval.

    The classes overlap, and deaths come after the last visit.
    """
    cohort = Cohort(seed, patients)
    rng, table = cohort.rng, cohort.table
    table["x"] = cohort.lines("x", [0, 0.6], [0.1, 0.35]) + cohort.deviations("x")
    death = 5 + rng.exponential(np.where(cohort.group, 2, 6))
    table["age"] = (cohort.age + 5 * cohort.group)[cohort.id]
    table["end"], table["status"] = death.clip(max=12)[cohort.id], 1 * (death < 12)[cohort.id]
    survival = SURVIVAL | {"landmark": 5, "adjust_for": [], "clock": "visit_clock"}
    spec = SPEC | {"methods": [{"curve": "linear", "k": 2, "starts": 10}], "covariates": ["age"]}
    result = trajecta.run(spec | {"survival": survival}, table, threads=1)

    assigned, mean = result.table("covariates"), result.table("comparisons").iloc[1]
    # Of two normal distributions with one variance, the log odds are linear.
    naive_odds = np.exp(10 * assigned["mean"].diff()[1] / (assigned.sd**2).mean())
    odds = result.table("odds_ratios").loc[0, ["odds_ratio", "low", "high"]] ** 10
    hazard = result.survival.corrected[0]
    return [
        [assigned["mean"][1], *mean[["mean", "low", "high"]]],
        [naive_odds, *odds],
        [result.survival.crude[0].hazard_ratio, hazard.hazard_ratio, hazard.low, hazard.high],
    ]
