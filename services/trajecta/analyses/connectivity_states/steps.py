"""The analysis as steps: windows once, then each method on everyone and on each training fold."""

import itertools

import numpy as np
import pandas as pd

from trajecta.analyses.connectivity_states import artifacts
from trajecta.analyses.connectivity_states.adjustment import Adjustment, choose_adjustment
from trajecta.analyses.connectivity_states.result import (
    TABLES,
    Classification,
    States,
    StatesResult,
)
from trajecta.analyses.connectivity_states.spec import Classify, Work
from trajecta.analysis import Result, Split, Step, kept_table, library_versions
from trajecta.arrays import Bools, Floats, Ints, Singles
from trajecta.connectivity.nuisances import read_nuisances
from trajecta.connectivity.people import (
    Study,
    about_lengths,
    read_people,
    read_study,
    with_complete_regions,
)
from trajecta.connectivity.record import participants_table, record_scans
from trajecta.connectivity.states import evidence, features
from trajecta.connectivity.states.describe import describe
from trajecta.connectivity.states.elbow import elbow, scan_k
from trajecta.connectivity.states.fitting import FoundStates, find_states
from trajecta.connectivity.states.group_tests import relate_to_nuisances
from trajecta.connectivity.states.methods import StateMethod
from trajecta.connectivity.windows import about_window, correlator, slide
from trajecta.errors import InputError, some
from trajecta.io.dataset import ScanDataset
from trajecta.io.scans.dataset import TimeCourses
from trajecta.io.scans.regions import describe_regions
from trajecta.io.tables.table import Table
from trajecta.statistics.classifiers import held_out_scores
from trajecta.statistics.validation import (
    auc_over_folds,
    auc_within_sites,
    site_folds,
    stratified_folds,
)
lazy from trajecta.connectivity.extraction import Images, region_courses

TABLE_NAMES = [
    "matrices",
    "sequences",
    "statistics",
    "transitions",
    "betas",
    "group_tests",
    "pca",
    "nuisances",
    "participants",
]
STRONG_LINKS = {"spearman_rho": 0.3, "epsilon_squared": 0.15}


def prepare(work: Work) -> Split:
    spec, dataset = work.spec, work.scans(work.spec.required_dataset())
    scans = spec.scans(dataset.summary)
    people, courses, names, has_signal, warnings, cleaned = _study(work, dataset)
    if has_signal.sum() < 3:
        raise InputError(" ".join(["States need three regions.", *warnings]), field="dataset")
    courses = [each if has_signal.all() else each[:, has_signal] for each in courses]
    people["window_lasts"] = spec.step * people["tr"].fillna(1)
    if spec.classify:
        left = scans.model_copy(update={"groups": people["group"].value_counts().to_dict()})
        spec.check_folds(spec.classify, left)
        people["fold"] = _folds(people, spec.classify, spec.seed)
    windows, index, static = slide(courses, people, spec, work.control.between(0.4, 0.9))
    work.save(artifacts.WINDOWS, windows)
    work.save(artifacts.WINDOW_INDEX, index)
    work.save(artifacts.COURSES, np.concatenate(courses))
    for distance in {method.chosen_distance() for method in spec.methods if method.normalises}:
        work.save(artifacts.WINDOWS.of(distance.key), distance.normalise(windows))
    adjusting = choose_adjustment(dataset.participants, people, spec)
    if spec.classify:
        baselines = _baselines(dataset.participants, people, adjusting, spec.classify)
        baselines = {"static": static, **baselines}
        work.save(artifacts.BASELINES, baselines)
    work.save(artifacts.PEOPLE, people.assign(samples=list(map(len, courses))))
    work.save(artifacts.ADJUSTMENT, adjusting)
    warnings += about_lengths(people, list(map(len, courses)), spec) + about_window(people, spec)
    warnings += adjusting.about_gaps()
    regions, about_table = describe_regions(scans, names)
    prepared = artifacts.Prepared(
        list(itertools.compress(regions, has_signal)),
        record_scans(spec, dataset, people, list(map(len, courses)), cleaned),
        dataset.summary.sha256,
        spec.about_reading(scans) + about_table + warnings,
    )
    work.save(artifacts.PREPARED, prepared)
    work.save(kept_table("participants"), participants_table(dataset, people))

    folds = range(people["fold"].max() + 1 if spec.classify else 0)
    methods = range(len(spec.methods))
    share = 0.85 / (len(methods) * (len(folds) + 1) + 1 + len(folds) / 4)
    parts = [Step.of(describe_states, "finding states", share, method=at) for at in methods]
    parts += [
        Step.of(classify, "cross-validating", share, method=at, fold=f)
        for at in methods
        for f in folds
    ]
    parts += [Step.of(classify_baselines, "cross-validating", share / 4, fold=f) for f in folds]
    return Split(
        [*parts, Step.of(choose_k, "scanning k", share)], Step.of(conclude, "summing up", 0.05)
    )


