"""The analysis as steps: features once, then each contrast, measure and split, then the tests."""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd
import xgboost

from trajecta.analyses.connectivity_fluctuations import artifacts, summary
from trajecta.analyses.connectivity_fluctuations.result import FluctuationsResult, Members
from trajecta.analyses.connectivity_fluctuations.spec import FluctuationsSpec
from trajecta.analyses.connectivity_fluctuations.splits import holdouts
from trajecta.analysis import Result, Split, Step, Workspace, kept_table, library_versions
from trajecta.connectivity.fluctuations import features
from trajecta.connectivity.fluctuations.boosting import choose_and_predict
from trajecta.connectivity.people import about_lengths, read_people, read_study
from trajecta.connectivity.record import Cleaned, participants_table, record_scans
from trajecta.errors import InputError, some
from trajecta.io.scans.dataset import ImageScans, TimeCourses
from trajecta.io.scans.regions import describe_regions
lazy from trajecta.connectivity.extraction import Images, network_signals

Work = Workspace[FluctuationsSpec]

RANKED = 30  # options shown in the summary; the table has all


class Measured(NamedTuple):
    people: pd.DataFrame
    features: pd.DataFrame
    samples: list[int]
    cleaned: Cleaned
    networks: dict[str, Members]
    warnings: list[str]


def prepare(work: Work) -> Split:
    spec, dataset = work.spec, work.scans(work.spec.required_dataset())
    scans = spec.scans(dataset.summary)
    measured = (
        _of_images(work, dataset) if isinstance(dataset, ImageScans) else _of_courses(work, dataset)
    )
    people, table, samples, cleaned, networks, warnings = measured
    warnings += about_lengths(people, samples, spec)
    control, ids = spec.control_group(scans), people["participant"]
    groups = [control, *sorted(scans.groups.keys() - {control})]
    pairs: list[artifacts.Pair] = []
    untested = []
    for pair in map(list, itertools.combinations(groups, 2)):
        if tables := holdouts(people, pair, spec):
            for number, holdout in enumerate(tables):
                work.save(artifacts.HOLDOUT.of(len(pairs), number), holdout)
            pairs.append(artifacts.Pair(pair, len(tables)))
        else:
            untested.append(f"No split has enough of {some(pair)} on both sides to compare them.")
    if not pairs:
        raise InputError(" ".join(untested), field="validation")
    warnings = spec.about_reading(scans) + warnings + untested
    if people["tr"].nunique() > 1:
        warnings.append("TRs differ, and windows are in samples, so they last differently long.")
    if other := spec.compare_with:
        source, key = dataset.participants, spec.participants.id or scans.id_column
        if other.dataset:
            source, key = work.table(other.dataset), "participant_id"
        others = features.from_columns(ids, source, key, other.columns)
        table = pd.concat([table, others], ignore_index=True)
    work.save(artifacts.FEATURES, table)
    record = record_scans(spec, dataset, people, samples, cleaned)
    work.save(
        artifacts.PLAN, artifacts.Plan(pairs, record, networks, dataset.summary.sha256, warnings)
    )
    work.save(kept_table("participants"), participants_table(dataset, people))
    tasks = [
        {"pair": at, "number": number, "measure": measure}
        for at, pair in enumerate(pairs)
        for measure in spec.measures
        for number in range(pair.holdouts)
    ]
    parts = [Step.of(validate, "classifying", 0.85 / len(tasks), **task) for task in tasks]
    return Split(parts, Step.of(conclude, "comparing ROC curves", 0.05))


def _of_images(work: Work, dataset: ImageScans) -> Measured:
    spec, people = work.spec, read_people(dataset, work.spec)
    signals = network_signals(images := Images(dataset, spec, people), spec.networks, work.control)
    table = features.measured(people["participant"], signals, sorted(set(spec.windows)))
    return Measured(
        people, table, list(images.samples.values()), images.cleaned(), {}, images.about_volumes()
    )


