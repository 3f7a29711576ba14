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
from trajecta.connectivity.states.results import StateEvidence
from trajecta.control import Control, library_threads
from trajecta.errors import InputError, some
from trajecta.schema import finite, p_text
from trajecta.statistics.agreement import match_clusters

LEVEL, FEWEST_PEOPLE = 0.05, 8
# Surrogates wrap around and are Gaussian, which real stationary scans are not quite. With many
# people that alone would be significant.
LEAST_RATIO = 1.15


class Study(NamedTuple):
    windows: Singles
    person: Ints  # of each window
    courses: list[Floats]
    correlate: Callable[[int, Floats], Singles]  # a scan's windows, as this person's are made
    find_states: Callable[[Bools], Ints]  # each window's state, learned from these people


def surrogate(scan: Floats, rng: np.random.Generator) -> Floats:
    """The same random phases in all regions keep every covariance and autocorrelation.

    Prichard and Theiler 1994.
    """
    spectrum = np.fft.rfft(scan - scan.mean(axis=0), axis=0)
    turns = np.exp(2j * np.pi * rng.random((len(spectrum), 1)))
    if len(scan) % 2 == 0:
        turns[-1] = 1  # the highest frequency has no phase
    return np.fft.irfft(spectrum * turns, len(scan), axis=0)


def weigh_states(
    study: Study, labels: Ints, k: int, in_first_half: Bools, seed: int, control: Control
) -> StateEvidence:
    if len(in_first_half) < FEWEST_PEOPLE or k < 2:
        return _untested("There are too few people or states")
    try:
        halves = [(half, study.find_states(half)) for half in (in_first_half, ~in_first_half)]
    except InputError:
        return _untested("Half of the people have too few windows")
    axes, jaccards = [], []
    for half, again in halves:
        training = half[study.person]
        centres = _centres(study.windows, np.flatnonzero(training), again)
        axes.append(scipy.linalg.orth((centres[1:] - centres[0]).T).astype(np.float32))
        jaccards.append(match_clusters(labels[~training], again[~training], k)[0])

    bounds = np.searchsorted(study.person, np.arange(len(in_first_half) + 1))

    def movements(at: int) -> list[float]:
        """The variance over time along the other half's states: real, and of a surrogate."""
        stationary = surrogate(study.courses[at], np.random.default_rng([seed, 5, at]))
        both = study.windows[bounds[at] : bounds[at + 1]], study.correlate(at, stationary)
        return [float((each @ axes[int(in_first_half[at])]).var(axis=0).sum()) for each in both]

    with library_threads(1):
        real, stationary = np.array(control.map(movements, range(len(in_first_half)))).T
    if (usable := (real > 0) & (stationary > 0)).sum() < FEWEST_PEOPLE:
        return _untested("Too few people have more than one window, or the halves one state")
    logs = np.log(real[usable] / stationary[usable])
    ratio = float(np.exp(logs.mean()))
    p_value = float(scipy.stats.ttest_1samp(logs, 0, alternative="greater").pvalue)
    is_supported = p_value <= LEVEL and ratio >= LEAST_RATIO
    figures = f"{ratio:.2f} times the variance, {p_text(p_value)}"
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


def _centres(windows: Singles, rows: Ints, labels: Ints) -> Floats:
    """The mean of these rows in each state that they visit, without a copy of the windows."""
    own = np.unique(labels[rows], return_inverse=True)[1]
    sums = np.zeros((own.max() + 1, windows.shape[1]))
    for row, state in zip(rows, own, strict=True):
        sums[state] += windows[row]
    return np.asarray(sums / np.bincount(own)[:, None])


def _untested(why: str) -> StateEvidence:
    return StateEvidence(
        verdict="no_evidence", sentence=f"{why} to test whether the states are real."
    )


def about_narrow_states(name: str, windows: Floats, people: pd.DataFrame) -> list[str]:
    """States that are a few people or one site. `windows` counts each person's in each state."""
    found, site_shares = [], people["site"].value_counts(normalize=True)
    for state, counts in enumerate(windows.T):
        if counts.sum() == 0:
            continue
        shares = pd.Series(counts / counts.sum(), people["participant"])
        few = shares.nlargest(3)
        by_site = shares.groupby(people["site"].to_numpy()).sum()
        if len(people) >= 12 and few.sum() > max(0.6, 6 / len(people)):
            who, share = some(few.index[few > 0.1]), few[few > 0.1].sum()
            found.append(f"State {state} of {name} is {share:.0%} participant {who}.")
        elif by_site.max() > 0.85 and site_shares[site := str(by_site.idxmax())] < 0.65:
            found.append(f"State {state} of {name} is {by_site.max():.0%} site {site!r}.")
    return found
