"""Figures, curves and tests from held-out predictions."""

import itertools
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix, roc_curve

from trajecta.connectivity.fluctuations.spec import Contrast, Held, Ranked, RocTest
from trajecta.evaluation import venkatraman
from trajecta.evaluation.validation import auc_over_folds


def contrast(
    groups: list[str], kind: Any, predictions: pd.DataFrame, ranking: list[Ranked]
) -> Contrast:
    splits = [
        Held(name=str(name), **_performance(part)) for name, part in predictions.groupby("split")
    ]
    return Contrast(
        groups=groups, measure=kind, ranking=ranking, splits=splits, **_performance(predictions)
    )


def _performance(predictions: pd.DataFrame) -> dict[str, Any]:
    parts = [part for _, part in predictions.groupby("split")]
    area, (low, high) = auc_over_folds(
        *([part[c].to_numpy() for part in parts] for c in ("positive", "probability"))
    )
    # Whoever is tested by several models is still one person's worth of evidence.
    widening = np.sqrt(len(predictions) / predictions["participant"].nunique())
    confusion = confusion_matrix(predictions["positive"], predictions["probability"] > 0.5)
    specificity, sensitivity = confusion.diagonal() / confusion.sum(axis=1)
    return {
        "auc": area,
        "auc_interval": np.clip(area + widening * (np.array([low, high]) - area), 0, 1).tolist(),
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
    groups: list[str], predictions: dict[str, pd.DataFrame], by_site: bool, seed: int
) -> list[RocTest]:
    """Φ² against each other measure on the same people, and Φ² between sites."""
    rng, scores, tests = np.random.default_rng(seed), {}, []
    for kind, table in predictions.items():
        # Ranks within a split, since two models' probabilities do not compare; one per person.
        by_split = table.groupby("split")["probability"]
        ranked = table.assign(score=(by_split.rank() - 0.5) / by_split.transform("size"))
        scores[kind] = ranked.groupby(["participant", "site", "positive"], as_index=False)[
            ["score"]
        ].mean()
    ours = scores.pop("phi2")
    for kind, theirs in scores.items():
        p = venkatraman.paired(
            ours["positive"].to_numpy(), ours["score"].to_numpy(), theirs["score"].to_numpy(), rng
        )
        tests.append(RocTest(groups=groups, first="phi2", second=kind, paired=True, p_value=p))
    for (a, first), (b, second) in (
        itertools.combinations(ours.groupby("site"), 2) if by_site else ()
    ):
        samples = (
            (part["positive"].to_numpy(), part["score"].to_numpy()) for part in (first, second)
        )
        p = venkatraman.unpaired(next(samples), next(samples), rng)
        tests.append(
            RocTest(
                groups=groups, first=f"phi2 at {a}", second=f"phi2 at {b}", paired=False, p_value=p
            )
        )
    return tests
