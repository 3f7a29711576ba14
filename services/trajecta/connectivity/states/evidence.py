"""Whether the states are real: clustering returns k of them even from noise.

States are learned from half of the people. If they are real, the other half's connectivity moves
among them more than that of stationary surrogates does.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy
from sklearn.metrics import adjusted_rand_score

from trajecta.arrays import Bools, Floats, Ints, Singles
from trajecta.connectivity.recording import Recording
from trajecta.connectivity.states.features import group_means
from trajecta.connectivity.states.frames import Frames
from trajecta.connectivity.states.results import StateEvidence
from trajecta.connectivity.windows import Window
from trajecta.control import Control, library_threads
from trajecta.errors import InputError, some
from trajecta.schema import finite, p_text
from trajecta.statistics.agreement import match_clusters
from trajecta.statistics.validation import by_person, stratified_folds

LEVEL, FEWEST_PEOPLE = 0.05, 8
# Surrogates wrap around and are Gaussian, which real stationary scans are not quite. With many
# people that alone would be significant.
LEAST_RATIO = 1.15
STRONG_LINKS = {"spearman_rho": 0.3, "epsilon_squared": 0.15}
SHORT_WINDOW = 10  # samples, in which the connectivity of states that need no window is followed


class Study(NamedTuple):
    frames: Frames
    people: pd.DataFrame
    recordings: list[Recording]
    windows: list[Window]  # how each person's were made, if the frames are windows
    find_states: Callable[[Bools], Ints]  # each frame's state, learned from these people

    def both_windows(self, at: int, rng: np.random.Generator) -> tuple[Singles, Singles]:
        """One person's, and those of a surrogate."""
        real = self.recordings[at]
        stationary = real.by_run(lambda run: surrogate(run.values, rng))
        if self.frames.kind != "windows":
            short = Window(SHORT_WINDOW, step=2)
            return short.slide(real), short.slide(stationary)
        first, last = np.searchsorted(self.frames.person, [at, at + 1])
        return self.frames.values[first:last], self.windows[at].slide(stationary)


def surrogate(scan: Floats, rng: np.random.Generator) -> Floats:
    """The same random phases in all regions keep every covariance and autocorrelation.

    Prichard and Theiler 1994.
    """
    spectrum = np.fft.rfft(scan - scan.mean(axis=0), axis=0)
    turns = np.exp(2j * np.pi * rng.random((len(spectrum), 1)))
    if len(scan) % 2 == 0:
        turns[-1] = 1  # the highest frequency has no phase
    return np.fft.irfft(spectrum * turns, len(scan), axis=0)


def weigh_states(study: Study, labels: Ints, k: int, seed: int, control: Control) -> StateEvidence:
    people, frames = study.people, study.frames
    if people["participant"].nunique() < FEWEST_PEOPLE or k < 2:
        return _untested("There are too few people or states")
    in_first_half = (
        by_person(people, lambda p: stratified_folds(p["group"], p["site"], 2, seed)) == 0
    )
    try:
        halves = [(half, study.find_states(half)) for half in (in_first_half, ~in_first_half)]
    except InputError:
        return _untested("Half of the people have too few windows")
    axes, jaccards = [], []
    for half, again in halves:
        centres = group_means(frames.connectivity(again, int(again.max()) + 1), half[None])[0]
        centres = centres[~np.isnan(centres[:, 0])]
        axes.append(scipy.linalg.orth((centres[1:] - centres[:1]).T))
        held_out = ~half[frames.person]
        jaccards.append(match_clusters(labels[held_out], again[held_out], k)[0])

    def movements(at: int) -> list[float]:
        """The variance over time along the other half's states: real, and of a surrogate."""
        both = study.both_windows(at, np.random.default_rng([seed, 5, at]))
        return [
            float((each @ axes[int(in_first_half[at])]).var(axis=0).sum()) if len(each) else 0
            for each in both
        ]

    with library_threads(1):
        variances = pd.DataFrame(control.map(movements, range(len(people))))
    real, stationary = variances.groupby(people["participant"]).sum().to_numpy().T
    if (usable := (real > 0) & (stationary > 0)).sum() < FEWEST_PEOPLE:
        return _untested("Too few people have more than one window, or the halves one state")
    logs = np.log(real[usable] / stationary[usable])
    ratio = float(np.exp(logs.mean()))
    p_value = float(scipy.stats.ttest_1samp(logs, 0, alternative="greater").pvalue)
    is_supported = p_value <= LEVEL and ratio >= LEAST_RATIO
    figures = f"{ratio:.2f} times the variance, {p_text(p_value)}"
    figures += f"; it takes {LEAST_RATIO} times" * (p_value <= LEVEL and not is_supported)
    return StateEvidence(
        verdict="supported" if is_supported else "no_evidence",
        sentence=(
            f"Connectivity moves among these {k} states more than in stationary surrogates "
            f"({figures}). That shows change over time, and not that there are exactly {k} states."
            if is_supported
            else f"Connectivity moves among these {k} states not clearly more than in "
            f"stationary surrogates ({figures}). They may sort people or windows, but are not "
            "shown to be states that a brain switches between."
        ),
        p_value=p_value,
        variance_ratio=ratio,
        agreement_of_halves=adjusted_rand_score(halves[0][1], halves[1][1]),
        jaccard=[finite(each) for each in pd.DataFrame(jaccards).mean()],
    )


def _untested(why: str) -> StateEvidence:
    return StateEvidence(
        verdict="no_evidence", sentence=f"{why} to test whether the states are real."
    )


def about_narrow_states(name: str, labels: Ints, person: Ints, people: pd.DataFrame) -> list[str]:
    """States that are a few people or one site."""
    found, site_shares = [], people["site"].value_counts(normalize=True)
    count = people["participant"].nunique()
    for state, frames in people[["participant", "site"]].iloc[person].groupby(labels):
        few = frames["participant"].value_counts(normalize=True)[:3]
        by_site = frames["site"].value_counts(normalize=True)
        if count >= 12 and few.sum() > max(0.6, 6 / count):
            who, share = some(few.index[few > 0.1]), few[few > 0.1].sum()
            found.append(f"State {state} of {name} is {share:.0%} participant {who}.")
        elif by_site.max() > 0.85 and site_shares[site := str(by_site.idxmax())] < 0.65:
            found.append(f"State {state} of {name} is {by_site.max():.0%} site {site!r}.")
    return found


def about_nuisances(name: str, related: pd.DataFrame) -> list[str]:
    is_strong = related["effect"].abs() >= related["effect_measure"].map(STRONG_LINKS)
    return [
        f"Time in state {', '.join(map(str, rows['state']))} of {name} goes with {variable!r}, "
        "which may explain a finding."
        for variable, rows in related[is_strong & (related["p_value"] < 0.001)].groupby("variable")
    ]
