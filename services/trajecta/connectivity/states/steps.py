"""The analysis as steps: windows once, then each method on everyone and on each training fold."""

import numpy as np
import pandas as pd

from trajecta.analysis import Result, Split, Step, Workspace, library_versions
from trajecta.arrays import Bools, Floats, Ints, Singles
from trajecta.clustering.lloyd import unit_rows
from trajecta.connectivity.nuisances import read_nuisances
from trajecta.connectivity.people import (
    Study,
    about_lengths,
    read_people,
    read_study,
    with_complete_regions,
)
from trajecta.connectivity.states import evidence, features
from trajecta.connectivity.states.adjustment import Adjustment, choose_adjustment
from trajecta.connectivity.states.describe import describe
from trajecta.connectivity.states.elbow import elbow, scan_k
from trajecta.connectivity.states.fitting import find_states
from trajecta.connectivity.states.group_tests import relate_to_nuisances
from trajecta.connectivity.states.spec import (
    Classification,
    Classify,
    Scan,
    StateMethod,
    States,
    StatesResult,
    StatesSpec,
)
from trajecta.connectivity.states.windows import about_window, correlator, slide
from trajecta.errors import InputError, some
from trajecta.evaluation.classifiers import held_out_scores
from trajecta.evaluation.validation import (
    auc_over_folds,
    auc_within_sites,
    site_folds,
    stratified_folds,
)
from trajecta.tables.dataset import Dataset

Work = Workspace[StatesSpec]

TABLES = [
    "matrices",
    "sequences",
    "statistics",
    "transitions",
    "betas",
    "group_tests",
    "pca",
    "nuisances",
]
STRONG_LINKS = {"spearman_rho": 0.3, "epsilon_squared": 0.15}


def prepare(work: Work) -> Split:
    spec, dataset = work.spec, work.dataset(work.spec.required_dataset())
    scans = spec.scans(dataset.summary)
    people, courses, names, has_signal, warnings = _study(work, dataset)
    if has_signal.sum() < 3:
        raise InputError(" ".join(["States need three regions.", *warnings]), field="dataset")
    courses = [each if has_signal.all() else each[:, has_signal] for each in courses]
    people["window_lasts"] = spec.step * people["tr"].fillna(1)
    if spec.classify:
        left = scans.model_copy(update={"groups": people["group"].value_counts().to_dict()})
        spec.check_folds(spec.classify, left)
        people["fold"] = _folds(people, spec.classify, spec.seed)
    windows, index, static = slide(courses, people, spec, work.control.between(0.4, 0.9))
    work.save("windows", windows)
    work.save("index", index)
    work.save("courses", np.concatenate(courses))
    if any(method.by_correlation for method in spec.methods):
        work.save("unit-windows", unit_rows(windows))
    adjusting = choose_adjustment(dataset, people, spec)
    if spec.classify:
        work.save(
            "baselines", {"static": static} | _baselines(dataset, people, adjusting, spec.classify)
        )
    work.save("people", people.assign(samples=list(map(len, courses))))
    work.save("adjusting", adjusting._asdict())
    warnings += about_lengths(people, list(map(len, courses)), spec) + about_window(people, spec)
    warnings += adjusting.about_gaps()
    about = {
        "regions": np.array(names)[has_signal].tolist(),
        "warnings": spec.about_reading(scans) + warnings,
        "sha256": dataset.summary.sha256,
    }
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
    return stratified_folds(people["is_case"], people["site"], options.folds, seed)


def _study(work: Work, dataset: Dataset) -> Study:
    spec, control = work.spec, work.control.between(0, 0.4)
    if not dataset.images:
        return read_study(dataset, spec, control)
    from trajecta.connectivity.extraction import Images, region_courses  # needs the extra

    images = Images(dataset, spec, read_people(dataset, spec))
    courses, names = region_courses(images, spec, control)
    spec.check_size(sum(map(len, courses)), len(names), work.memory)
    study = with_complete_regions(images.people, courses, names, np.ones(len(names), bool), [])
    return study._replace(warnings=images.about_volumes() + study.warnings)


