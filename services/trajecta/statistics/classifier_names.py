"""The classifiers by name, for specs, which must not import scikit-learn."""

from typing import Literal

ClassifierName = Literal[
    "svm",
    "rbf_svm",
    "mlp",
    "logistic",
    "passive_aggressive",
    "perceptron",
    "nearest_neighbours",
    "gaussian_process",
    "naive_bayes",
    "bernoulli_naive_bayes",
    "decision_tree",
    "random_forest",
    "extra_trees",
    "adaboost",
    "gradient_boosting",
    "bagging",
    "voting",
]