def _of_courses(work: Work, dataset: TimeCourses) -> Measured:
    spec, scans = work.spec, work.spec.scans(dataset.summary)
    columns = {name: network.columns(scans) for name, network in spec.networks.items()}
    needs = [part for parts in columns.values() for part in parts]
    study = read_study(dataset, spec, work.control, needs)
    kept = {
        name: [[column for column in part if study.has_signal[column]] for part in parts]
        for name, parts in columns.items()
    }
    if empty := [name for name, parts in kept.items() if not all(parts)]:
        message = f"Network {some(empty)} is left without a seed or without regions."
        raise InputError(" ".join([message, *study.warnings]), field="networks")
    signals = (
        {
            name: (each[:, seed].mean(axis=1), each[:, others])
            for name, (seed, others) in kept.items()
        }
        for each in study.courses
    )
    table = features.measured(study.people["participant"], signals, sorted(set(spec.windows)))
    regions, about_table = describe_regions(scans, study.names)
    members = {
        name: Members(
            seed=[regions[at].name for at in seed], regions=[regions[at].name for at in others]
        )
        for name, (seed, others) in kept.items()
    }
    samples = list(map(len, study.courses))
    return Measured(
        study.people, table, samples, study.cleaned, members, about_table + study.warnings
    )


def validate(work: Work, pair: int, number: int, measure: str) -> None:
    spec, table = work.spec, work.load(artifacts.FEATURES)
    people = work.load(artifacts.HOLDOUT.of(pair, number))
    wide = (
        table[table["measure"] == measure]
        .pivot(index="participant", columns=["window", "network"], values="value")
        .reindex(people["participant"])
    )
    controls = wide[people["scales"].to_numpy()]
    spread = controls.std()
    x = ((wide - controls.mean().fillna(0)) / spread.where(spread > 0, 1)).to_numpy()

    windows, networks = zip(*wide.columns, strict=True)
    columns = range(len(windows))
    if measure == "other":
        options = [list(columns)]
    else:  # each network alone and each pair, at one length of window
        pairs = [[a, b] for a, b in itertools.combinations(columns, 2) if windows[a] == windows[b]]
        options = [[at] for at in columns] + pairs
    trains, positive = people["trains"].to_numpy(), people["positive"].to_numpy()
    merits, chances = choose_and_predict(
        options, x[trains], positive[trains], x, spec.trials, spec.seed, work.control
    )
    named = [
        artifacts.FeatureChoice([networks[at] for at in each], int(windows[each[0]]) or None)
        for each in options
    ]
    tested = people.assign(probability=chances)[people["split"] != ""]
    predictions = tested[["participant", "site", "positive", "probability", "split"]]
    predictions = predictions.sort_values("split", kind="stable")
    validated = artifacts.Validated(named, np.asarray(merits), predictions)
    work.save(artifacts.VALIDATED.of(pair, number, measure), validated)


def conclude(work: Work) -> Result:
    spec, plan = work.spec, work.load(artifacts.PLAN)
    contrasts, roc_tests = [], []
    tables: dict[str, list[pd.DataFrame]] = {"predictions": [], "roc": [], "ranking": []}
    for at, pair in enumerate(plan.pairs):
        groups, by_measure = pair.groups, {}
        for measure in spec.measures:
            outcomes = [
                work.load(artifacts.VALIDATED.of(at, number, measure))
                for number in range(pair.holdouts)
            ]
            predictions = pd.concat([each.predictions for each in outcomes], ignore_index=True)
            ranking = summary.rank(outcomes[0].choices, [each.merits for each in outcomes])
            contrasts.append(summary.contrast(groups, measure, predictions, ranking[:RANKED]))
            labels = {"groups": " vs ".join(groups), "measure": measure}
            tables["predictions"].append(predictions.assign(**labels))
            tables["roc"].append(summary.curves(predictions).assign(**labels))
            tables["ranking"].append(summary.ranking_table(ranking).assign(**labels))
            by_measure[measure] = predictions
        roc_tests += summary.compare_curves(groups, by_measure, spec.splits_sites, spec.seed)
        work.control.report((at + 1) / len(plan.pairs))
    for name, parts in tables.items():
        work.save(kept_table(name), pd.concat(parts, ignore_index=True))
    about_sites = [
        f"{some(each.groups)} cannot be told apart from their sites, which the AUC may reflect."
        for each in contrasts
        if each.is_site and each.measure == "phi2"
    ]
    versions = library_versions("scipy", "scikit-learn", "optuna")
    return FluctuationsResult(
        people=sum(plan.record.groups.values()),
        scans=plan.record,
        networks=plan.networks,
        warnings=plan.warnings + about_sites,
        data_sha256=plan.sha256,
        contrasts=contrasts,
        roc_tests=roc_tests,
        spec=spec,
        versions=versions | {"xgboost": xgboost.__version__},  # its package has two names
        table_names=["features", "participants", *tables],
    )