def _baselines(
    dataset: Dataset, people: pd.DataFrame, adjusting: Adjustment, options: Classify
) -> dict[str, Floats]:
    """What could tell the groups apart without a look at the brain."""
    found, named = {}, options.covariates
    covariates = adjusting.others if named is None else read_nuisances(dataset, people, named)
    if covariates.size:
        found["covariates"] = pd.get_dummies(covariates).to_numpy(np.float64)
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
    spec, name, windows = work.spec, f"m{method + 1}", work.load("windows")
    people, index = work.load("people"), work.load("index")
    adjusting, person = Adjustment(**work.load("adjusting")), index["person"].to_numpy()
    labels, k, noise = _states(work, method, index, np.ones(len(people), bool))
    visited = features.visits_to_states(labels, person, k, people["window_lasts"].to_numpy())
    tables = describe(windows, labels, visited, index, people, adjusting.model(people), spec.seed)

    others = dict(adjusting.usual.items()) | dict(adjusting.others.items())
    related = relate_to_nuisances(
        visited.fraction, pd.DataFrame({"site": people["site"], **others})
    )
    work.save(f"states-{name}", tables | {"nuisances": related}, keep=True)
    is_strong = related["effect"].abs() >= related["effect_measure"].map(STRONG_LINKS)
    warnings = evidence.about_narrow_states(name, visited.windows, people) + [
        f"Time in state {', '.join(map(str, rows['state']))} of {name} goes with {variable!r}; see "
        "the table nuisances."
        for variable, rows in related[is_strong & (related["p_value"] < 0.001)].groupby("variable")
    ]

    study = evidence.Study(
        windows=windows,
        person=person,
        courses=np.split(work.load("courses"), np.cumsum(people["samples"].to_numpy())[:-1]),
        correlate=correlator(people, spec),
        find_states=lambda training: _states(work, method, index, training)[0],
    )
    half = stratified_folds(people["group"], people["site"], 2, spec.seed) == 0
    weighed = evidence.weigh_states(study, labels, k, half, spec.seed, work.control.silent())
    occupancy = (np.bincount(labels, minlength=k) / len(labels)).tolist()
    summary = {
        "k": k,
        "occupancy": occupancy,
        "noise_state": noise,
        "evidence": weighed.model_dump(),
    }
    work.save(f"summary-{method}", {"states": summary, "warnings": warnings})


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
        rate = visited.change_rate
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
    summaries = [work.load(f"summary-{at}") for at in range(len(spec.methods))]
    states = [
        States(id=f"m{at + 1}", algorithm=method.algorithm, **summaries[at]["states"])
        for at, method in enumerate(spec.methods)
    ]
    rows = []
    if spec.classify:
        for at, each in enumerate(states):
            rows += _classified(work, str(at), people, method=each.id, algorithm=each.algorithm)
        rows += _classified(work, "baseline", people)
    scans = [Scan(**scan) for scan in work.load("k-scan")]
    warnings = [f"{each.id} found a single state." for each in states if each.k < 2]
    warnings += about["warnings"] + [said for each in summaries for said in each["warnings"]]
    adjusting = Adjustment(**work.load("adjusting"))
    if inseparable := adjusting.model(people).inseparable():
        warnings.append(
            f"Group {some(inseparable)} cannot be told apart from {', '.join(adjusting.names())}, "
            "so it is not tested, and an AUC may reflect only that."
        )
    return StatesResult(
        people=len(people),
        regions=about["regions"],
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
        data_sha256=about["sha256"],
        versions=library_versions("scipy", "scikit-learn", "pandas"),
        table_names=TABLES + ["classification"] * bool(rows),
    )


def _classified(
    work: Work, source: str, people: pd.DataFrame, **origin: str
) -> list[Classification]:
    truths = [part.to_numpy() for _, part in people.groupby("fold")["is_case"]]
    folds, rows = [work.load(f"scores-{source}-{fold}") for fold in range(len(truths))], []
    by_fold = people.sort_values("fold", kind="stable")
    for kind, names in folds[0].items():
        for name in names:
            scores = [fold[kind][name] for fold in folds]
            auc, interval = auc_over_folds(truths, scores)
            row = Classification(
                **origin, features=kind, classifier=name, auc=auc, auc_interval=interval
            )
            held = np.concatenate(truths), np.concatenate(scores)
            if kind != "site" and (
                within := auc_within_sites(*held, by_fold["fold"], by_fold["site"])
            ):
                row.auc_within_sites, row.auc_within_sites_interval = within
            rows.append(row)
    return rows