def _folds(people: pd.DataFrame, options: Classify, seed: int) -> Ints:
    if options.folds == "by_site":
        return site_folds(people["is_case"], people["site"])
    return stratified_folds(people["is_case"], people["site"], options.folds, seed)


def _study(work: Work, dataset: ScanDataset) -> Study:
    spec, control = work.spec, work.control.between(0, 0.4)
    if isinstance(dataset, TimeCourses):
        return read_study(dataset, spec, control)
    images = Images(dataset, spec, read_people(dataset, spec))
    assert spec.regions is not None
    courses, names = region_courses(images, spec.regions, control)
    spec.check_size(sum(map(len, courses)), len(names), work.memory)
    study = with_complete_regions(
        images.people,
        courses,
        spec.scans(dataset.summary),
        names,
        np.ones(len(names), bool),
        [],
        images.cleaned(),
    )
    return study._replace(warnings=images.about_volumes() + study.warnings)


def _baselines(
    dataset: Table, people: pd.DataFrame, adjusting: Adjustment, options: Classify
) -> dict[str, np.ndarray]:
    """What could tell the groups apart without a look at the brain."""
    found, named = {}, options.covariates
    covariates = adjusting.others if named is None else read_nuisances(dataset, people, named)
    if covariates.size:
        found["covariates"] = pd.get_dummies(covariates).to_numpy(np.float64)
    if people["site"].nunique() > 1 and options.folds != "by_site":
        found["site"] = pd.get_dummies(people["site"]).to_numpy(np.float64)
    return found


def _clustered(work: Work, method: StateMethod) -> Singles:
    if method.normalises:
        return work.load(artifacts.WINDOWS.of(method.chosen_distance().key))
    return work.load(artifacts.WINDOWS)


def _states(work: Work, method: int, index: pd.DataFrame, training: Bools) -> FoundStates:
    """Learned from the `training` people."""
    options, is_training = work.spec.methods[method], training[index["person"]]
    rows, peaks = np.flatnonzero(is_training), np.flatnonzero(is_training & index["is_exemplar"])
    windows, control = _clustered(work, options), work.control.between(0, 0.8)
    return find_states(windows, rows, peaks, options, work.spec.seed, control)


def describe_states(work: Work, method: int) -> None:
    spec, name, windows = work.spec, f"m{method + 1}", work.load(artifacts.WINDOWS)
    people, index = work.load(artifacts.PEOPLE), work.load(artifacts.WINDOW_INDEX)
    adjusting, person = work.load(artifacts.ADJUSTMENT), index["person"].to_numpy()
    labels, k, noise = _states(work, method, index, np.ones(len(people), bool))
    visited = features.visits_to_states(labels, person, k, people["window_lasts"].to_numpy())
    tables = describe(windows, labels, visited, index, people, adjusting.model(people), spec.seed)

    others = dict(adjusting.usual.items()) | dict(adjusting.others.items())
    related = relate_to_nuisances(
        visited.fraction, pd.DataFrame({"site": people["site"], **others})
    )
    tables.nuisances = related
    work.save(TABLES.of(name), tables)
    is_strong = related["effect"].abs() >= related["effect_measure"].map(STRONG_LINKS)
    warnings = evidence.about_narrow_states(name, visited.windows, people) + [
        f"Time in state {', '.join(map(str, rows['state']))} of {name} goes with {variable!r}, "
        "which may explain a difference between the groups."
        for variable, rows in related[is_strong & (related["p_value"] < 0.001)].groupby("variable")
    ]

    study = evidence.Study(
        windows=windows,
        person=person,
        courses=np.split(
            work.load(artifacts.COURSES), np.cumsum(people["samples"].to_numpy())[:-1]
        ),
        correlate=correlator(people, spec),
        find_states=lambda training: _states(work, method, index, training).labels,
    )
    half = stratified_folds(people["group"], people["site"], 2, spec.seed) == 0
    weighed = evidence.weigh_states(study, labels, k, half, spec.seed, work.control.silent())
    occupancy = (np.bincount(labels, minlength=k) / len(labels)).tolist()
    algorithm = spec.methods[method].algorithm
    states = States(
        id=name, algorithm=algorithm, k=k, occupancy=occupancy, noise_state=noise, evidence=weighed
    )
    work.save(artifacts.DESCRIBED.of(method), artifacts.Described(states, warnings))


def classify(work: Work, method: int, fold: int) -> None:
    """Everything that is learned here, it learns from the training people alone."""
    assert work.spec.classify is not None
    people, index = work.load(artifacts.PEOPLE), work.load(artifacts.WINDOW_INDEX)
    training, person = (people["fold"] != fold).to_numpy(), index["person"].to_numpy()
    found = {}
    if wanted := set(work.spec.classify.features) - {"static"}:
        labels, k, _ = _states(work, method, index, training)
        visited = features.visits_to_states(labels, person, k, people["window_lasts"].to_numpy())
    if "sequence" in wanted:
        found["sequence"] = features.sequences(labels, person, k)
    if "statistics" in wanted:
        shares = features.transition_shares(visited.moves).reshape(len(people), -1)
        rate = visited.change_rate
        found["statistics"] = np.column_stack([visited.fraction, visited.dwell, rate, shares])
    if "betas" in wanted:
        sums = features.state_sums(work.load(artifacts.WINDOWS), labels, person, k)
        is_case = people["is_case"].to_numpy()
        found["betas"] = features.betas(sums, visited.windows, is_case[None], training)[0]
    work.save(artifacts.SCORES.of(method, fold), _score(work, found, people, training))


