"""The likelihood of a mixture, and its gradient."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from trajecta.arrays import Floats
from trajecta.control import Control
from trajecta.latent.courses import Courses, Events
from trajecta.latent.design import Design
from trajecta.latent.exponential import normalise
from trajecta.latent.parts import Density, Gradient

BLOCK = 8192  # patients who are worked on together
CELLS = 100_000  # tries × classes × patients at once, which the processor's cache holds


class Likelihood:
    """Takes parameters by try, class and parameter.

    `known` is a log density by class and patient, of data whose own model is held fixed.
    """

    def __init__(
        self, design: Design, courses: Courses, control: Control, known: Floats | None = None
    ) -> None:
        self.design, self.patients, self._control = design, len(courses), control.silent()

        def block(start: int) -> _Block:
            chosen = np.arange(start, min(start + BLOCK, len(courses)))
            some = courses if len(chosen) == len(courses) else courses.take(chosen)
            return _Block(design, some, None if known is None else known[:, chosen])

        self._blocks = self._control.map(block, range(0, len(courses), BLOCK))

    def __call__(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The log-likelihood of each try, and its gradient. It is not finite for wild ones."""
        at_once = max(1, CELLS // (parameters.shape[1] * min(self.patients, BLOCK)))

        def of_block(block: _Block) -> tuple[Floats, Floats]:
            values, gradients = np.empty(len(parameters)), np.empty(parameters.shape)
            with np.errstate(all="ignore"):
                for start in range(0, len(parameters), at_once):
                    some = slice(start, start + at_once)
                    values[some], gradients[some] = block.evaluate(parameters[some])
            return values, gradients

        (values, gradients), *others = self._control.map(of_block, self._blocks)
        with np.errstate(all="ignore"):
            for value, gradient in others:
                values += value
                gradients += gradient
        return values, gradients

    def densities(self, parameters: Floats) -> Floats:
        """Of each patient's data, by try, class and patient."""
        with np.errstate(all="ignore"):
            return np.concatenate([each.densities(parameters) for each in self._blocks], axis=2)

    def posteriors(self, parameters: Floats) -> tuple[Floats, Floats]:
        """For one try: each patient's log-likelihood, and by class and patient the posteriors."""
        with np.errstate(all="ignore"):
            found = [block.posteriors(parameters[None]) for block in self._blocks]
        each, posteriors = (
            np.concatenate(column, axis=-1)[0] for column in zip(*found, strict=True)
        )
        return each, posteriors

    def priors(self, parameters: Floats) -> Floats:
        """For one try, by class and patient: before any value, but given that they entered."""
        with np.errstate(all="ignore"):
            return np.hstack([block.priors(parameters[None]) for block in self._blocks])

    def scores(self, parameters: Floats, patients: np.ndarray) -> Floats:
        """For one class, the gradient of each of these patients of the first block."""
        weights = np.zeros((len(patients), 1, min(self.patients, BLOCK)))
        weights[np.arange(len(patients)), 0, patients] = 1
        return self._blocks[0].scores(np.tile(parameters, (len(patients), 1, 1)), weights)[:, 0]


class _Block:
    """A patient's likelihood is their density summed over the classes, divided by the same sum for
    what it took to enter the study: to be in some class, and to have had no event yet.
    """

    def __init__(self, design: Design, courses: Courses, known: Floats | None) -> None:
        self._known, self._patients = known, len(courses)
        self._odds = design.membership.density(courses)
        self._of_odds = design.place_of(design.membership)
        self._data = [(design.place_of(part), part.density(courses)) for part in design.parts[1:]]
        self._entry = []
        if courses.events and courses.events.entry.any():
            entry, status = courses.events.entry, courses.events.status
            until_entry = replace(courses, events=Events(0 * entry, entry, 0 * status))
            self._entry = [(design.place_of(h), h.density(until_entry)) for h in design.hazards]

    def densities(self, parameters: Floats) -> Floats:
        return _add_up(self._data, parameters, np.zeros(1))[0]

    def evaluate(self, parameters: Floats) -> tuple[Floats, Floats]:
        each, _, gradient = self._mix(parameters)
        return each.sum(axis=1), gradient()

    def posteriors(self, parameters: Floats) -> tuple[Floats, Floats]:
        return self._mix(parameters)[:2]

    def priors(self, parameters: Floats) -> Floats:
        odds, _ = self._odds(parameters[..., self._of_odds])
        priors = normalise(_add_up(self._entry, parameters, odds)[0])[1][0]
        return np.broadcast_to(priors, (len(priors), self._patients))

    def scores(self, parameters: Floats, weights: Floats) -> Floats:
        found = np.zeros(parameters.shape)
        for sign, parts in ((1, self._data), (-1, self._entry)):
            for place, density in parts:
                found[..., place] += sign * density(parameters[..., place])[1](weights)
        return found

    def _mix(self, parameters: Floats) -> tuple[Floats, Floats, Callable[[], Floats]]:
        odds, of_odds = self._odds(parameters[..., self._of_odds])
        joint, of_data = _add_up(
            self._data, parameters, odds if self._known is None else odds + self._known
        )
        before, of_entry = _add_up(self._entry, parameters, odds)
        (total, posteriors), (given, priors) = normalise(joint), normalise(before)

        def gradient() -> Floats:
            found = np.empty(parameters.shape)
            # Where all patients have the same priors, one column stands for them.
            weights = priors * (self._patients / priors.shape[2])
            found[..., self._of_odds] = of_odds(posteriors) - of_odds(weights)
            for place, of_part in of_data:
                found[..., place] = of_part(posteriors)
            for place, of_part in of_entry:
                found[..., place] -= of_part(priors)
            return found

        return total - given, posteriors, gradient


def _add_up(
    parts: list[tuple[slice, Density]], parameters: Floats, total: Floats
) -> tuple[Floats, list[tuple[slice, Gradient]]]:
    gradients = []
    for place, density in parts:
        values, gradient = density(parameters[..., place])
        total = total + values
        gradients.append((place, gradient))
    return total, gradients
