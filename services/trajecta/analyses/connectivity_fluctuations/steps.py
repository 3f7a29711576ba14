"""The analysis as steps: features once, then each contrast, measure and split, then the tests."""

from collections import defaultdict

import pandas as pd
import xgboost

from trajecta.analyses.connectivity_fluctuations import artifacts, summary
from trajecta.analyses.connectivity_fluctuations.measuring import measure_study
from trajecta.analyses.connectivity_fluctuations.result import Contrast, FluctuationsResult, RocTest
from trajecta.analyses.connectivity_fluctuations.spec import Work
from trajecta.analyses.connectivity_fluctuations.validating import plan_holdouts, validate
from trajecta.analysis import Result, kept_table, library_versions
from trajecta.connectivity.adjustment import Adjustment, choose_adjustment
from trajecta.connectivity.comparisons import tabulate
from trajecta.connectivity.fluctuations import features
from trajecta.connectivity.head_motion import about_motion, compare_motion
from trajecta.connectivity.people import about_lengths, about_sessions
from trajecta.connectivity.record import participants_table, record_scans, who
from trajecta.errors import some
from trajecta.statistics.adjusted import compare_many
from trajecta.statistics.prediction import Prediction
from trajecta.steps import Split, Step

RANKED = 30  # options shown in the summary; the table has all


def prepare(work: Work) -> Split | Result:
    spec, dataset = work.spec, work.scans(work.spec.required_dataset())
    study, networks = measure_study(dataset, spec, work.control)
    people, record = study.people, record_scans(spec, dataset, study)
    adjustment = choose_adjustment(dataset.participants, study, spec)
    table = features.measured(people[who(people)], study.by_session())
    tables = {
        "participants": participants_table(dataset, study, spec),
        "feature_tests": _test_features(table, people, adjustment, spec.seed),
        "motion": compare_motion(dataset.participants, study),
    }
    if other := spec.compare_with:
        source = work.table(other.dataset) if other.dataset else dataset.participants
        rows = None if other.dataset else study.scans["row"].groupby(study.place).first()
        others = features.from_columns(
            people[who(people)], source, "participant_id", other.columns, rows
        )
        table = pd.concat([table, others], ignore_index=True)
    pairs, untested = plan_holdouts(work, people, record)
    warnings = spec.about_reading(spec.scans(dataset.summary)) + study.warnings
    warnings += (
        about_lengths(people, spec)
        + adjustment.warnings(people)
        + about_motion(tables["motion"])
        + about_sessions(people)
        + untested
    )
    if people["tr"].nunique() > 1:
        warnings.append("TRs differ, and windows are in samples, so they last differently long.")
    tables = {name: each for name, each in ({"features": table} | tables).items() if len(each)}
    for name, each in tables.items():
        work.save(kept_table(name), each)
    work.save(artifacts.PEOPLE, people)
    work.save(artifacts.ADJUSTMENT, adjustment)
    plan = artifacts.Plan(
        pairs,
        record,
        networks,
        spec.completed_networks(dataset.summary),
        list(tables),
        dataset.summary.sha256,
        warnings,
    )
    work.save(artifacts.PLAN, plan)
    tasks = [
        {"pair": at, "number": number, "measure": measure}
        for at, pair in enumerate(pairs)
        for measure in spec.measures
        for number in range(pair.holdouts)
    ]
    parts = [Step.of(validate, "classifying", 0.85 / len(tasks), **task) for task in tasks]
    return (
        Split(parts, Step.of(conclude, "comparing ROC curves", 0.05), len(parts))
        if parts
        else conclude(work)
    )


def _test_features(
    table: pd.DataFrame, people: pd.DataFrame, adjustment: Adjustment, seed: int
) -> pd.DataFrame:
    wide = features.by_session(table, people)
    comparisons = adjustment.comparisons(people)
    about, values = wide.columns.to_frame(index=False), wide.to_numpy().T
    tests = tabulate(
        comparisons, about, lambda each: compare_many([each.of(values)], each.model, seed)
    )
    return tests.drop(columns="test")


def conclude(work: Work) -> Result:
    spec, plan = work.spec, work.load(artifacts.PLAN)
    contrasts, roc_tests, fits = list[Contrast](), list[RocTest](), list[Prediction]()
    tables = defaultdict[str, list[pd.DataFrame]](list)
    for at, pair in enumerate(plan.pairs):
        groups, by_measure = pair.groups, {}
        for measure in spec.measures:
            outcomes = [
                work.load(artifacts.VALIDATED.of(at, number, measure))
                for number in range(pair.holdouts)
            ]
            predictions = pd.concat([each.predictions for each in outcomes], ignore_index=True)
            if spec.outcome:
                fits.append(Prediction.of(predictions.rename(columns={"split": "fold"}), measure))
                tables["predictions"].append(predictions.assign(measure=measure))
                continue
            ranking = summary.rank(outcomes[0].choices, [each.merits for each in outcomes])
            contrasts.append(summary.contrast(groups, measure, predictions, ranking[:RANKED]))
            labels = {"groups": " vs ".join(groups), "measure": measure}
            tables["predictions"].append(predictions.assign(**labels))
            tables["roc"].append(summary.curves(predictions).assign(**labels))
            tables["ranking"].append(summary.ranking_table(ranking).assign(**labels))
            by_measure[measure] = predictions
        if by_measure:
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
        prediction=fits,
        adjusted_for=work.load(artifacts.ADJUSTMENT).names(),
        inseparable=work.load(artifacts.ADJUSTMENT).inseparable(work.load(artifacts.PEOPLE)),
        spec=spec.model_copy(update={"networks": plan.completed}),
        versions=versions | {"xgboost": xgboost.__version__},  # its package has two names
        table_names=[*plan.table_names, *tables],
    )