def classify_baselines(work: Work, fold: int) -> None:
    people = work.load(artifacts.PEOPLE)
    training = (people["fold"] != fold).to_numpy()
    work.save(
        artifacts.SCORES.of("baseline", fold),
        _score(work, work.load(artifacts.BASELINES), people, training),
    )


def _score(
    work: Work, found: dict[str, Floats], people: pd.DataFrame, training: Bools
) -> artifacts.Scores:
    assert work.spec.classify is not None
    labels, scores = people["is_case"].to_numpy()[training], {}
    seed, control = work.spec.seed, work.control.silent()
    for kind, x in found.items():
        names = ["logistic"] if kind in ("site", "covariates") else work.spec.classify.classifiers
        scores[kind] = held_out_scores(names, x[training], labels, x[~training], seed, control)
    return scores


def choose_k(work: Work) -> None:
    peaks = np.flatnonzero(work.load(artifacts.WINDOW_INDEX)["is_exemplar"])
    scans = scan_k(_clustered(work, work.spec.methods[0]), peaks, work.spec.seed, work.control)
    work.save(artifacts.K_SCAN, scans)


def conclude(work: Work) -> Result:
    spec, about = work.spec, work.load(artifacts.PREPARED)
    people, index = work.load(artifacts.PEOPLE), work.load(artifacts.WINDOW_INDEX)
    described = [work.load(artifacts.DESCRIBED.of(at)) for at in range(len(spec.methods))]
    states = [each.states for each in described]
    rows = _classified(work, people, states) if spec.classify else []
    scans = work.load(artifacts.K_SCAN)
    warnings = [said for each in states for said in _about_one_state(each)]
    warnings += about.warnings + [said for each in described for said in each.warnings]
    adjusting = work.load(artifacts.ADJUSTMENT)
    if inseparable := adjusting.model(people).inseparable():
        warnings.append(
            f"Group {some(inseparable)} cannot be told apart from {', '.join(adjusting.names())}, "
            "so it is not tested, and an AUC may reflect only that."
        )
    return StatesResult(
        people=len(people),
        regions=[str(each.header) for each in about.regions],
        region_names=[str(each.name) for each in about.regions],
        networks=[each.network for each in about.regions],
        scans=about.record,
        windows=len(index),
        exemplars=index["is_exemplar"].sum(),
        time_unit="seconds" if people["tr"].notna().all() else "samples",
        states=states,
        adjusted_for=adjusting.names(),
        inseparable=inseparable,
        k_scan=scans,
        elbow=elbow(scans),
        classification=rows,
        warnings=warnings,
        spec=spec,
        data_sha256=about.sha256,
        versions=library_versions("scipy", "scikit-learn", "pandas"),
        table_names=[*TABLE_NAMES, "classification", "predictions"] if rows else TABLE_NAMES,
    )


def _about_one_state(states: States) -> list[str]:
    if states.k == 1 and states.noise_state is not None:
        return [f"{states.id} found only noise. Raise eps, or lower min_samples."]
    if states.k == 1:
        return [f"{states.id} found a single state."]
    if states.occupancy[0] > 0.9:
        return [f"{states.id} puts {states.occupancy[0]:.0%} of the windows in one state."]
    return []


def _classified(work: Work, people: pd.DataFrame, states: list[States]) -> list[Classification]:
    """Also keeps the table `predictions`."""
    by_fold = people.sort_values("fold", kind="stable")[["participant", "site", "is_case", "fold"]]
    truths = [part.to_numpy() for _, part in by_fold.groupby("fold")["is_case"]]
    sources = {str(at): (each.id, each.algorithm) for at, each in enumerate(states)}
    rows, predictions = [], []
    for source, (method, algorithm) in (sources | {"baseline": (None, None)}).items():
        folds = [work.load(artifacts.SCORES.of(source, fold)) for fold in range(len(truths))]
        for kind, name in ((kind, name) for kind, names in folds[0].items() for name in names):
            scores = [fold[kind][name] for fold in folds]
            auc, interval = auc_over_folds(truths, scores)
            named = {"method": method, "features": kind, "classifier": name}
            row = Classification(**named, algorithm=algorithm, auc=auc, auc_interval=interval)
            held = np.concatenate(truths), np.concatenate(scores)
            if kind != "site" and (
                within := auc_within_sites(*held, by_fold["fold"], by_fold["site"])
            ):
                row.auc_within_sites, row.auc_within_sites_interval = within
            rows.append(row)
            predictions.append(by_fold.assign(**named, score=held[1]).astype({"method": "str"}))
    work.save(kept_table("predictions"), pd.concat(predictions, ignore_index=True))
    return rows
