"""The analysis as steps: features once, then each contrast, measure and split, then the tests."""

import itertools
from collections.abc import Iterator
from typing import Any, get_args

import numpy as np
import pandas as pd
import xgboost

from trajecta.analysis import Result, Split, Step, Workspace, library_versions
from trajecta.arrays import Floats
from trajecta.connectivity.fluctuations import summary
from trajecta.connectivity.fluctuations.boosting import choose_and_predict
from trajecta.connectivity.fluctuations.measures import measure
from trajecta.connectivity.fluctuations.spec import (
    FluctuationsResult,
    FluctuationsSpec,
    Measure,
    OtherFeatures,
    Ranked,
)
from trajecta.connectivity.fluctuations.splits import holdouts
from trajecta.connectivity.people import cleaned_courses, read_people
from trajecta.connectivity.spec import columns_of
from trajecta.errors import InputError, some
from trajecta.scans.dataset import texts
from trajecta.tables.dataset import Dataset

Work = Workspace[FluctuationsSpec]

RANKED = 30  # options shown in the summary; the table has all


def prepare(work: Work) -> Split:
    spec, dataset, scans = (
        work.spec,
        work.dataset(work.spec.required_dataset()),
        work.spec.scans(work),
    )
    people, rows = read_people(dataset, spec), []
    for person, networks in zip(
        people["participant"], _signals(work, dataset, people), strict=True
    ):
        for name, (seed, regions) in networks.items():
            found = measure(seed, regions, sorted(set(spec.windows)))
            rows += [(person, kind, window, name, value) for (kind, window), value in found.items()]
    features = pd.DataFrame(rows, columns=["participant", "measure", "window", "network", "value"])
    if empty := spec.networks.keys() - set(features["network"]):
        raise InputError(
            f"Network {some(sorted(empty))} is constant in everyone.", field="networks"
        )
    counts = features.query("measure == 'static'")["participant"].value_counts()
    lacking = people["participant"][people["participant"].map(counts) != len(spec.networks)]
    if spec.compare_with:
        features = pd.concat(
            [features, _other_features(work, spec.compare_with, people)], ignore_index=True
        )
    work.save("features", features, keep=True)

    control = spec.control_group(scans)
    pairs = [
        list(pair)
        for pair in itertools.combinations([control, *sorted(scans.groups.keys() - {control})], 2)
    ]
    work.save(
        "people",
        {
            "people": people,
            "pairs": pairs,
            "lacking": lacking.tolist(),
            "sha256": dataset.summary.sha256,
        },
    )
    tasks = []
    for at, pair in enumerate(pairs):
        if not (count := len(holdouts(people, pair, spec))):
            raise InputError(
                f"No split has enough of {some(pair)} on both sides.", field="validation"
            )
        tasks += [
            {"pair": at, "kind": kind, "split": split}
            for kind in _kinds(spec)
            for split in range(count)
        ]
    parts = [Step.of(validate, "classifying", 0.85 / len(tasks), **task) for task in tasks]
    return Split(parts, Step.of(conclude, "comparing ROC curves", 0.05))


def _signals(
    work: Work, dataset: Dataset, people: pd.DataFrame
) -> Iterator[dict[str, tuple[Floats, Floats]]]:
    """For each person and network, the seed's series and those of the other regions or voxels."""
    spec, scans = work.spec, work.spec.scans(work)
    if dataset.images:
        from trajecta.connectivity.extraction import Images, network_signals  # needs the extra

        yield from network_signals(Images(dataset, spec, people), spec, work.control)
        return
    seeds = {name: columns_of(network.seed, scans) for name, network in spec.networks.items()}
    others = {
        name: sorted(set(columns_of(network.regions, scans)) - set(seeds[name]))
        for name, network in spec.networks.items()
    }
    for at, courses in enumerate(cleaned_courses(dataset, spec, people)):
        work.control.report(at / len(people))
        yield {
            name: (courses[:, seeds[name]].mean(axis=1), courses[:, others[name]]) for name in seeds
        }


def _kinds(spec: FluctuationsSpec) -> list[str]:
    return [*get_args(Measure), *["other"] * bool(spec.compare_with)]


