"""scikit-learn's classifiers with their grids, tuned and fitted on training data alone."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import sklearn
from sklearn import ensemble, linear_model
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from trajecta.arrays import Bools, Floats, Ints
from trajecta.control import Control
from trajecta.statistics.validation import auc, inner_splits


class Candidate(NamedTuple):
    """`by_axis` marks those that look at single features, and so cannot be given a rotation."""

    estimator: Any
    grid: dict[str, list[Any]]
    by_axis: bool = False


_FOREST = {"max_depth": [3, None]}
_VOTERS = [
    ("logistic", linear_model.LogisticRegression()),
    ("neighbours", KNeighborsClassifier(3)),
    ("trees", ensemble.ExtraTreesClassifier(50, random_state=0)),
]
# The grids assume rows of length about 1, which `held_out_scores` sees to.
CLASSIFIERS = {
    # libsvm's own linear kernel takes its dot products one at a time.
    "svm": Candidate(SVC(kernel=np.inner), {"C": [1, 0.1, 10, 100]}),
    "rbf_svm": Candidate(SVC(), {"C": [1, 10], "gamma": [0.3, 3]}),
    "mlp": Candidate(MLPClassifier((32,), solver="lbfgs", max_iter=100), {"alpha": [1, 0.01]}),
    "logistic": Candidate(linear_model.LogisticRegression(), {"alpha": [1, 0.1, 0.01]}),
    "passive_aggressive": Candidate(
        linear_model.SGDClassifier(penalty=None, learning_rate="pa1"), {"eta0": [0.1, 1, 10]}
    ),
    "perceptron": Candidate(linear_model.Perceptron(penalty="l2"), {"alpha": [1e-4, 1e-2]}),
    "nearest_neighbours": Candidate(KNeighborsClassifier(), {"n_neighbors": [3, 9, 27]}),
    "gaussian_process": Candidate(
        GaussianProcessClassifier(optimizer=None), {"kernel": [RBF(1), 30 * RBF(3)]}
    ),
    "naive_bayes": Candidate(GaussianNB(), {"var_smoothing": [1e-6, 0.1]}, True),
    # It sees whether each feature is above the training mean.
    "bernoulli_naive_bayes": Candidate(BernoulliNB(), {"alpha": [1, 10]}, True),
    "decision_tree": Candidate(DecisionTreeClassifier(), {"max_depth": [2, 4, 8]}, True),
    "random_forest": Candidate(ensemble.RandomForestClassifier(60), _FOREST, True),
    "extra_trees": Candidate(ensemble.ExtraTreesClassifier(60), _FOREST, True),
    "adaboost": Candidate(
        ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=1, max_features="sqrt")),
        {"learning_rate": [0.3, 1]},
        True,
    ),
    "gradient_boosting": Candidate(
        ensemble.GradientBoostingClassifier(n_estimators=60, max_features="sqrt"),
        {"max_depth": [1, 3]},
        True,
    ),
    "bagging": Candidate(
        ensemble.BaggingClassifier(n_estimators=20, max_features=0.3),
        {"max_samples": [0.5, 1.0]},
        True,
    ),
    "voting": Candidate(
        ensemble.VotingClassifier(_VOTERS, voting="soft"), {"logistic__alpha": [1, 0.01]}, True
    ),
}
RIDGE = Candidate(linear_model.Ridge(), {"alpha": [1, 10, 100, 0.1, 0.01]})  # for an outcome


class Tuned(NamedTuple):
    merit: float  # within the training data
    scores: Floats  # for the held-out rows: higher means a case, or the outcome that is expected


def held_out_scores(
    names: Sequence[str],
    training: np.ndarray,
    labels: Bools | Floats,
    held_out: np.ndarray,
    seed: int,
    control: Control,
    person: Ints | None = None,
) -> dict[str, Tuned]:
    """For each classifier, or for "ridge". `person` has a number for each training row."""
    candidates = {name: RIDGE if name == "ridge" else CLASSIFIERS[name] for name in names}
    plain = _standardised(training.astype(np.float64), held_out)
    turned = plain if all(each.by_axis for each in candidates.values()) else _narrowed(*plain)
    inner, found = inner_splits(labels, seed, person), {}
    # Not in a context, which folds in other threads would leave and so undo.
    warnings.filterwarnings("ignore", category=ConvergenceWarning)
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        for name, candidate in candidates.items():
            x, new = plain if candidate.by_axis else turned
            if x.any():
                search = _search(candidate, x, labels, inner, seed, control)
                found[name] = Tuned(search.best_score_, _scores(search.best_estimator_, new))
            else:  # nothing varies, so nothing can be learned
                found[name] = Tuned(-np.inf, np.full(len(new), labels.mean()))
    return found


def _search(
    candidate: Candidate,
    x: Floats,
    labels: Bools | Floats,
    splits: list[tuple[Ints, Ints]],
    seed: int,
    control: Control,
) -> Any:
    """It holds the first of the models that do best over the splits, fitted to all rows."""
    estimator, grid, _ = candidate
    if "random_state" in estimator.get_params():
        estimator = clone(estimator).set_params(random_state=seed)
    if "n_neighbors" in grid:
        fewest = min(len(training) for training, _ in splits)
        grid = {"n_neighbors": [n for n in grid["n_neighbors"] if n <= fewest]}

    def merit(model: Any, held_out: Floats, truth: np.ndarray) -> float:
        control.report(0)
        scores = _scores(model, held_out)
        return auc(truth, scores) if truth.dtype == bool else -float(((scores - truth) ** 2).mean())

    return GridSearchCV(estimator, grid, scoring=merit, cv=splits, error_score="raise").fit(
        x, labels
    )


def _standardised(training: Floats, held_out: np.ndarray) -> tuple[Floats, Floats]:
    """By the training rows, to a length of about 1. A missing value becomes the mean."""
    known = np.maximum((~np.isnan(training)).sum(axis=0), 1)
    mean = np.nansum(training, axis=0) / known
    spread = np.sqrt(np.nansum((training - mean) ** 2, axis=0) / known)
    scale = np.where(spread > 1e-9 * np.abs(mean), spread, np.inf) * np.sqrt(training.shape[1])
    return np.nan_to_num((training - mean) / scale), np.nan_to_num((held_out - mean) / scale)


def _narrowed(training: Floats, held_out: Floats) -> tuple[Floats, Floats]:
    """The rows within the span of the training rows, which keeps all dot products with those."""
    if training.shape[1] <= len(training):
        return training, held_out
    sizes, directions = np.linalg.eigh(training @ training.T)
    kept = sizes > 1e-10 * sizes.max()
    if not kept.any():
        return training, held_out
    directions, lengths = directions[:, kept], np.sqrt(sizes[kept])
    return directions * lengths, held_out @ training.T @ directions / lengths


def _scores(model: Any, new: Floats) -> Floats:
    if hasattr(model, "decision_function"):
        return np.asarray(model.decision_function(new))
    if isinstance(model, BernoulliNB):  # whose probabilities round to 0 and 1, and would tie
        return np.asarray(np.diff(model.predict_joint_log_proba(new))[:, 0])
    return np.asarray(
        model.predict_proba(new)[:, 1] if sklearn.base.is_classifier(model) else model.predict(new)
    )
