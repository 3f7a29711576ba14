"""A linear mixed model of courses: the cohort's mean curve, a patient's own deviation, and noise.

Both curves are straight between knots, and the deviations of several biomarkers are correlated. It
is fitted by maximum likelihood (ECME; Liu and Rubin 1994), which stays valid where patients leave
because of values that were measured.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field
from scipy import linalg, sparse

from trajecta.arrays import Floats, Ints, true_spread
from trajecta.series import Series

MOST_ROUNDS, TOLERANCE = 100, 1e-3  # of a round's change in the curves, in standard deviations
LEAST_VARIANCE = 1e-8  # keeps data without noise from making a matrix singular
FITTED_VALUES, FEWEST_FITTED = 12_000, 100  # the variances come from a sample of this size
MOST_KNOTS, IRREGULAR_KNOTS, VALUES_A_KNOT = 60, 12, 15
CHUNK = 20_000  # patients whose matrices are held at once


class Knots(BaseModel):
    """The times at which one biomarker's curves may bend."""

    mean: list[float] = Field(description="Of the cohort's mean curve.")
    own: list[float] = Field(description="Of a patient's deviation from the mean.")


class MixedModel(BaseModel):
    """All but `centre` and `spread` is in standardised values. Lists go by biomarker, then knot."""

    knots: list[Knots] = Field(description="For each biomarker.")
    centre: list[float] = Field(description="What is subtracted to standardise each biomarker.")
    spread: list[float] = Field(description="What it is then divided by.")
    means: list[float] = Field(description="The mean curves at their knots.")
    covariance: list[list[float]] = Field(description="Of the deviations at their knots.")
    noise: list[float] = Field(description="Each biomarker's variance around a patient's curve.")


class MeanCurve(NamedTuple):
    values: Floats
    errors: Floats  # standard errors
    patients: Floats  # a row for each patient, with their expected values
    variances: Floats  # and those of a new value around them


