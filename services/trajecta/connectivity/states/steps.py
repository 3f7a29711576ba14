"""The analysis as steps: windows once, then each method on everyone and on each training fold."""

import numpy as np
import pandas as pd

from trajecta.analysis import Result, Split, Step, Workspace, library_versions
from trajecta.arrays import Bools, Floats, Ints
from trajecta.clustering.lloyd import unit_rows
from trajecta.connectivity.people import cleaned_courses, read_covariates, read_people
from trajecta.connectivity.states import features
from trajecta.connectivity.states.describe import describe
from trajecta.connectivity.states.elbow import elbow, scan_k
from trajecta.connectivity.states.fitting import find_states, principal_scores
from trajecta.connectivity.states.spec import Classification, Scan, States, StatesResult, StatesSpec
from trajecta.connectivity.states.windows import correlate, exemplars, taper
from trajecta.control import library_threads
from trajecta.errors import InputError, some
from trajecta.evaluation.classifiers import held_out_scores
from trajecta.evaluation.validation import auc_over_folds, make_folds

Work = Workspace[StatesSpec]

PLOTTED_WINDOWS = 5000
TABLES = ["matrices", "sequences", "statistics", "transitions", "betas", "group_tests", "pca"]


def prepare(work: Work) -> Split:
    spec, dataset = work.spec, work.dataset(work.spec.required_dataset())
    people, scans = read_people(dataset, spec), spec.scans(work)
    if dataset.images:
        from trajecta.connectivity.extraction import Images, region_courses  # needs the extra

        courses, names = region_courses(Images(dataset, spec, people), spec, work.control)
        spec.check_size(scans.samples, len(names), work.memory)
    else:
        courses = list(cleaned_courses(dataset, spec, people))
        names = scans.region_names or [str(region) for region in range(scans.regions)]
    tr = people["tr"].fillna(1).to_numpy()
    sizes = np.round((spec.window_seconds or spec.window * np.median(tr)) / tr).astype(int)
    counts = (np.array([len(each) for each in courses]) - sizes) // spec.step + 1
    if (unfit := (counts < 1) | (sizes < 3)).any():
        named = some(people["participant"][unfit])
        raise InputError(
            f"For participant {named} a window is under 3 samples or over the scan.", field="window"
        )

    regions, ends = courses[0].shape[1], np.cumsum(counts)
    windows = np.empty((ends[-1], regions * (regions - 1) // 2), np.float32)
    static, peaks = np.empty((len(people), windows.shape[1]), np.float32), np.zeros(ends[-1], bool)

    def fill(at: int) -> None:
        weights, rows = (
            taper(sizes[at], spec.taper * np.median(tr) / tr[at]),
            slice(ends[at] - counts[at], ends[at]),
        )
        windows[rows] = correlate(courses[at], weights, sizes[at], spec.step, spec.fisher_z)
        peaks[rows][exemplars(windows[rows])] = True
        static[at] = correlate(
            courses[at], np.ones(len(courses[at])), len(courses[at]), 1, spec.fisher_z
        )

    with library_threads(1):
        work.control.between(0, 0.8).map(fill, range(len(people)))
    work.save("windows", windows)
    if any(method.by_correlation for method in spec.methods):
        work.save("unit-windows", unit_rows(windows))
    person, people["window_lasts"] = np.repeat(np.arange(len(people)), counts), spec.step * tr
    start = (np.arange(ends[-1]) - (ends - counts)[person]) * spec.step * tr[person]
    index = pd.DataFrame({"person": person, "start": start, "is_exemplar": peaks})

    folds = range(0)
    if spec.classify:
        people["fold"] = make_folds(
            people["is_case"], people["site"], spec.classify.folds, spec.seed
        )
        folds = range(people["fold"].max() + 1)
        baselines = {
            "static": static,
            "covariates": read_covariates(dataset, people, spec.classify.covariates),
        }
        if people["site"].nunique() > 1 and spec.classify.folds != "by_site":
            baselines["site"] = pd.get_dummies(people["site"]).to_numpy(np.float64)
        work.save("baselines", {name: values for name, values in baselines.items() if values.size})
    constant = people["participant"][[bool((np.ptp(each, axis=0) == 0).any()) for each in courses]]
    about = {"sha256": dataset.summary.sha256, "constant": constant.tolist()}
    work.save("people", {"people": people, "index": index, "regions": names, **about})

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


def _states(
    work: Work, method: int, index: pd.DataFrame, training: Bools
) -> tuple[Ints, int, int | None]:
    """Each window's state, learned from the `training` people; the number of states; the noise."""
    options, is_training = work.spec.methods[method], training[index["person"]]
    windows = work.load("unit-windows" if options.by_correlation else "windows")
    rows, peaks = np.flatnonzero(is_training), np.flatnonzero(is_training & index["is_exemplar"])
    labels, noise = find_states(
        windows, rows, peaks, options, work.spec.seed, work.control.between(0, 0.8)
    )
    return labels, options.k or int(labels.max()) + 1, noise


def describe_states(work: Work, method: int) -> None:
    known, seed = work.load("people"), work.spec.seed
    people, index, windows = known["people"], known["index"], work.load("windows")
    labels, k, noise = _states(work, method, index, np.ones(len(people), bool))
    tables = describe(windows, labels, k, index, people, seed)
    shown = np.sort(np.random.default_rng(seed).permutation(len(labels))[:PLOTTED_WINDOWS])
    scores = principal_scores(windows[shown], np.arange(0, len(shown), 5), 3, seed)
    coordinates = pd.DataFrame(scores, shown).add_prefix("pc")
    tables["pca"] = tables["sequences"].join(coordinates, how="inner").reset_index(drop=True)
    work.save(f"states-m{method + 1}", tables, keep=True)
    occupancy = (np.bincount(labels, minlength=k) / len(labels)).tolist()
    work.save(f"summary-{method}", {"k": k, "occupancy": occupancy, "noise_state": noise})


def classify(work: Work, method: int, fold: int) -> None:
    """Everything that is learned here, it learns from the training people alone."""
    known, options = work.load("people"), work.spec.classify
    assert options is not None
    people, person = known["people"], known["index"]["person"].to_numpy()
    training, found = (people["fold"] != fold).to_numpy(), {}
    if wanted := [name for name in options.features if name != "static"]:
        labels, k, _ = _states(work, method, known["index"], training)
        visited = features.visits_to_states(labels, person, k, people["window_lasts"].to_numpy())
    if "sequence" in wanted:
        found["sequence"] = features.sequences(labels, person, k)
    if "statistics" in wanted:
        shares = features.transition_shares(visited.moves).reshape(len(people), -1)
        rate = visited.changes / (visited.windows.sum(axis=1) * people["window_lasts"])
        found["statistics"] = np.column_stack([visited.fraction, visited.dwell, rate, shares])
    if "betas" in wanted:
        sums = features.state_sums(work.load("windows"), labels, person, k)
        found["betas"] = features.betas(
            sums, visited.windows, people["is_case"].to_numpy()[None], training
        )[0]
    work.save(f"scores-{method}-{fold}", _score(work, found, people, training))


def classify_baselines(work: Work, fold: int) -> None:
    people = work.load("people")["people"]
    training = (people["fold"] != fold).to_numpy()
    work.save(f"scores-baseline-{fold}", _score(work, work.load("baselines"), people, training))


def _score(
    work: Work, found: dict[str, Floats], people: pd.DataFrame, training: Bools
) -> dict[str, dict[str, Floats]]:
    assert work.spec.classify is not None
    labels, scores = people["is_case"].to_numpy()[training], {}
    for kind, values in found.items():
        names = ["logistic"] if kind in ("site", "covariates") else work.spec.classify.classifiers
        scores[kind] = held_out_scores(
            names,
            values[training],
            labels,
            values[~training],
            work.spec.seed,
            work.control.silent(),
        )
    return scores


def choose_k(work: Work) -> None:
    peaks = np.flatnonzero(work.load("people")["index"]["is_exemplar"])
    windows = work.load("unit-windows" if work.spec.methods[0].by_correlation else "windows")
    work.save(
        "k-scan",
        [scan.model_dump() for scan in scan_k(windows, peaks, work.spec.seed, work.control)],
    )


def conclude(work: Work) -> Result:
    spec, known = work.spec, work.load("people")
    people, rows = known["people"], []
    states = [
        States(id=f"m{at + 1}", algorithm=method.algorithm, **work.load(f"summary-{at}"))
        for at, method in enumerate(spec.methods)
    ]
    for key, source in [*enumerate(states), ("baseline", None)] if spec.classify else []:
        folds = [work.load(f"scores-{key}-{fold}") for fold in range(people["fold"].max() + 1)]
        truths = [part.to_numpy() for _, part in people.groupby("fold")["is_case"]]
        for kind, name in ((kind, name) for kind, names in folds[0].items() for name in names):
            auc, interval = auc_over_folds(truths, [fold[kind][name] for fold in folds])
            origin = {"method": source.id, "algorithm": source.algorithm} if source else {}
            rows.append(
                Classification(
                    **origin, features=kind, classifier=name, auc=auc, auc_interval=interval
                )
            )
    scans = [Scan(**scan) for scan in work.load("k-scan")]
    warnings = [f"{each.id} found a single state." for each in states if each.k < 2]
    if known["constant"]:
        warnings.append(
            f"{len(known['constant'])} people have constant regions, which count as r = 0."
        )
    return StatesResult(
        people=len(people),
        regions=known["regions"],
        windows=len(known["index"]),
        exemplars=known["index"]["is_exemplar"].sum(),
        time_unit="seconds" if people["tr"].notna().all() else "samples",
        states=states,
        k_scan=scans,
        elbow=elbow(scans),
        classification=rows,
        warnings=warnings,
        spec=spec,
        data_sha256=known["sha256"],
        versions=library_versions("scipy", "scikit-learn", "pandas"),
        table_names=TABLES + ["classification"] * bool(rows),
    )
