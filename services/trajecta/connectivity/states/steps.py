"""The analysis as steps: windows once, then each method on everyone and on each training fold."""

import numpy as np
import pandas as pd

from trajecta.analysis import Result, Split, Step, Workspace, library_versions
from trajecta.arrays import Bools, Floats, Ints, Singles
from trajecta.clustering.lloyd import unit_rows
from trajecta.connectivity.people import cleaned_courses, read_covariates, read_people
from trajecta.connectivity.states import features
from trajecta.connectivity.states.describe import describe
from trajecta.connectivity.states.elbow import elbow, scan_k
from trajecta.connectivity.states.fitting import find_states
from trajecta.connectivity.states.spec import (
    Classification,
    Classify,
    Scan,
    StateMethod,
    States,
    StatesResult,
    StatesSpec,
)
from trajecta.connectivity.states.windows import slide
from trajecta.evaluation.classifiers import held_out_scores
from trajecta.evaluation.validation import auc_over_folds, site_folds, stratified_folds
from trajecta.tables.dataset import Dataset

Work = Workspace[StatesSpec]

TABLES = ["matrices", "sequences", "statistics", "transitions", "betas", "group_tests", "pca"]


def prepare(work: Work) -> Split:
    spec, dataset = work.spec, work.dataset(work.spec.required_dataset())
    people = read_people(dataset, spec)
    people["window_lasts"] = spec.step * people["tr"].fillna(1)
    if spec.classify:
        people["fold"] = _folds(people, spec.classify, spec.seed)
    courses, names = _courses(work, dataset, people)
    windows, index, static = slide(courses, people, spec, work.control.between(0.4, 0.9))
    work.save("windows", windows)
    work.save("index", index)
    if any(method.by_correlation for method in spec.methods):
        work.save("unit-windows", unit_rows(windows))
    if spec.classify:
        work.save("baselines", {"static": static} | _nuisances(dataset, people, spec.classify))
    work.save("people", people)
    constant = sum(bool((np.ptp(each, axis=0) == 0).any()) for each in courses)
    about = {"regions": names, "constant": constant, "sha256": dataset.summary.sha256}
    work.save("about", about)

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
    return stratified_folds(people["is_case"], options.folds, seed)


def _courses(work: Work, dataset: Dataset, people: pd.DataFrame) -> tuple[list[Floats], list[str]]:
    """Each person's cleaned time courses, and the names of the regions."""
    spec, scans, control = work.spec, work.spec.scans(dataset.summary), work.control.between(0, 0.4)
    if not dataset.images:
        names = scans.region_names or [str(region) for region in range(scans.regions)]
        return list(cleaned_courses(dataset, spec, people, control)), names
    from trajecta.connectivity.extraction import Images, region_courses  # needs the extra

    courses, names = region_courses(Images(dataset, spec, people), spec, control)
    spec.check_size(scans.samples, len(names), work.memory)
    return courses, names


def _nuisances(dataset: Dataset, people: pd.DataFrame, options: Classify) -> dict[str, Floats]:
    """What could tell the groups apart without a look at the brain."""
    found = {}
    if (covariates := read_covariates(dataset, people, options.covariates)).size:
        found["covariates"] = covariates
    if people["site"].nunique() > 1 and options.folds != "by_site":
        found["site"] = pd.get_dummies(people["site"]).to_numpy(np.float64)
    return found


def _clustered(work: Work, method: StateMethod) -> Singles:
    return np.asarray(work.load("unit-windows" if method.by_correlation else "windows"))


def _states(
    work: Work, method: int, index: pd.DataFrame, training: Bools
) -> tuple[Ints, int, int | None]:
    """Each window's state, learned from the `training` people; the number of states; the noise."""
    options, is_training = work.spec.methods[method], training[index["person"]]
    rows, peaks = np.flatnonzero(is_training), np.flatnonzero(is_training & index["is_exemplar"])
    windows, control = _clustered(work, options), work.control.between(0, 0.8)
    labels, noise = find_states(windows, rows, peaks, options, work.spec.seed, control)
    return labels, options.k or int(labels.max()) + 1, noise


def describe_states(work: Work, method: int) -> None:
    people, index = work.load("people"), work.load("index")
    labels, k, noise = _states(work, method, index, np.ones(len(people), bool))
    tables = describe(work.load("windows"), labels, k, index, people, work.spec.seed)
    work.save(f"states-m{method + 1}", tables, keep=True)
    occupancy = (np.bincount(labels, minlength=k) / len(labels)).tolist()
    work.save(f"summary-{method}", {"k": k, "occupancy": occupancy, "noise_state": noise})


