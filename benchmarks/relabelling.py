"""How often random labels give a finding on ABIDE: python -m benchmarks.relabelling [COUNT]

States need no labels, so they are found once and only the tests are repeated. To be quick, the
betas' test sees the 200 leading principal components of the edges, and the edges' test 30 regions.
For repeated scans, the halves of each scan are two sessions in a random order.
"""

import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.utils.extmath import randomized_svd

from benchmarks.abide import zipped
from benchmarks.measure import print_row
from trajecta.connectivity.adjustment import Adjustment
from trajecta.connectivity.amounts import amounts
from trajecta.connectivity.nuisances import read_nuisances
from trajecta.connectivity.recording import Recording
from trajecta.connectivity.states import features
from trajecta.connectivity.states.edge_tests import compare_edges
from trajecta.connectivity.states.evidence import surrogate
from trajecta.connectivity.states.fitting import find_states
from trajecta.connectivity.states.frames import Frames
from trajecta.connectivity.states.group_tests import compare_groups, compare_measures
from trajecta.connectivity.states.meta_states import meta_states
from trajecta.connectivity.study import read_study
from trajecta.connectivity.windows import slide, windows_for
from trajecta.control import Control
from trajecta.io.reading import read_bytes
from trajecta.registry import parse_spec
from trajecta.runner import run
from trajecta.simulate.states import as_zip, simulate_states

SPEC = {"analysis": "connectivity_states", "control": "control", "classify": None}
CEREBELLUM = slice(90, 116)


def states_of(dataset, in_halves=False):
    spec = parse_spec(SPEC)
    study = read_study(dataset, spec, Control())
    people = study.people.assign(row=study.scans.row)
    nuisances = read_nuisances(dataset.participants, study, None, None)
    nuisances = nuisances.join(amounts(people))
    courses = [each.values[:, study.has_signal] for each in study.data]
    if in_halves:
        people, nuisances = (
            t.loc[t.index.repeat(2)].reset_index(drop=True) for t in (people, nuisances)
        )
        courses = [half for each in courses for half in np.array_split(each, 2)]
    tr = people.tr.to_numpy()
    windows, index = slide(
        windows_for(people, spec), list(map(Recording.of, courses)), tr, Control()
    )
    frames, everyone = Frames("windows", windows, windows, index, tr, True), np.ones(len(tr), bool)
    labels, *_ = find_states(frames, everyone, spec.methods[0], 0, Control())
    whole = frames.connectivity(labels, 5)
    _, _, axes = randomized_svd(whole.sums.reshape(-1, windows.shape[1]), 200, random_state=0)
    a, b = np.triu_indices(study.has_signal.sum(), 1)
    return SimpleNamespace(
        people=people,
        nuisances=nuisances,
        visited=features.visits_to_states(labels, frames, 5),
        components=whole._replace(sums=whole.sums @ axes.T),
        edges=whole._replace(sums=whole.sums[:, :, (a % 3 == 0) & (b % 3 == 0) & (b < 90)]),
        roaming=meta_states(frames, labels, 5, everyone),
    )


def finds_a_difference(states, chances, adjusted, seed):
    """In the group tests, edges, networks and meta-states."""
    people, rng = states.people, np.random.default_rng(seed)
    person = pd.factorize(people.participant)[0]
    is_case = rng.random(person.max() + 1)[person] < chances
    people = people.assign(is_case=is_case, group=np.where(is_case, "case", "control"))
    if people.participant.duplicated().any():
        order = (people.index + rng.integers(0, 2, len(person))[person]) % 2
        people = people.assign(order=order, session=order.astype(str))
    others = states.nuisances if adjusted else states.nuisances[[]]
    adjustment = Adjustment(adjusted, others, others, None)
    comparisons = adjustment.comparisons(people)
    tables = (
        compare_groups(states.visited, states.components, comparisons, seed),
        *compare_edges(states.edges, [str(at // 6) for at in range(30)], comparisons, seed),
        compare_measures(
            states.roaming.to_numpy(float).T, pd.DataFrame(index=range(4)), comparisons, seed
        ),
    )
    return [each.p_adjusted.min() <= 0.05 for each in tables]


def with_blanks(dataset, rows):
    matrices = [matrix.copy() for matrix in dataset.matrices]
    for row in rows:
        matrices[row][:, CEREBELLUM] = 0
    return replace(dataset, matrices=matrices)


def situations(dataset):
    """Each has a name, the states, and each person's chance of being called a case."""
    states = states_of(dataset)
    people, nuisances, visited = states.people, states.nuisances, states.visited
    yield "Labels unrelated to anything", states, 0.5
    for site in sorted(set(people.site)):
        yield f"80% cases at {site}, 20% elsewhere", states, np.where(people.site == site, 0.8, 0.2)
    moves = nuisances.mean_fd > nuisances.mean_fd.median()
    yield "80% cases above the median motion, 20% below", states, np.where(moves, 0.8, 0.2)
    for count in (15, 90):
        blank = np.random.default_rng(0).choice(len(dataset.matrices), count, replace=False)
        blanked = states_of(with_blanks(dataset, blank))
        yield (
            f"No cerebellum in {count} cases",
            blanked,
            np.where(blanked.people.row.isin(blank), 1, 0.3),
        )
    halves = states_of(dataset, in_halves=True)
    yield "Two sessions, and labels unrelated to anything", halves, 0.5
    yield "Two sessions, and cases by motion as above", halves, np.where(moves.repeat(2), 0.8, 0.2)
    time = visited.fraction[:, 0]
    planted = np.where(time > np.median(time), 0.7, 0.3)
    yield "Planted: 70% cases above the median time in state 0, 30% below", states, planted


def verdicts(dataset, folder):
    study = read_study(dataset, parse_spec(SPEC), Control())
    table = study.people[["participant", "group", "site", "tr"]]
    table, rng = table.rename(columns={"participant": "participant_id"}), np.random.default_rng(0)
    courses = [each.values[:, study.has_signal] for each in study.data]
    studies = {
        "ABIDE": (table, courses),
        "Its stationary surrogates": (table, [surrogate(each, rng) for each in courses]),
        "White noise": (table, [rng.normal(size=each.shape) for each in courses]),
        "The simulator of states": simulate_states(),
    }
    methods = [{"algorithm": each} for each in ("kmeans", "hmm", "leida")]
    print_row("Scans", "k-means", "Hidden Markov", "LEiDA", header=True)
    for name, scans in studies.items():
        (path := folder / "scans.zip").write_bytes(as_zip(*scans))
        found = [each.evidence for each in run(SPEC | {"methods": methods}, path).states]
        print_row(
            name,
            *(f"{e.verdict}, {e.variance_ratio:.3g}, {e.agreement_of_halves:z.2f}" for e in found),
        )


def main(count=500):
    dataset = read_bytes(zipped(Path(os.environ["TRAJECTA_REFERENCE_DATA"]) / "abide"))
    with tempfile.TemporaryDirectory() as folder:
        verdicts(dataset, Path(folder))
    print()
    print_row(
        "Labels",
        "Group tests",
        "Edges",
        "Networks",
        "Meta-states",
        "Group tests, not adjusted",
        header=True,
    )
    for name, states, chances in situations(dataset):
        adjusted, plain = (
            Parallel(-1)(
                delayed(finds_a_difference)(states, chances, adjusts, seed)
                for seed in range(count if adjusts else count // 5)
            )
            for adjusts in (True, False)
        )
        print_row(name, *(f"{each:.1%}" for each in [*np.mean(adjusted, 0), np.mean(plain, 0)[0]]))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
