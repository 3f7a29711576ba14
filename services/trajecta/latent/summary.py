"""The figures by which latent-class models are compared."""

import math

import numpy as np
from pydantic import BaseModel, Field
from scipy.special import xlogy

from trajecta.arrays import Floats
from trajecta.latent.fit import Fit
from trajecta.schema import finite


class ClassSummary(BaseModel):
    share: float = Field(description="Of the patients who are assigned to it.")
    prior: float = Field(description="The share that the model expects; the two should be close.")
    mean_posterior: float | None = Field(description="Of its members; should be over 0.7.")
    odds_of_correct_classification: float | None = Field(
        description="The odds of that over the odds of the prior; should be over 5."
    )


class Figures(BaseModel):
    """They are null or empty for a model that did not converge."""

    converged: bool = Field(False, description="Whether it reached a maximum of the likelihood.")
    reason: str | None = Field(None, description="Why it did not, or could not be fitted.")
    log_likelihood: float | None = Field(None, description="Of the transformed values.")
    n_parameters: int | None = Field(None, description="How many were estimated.")
    aic: float | None = Field(None, description="Akaike's criterion; lower is better.")
    bic: float | None = Field(None, description="With the log of the number of patients.")
    entropy: float | None = Field(
        None, description="Relative: 0.8 is good and under 0.6 poor. Null for one class."
    )
    sizes: list[int] = Field([], description="The patients of each class, the largest first.")
    classes: list[ClassSummary] = Field([], description="How surely each is told from the others.")


def by_size(fit: Fit, posteriors: Floats) -> tuple[Fit, Floats]:
    sizes = np.bincount(posteriors.argmax(axis=0), minlength=len(posteriors))
    order = np.lexsort((-posteriors.sum(axis=1), -sizes))
    return fit.reordered(order), posteriors[order]


def summarise(fit: Fit, posteriors: Floats) -> Figures:
    (k, patients), labels = posteriors.shape, posteriors.argmax(axis=0)
    sizes = np.bincount(labels, minlength=k)
    priors = posteriors.mean(axis=1)  # at a maximum, the two have the same means
    with np.errstate(all="ignore"):
        sure = np.bincount(labels, posteriors.max(axis=0), k) / sizes
        odds = sure / (1 - sure) * (1 - priors) / priors
    doubt = -xlogy(posteriors, posteriors).sum() / patients
    return Figures(
        converged=True,
        log_likelihood=fit.log_likelihood,
        n_parameters=fit.n_parameters,
        aic=2 * fit.n_parameters - 2 * fit.log_likelihood,
        bic=math.log(patients) * fit.n_parameters - 2 * fit.log_likelihood,
        entropy=1 - doubt / math.log(k) if k > 1 else None,
        sizes=sizes.tolist(),
        classes=[
            ClassSummary(
                share=sizes[at] / patients,
                prior=priors[at],
                mean_posterior=finite(sure[at]),
                odds_of_correct_classification=finite(odds[at]),
            )
            for at in range(k)
        ],
    )