def classify(work: Work, method: int, fold: int) -> None:
    """Everything that is learned here, it learns from the training people alone."""
    assert work.spec.classify is not None
    people, index = work.load("people"), work.load("index")
    training, person = (people["fold"] != fold).to_numpy(), index["person"].to_numpy()
    found = {}
    if wanted := set(work.spec.classify.features) - {"static"}:
        labels, k, _ = _states(work, method, index, training)
        visited = features.visits_to_states(labels, person, k, people["window_lasts"].to_numpy())
    if "sequence" in wanted:
        found["sequence"] = features.sequences(labels, person, k)
    if "statistics" in wanted:
        shares = features.transition_shares(visited.moves).reshape(len(people), -1)
        rate = visited.changes / (visited.windows.sum(axis=1) * people["window_lasts"])
        found["statistics"] = np.column_stack([visited.fraction, visited.dwell, rate, shares])
    if "betas" in wanted:
        sums = features.state_sums(work.load("windows"), labels, person, k)
        is_case = people["is_case"].to_numpy()
        found["betas"] = features.betas(sums, visited.windows, is_case[None], training)[0]
    work.save(f"scores-{method}-{fold}", _score(work, found, people, training))


def classify_baselines(work: Work, fold: int) -> None:
    people = work.load("people")
    training = (people["fold"] != fold).to_numpy()
    work.save(f"scores-baseline-{fold}", _score(work, work.load("baselines"), people, training))


def _score(
    work: Work, found: dict[str, Floats], people: pd.DataFrame, training: Bools
) -> dict[str, dict[str, Floats]]:
    assert work.spec.classify is not None
    labels, scores = people["is_case"].to_numpy()[training], {}
    seed, control = work.spec.seed, work.control.silent()
    for kind, x in found.items():
        names = ["logistic"] if kind in ("site", "covariates") else work.spec.classify.classifiers
        scores[kind] = held_out_scores(names, x[training], labels, x[~training], seed, control)
    return scores


def choose_k(work: Work) -> None:
    peaks = np.flatnonzero(work.load("index")["is_exemplar"])
    scans = scan_k(_clustered(work, work.spec.methods[0]), peaks, work.spec.seed, work.control)
    work.save("k-scan", [scan.model_dump() for scan in scans])


def conclude(work: Work) -> Result:
    spec, about = work.spec, work.load("about")
    people, index = work.load("people"), work.load("index")
    states = [
        States(id=f"m{at + 1}", algorithm=method.algorithm, **work.load(f"summary-{at}"))
        for at, method in enumerate(spec.methods)
    ]
    rows = []
    if spec.classify:
        for at, each in enumerate(states):
            rows += _classified(work, str(at), people, method=each.id, algorithm=each.algorithm)
        rows += _classified(work, "baseline", people)
    scans = [Scan(**scan) for scan in work.load("k-scan")]
    warnings = [f"{each.id} found a single state." for each in states if each.k < 2]
    if about["constant"]:
        warnings.append(f"{about['constant']} people have constant regions, which count as r = 0.")
    return StatesResult(
        people=len(people),
        regions=about["regions"],
        windows=len(index),
        exemplars=index["is_exemplar"].sum(),
        time_unit="seconds" if people["tr"].notna().all() else "samples",
        states=states,
        k_scan=scans,
        elbow=elbow(scans),
        classification=rows,
        warnings=warnings,
        spec=spec,
        data_sha256=about["sha256"],
        versions=library_versions("scipy", "scikit-learn", "pandas"),
        table_names=TABLES + ["classification"] * bool(rows),
    )


def _classified(
    work: Work, source: str, people: pd.DataFrame, **origin: str
) -> list[Classification]:
    truths = [part.to_numpy() for _, part in people.groupby("fold")["is_case"]]
    folds, rows = [work.load(f"scores-{source}-{fold}") for fold in range(len(truths))], []
    for kind, names in folds[0].items():
        for name in names:
            auc, interval = auc_over_folds(truths, [fold[kind][name] for fold in folds])
            rows.append(
                Classification(
                    **origin, features=kind, classifier=name, auc=auc, auc_interval=interval
                )
            )
    return rows
