"""The steps of the bootstrap test, each with a few draws."""

import numpy as np

from trajecta.analyses.latent_classes import artifacts
from trajecta.analyses.latent_classes.model_summary import BootstrapTest, ClassModel
from trajecta.analyses.latent_classes.result import LatentClassesResult
from trajecta.analyses.latent_classes.spec import Work
from trajecta.latent import bootstrap
from trajecta.steps import Step

DRAWS_AT_ONCE = 10


def _pairs(result: LatentClassesResult) -> list[tuple[ClassModel, ClassModel]]:
    """The selected method's models, each after that with one class fewer."""
    method = result.model().method
    by_k = {model.k: model for model in result.models if model.method == method and model.converged}
    return [(by_k[k - 1], model) for k, model in by_k.items() if k - 1 in by_k]


def plan(result: LatentClassesResult, share: float) -> list[Step]:
    firsts = range(0, result.spec.bootstrap, DRAWS_AT_ONCE)
    parts = [{"fewer": fewer.id, "first": at} for fewer, _ in _pairs(result) for at in firsts]
    return [Step.of(draw, "bootstrapping", share / len(parts), **each) for each in parts]


def draw(work: Work, fewer: str, first: int) -> None:
    saved, sample = work.load(artifacts.FITTED.of(fewer)).saved, work.load(artifacts.SAMPLE)
    draws, ratios = range(first, min(first + DRAWS_AT_ONCE, work.spec.bootstrap)), []
    for at, number in enumerate(draws):
        rng = np.random.default_rng([work.spec.seed, 4, saved.n_clusters, number])
        given = saved.design, np.array(saved.parameters), sample, saved.method.starts
        ratios.append(bootstrap.null_ratio(*given, rng, work.control.piece(at, len(draws))))
    work.save(artifacts.NULL_RATIOS.of(fewer, first), np.array(ratios))


def gather(work: Work, result: LatentClassesResult) -> None:
    """Add the tests to the result's models."""
    firsts = range(0, work.spec.bootstrap, DRAWS_AT_ONCE)
    for fewer, model in _pairs(result) if firsts else ():
        assert fewer.log_likelihood is not None and model.log_likelihood is not None
        drawn = np.concatenate([work.load(artifacts.NULL_RATIOS.of(fewer.id, at)) for at in firsts])
        statistic = 2 * (model.log_likelihood - fewer.log_likelihood)
        model.bootstrap = BootstrapTest(
            statistic=statistic,
            p_value=bootstrap.p_value(statistic, drawn),
            draws=len(drawn),
            patients=result.searched_patients,
        )
    if firsts and not _pairs(result):
        said = "There is no bootstrap test: the selected method has no two models one class apart."
        result.warnings.append(said)
