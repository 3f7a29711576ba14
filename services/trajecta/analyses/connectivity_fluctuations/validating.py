"""Training and testing one measure on one split of the people."""

import itertools

import numpy as np
import pandas as pd

from trajecta.analyses.connectivity_fluctuations import artifacts
from trajecta.analyses.connectivity_fluctuations.spec import Work
from trajecta.analyses.connectivity_fluctuations.splits import holdouts
from trajecta.connectivity.amounts import without_amounts
from trajecta.connectivity.fluctuations import features
from trajecta.connectivity.fluctuations.boosting import choose_and_predict
from trajecta.connectivity.people import halves, shared_sessions
from trajecta.connectivity.record import ScanRecord
from trajecta.errors import InputError, some
from trajecta.statistics.classifiers import held_out_scores


def plan_holdouts(
    work: Work, people: pd.DataFrame, record: ScanRecord
) -> tuple[list[artifacts.Pair], list[str]]:
    """Also returns a warning for each pair of groups that cannot be compared."""
    everyone = people[shared_sessions(people)].drop_duplicates("participant", ignore_index=True)
    groups = sorted(record.groups, key=lambda name: name != record.control)
    if work.spec.outcome:  # whose halves are spread over the splits as groups are
        is_high = halves(everyone, np.ones(len(everyone), bool))
        groups = ["lower half", "upper half"]
        everyone = everyone.assign(is_case=is_high, group=np.array(groups)[is_high.astype(int)])
    pairs, untested = list[artifacts.Pair](), []
    for pair in map(list, itertools.combinations(groups, 2)):
        if tables := holdouts(everyone, pair, work.spec):
            for number, holdout in enumerate(tables):
                work.save(artifacts.HOLDOUT.of(len(pairs), number), holdout)
            pairs.append(artifacts.Pair(pair, len(tables)))
        else:
            untested.append(f"No split has enough of {some(pair)} on both sides to compare them.")
    if untested and not pairs:
        raise InputError(" ".join(untested), field="validation")
    return pairs, untested


def validate(work: Work, pair: int, number: int, measure: str) -> None:
    """Each session is a row to learn from, and a person's predictions are averaged."""
    spec, table, people = work.spec, work.load(artifacts.FEATURES), work.load(artifacts.PEOPLE)
    is_shared = shared_sessions(people)
    adjustment = work.load(artifacts.ADJUSTMENT).among(is_shared)
    people = people[is_shared].reset_index(drop=True)
    rows = people[["participant", "outcome"]].merge(work.load(artifacts.HOLDOUT.of(pair, number)))
    wide = features.by_session(table[table["measure"] == measure], people)
    trains, person = rows["trains"].to_numpy(), pd.factorize(rows["participant"])[0]
    if measure != "other":
        wide[:] = without_amounts(wide.to_numpy(), people, trains)
    if spec.combat:
        wide[:] = adjustment.harmonise(wide.to_numpy(), people, trains)
    controls = wide[rows["scales"].to_numpy()]
    spread = controls.std()
    x = ((wide - controls.mean().fillna(0)) / spread.where(spread > 0, 1)).to_numpy()

    _, windows, networks = zip(*wide.columns, strict=True)
    columns = range(len(windows))
    if measure == "other" or spec.outcome:
        options = [list(columns)]
    else:  # each network alone and each pair, at one length of window
        pairs = [[a, b] for a, b in itertools.combinations(columns, 2) if windows[a] == windows[b]]
        options = [[at] for at in columns] + pairs
    truth, score = ("outcome", "score") if spec.outcome else ("positive", "probability")
    labels = rows[truth].to_numpy()[trains]
    if spec.outcome:
        fitted = held_out_scores(
            ["ridge"], x[trains], labels, x, spec.seed, work.control, person[trains]
        )
        merits, scores = np.zeros(1), fitted["ridge"].scores
    else:
        merits, scores = choose_and_predict(
            options, x[trains], labels, person[trains], x, spec.trials, spec.seed, work.control
        )
    named = [
        artifacts.FeatureChoice([networks[at] for at in each], int(windows[each[0]]) or None)
        for each in options
    ]
    how = {
        "site": "first",
        truth: "mean" if spec.outcome else "first",
        score: "mean",
        "split": "first",
    }
    tested = rows.assign(**{score: scores})[rows["split"] != ""].groupby("participant").agg(how)
    predictions = tested.reset_index().sort_values("split", kind="stable")
    work.save(
        artifacts.VALIDATED.of(pair, number, measure),
        artifacts.Validated(named, merits, predictions),
    )
