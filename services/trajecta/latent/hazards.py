"""The events of a joint model: a Weibull hazard for each class and cause."""

from typing import Self

import numpy as np
from numpy.random import Generator
from pydantic import Field

from trajecta.arrays import Floats, Ints
from trajecta.latent.courses import Courses, Events, Term
from trajecta.latent.exponential import exp
from trajecta.latent.parts import (
    Density,
    Estimate,
    Gradient,
    Part,
    Role,
    at_first_visit,
    in_own_units,
)

STEPS = 100  # of the sum over time that gives the risk of an event


class Hazard(Part):
    """The log of the cumulative hazard is a line in log time.

    Its parameters are the line's height at `reference`, the terms' effects on that, and the log of
    its slope, which is the Weibull shape.
    """

    cause: int = Field(ge=1, description="1 for the event, and 2 for those that compete with it.")
    reference: float = Field(gt=0, description="A usual time of such events.")
    terms: list[int] = Field([], description="Places in the model's terms.")

    @classmethod
    def learn(cls, name: str, cause: int, events: Events, terms: list[int]) -> Self:
        usual = np.median(events.end[events.status == cause])
        return cls(name=name, cause=cause, reference=usual, terms=terms)

    def roles(self) -> list[Role]:
        # A start that took the height from a patient would split them by their events alone.
        return [Role.OWN, *[Role.SHARED] * len(self.terms), Role.OWN]

    def start(self, courses: Courses) -> Floats:
        start, events = super().start(courses), courses.events
        assert events is not None
        # Where time is an age, events lie close together, and the shape is large.
        times = np.log(events.end[events.status == self.cause])
        shape = 1 / np.clip(times.std(), 0.1, 1)
        exposure = (events.end / self.reference) ** shape - (events.entry / self.reference) ** shape
        start[0], start[-1] = np.log(max(len(times), 1) / exposure.sum()), np.log(shape)
        return start

    def density(self, courses: Courses) -> Density:
        """Of the time from 0 to the end. The likelihood allows for delayed entry."""
        events, matrix = courses.events, at_first_visit(courses, self.terms)
        assert events is not None
        happened, is_followed = 1.0 * (events.status == self.cause), events.end > 0
        log_time = np.log(np.where(is_followed, events.end, 1) / self.reference)
        constant = -happened * (log_time + np.log(self.reference))

        def evaluate(parameters: Floats) -> tuple[Floats, Gradient]:
            log_shape = parameters[..., -1:]
            rise = np.exp(log_shape) * log_time
            line = parameters[..., :-1] @ matrix + rise
            cumulative = exp(line) * is_followed

            def gradient(weights: Floats) -> Floats:
                residuals = weights * (happened - cumulative)
                of_shape = np.vecdot(residuals, rise) + weights @ happened
                return np.concatenate([residuals @ matrix.T, of_shape[..., None]], axis=2)

            return happened * (line + log_shape) + constant - cumulative, gradient

        return evaluate

    def cumulative(self, parameters: Floats, covariates: Floats, time: Floats) -> Floats:
        """By class and then as `time`, whose last axis goes with the rows of `covariates`."""
        height = parameters[..., :1] + parameters[..., 1:-1] @ covariates[:, self.terms].T
        shape = np.exp(parameters[..., -1:])
        with np.errstate(over="ignore"):
            return np.asarray(np.exp(height) * (np.maximum(time, 0) / self.reference) ** shape)

    def simulate(
        self, parameters: Floats, classes: Ints, courses: Courses, rng: Generator
    ) -> Floats:
        """When each patient would have an event of this cause, after their entry."""
        assert courses.events is not None
        covariates, own = courses.covariates[courses.first], (classes, np.arange(len(courses)))
        so_far = self.cumulative(parameters, covariates, courses.events.entry)[own]
        usual = self.cumulative(parameters, covariates, np.array(self.reference))[own]
        with np.errstate(over="ignore", divide="ignore"):
            ratio = (so_far + rng.exponential(size=len(courses))) / usual
            return np.asarray(self.reference * ratio ** np.exp(-parameters[classes, -1]))

    def estimates(self, parameters: Floats, terms: list[Term]) -> list[Estimate]:
        """The cumulative hazard is (rate × time) ^ shape, times the exponential of the effects."""
        used, shape = [terms[at] for at in self.terms], np.exp(parameters[..., -1])
        effects = in_own_units(parameters[..., :-1], used)
        rate = np.exp(effects[..., 0] / shape) / self.reference
        return [
            Estimate("Weibull rate", rate, "positive"),
            Estimate("Weibull shape", shape, "positive"),
            *(Estimate(term.name, effects[:, 0, at]) for at, term in enumerate(used, 1)),
        ]


def risks(
    hazards: list[tuple[Hazard, Floats]], covariates: Floats, since: Floats, until: Floats
) -> Floats:
    """The chance of an event between two times, if there was none before: by cause, class, time."""

    def cumulative(share: float) -> Floats:
        time = since + share * (until - since)
        found = [hazard.cumulative(own, covariates, time) for hazard, own in hazards]
        return np.minimum(found, 1e300)

    before = cumulative(0)
    found, without_event = np.zeros(before.shape), np.ones(before.shape[1:])
    for share in np.linspace(0, 1, (STEPS if len(hazards) > 1 else 1) + 1)[1:]:
        step = (after := cumulative(share)) - before
        total = step.sum(axis=0)
        ended = without_event * -np.expm1(-total)
        found += ended * (step / np.maximum(total, 1e-300))
        without_event, before = without_event - ended, after
    return found
