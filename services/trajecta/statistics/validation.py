"""Splitting people into folds, and the AUC over them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, logit
from sklearn.metrics import roc_curve
from sklearn.model_selection import KFold, StratifiedKFold

from trajecta.arrays import Bools, Floats, Ints
from trajecta.errors import InputError

INNER_FOLDS = 3
LEAST_TRAINING = 3  # people of each class


def stratified_folds(groups: pd.Series[Any], sites: pd.Series[str], count: int, seed: int) -> Ints:
    """Each person's fold, with equal shares of the groups and of the sites in all.

    Every group is dealt out alike, site by site. If a fold had more of a site's patients than of
    its controls, the training folds would have fewer, and site would predict worse than chance.
    """
    order = np.random.default_rng(seed).permutation(len(groups))
    shuffled = pd.DataFrame({"group": groups, "site": sites}).iloc[order]
    dealt = shuffled.sort_values("site", kind="stable").groupby("group").cumcount() % count
    return np.asarray(dealt.reindex(groups.index), np.int64)


def site_folds(is_case: pd.Series[bool], site: pd.Series[str]) -> Ints:
    """Each person's fold, which is their site."""
    counts = pd.crosstab(site, is_case)
    if (counts.sum() - counts).to_numpy().min() < LEAST_TRAINING or not counts.all(axis=1).any():
        raise InputError(
            "To leave a site out, the others need both groups, or halves of the outcome."
        )
    return np.asarray(pd.factorize(site, sort=True)[0])


def by_person(people: pd.DataFrame, deal: Callable[[pd.DataFrame], Ints]) -> Ints:
    """Each row's fold, where `deal` gives one to each person's first row."""
    firsts = people.drop_duplicates("participant")
    return people["participant"].map(pd.Series(deal(firsts), firsts["participant"])).to_numpy()


def inner_splits(
    labels: Bools | Floats, seed: int, person: Ints | None = None
) -> list[tuple[Ints, Ints]]:
    """Training and test rows for tuning within the training data, with a person's together."""
    _, firsts, place = np.unique(
        np.arange(len(labels)) if person is None else person, return_index=True, return_inverse=True
    )
    own = labels[firsts]
    splitter = KFold(INNER_FOLDS, shuffle=True, random_state=seed)
    if own.dtype == bool:
        count = min(INNER_FOLDS, int(own.sum()), int((own == 0).sum()))
        splitter = StratifiedKFold(count, shuffle=True, random_state=seed)
    return [
        (np.flatnonzero(np.isin(place, training)), np.flatnonzero(np.isin(place, test)))
        for training, test in splitter.split(own, own)
    ]


def _placements(is_case: Bools, scores: Floats) -> Floats:
    """For each pair of a case (row) and a control: 1 if the case scores higher, ½ for a tie."""
    return np.asarray((1 + np.sign(scores[is_case][:, None] - scores[~is_case])) / 2)


def auc(is_case: Bools, scores: Floats) -> float:
    return float(_placements(is_case, scores).mean())


def auc_within_sites(
    is_case: Bools, scores: Floats, fold: ArrayLike, site: ArrayLike
) -> tuple[float, tuple[float, float]] | None:
    """From the pairs of one fold and one site. None if there is one site, or no such pair."""
    table = pd.DataFrame({"is_case": is_case, "score": scores, "fold": fold, "site": site})
    cells = [part for _, part in table.groupby(["fold", "site"]) if part["is_case"].nunique() > 1]
    if table["site"].nunique() < 2 or len(cells) == 0:
        return None
    truths = [part["is_case"].to_numpy() for part in cells]
    return auc_over_folds(truths, [part["score"].to_numpy() for part in cells])


def auc_over_folds(
    truths: Sequence[Bools], scores: Sequence[Floats]
) -> tuple[float, tuple[float, float]]:
    """The share of rightly ordered pairs within folds, since scores of two folds do not compare.

    The 95% interval is DeLong's on the logit scale. It treats the fitted models as given.
    """
    tables = [table for table in map(_placements, truths, scores, strict=True) if table.size]
    pairs = sum(table.size for table in tables)
    area = sum(table.sum() for table in tables) / pairs
    if area in (0, 1):
        # No spread to go by: the bound for as many successes as the smaller class has.
        bound = 0.025 ** (1 / sum(min(table.shape) for table in tables))
        return area, (bound, 1) if area else (0, 1 - bound)
    deviations = np.concatenate(
        [(table - area).sum(axis=axis) for table in tables for axis in (0, 1)]
    )
    margin = 1.96 * np.sqrt((deviations**2).sum()) / pairs / (area * (1 - area))
    return area, (expit(logit(area) - margin), expit(logit(area) + margin))


def roc_over_folds(truths: Sequence[Bools], scores: Sequence[Floats]) -> tuple[Floats, Floats]:
    """The folds' ROC curves, averaged so that the area is that of `auc_over_folds`."""
    folds = [(t, s) for t, s in zip(truths, scores, strict=True) if 0 < t.sum() < len(t)]
    curves = [roc_curve(truth, score)[:2] for truth, score in folds]
    corners = np.unique(np.concatenate([false for false, _ in curves]))
    false = (corners[:, None] + [-1e-9, 1e-9]).ravel()  # on both sides of each step
    pairs = [truth.sum() * (~truth).sum() for truth, _ in folds]
    return false.clip(0, 1), np.average([np.interp(false, *each) for each in curves], 0, pairs)
