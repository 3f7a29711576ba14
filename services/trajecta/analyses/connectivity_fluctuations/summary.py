"""Figures, curves and tests from held-out predictions."""

import itertools
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix, roc_curve

from trajecta.analyses.connectivity_fluctuations.artifacts import FeatureChoice
from trajecta.analyses.connectivity_fluctuations.result import Contrast, Held, Ranked, RocTest
from trajecta.analyses.connectivity_fluctuations.spec import Measure
from trajecta.arrays import Floats
from trajecta.statistics import venkatraman
from trajecta.statistics.adjusted import LinearModel
from trajecta.statistics.validation import auc_over_folds, auc_within_sites


def rank(choices: list[FeatureChoice], merits: list[Floats]) -> list[Ranked]:
    """Best first. `merits` has each choice's AUC for each training set."""
    means = np.mean(merits, axis=0)
    chosen = np.bincount(np.argmax(merits, axis=1), minlength=len(choices))
    return [
        Ranked(
            networks=choices[at].networks,
            window=choices[at].window,
            auc=means[at],
            chosen=chosen[at],
        )
        for at in np.argsort(-means, kind="stable")
    ]


def ranking_table(ranking: list[Ranked]) -> pd.DataFrame:
    rows = (row.model_dump() | {"networks": " + ".join(row.networks)} for row in ranking)
    return pd.DataFrame(rows).astype({"window": "Int64"})


def contrast(
    groups: list[str], measure: Measure, predictions: pd.DataFrame, ranking: list[Ranked]
) -> Contrast:
    splits = [
        Held(name=str(name), **_performance(part)) for name, part in predictions.groupby("split")
    ]
    positive, scores = _sample(predictions, "probability")
    within = auc_within_sites(positive, scores, predictions["split"], predictions["site"])
    sites = pd.get_dummies(predictions["site"]).to_numpy(np.float64)
    return Contrast(
        groups=groups,
        measure=measure,
        ranking=ranking,
        splits=splits,
        auc_within_sites=within[0] if within else None,
        auc_within_sites_interval=_widened(*within, predictions) if within else None,
        is_site=not LinearModel(positive[:, None], sites, sites.argmax(axis=1)).are_separable()[0],
        **_performance(predictions),
    )


def _widened(
    area: float, interval: tuple[float, float], predictions: pd.DataFrame
) -> tuple[float, float]:
    """Whoever is tested by several models is still one person's worth of evidence."""
    widening = np.sqrt(len(predictions) / predictions["participant"].nunique())
    low, high = np.clip(area + widening * (np.array(interval) - area), 0, 1)
    return float(low), float(high)


def _performance(predictions: pd.DataFrame) -> dict[str, Any]:
    samples = [_sample(part, "probability") for _, part in predictions.groupby("split")]
    area, interval = auc_over_folds(*zip(*samples, strict=True))
    confusion = confusion_matrix(predictions["positive"], predictions["probability"] > 0.5)
    specificity, sensitivity = confusion.diagonal() / confusion.sum(axis=1)
    return {
        "auc": area,
        "auc_interval": _widened(area, interval, predictions),
        "accuracy": confusion.trace() / confusion.sum(),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "confusion": confusion.tolist(),
    }


def curves(predictions: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(
        pd.DataFrame({"split": name, "false_positive_rate": false, "true_positive_rate": true})
        for name, part in predictions.groupby("split")
        for false, true, _ in [roc_curve(part["positive"], part["probability"])]
    )


def compare_curves(
    groups: list[str], predictions: dict[Measure, pd.DataFrame], by_site: bool, seed: int
) -> list[RocTest]:
    """Φ² against each other measure on the same people, and Φ² between sites."""
    rng, tests = np.random.default_rng(seed), []
    scores = {measure: _scores(table) for measure, table in predictions.items()}
    ours = scores.pop("phi2")
    for measure, theirs in scores.items():
        p = venkatraman.paired(*_sample(ours, "score"), theirs["score"].to_numpy(), rng)
        tests.append(RocTest(groups=groups, first="phi2", second=measure, paired=True, p_value=p))
    if by_site:
        sites = {f"phi2 at {site}": _sample(part, "score") for site, part in ours.groupby("site")}
        for a, b in itertools.combinations(sites, 2):
            p = venkatraman.unpaired(sites[a], sites[b], rng)
            tests.append(RocTest(groups=groups, first=a, second=b, paired=False, p_value=p))
    return tests


def _scores(predictions: pd.DataFrame) -> pd.DataFrame:
    """Each person's mean rank within their splits: two models' probabilities do not compare."""
    by_split = predictions.groupby("split")["probability"]
    ranked = predictions.assign(score=(by_split.rank() - 0.5) / by_split.transform("size"))
    return ranked.groupby(["participant", "site", "positive"])["score"].mean().reset_index()


def _sample(table: pd.DataFrame, column: str) -> venkatraman.Sample:
    return table["positive"].to_numpy(), table[column].to_numpy()
