"""Searching for the highest maximum of the likelihood: for one class, and then for each more."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from trajecta.arrays import Floats, draw
from trajecta.control import Control
from trajecta.latent.climbing import Climbers, information, uphill_inverse
from trajecta.latent.courses import Courses
from trajecta.latent.design import Design
from trajecta.latent.likelihood import Likelihood
from trajecta.latent.parts import Role
from trajecta.latent.surface import Surface

SEARCHED_PATIENTS, FEWEST_SEARCHED, SEARCHED_VISITS = 4000, 1000, 40_000
ITERATIONS, TOLERANCE = 100, 1e-3
SAME = 0.01  # two log-likelihoods this close are of one maximum
FURTHEST = 2  # that a start's curve lies from the cohort's, in standard deviations
ADDED_SHARE = 0.1


@dataclass
class Maximum:
    """The best that some starts reached."""

    parameters: Floats  # by class and parameter
    values: Floats  # the log-likelihood of each start; -inf for a spurious maximum

    @classmethod
    def best_of(cls, several: list[Maximum]) -> Maximum:
        best = max(several, key=lambda each: each.values.max())
        return cls(best.parameters, np.concatenate([each.values for each in several]))

    @property
    def starts_at_best(self) -> int:
        return int((self.values > self.values.max() - SAME).sum())


def searched_patients(patients: int, visits: int) -> int:
    most = max(SEARCHED_VISITS * patients // visits, FEWEST_SEARCHED)
    return min(patients, most, SEARCHED_PATIENTS)


def searched(courses: Courses, seed: int) -> Courses:
    """The patients on whom starts are tried: a sample, if there are many."""
    count = searched_patients(len(courses), len(courses.time))
    return courses.take(draw(np.arange(len(courses)), count, seed))


def batches(starts: int, patients: int) -> list[int]:
    """The starts of each search. They are independent, and so can run anywhere.

    With few patients, Python takes as long as the sums unless many starts share each call.
    """
    at_once = 30 if patients < FEWEST_SEARCHED else 15
    return [len(each) for each in np.array_split(range(starts), -(-starts // at_once))]


def search(
    design: Design, courses: Courses, most: int, starts: int, rng: Generator, control: Control
) -> list[Maximum]:
    """The maxima for 1 to `most` classes. No start is dropped early."""
    likelihood = Likelihood(design, courses, control)
    found = [from_rough(likelihood, design.start(courses)[None])]
    chooser = _Starts(likelihood, found[0].parameters, rng)
    for k in range(2, most + 1):
        control.report(k**2 / (most + 1) ** 2)
        # Half of the starts add a class to the best with one fewer.
        added = starts // 2 if k > 2 else 0
        tries = [chooser.fresh(k, starts - added), chooser.adding_to(found[-1].parameters, added)]
        surface = Surface(likelihood, k)
        inverse = uphill_inverse(chooser.information(surface, k), 0.01)
        found.append(_climb(likelihood, np.vstack(tries), inverse))
    return found


def from_rough(likelihood: Likelihood, start: Floats) -> Maximum:
    """For a likelihood with one maximum. Far from it, a slight curvature is not to be trusted."""
    surface = Surface(likelihood, len(start))
    curvature = information(surface, surface.points(start))
    return _climb(likelihood, start[None], uphill_inverse(curvature, 0.01 * likelihood.patients))


def _climb(likelihood: Likelihood, tries: Floats, inverse: Floats) -> Maximum:
    surface = Surface(likelihood, tries.shape[1])
    climbers = Climbers(surface, surface.points(tries), inverse)
    climbers.climb(ITERATIONS, TOLERANCE)
    reached = surface.parameters(climbers.points)
    is_spurious = likelihood.design.is_spurious(reached, likelihood.patients)
    values = np.where(is_spurious, -np.inf, climbers.values)
    return Maximum(reached[values.argmax()], values)


class _Starts:
    """Each class starts from the model of one class, with the curve of a patient."""

    def __init__(self, likelihood: Likelihood, common: Floats, rng: Generator) -> None:
        self._likelihood, self._common, self._rng = likelihood, common, rng
        roles, one = likelihood.design.roles, Surface(likelihood, 1)
        sizes, axes = np.linalg.eigh(information(one, one.points(common)))
        self._information = one.layout.T @ (axes * np.abs(sizes) @ axes.T) @ one.layout
        relative = np.flatnonzero(roles == Role.RELATIVE)  # which one class does not have
        self._information[relative, relative] = likelihood.patients
        self._curves = np.flatnonzero(roles == Role.CURVE)

    def information(self, surface: Surface, k: int) -> Floats:
        """As if classes were known and equally large. A step by it is much like one of EM."""
        by_class = np.kron(np.eye(k) / k, self._information)
        return np.asarray(surface.layout @ by_class @ surface.layout.T)

    def fresh(self, k: int, count: int) -> Floats:
        tries = np.tile(self._common, (count, k, 1))
        tries[..., self._curves] = self._own_curves(count * k).reshape(count, k, -1)
        return tries

    def adding_to(self, fewer: Floats, count: int) -> Floats:
        tries = np.tile(np.vstack([fewer, fewer[:1]]), (count, 1, 1))
        if count:
            tries[:, -1, self._curves] = self._own_curves(count)
            tries[:, -1, 0] = np.logaddexp.reduce(fewer[:, 0]) + np.log(ADDED_SHARE)
        return tries

    def _own_curves(self, count: int) -> Floats:
        """A step of Newton's from the common curve, for a patient's values alone.

        It is taken with the usual patient's information, so few values do not lead far.
        """
        curves, patients = self._curves, self._likelihood.patients
        scores = self._likelihood.scores(self._common, self._rng.integers(patients, size=count))
        usual = self._information[np.ix_(curves, curves)] / patients
        shifts = np.nan_to_num(scores[:, curves], posinf=0, neginf=0) @ uphill_inverse(usual)
        lengths = np.sqrt(np.abs(np.vecdot(shifts @ usual, shifts)) / len(curves))
        return np.asarray(
            self._common[:, curves] + shifts / np.maximum(lengths / FURTHEST, 1)[:, None]
        )
