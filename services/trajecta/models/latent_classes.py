"""Latent-class trajectory models, as an estimator that takes a table of visits."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from trajecta.arrays import Ints
from trajecta.cohort.checks import check_table
from trajecta.cohort.patients import Sources
from trajecta.cohort.saved import reading_of
from trajecta.control import Control, library_threads
from trajecta.errors import InputError
from trajecta.io.tables.reading import read_frame
from trajecta.io.tables.table import Table
from trajecta.latent import tables
from trajecta.latent.fitting import Finisher
from trajecta.latent.learning import learn_design
from trajecta.latent.options import ClassMethod, ClassOptions
from trajecta.latent.reading import open_visits, read
from trajecta.latent.search import searched
from trajecta.latent.summary import summarise
from trajecta.machine import available_memory
from trajecta.models.estimator import Estimator, Seed
from trajecta.schema import validated


@dataclass(repr=False, eq=False)
class LatentClasses(Estimator):
    """A mixture of curves, fitted to each visit at its own time.

    Parameters
    ----------
    n_clusters : int
        The number of classes.
    patient, time : str
        The columns of the table of visits.
    biomarkers : list of str, optional
        By default all its other columns.
    transforms : dict, optional
        As `transform` in a spec, such as ``{"bili": "log"}``.
    survival : dict, optional
        As in a spec. It makes the model a joint one.
    curve, random, variances, family, starts, knots, time_knots, limits, adjust_for, membership
        As in a method of the analysis `latent_classes`.

    Attributes
    ----------
    patients_ : array
        Those who were included, as text. The rows of `labels_` and `posteriors_` go with them.
    labels_, posteriors_ : array
        Each patient's likeliest class, and the probability of each. Class 0 is the largest.
    log_likelihood_, n_parameters_, aic_, bic_, entropy_ : float
    estimates_, curves_ : DataFrame
        With standard errors and confidence bands.

    Examples
    --------
    >>> from trajecta.simulate.shapes import several_groups
    >>> visits = several_groups("slope", [60, 40])
    >>> model = LatentClasses(2, "id", "t", ["x"], curve="linear").fit(visits)
    >>> np.bincount(model.labels_)
    array([60, 40])
    >>> model.predict(pd.DataFrame({"id": "new", "t": [0, 30], "x": [0, 6]}))
    array([1])
    """

    n_clusters: int = 2
    patient: str = "patient"
    time: str = "time"
    biomarkers: list[str] | None = None
    transforms: dict[str, str] | None = None
    survival: dict[str, Any] | None = None
    curve: str = "quadratic"
    random: str = "auto"
    variances: str = "shared"
    family: str | dict[str, str] = "normal"
    starts: int = 30
    knots: Any = 5
    time_knots: Any = 4
    limits: Any = None
    adjust_for: list[Any] | None = None
    membership: list[Any] | None = None
    random_state: Seed = 0

    def fit(self, visits: pd.DataFrame, y: None = None) -> Self:
        """Raises InputError, with the reason, if the model does not converge."""
        table, options = _table(visits), self._options(visits)
        (method,) = options.methods
        check_table(options, table.summary)
        reading = read(Sources(open_visits(table, options)), options, available_memory())
        cohort, courses, _ = reading.included
        design = learn_design(method, courses, reading.variables)
        finisher = Finisher(design, courses, searched(courses, seed := self.draw_seed()), Control())
        with library_threads(1):
            fit, posteriors = finisher.fit(method.ks[0], method.starts, seed)
        figures = summarise(fit, posteriors)
        self.patients_ = reading.sources.visits.ids.filter(cohort.reason < 0).to_numpy(False)
        self.labels_, self.posteriors_ = posteriors.argmax(axis=0), posteriors.T
        self.log_likelihood_, self.n_parameters_ = figures.log_likelihood, figures.n_parameters
        self.aic_, self.bic_, self.entropy_ = figures.aic, figures.bic, figures.entropy
        self.estimates_ = tables.estimates(design, fit)
        self.curves_ = tables.curves(design, fit, courses, self.labels_, options.transform)
        self.warnings_ = reading.sources.visits.warnings
        how_read = reading_of(cohort.summary, options.preparation(), [])
        self.model_ = finisher.saved(fit, "m1", method, how_read)
        return self

    def predict_proba(self, visits: pd.DataFrame) -> pd.DataFrame:
        """From the visits so far, with a row for each patient who has a value."""
        check_is_fitted(self)
        saved = self.model_
        opened = saved.open(_table(visits), saved.preparation)
        biomarkers = saved.read_biomarkers(opened)
        cohort, courses, _ = saved.include(Sources(opened), biomarkers, available_memory())
        patients = pd.Index(opened.ids.filter(cohort.reason < 0).to_pandas(), name="patient")
        return pd.DataFrame(saved.posteriors(courses, Control()).probabilities.T, patients)

    def predict(self, visits: pd.DataFrame) -> Ints:
        """In the order of the rows of `predict_proba`."""
        return np.asarray(self.predict_proba(visits).to_numpy().argmax(axis=1))

    def _options(self, visits: pd.DataFrame) -> ClassOptions:
        given = {name: getattr(self, name, None) for name in ClassMethod.model_fields}
        method = {name: value for name, value in given.items() if value is not None}
        others = [name for name in visits.columns if name not in (self.patient, self.time)]
        fields = {
            "columns": {"patient": self.patient, "time": self.time},
            "biomarkers": self.biomarkers or others,
            "transform": self.transforms or {},
            "survival": self.survival,
            "methods": [method | {"k": self.n_clusters, "joint": self.survival is not None}],
        }
        options = validated(ClassOptions, fields)
        options.check_methods()
        return options


def _table(visits: pd.DataFrame) -> Table:
    if not isinstance(visits, pd.DataFrame):
        raise InputError("Give the visits as a DataFrame, with a row for each.")
    return read_frame(visits)
