"""Telling patients from controls, or predicting an outcome, in people who were held out.

Everything that is learned here is learned from the training people alone.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from trajecta.analyses.connectivity_states import artifacts
from trajecta.analyses.connectivity_states.result import Classification, States
from trajecta.analyses.connectivity_states.spec import Work
from trajecta.analysis import kept_table
from trajecta.arrays import Bools
from trajecta.connectivity import tangent
from trajecta.connectivity.amounts import without_amounts
from trajecta.connectivity.people import halves
from trajecta.connectivity.states import features
from trajecta.connectivity.states.fitting import find_states
from trajecta.connectivity.states.meta_states import meta_states
from trajecta.statistics.classifiers import Tuned, held_out_scores
from trajecta.statistics.prediction import Prediction
from trajecta.statistics.validation import auc, auc_over_folds, auc_within_sites

WITHOUT_BRAINS = ("site", "covariates")


def _training(people: pd.DataFrame, fold: int) -> Bools:
    """Sessions that are not classified have the fold -1."""
    return np.asarray(~people["fold"].isin([fold, -1]))


def classify(work: Work, method: int, fold: int) -> None:
    assert work.spec.classify is not None
    people, options = work.load(artifacts.PEOPLE), work.spec.methods[method]
    training, frames = _training(people, fold), artifacts.load_frames(work, options)
    wanted, found = work.spec.classify.features, {}
    labels, k, _ = find_states(
        frames, training, options, work.spec.seed, work.control.between(0, 0.8)
    )
    if "sequence" in wanted:
        found["sequence"] = features.sequences(labels, frames.person, k)
    if "statistics" in wanted:
        visited = features.visits_to_states(labels, frames, k)
        shares = features.transition_shares(visited.moves).reshape(len(people), -1)
        rate = visited.change_rate
        found["statistics"] = np.column_stack([visited.fraction, visited.dwell, rate, shares])
    if "betas" in wanted:
        is_high = halves(people, training).to_numpy()
        found["betas"] = features.betas(frames.connectivity(labels, k), is_high[None], training)[0]
    if "meta_states" in wanted and frames.kind != "samples":
        roaming = meta_states(frames, labels, k, training).to_numpy(np.float64)
        found["meta_states"] = without_amounts(roaming, people, training)
    scores = {kind: _scores(work, kind, [x], fold) for kind, x in found.items()}
    work.save(artifacts.SCORES.of(method, fold), scores)


def classify_baselines(work: Work, fold: int) -> None:
    training, scores = _training(work.load(artifacts.PEOPLE), fold), {}
    for kind in work.load(artifacts.BASELINES):
        values = work.load(artifacts.BASELINE.of(kind))
        choices = [values]
        if kind == "tangent":
            quiet = work.control.silent()
            choices = [
                tangent.tangent_vectors(values, each, training, quiet)
                for each in tangent.SHRINKAGES
            ]
        scores[kind] = _scores(work, kind, choices, fold)
    work.save(artifacts.SCORES.of("baseline", fold), scores)


def _scores(
    work: Work, kind: str, choices: Iterable[np.ndarray], fold: int
) -> dict[str, np.ndarray]:
    """By each classifier, from the choice of features that suits it best in the training set."""
    spec, people = work.spec, work.load(artifacts.PEOPLE)
    assert spec.classify is not None
    training, held_out = _training(people, fold), (people["fold"] == fold).to_numpy()
    own = people[training]
    names: list[str] = ["logistic"] if kind in WITHOUT_BRAINS else list(spec.classify.classifiers)
    names, labels = (["ridge"], own["outcome"]) if spec.outcome else (names, own["is_case"])
    person, tried = pd.factorize(own["participant"])[0], list[dict[str, Tuned]]()
    for x in choices:
        if spec.classify.combat and kind not in WITHOUT_BRAINS:
            x = work.load(artifacts.ADJUSTMENT).harmonise(x, people, training)
        quiet = work.control.silent()
        tried.append(
            held_out_scores(
                names, x[training], labels.to_numpy(), x[held_out], spec.seed, quiet, person
            )
        )
    return {
        name: max((each[name] for each in tried), key=lambda t: t.merit).scores for name in names
    }


def sum_up(work: Work, states: list[States]) -> tuple[list[Classification], list[Prediction]]:
    """Also keeps the table `predictions`, in which a person's sessions are averaged."""
    people, truth = work.load(artifacts.PEOPLE), "outcome" if work.spec.outcome else "is_case"
    by_fold = people.query("fold >= 0").sort_values("fold", kind="stable")
    folds = range(people["fold"].max() + 1)
    how = {
        "site": "first",
        truth: "mean" if work.spec.outcome else "first",
        "fold": "first",
        "score": "mean",
    }
    sources = {str(at): each for at, each in enumerate(states) if work.spec.classifies_states}
    areas, fits, tables = [], [], []
    for source, found in (sources | {"baseline": None}).items():
        scored = [work.load(artifacts.SCORES.of(source, fold)) for fold in folds]
        for kind, name in ((kind, name) for kind, names in scored[0].items() for name in names):
            table = by_fold.assign(score=np.concatenate([each[kind][name] for each in scored]))
            table = table.groupby("participant", sort=False).agg(how).reset_index()
            named = {"method": found.id if found else None, "features": kind, "classifier": name}
            if work.spec.outcome:
                fits.append(Prediction.of(table, kind, found.id if found else None))
            else:
                areas.append(
                    _classification(
                        table, named | {"algorithm": found.algorithm if found else None}
                    )
                )
            tables.append(table.assign(**named, score=table.pop("score")).astype({"method": "str"}))
    work.save(kept_table("predictions"), pd.concat(tables, ignore_index=True))
    return areas, fits


def _classification(table: pd.DataFrame, named: dict[str, str | None]) -> Classification:
    folds = [
        (part["is_case"].to_numpy(), part["score"].to_numpy()) for _, part in table.groupby("fold")
    ]
    area, interval = auc_over_folds(*zip(*folds, strict=True))
    by_fold = [auc(truth, scores) if 0 < truth.mean() < 1 else None for truth, scores in folds]
    row = Classification.model_validate(
        named | {"auc": area, "auc_interval": interval, "by_fold": by_fold}
    )
    held = table["is_case"].to_numpy(), table["score"].to_numpy()
    if row.features != "site" and (within := auc_within_sites(*held, table["fold"], table["site"])):
        row.auc_within_sites, row.auc_within_sites_interval = within
    return row