def _other_features(work: Work, other: OtherFeatures, people: pd.DataFrame) -> pd.DataFrame:
    table = work.dataset(other.dataset or work.spec.required_dataset())
    values = {
        name: table.numbers(table.summary.column(name, "compare_with")).values
        for name in other.columns
    }
    frame = pd.DataFrame(values, pd.Index(texts(table, "participant_id"), name="participant"))
    if len(
        wrong := frame.index[frame.index.duplicated()].union(
            pd.Index(people["participant"]).difference(frame.index)
        )
    ):
        raise InputError(
            f"Participant {some(wrong)} needs exactly one row there.", field="compare_with"
        )
    long = frame.loc[people["participant"].tolist()].melt(var_name="network", ignore_index=False)
    return long.reset_index().assign(measure="other", window=0)


def validate(work: Work, pair: int, kind: str, split: int) -> None:
    spec, known = work.spec, work.load("people")
    people, groups = known["people"], known["pairs"][pair]
    available, tests = holdouts(people, groups, spec)[split]
    features = work.load("features")
    wide = features[features["measure"] == kind].pivot(
        index="participant", columns=["window", "network"], values="value"
    )
    wide = wide.reindex(people["participant"])
    controls = wide[available & ~people["is_case"].to_numpy()]
    spread = controls.std()
    x = ((wide - controls.mean().fillna(0)) / spread.where(spread > 0, 1)).to_numpy()

    columns: list[Any] = list(wide.columns)
    options = [list(range(len(columns)))]
    if kind != "other":  # each network alone and each pair, at one length of window
        options = [[at] for at in options[0]]
        options += [
            [a, b]
            for a, b in itertools.combinations(range(len(columns)), 2)
            if columns[a][0] == columns[b][0]
        ]
    training, positive = (
        available & people["group"].isin(groups).to_numpy(),
        (people["group"] == groups[1]).to_numpy(),
    )
    merits, chances = choose_and_predict(
        options, x[training], positive[training], x, spec.trials, spec.seed, work.control
    )
    scored = people[["participant", "site"]].assign(positive=positive, probability=chances)
    named = [
        {"networks": [columns[at][1] for at in each], "window": int(columns[each[0]][0]) or None}
        for each in options
    ]
    predictions = pd.concat(scored[test].assign(split=name) for name, test in tests.items())
    work.save(
        f"split-{pair}-{kind}-{split}",
        {"options": named, "merits": merits, "predictions": predictions},
    )


def conclude(work: Work) -> Result:
    spec, known = work.spec, work.load("people")
    contrasts, roc_tests = [], []
    tables: dict[str, list[pd.DataFrame]] = {"predictions": [], "roc": [], "ranking": []}
    for pair, groups in enumerate(known["pairs"]):
        predictions = {}
        for kind in _kinds(spec):
            count = len(holdouts(known["people"], groups, spec))
            splits = [work.load(f"split-{pair}-{kind}-{split}") for split in range(count)]
            predictions[kind] = pd.concat(
                [split["predictions"] for split in splits], ignore_index=True
            )
            merits = np.array([split["merits"] for split in splits])
            ranking = [
                Ranked(
                    **splits[0]["options"][at],
                    auc=merits[:, at].mean(),
                    chosen=(merits.argmax(axis=1) == at).sum(),
                )
                for at in np.argsort(-merits.mean(axis=0), kind="stable")
            ]
            contrasts.append(summary.contrast(groups, kind, predictions[kind], ranking[:RANKED]))
            ranked = pd.DataFrame(
                row.model_dump() | {"networks": " + ".join(row.networks)} for row in ranking
            )
            found = {
                "predictions": predictions[kind],
                "roc": summary.curves(predictions[kind]),
                "ranking": ranked.astype({"window": "Int64"}),
            }
            for name, table in found.items():
                tables[name].append(table.assign(groups=" vs ".join(groups), measure=kind))
        roc_tests += summary.compare_curves(
            groups, predictions, spec.validation.endswith("site"), spec.seed
        )
        work.control.report((pair + 1) / len(known["pairs"]))
    for name, parts in tables.items():
        work.save(name, pd.concat(parts, ignore_index=True), keep=True)
    warnings = []
    if known["lacking"]:
        warnings.append(f"Participant {some(known['lacking'])} has a constant seed or network.")
    if known["people"]["tr"].nunique() > 1:
        warnings.append("TRs differ, and windows are in samples, so they last differently long.")
    return FluctuationsResult(
        people=len(known["people"]),
        contrasts=contrasts,
        roc_tests=roc_tests,
        warnings=warnings,
        spec=spec,
        data_sha256=known["sha256"],
        versions=library_versions("scipy", "scikit-learn", "optuna")
        | {"xgboost": xgboost.__version__},
        table_names=["features", *tables],
    )
