"""The analysis as steps: frames once, then each method on everyone and on each training fold."""

import numpy as np

from trajecta.analyses.connectivity_states import artifacts, classifying
from trajecta.analyses.connectivity_states.capacity import estimate
from trajecta.analyses.connectivity_states.preparing import prepare_study
from trajecta.analyses.connectivity_states.result import TABLES, States, StatesResult
from trajecta.analyses.connectivity_states.spec import Work
from trajecta.analysis import Result, library_versions
from trajecta.arrays import Bools
from trajecta.connectivity.states import evidence
from trajecta.connectivity.states.describe import describe
from trajecta.connectivity.states.elbow import elbow, scan_k
from trajecta.connectivity.states.fitting import FoundStates, find_states
from trajecta.steps import Split, Step

TABLE_NAMES = ["matrices", "sequences", "statistics", "transitions", "pca", "nuisances"]
# These are listed where some method has rows for them.
FURTHER_TABLES = [
    "betas",
    "group_tests",
    "edge_tests",
    "network_tests",
    "meta_states",
    "meta_state_tests",
    "centres",
]


def prepare(work: Work) -> Split:
    spec, people = work.spec, prepare_study(work)
    folds = range(people["fold"].max() + 1 if "fold" in people else 0)
    methods = range(len(spec.methods))
    fits = [(at, fold) for at in methods for fold in folds if spec.classifies_states]
    share = 0.85 / (4 * len(methods) + len(fits) + len(folds) / 4)
    parts = [Step.of(describe_states, "finding states", 3 * share, method=at) for at in methods]
    parts += [Step.of(choose_k, "scanning k", share, method=at) for at in methods]
    parts += [
        Step.of(classifying.classify, "cross-validating", share, method=at, fold=f)
        for at, f in fits
    ]
    parts += [
        Step.of(classifying.classify_baselines, "cross-validating", share / 4, fold=f)
        for f in folds
    ]
    regions = len(work.load(artifacts.PREPARED).regions)
    needs = estimate(spec, people["samples"].sum(), len(people), regions, len(folds))
    return Split(parts, Step.of(conclude, "summing up", 0.05), needs.at_once(work.memory))


def describe_states(work: Work, method: int) -> None:
    spec, name, options = work.spec, f"m{method + 1}", work.spec.methods[method]
    people, about = work.load(artifacts.PEOPLE), work.load(artifacts.PREPARED)
    frames, quiet = artifacts.load_frames(work, options), work.control.silent()

    def states_of(training: Bools) -> FoundStates:
        return find_states(frames, training, options, spec.seed, quiet)

    labels, k, noise = states_of(np.ones(len(people), bool))
    work.control.report(0.3)
    networks = [each.network for each in about.regions]
    tables = describe(
        frames, labels, k, people, work.load(artifacts.ADJUSTMENT), networks, spec.seed
    )
    work.save(TABLES.of(name), tables)
    work.control.report(0.5)
    recordings = work.load(artifacts.RECORDINGS).split()
    study = evidence.Study(
        frames, people, recordings, about.windows, lambda half: states_of(half).labels
    )
    states = States(
        id=name,
        algorithm=options.algorithm,
        k=k,
        occupancy=(np.bincount(labels, minlength=k) / len(labels)).tolist(),
        noise_state=noise,
        evidence=evidence.weigh_states(study, labels, k, spec.seed, quiet),
    )
    assert tables.nuisances is not None
    warnings = evidence.about_narrow_states(name, labels, frames.person, people)
    warnings += evidence.about_nuisances(name, tables.nuisances)
    filled = [each for each in FURTHER_TABLES if np.size(getattr(tables, each)) > 1]
    work.save(artifacts.DESCRIBED.of(method), artifacts.Described(states, filled, warnings))


def choose_k(work: Work, method: int) -> None:
    options = work.spec.methods[method]
    scans = scan_k(artifacts.load_frames(work, options), options, work.spec.seed, work.control)
    work.save(artifacts.K_SCAN.of(method), scans)


def conclude(work: Work) -> Result:
    spec, about, people = work.spec, work.load(artifacts.PREPARED), work.load(artifacts.PEOPLE)
    described = [work.load(artifacts.DESCRIBED.of(at)) for at in range(len(spec.methods))]
    states = []
    for at, each in enumerate(described):
        scans = work.load(artifacts.K_SCAN.of(at))
        states.append(each.states.model_copy(update={"k_scan": scans, "elbow": elbow(scans)}))
    areas, fits = classifying.sum_up(work, states) if "fold" in people else ([], [])
    warnings = [said for each in states for said in _about_one_state(each)]
    warnings += about.warnings + [said for each in described for said in each.warnings]
    names = TABLE_NAMES + [n for n in FURTHER_TABLES if any(n in each.tables for each in described)]
    names += about.table_names + ["classification"] * bool(areas) + ["prediction"] * bool(fits)
    adjustment = work.load(artifacts.ADJUSTMENT)
    index = work.load(artifacts.INDEX.of("windows" if spec.needs_windows else "samples"))
    return StatesResult(
        people=people["participant"].nunique(),
        regions=[str(each.header) for each in about.regions],
        region_names=[str(each.name) for each in about.regions],
        networks=[each.network for each in about.regions],
        scans=about.record,
        windows=len(index),
        exemplars=index["is_exemplar"].sum(),
        time_unit="seconds" if people["tr"].notna().all() else "samples",
        states=states,
        adjusted_for=adjustment.names(),
        inseparable=adjustment.inseparable(people),
        k_scan=states[0].k_scan,
        elbow=states[0].elbow,
        classification=areas,
        prediction=fits,
        warnings=warnings,
        spec=spec,
        data_sha256=about.sha256,
        versions=library_versions("scipy", "scikit-learn", "pandas"),
        table_names=names + ["folds", "predictions"] * ("fold" in people),
    )


def _about_one_state(states: States) -> list[str]:
    if states.k == 1 and states.noise_state is not None:
        return [f"{states.id} found only noise. Raise eps, or lower min_samples."]
    if states.k == 1:
        return [f"{states.id} found a single state."]
    if states.occupancy[0] > 0.9:
        return [f"{states.id} puts {states.occupancy[0]:.0%} of the windows in one state."]
    return []
