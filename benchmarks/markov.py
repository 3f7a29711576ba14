"""The hidden Markov model beside hmmlearn: python -m benchmarks.markov"""

import warnings

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.measure import print_row, timed
from tests.scans import brief_states, hmmlearn_from, run_scans
from trajecta.connectivity.states import markov
from trajecta.control import Control, library_threads
from trajecta.simulate.states import simulate_states

PEOPLE, SAMPLES, COMPONENTS, ROUNDS = 100, 150, 20, 100


def side_by_side():
    samples = np.concatenate(brief_states(PEOPLE, SAMPLES, COMPONENTS, 8)[0])
    follows = np.arange(len(samples)) % SAMPLES > 0
    lengths = [SAMPLES] * PEOPLE
    control = Control(1)
    start = markov.first_guess(samples, 5, 0, control)
    markov.refine(samples, follows, start, control, 1)
    ours, chain = timed(lambda: markov.refine(samples, follows, start, control, ROUNDS, -np.inf))
    with library_threads(1), warnings.catch_warnings(action="ignore"):
        theirs, model = timed(lambda: hmmlearn_from(start, ROUNDS).fit(samples, lengths))
    print(f"{ROUNDS} rounds: hmmlearn {theirs:.1f} s, Trajecta {ours:.2f} s, {theirs / ours:.0f}x")
    likelihoods = model.score(samples, lengths), markov.expect(samples, follows, chain)[2]
    print("Log likelihoods: {:.3f} and {:.3f}".format(*likelihoods))


def recovery():
    people = simulate_states(PEOPLE, 30, 5)[0]
    print_row("Samples that a state lasts", "Lowest ARI", "Mean ARI", "Of windows", header=True)
    for stay in (4, 8, 30):
        found = []
        for seed in range(5):
            scans, states = brief_states(PEOPLE, SAMPLES, COMPONENTS, stay, seed)
            result = run_scans(people, scans, methods=[{"algorithm": "hmm"}, {}], classify=None)
            pairs = (states, "m1"), (states[:, 11:-10], "m2")
            found.append(
                [
                    adjusted_rand_score(s.ravel(), result.table("sequences", m).state)
                    for s, m in pairs
                ]
            )
        chain, windows = np.transpose(found)
        print_row(
            str(stay), *(f"{each:.2f}" for each in (chain.min(), chain.mean(), windows.mean()))
        )


if __name__ == "__main__":
    side_by_side()
    recovery()
