"""Choosing features and tuning XGBoost within the training data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import optuna
import xgboost

from trajecta.arrays import Bools, Floats, Ints
from trajecta.control import Control
from trajecta.statistics.validation import auc, inner_splits

FIXED = {"rounds": 20, "eta": 0.3, "max_depth": 2, "min_child_weight": 1}
RANDOM_TRIALS = 10

_Fold = tuple[xgboost.DMatrix, xgboost.DMatrix, Bools]  # training, test, and the test's labels


def choose_and_predict(
    options: Sequence[list[int]],
    x: Floats,
    labels: Bools,
    person: Ints,
    new: Floats,
    trials: int,
    seed: int,
    control: Control,
) -> tuple[Floats, Floats]:
    """Each option's AUC within `x`, and the best one's probabilities for `new`.

    An option is a list of columns. They are ranked with fixed settings, and only the best is tuned.
    """
    splits = inner_splits(labels, seed, person)

    def folds_of(columns: list[int]) -> list[_Fold]:
        chosen = x[:, columns]
        return [(_matrix(chosen[a], labels[a]), _matrix(chosen[b]), labels[b]) for a, b in splits]

    def merit(folds: list[_Fold], settings: dict[str, Any]) -> float:
        control.report(0)
        areas = [auc(truth, _predict(train, test, settings, seed)) for train, test, truth in folds]
        return float(np.mean(areas))

    merits = np.array([merit(folds_of(columns), FIXED) for columns in options])
    columns, settings = options[int(merits.argmax())], FIXED
    if trials:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=seed)
        study, folds = optuna.create_study(direction="maximize", sampler=sampler), folds_of(columns)
        for _ in range(trials):
            study.tell(trial := study.ask(), merit(folds, _suggest(trial)))
        settings = study.best_params if study.best_value > merits.max() else FIXED
    train, test = _matrix(x[:, columns], labels), _matrix(new[:, columns])
    return merits, _predict(train, test, settings, seed)


def _suggest(trial: optuna.Trial) -> dict[str, Any]:
    trial.suggest_int("rounds", 50, 500, log=True)
    trial.suggest_int("max_depth", 1, 6)
    trial.suggest_float("eta", 0.01, 0.3, log=True)
    trial.suggest_float("lambda", 0.1, 10, log=True)
    trial.suggest_float("min_child_weight", 0, 5)
    trial.suggest_float("gamma", 0, 5)
    trial.suggest_float("subsample", 0.5, 1)
    trial.suggest_float("colsample_bytree", 0.5, 1)
    return trial.params


def _matrix(x: Floats, labels: Bools | None = None) -> xgboost.DMatrix:
    """Both classes weigh the same, so that one half is the threshold whatever their sizes."""
    weights = None if labels is None else 0.5 / np.where(labels, labels.mean(), 1 - labels.mean())
    return xgboost.DMatrix(x, labels, weight=weights, nthread=1)


def _predict(
    train: xgboost.DMatrix, test: xgboost.DMatrix, settings: dict[str, Any], seed: int
) -> Floats:
    common = {"objective": "binary:logistic", "tree_method": "exact", "nthread": 1, "seed": seed}
    own = {name: value for name, value in settings.items() if name != "rounds"}
    # On so few rows, the callbacks and the final copy of `xgboost.train` take a third of its time.
    booster = xgboost.Booster(own | common, [train])
    for done in range(settings["rounds"]):
        booster.update(train, done)
    return np.asarray(booster.predict(test, validate_features=False), np.float64)