def choose_knots(times: Floats, on_timeline: bool, most_own: int) -> Knots:
    """`times` has an entry for each observed value. Knots are at all of them, or at quantiles."""
    knots = np.unique(times)
    is_shared = on_timeline or len(times) >= VALUES_A_KNOT * len(knots)
    most = MOST_KNOTS if is_shared else np.clip(len(times) // VALUES_A_KNOT, 2, IRREGULAR_KNOTS)
    if len(knots) > most:
        knots = np.unique(np.quantile(times, np.linspace(0, 1, most), method="nearest"))
    # With as many of a patient's own as there are visits, noise could not be told from the curve.
    count = np.clip(len(knots) - 1, 1, most_own)
    own = knots[np.linspace(0, len(knots) - 1, count).round().astype(int)]
    return Knots(mean=knots.tolist(), own=own.tolist())


def fit(observed: Series, times: Floats, knots: list[Knots]) -> MixedModel:
    """`observed` has NaN in the gaps, and `times` an entry for each of its cells."""
    per_patient = observed.values.size / len(observed)
    observed, times = thinned(observed, times, max(int(FITTED_VALUES / per_patient), FEWEST_FITTED))
    centre, spread = np.nanmean(observed.values, axis=0), np.nanstd(observed.values, axis=0)
    spread = np.where(true_spread(spread, centre) > 0, spread, 1 + np.abs(centre))
    data = _Data(observed, times, knots, centre, spread)
    counts, own_counts = np.bincount(data.channel), [len(each.own) for each in knots]
    firsts = np.cumsum(own_counts) - own_counts

    # One imagined patient with a smooth course steadies the fit in a small cohort.
    prior = linalg.block_diag(*map(_smooth_covariance, own_counts))
    covariance, noise, fitted = prior, np.full(len(knots), 0.25), np.zeros(len(data.values))
    for _ in range(MOST_ROUNDS):
        posterior = _Posterior(data, covariance, noise)
        means = posterior.mean_curves()
        deviations = posterior.deviations(means)
        before, fitted = fitted, data.mean_design @ means + data.own_design @ deviations.ravel()
        if np.sqrt(np.mean((fitted - before) ** 2)) < TOLERANCE:
            break
        uncertainty = posterior.covariances * data.pattern_counts[:, None, None]
        total = deviations.T @ deviations + uncertainty.sum(axis=0) + prior
        covariance = total / (len(observed) + 1)
        squares = np.bincount(data.channel, (data.values - fitted) ** 2)
        squares += np.add.reduceat((uncertainty * data.grams).sum(axis=(0, 2)), firsts)
        noise = np.maximum(squares / counts, LEAST_VARIANCE)
    return MixedModel(
        knots=knots,
        centre=centre.tolist(),
        spread=spread.tolist(),
        means=means.tolist(),
        covariance=covariance.tolist(),
        noise=noise.tolist(),
    )


def expected_values(model: MixedModel, observed: Series, times: Floats) -> Floats:
    """For each cell, observed or not, the value on the patient's curve. Others play no part."""
    parts = []
    for start in range(0, len(observed), CHUNK):
        chosen = np.arange(start, min(start + CHUNK, len(observed)))
        patients, their_times = observed.take(chosen), times[observed.rows_of(chosen)]
        deviations = _posterior(model, patients, their_times).deviations(np.array(model.means))
        channel = np.tile(np.arange(patients.channels), len(their_times))
        patient = patients.owners.repeat(patients.channels)
        mean, own = _designs(model.knots, patient, channel, their_times.ravel(), len(patients))
        parts.append(mean @ np.array(model.means) + own @ deviations.ravel())
    return np.asarray(np.concatenate(parts).reshape(times.shape) * model.spread + model.centre)


def mean_curve(model: MixedModel, observed: Series, times: Floats) -> MeanCurve:
    """One biomarker's mean at its knots, with standard errors that do not assume the model.

    These are sandwich errors. Without gaps, both figures are those of a plain mean.
    """
    posterior = _posterior(model, observed, times)
    data, means, n = posterior.data, posterior.mean_curves(), len(observed)
    residuals = data.values - data.mean_design @ means
    deviations = posterior.deviations(means)
    residuals -= data.own_design @ deviations.ravel()
    by_patient = sparse.coo_array(
        (residuals / model.noise[0], (data.patient, np.arange(len(residuals)))), (n, len(residuals))
    )
    influence = np.linalg.solve(
        posterior.information(), (by_patient @ data.mean_design).T.toarray()
    )
    errors = np.sqrt((influence**2).sum(axis=1) * n / max(n - 1, 1))
    (knots,), (centre,), (spread,) = model.knots, model.centre, model.spread
    own = np.array([np.interp(knots.mean, knots.own, each) for each in np.eye(len(knots.own))])
    variances = ((posterior.covariances @ own) * own).sum(axis=1)[data.pattern] + model.noise[0]
    return MeanCurve(
        values=means * spread + centre,
        errors=errors * spread,
        patients=(means + deviations @ own) * spread + centre,
        variances=variances * spread**2,
    )


def share_times(observed: Series, times: Floats) -> bool:
    """Whether all patients' series have the same times."""
    return not observed.is_ragged and bool(
        (times.reshape(len(observed), -1) == times[: observed.lengths[0]].ravel()).all()
    )


def thinned(observed: Series, times: Floats, most: int) -> tuple[Series, Floats]:
    """A sample of the patients that is the same each time, or all of them."""
    if len(observed) <= most:
        return observed, times
    chosen = np.sort(np.random.default_rng(0).choice(len(observed), most, replace=False))
    return observed.take(chosen), times[observed.rows_of(chosen)]


class _Data:
    """The observed values, standardised. Patients seen at the same times share a pattern."""

    def __init__(
        self, observed: Series, times: Floats, knots: list[Knots], centre: Floats, spread: Floats
    ) -> None:
        seen, self.patients = ~np.isnan(observed.values), len(observed)
        row, self.channel = np.nonzero(seen)
        self.patient, self.values = (
            observed.owners[row],
            ((observed.values - centre) / spread)[seen],
        )
        self.mean_design, self.own_design = _designs(
            knots, self.patient, self.channel, times[seen], self.patients
        )
        self.own_channel = np.repeat(np.arange(len(knots)), [len(each.own) for each in knots])
        self.mean_channel = np.repeat(np.arange(len(knots)), [len(each.mean) for each in knots])

        examples, self.pattern = _patterns(observed, times)
        self.pattern_counts, size = np.bincount(self.pattern), len(self.own_channel)
        columns = (examples[:, None] * size + np.arange(size)).ravel()
        self._examples = self.own_design.T.tocsr()[columns]
        products = (self._examples @ self._examples.T).tocoo()
        self.grams = np.zeros((len(examples), size, size))  # Z'Z, with Z a pattern's own design
        self.grams[products.row // size, products.row % size, products.col % size] = products.data

    @cached_property
    def crosses(self) -> Floats:
        """Z'X for each pattern, with X the design of the mean."""
        return np.reshape(
            (self._examples @ self.mean_design).toarray(), (*self.grams.shape[:2], -1)
        )

    @cached_property
    def mean_gram(self) -> Floats:
        return np.asarray((self.mean_design.T @ self.mean_design).toarray())


class _Posterior:
    """What the data says of the curves, given the variances."""

    def __init__(self, data: _Data, covariance: Floats, noise: Floats) -> None:
        self.data, self.noise, self._own_noise = data, noise, noise[data.own_channel]
        precisions = np.linalg.inv(covariance) + data.grams / self._own_noise
        self.covariances = np.linalg.inv(precisions)  # of the deviations, for each pattern

    def deviations(self, means: Floats) -> Floats:
        """Each patient's expected deviation from these mean curves, at their own knots."""
        data = self.data
        sums = data.own_design.T @ (data.values - data.mean_design @ means)
        sums = sums.reshape(data.patients, -1) / self._own_noise
        return np.asarray(np.einsum("pij,pj->pi", self.covariances[data.pattern], sums))

    def information(self) -> Floats:
        """X'V⁻¹X, with V the covariance of a patient's values."""
        data, size = self.data, len(self.data.mean_channel)
        crosses = data.crosses / self._own_noise[:, None]
        explained = (self.covariances * data.pattern_counts[:, None, None]) @ crosses
        explained = crosses.reshape(-1, size).T @ explained.reshape(-1, size)
        # The last term is for knots that no patient of a sample is near.
        ridge = LEAST_VARIANCE * np.eye(size)
        return np.asarray(data.mean_gram / self.noise[data.mean_channel] - explained + ridge)

    def mean_curves(self) -> Floats:
        """By generalised least squares."""
        data = self.data
        own = data.own_design @ self.deviations(np.zeros(len(data.mean_channel))).ravel()
        scores = data.mean_design.T @ ((data.values - own) / self.noise[data.channel])
        return np.asarray(np.linalg.solve(self.information(), scores))


def _posterior(model: MixedModel, observed: Series, times: Floats) -> _Posterior:
    data = _Data(observed, times, model.knots, np.array(model.centre), np.array(model.spread))
    return _Posterior(data, np.array(model.covariance), np.array(model.noise))


def _patterns(observed: Series, times: Floats) -> tuple[Ints, Ints]:
    """One patient of each pattern, and each patient's pattern."""
    n = len(observed)
    if not share_times(observed, times):
        return np.arange(n), np.arange(n)
    gaps = np.packbits(np.isnan(observed.values).reshape(n, -1), axis=1)
    as_bytes = gaps.view(f"S{gaps.shape[1]}").ravel()
    _, examples, pattern = np.unique(as_bytes, return_index=True, return_inverse=True)
    return examples, pattern


def _designs(
    knots: list[Knots], patient: Ints, channel: Ints, time: Floats, patients: int
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Matrices that turn values at the knots into values at these times.

    The first is for the mean curves. The second has a block of columns for each patient.
    """
    own_size = sum(len(each.own) for each in knots)
    return (
        _interpolation([each.mean for each in knots], channel, time, 0, 1),
        _interpolation([each.own for each in knots], channel, time, patient * own_size, patients),
    )


def _interpolation(
    knots: list[list[float]], channel: Ints, time: Floats, shift: Ints | int, blocks: int
) -> sparse.csr_array:
    place, size = np.empty(len(time)), 0  # counted in knots, so that 2.5 lies between two
    for at, times in enumerate(knots):
        ours = channel == at
        place[ours] = np.interp(time[ours], times, size + np.arange(len(times)))
        size += len(times)
    left, right = np.floor(place), np.ceil(place)
    columns = np.column_stack([left + shift, right + shift]).astype(np.int64)
    weights = np.column_stack([1 - (place - left), place - left])
    rows = 2 * np.arange(len(time) + 1)
    return sparse.csr_array((weights.ravel(), columns.ravel(), rows), (len(time), size * blocks))


def _smooth_covariance(knots: int) -> Floats:
    """Of a straight line, with a little room to bend."""
    places = np.linspace(-1, 1, knots)
    bending = np.exp(-np.abs(places[:, None] - places) / 4)
    return np.asarray(0.5 + 0.25 * np.outer(places, places) + 0.05 * bending)
