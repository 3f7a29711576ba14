"""Whether the clusters follow who was measured when, rather than what was measured."""

from typing import Any

import numpy as np
import pandas as pd
import sklearn
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from trajecta.arrays import Floats, Ints
from trajecta.cohort.cohort import Cohort
from trajecta.evidence.result import Association, FollowUp
from trajecta.schema import finite
from trajecta.statistics.groups import compare

FOLDS = 5
MOST_PATIENTS = 20_000  # for the tree


def audit(cohort: Cohort, labels: Ints, at_entry: pd.DataFrame) -> FollowUp:
    """`at_entry` describes all patients, the excluded too."""
    seen, firsts = ~np.isnan(cohort.observed.values), cohort.observed.offsets[:-1]
    times = np.where(seen, cohort.times, np.nan)
    first, last = (
        ufunc.reduce(ufunc.reduceat(times, firsts), axis=1) for ufunc in (np.fmin, np.fmax)
    )
    pattern = pd.DataFrame(
        {
            "visits": np.add.reduceat(seen.any(axis=1), firsts, dtype=np.float64),
            "follow_up": last - first,
            "filled_share": cohort.observed.missing_share(),
        }
    )
    clustered = labels >= 0
    excluded = (cohort.reason >= 0).astype(np.int64)
    return FollowUp(
        kappa=_predictability(pattern.to_numpy()[clustered], labels[clustered]),
        by_cluster=_associations(pattern[clustered], labels[clustered]),
        included_vs_excluded=_associations(at_entry, excluded) if excluded.any() else [],
    )


def _associations(table: pd.DataFrame, groups: Ints) -> list[Association]:
    def association(name: str, values: pd.Series[Any]) -> Association:
        test, p_value, measure, effect = compare(values, groups)
        means = values.groupby(groups).mean().tolist() if values.dtype.kind == "f" else []
        return Association(
            variable=name,
            means=[finite(mean) for mean in means],
            test=test,
            p_value=finite(p_value),
            effect_measure=measure,
            effect=finite(effect),
        )

    return [association(str(name), values) for name, values in table.items()]


def _predictability(pattern: Floats, labels: Ints) -> float:
    """Cohen's kappa of a small tree's cross-validated guesses; 0 is chance."""
    order = np.random.default_rng(0).permutation(len(labels))[:MOST_PATIENTS]
    pattern, labels = pattern[order], labels[order]
    if (
        not np.ptp(pattern, axis=0).any()
        or len(labels) < 2 * FOLDS
        or labels.max() > len(labels) / 2
    ):
        return 0.0
    if len(np.unique(labels)) < 2:
        return 0.0
    tree = DecisionTreeClassifier(max_depth=4, min_samples_leaf=3, random_state=0)
    folds = PredefinedSplit(np.arange(len(labels)) % FOLDS)
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        return float(cohen_kappa_score(labels, cross_val_predict(tree, pattern, labels, cv=folds)))
