"""How often random labels give a finding on ABIDE: python -m benchmarks.relabelling [COUNT]

States need no labels, so they are found once and only the tests are repeated. To be quick, the
betas' test sees the 200 leading principal components of the edges.
"""

import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn.utils.extmath import randomized_svd

from benchmarks.abide import zipped
from benchmarks.measure import print_row
from trajecta.connectivity.nuisances import as_design, read_nuisances
from trajecta.connectivity.people import read_study
from trajecta.connectivity.states import features
from trajecta.connectivity.states.evidence import surrogate
from trajecta.connectivity.states.fitting import find_states
from trajecta.connectivity.states.group_tests import LinearModel, compare_groups
from trajecta.connectivity.windows import slide
from trajecta.control import Control
from trajecta.io.reading import read_bytes
from trajecta.registry import parse_spec
from trajecta.runner import run
from trajecta.simulate.states import as_zip, simulate_states

SPEC = {"analysis": "connectivity_states", "control": "control", "classify": None}
CEREBELLUM = slice(90, 116)


def states_of(dataset):
    """The people with their covariates, their time in each state, and their summed windows."""
    spec = parse_spec(SPEC)
    people, courses, _, has_signal, _ = read_study(dataset, spec, Control())
    windows, index, _ = slide([each[:, has_signal] for each in courses], people, spec, Control())
    rows, person = np.arange(len(windows)), index.person.to_numpy()
    labels, *_ = find_states(windows, rows, rows[index.is_exemplar], spec.methods[0], 0, Control())
    visited = features.visits_to_states(labels, person, 5, people.tr.to_numpy())
    sums = features.state_sums(windows, labels, person, 5)
    _, _, axes = randomized_svd(sums.reshape(-1, sums.shape[2]), 200, random_state=0)
    return people, read_nuisances(dataset.participants, people, None), visited, sums @ axes.T


def finds_a_difference(states, chances, adjusted, seed):
    people, nuisances, visited, sums = states
    is_case = np.random.default_rng(seed).random(len(people)) < chances
    people = people.assign(is_case=is_case, group=np.where(is_case, "case", "control"))
    sites = people.site if adjusted else people.site.str[:0]
    model = LinearModel.of(
        people, as_design(nuisances if adjusted else nuisances[[]], sites), sites
    )
    return compare_groups(visited, sums, model, seed).p_adjusted.min() < 0.05


def with_blanks(dataset, rows):
    matrices = [matrix.copy() for matrix in dataset.matrices]
    for row in rows:
        matrices[row][:, CEREBELLUM] = 0
    return replace(dataset, matrices=matrices)


def situations(dataset):
    """Each has a name, the states, and each person's chance of being called a case."""
    people, nuisances, visited, _ = states = states_of(dataset)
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
            np.where(blanked[0].row.isin(blank), 1, 0.3),
        )
    time = visited.fraction[:, 0]
    planted = np.where(time > np.median(time), 0.7, 0.3)
    yield "Planted: 70% cases above the median time in state 0, 30% below", states, planted


def verdicts(dataset, folder):
    people, courses, _, has_signal, _ = read_study(dataset, parse_spec(SPEC), Control())
    table = people[["participant", "group", "site", "tr"]]
    table, rng = table.rename(columns={"participant": "participant_id"}), np.random.default_rng(0)
    courses = [each[:, has_signal] for each in courses]
    studies = {
        "ABIDE": (table, courses),
        "Its stationary surrogates": (table, [surrogate(each, rng) for each in courses]),
        "White noise": (table, [rng.normal(size=each.shape) for each in courses]),
        "The simulator of states": simulate_states(),
    }
    print_row("Scans", "Verdict", "Variance over that of surrogates", "p", "Halves", header=True)
    for name, study in studies.items():
        (path := folder / "scans.zip").write_bytes(as_zip(*study))
        found = run(SPEC, path).states[0].evidence
        figures = found.variance_ratio, found.p_value, found.agreement_of_halves
        print_row(name, found.verdict, *(f"{each:.3g}" for each in figures))


def main(count=500):
    dataset = read_bytes(zipped(Path(os.environ["TRAJECTA_REFERENCE_DATA"]) / "abide"))
    with tempfile.TemporaryDirectory() as folder:
        verdicts(dataset, Path(folder))
    print()
    print_row("Labels", "Adjusted (the default)", "Not adjusted", header=True)
    for name, states, chances in situations(dataset):
        rates = (
            Parallel(-1)(
                delayed(finds_a_difference)(states, chances, adjusted, seed)
                for seed in range(count if adjusted else count // 5)
            )
            for adjusted in (True, False)
        )
        print_row(name, *(f"{np.mean(each):.1%}" for each in rates))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
