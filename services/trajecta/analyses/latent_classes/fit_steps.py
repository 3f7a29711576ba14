"""The steps that fit the models: batches of starts on a sample, then each model on everyone."""

import numpy as np

from trajecta.analyses.latent_classes import artifacts
from trajecta.analyses.latent_classes.artifacts import Prepared
from trajecta.analyses.latent_classes.model_summary import ClassModel
from trajecta.analyses.latent_classes.spec import LatentClassesSpec, Work
from trajecta.cohort.saved import reading_of
from trajecta.errors import FitError
from trajecta.latent import tables
from trajecta.latent.design import Design
from trajecta.latent.fitting import Finisher, search_batch
from trajecta.latent.options import ClassMethod
from trajecta.latent.search import Maximum, batches
from trajecta.latent.summary import summarise
from trajecta.steps import Step

SMALLEST_CLASS = 3  # however small the cohort


def plan(spec: LatentClassesSpec, prepared: Prepared, share: float) -> list[list[Step]]:
    """Two rounds, which depend on the spec and the data but not on the workers."""
    usable = [at for at, design in enumerate(prepared.designs) if isinstance(design, Design)]
    starts = [(at, n) for at in usable for n in _batches(spec.methods[at], prepared)]
    finishes = [(at, ks) for at in usable for ks in _together(spec.methods[at].ks, prepared)]
    first = share * (0.9 if prepared.searched == prepared.cohort.included else 0.3)
    return [
        [Step.of(climb, "trying starts", first / len(starts), index=i, batch=n) for i, n in starts],
        [
            Step.of(finish, "finishing models", (share - first) / len(finishes), index=i, ks=ks)
            for i, ks in finishes
        ],
    ]


def _batches(method: ClassMethod, prepared: Prepared) -> range:
    return range(len(batches(method.starts, prepared.searched)))


def _together(ks: list[int], prepared: Prepared) -> list[list[int]]:
    """In a small cohort, finishing a model takes less time than handing out a step."""
    return [ks] if prepared.searched == prepared.cohort.included else [[k] for k in ks]


def _design(prepared: Prepared, index: int) -> Design:
    design = prepared.designs[index]
    assert isinstance(design, Design), "no step is planned for a method without one"
    return design


def climb(work: Work, index: int, batch: int) -> None:
    method, design = work.spec.methods[index], _design(work.load(artifacts.PREPARED), index)
    sample, seed = work.load(artifacts.SAMPLE), work.spec.seed
    found = search_batch(design, sample, method.ks[-1], method.starts, seed, batch, work.control)
    work.save(artifacts.MAXIMA.of(index, batch), found)


def finish(work: Work, index: int, ks: list[int]) -> None:
    spec, prepared, method = work.spec, work.load(artifacts.PREPARED), work.spec.methods[index]
    design, courses = _design(prepared, index), work.load(artifacts.COURSES)
    finisher = Finisher(design, courses, work.load(artifacts.SAMPLE), work.control)
    found = [work.load(artifacts.MAXIMA.of(index, n)) for n in _batches(method, prepared)]
    reading = reading_of(prepared.cohort, spec.preparation(), [n for _, n in spec.descriptors()])
    models = []
    for k in ks:
        best, model = Maximum.best_of([each[k - 1] for each in found]), _unfitted(spec, index, k)
        try:
            fit, posteriors = finisher.finish(best)
        except FitError as error:
            models.append(model.model_copy(update={"reason": str(error)}))
            continue
        model = model.model_copy(update=dict(summarise(fit, posteriors)))
        model.starts = len(best.values) if k > 1 else 1
        model.starts_at_best = best.starts_at_best if k > 1 else 1
        model.admissible = k == 1 or (
            model.sizes[-1] >= SMALLEST_CLASS
            and spec.admissibility.allows(model.sizes, len(courses))
        )
        models.append(model)

        saved = finisher.saved(fit, model.id, method, reading)
        kept = tables.of_model(design, fit, courses, posteriors.argmax(axis=0), spec.transform)
        work.save(artifacts.FITTED.of(model.id), artifacts.Fitted(saved, kept))
        work.save(artifacts.POSTERIORS.of(model.id), posteriors.astype(np.float32))
    work.save(artifacts.SUMMARIES.of(index, ks[0]), models)


def gather(work: Work, prepared: Prepared) -> list[ClassModel]:
    models = []
    for index, (method, design) in enumerate(zip(work.spec.methods, prepared.designs, strict=True)):
        if isinstance(design, str):
            unfitted = (_unfitted(work.spec, index, k) for k in method.ks)
            models += [each.model_copy(update={"reason": design}) for each in unfitted]
            continue
        for ks in _together(method.ks, prepared):
            models += work.load(artifacts.SUMMARIES.of(index, ks[0]))
    return models


def _unfitted(spec: LatentClassesSpec, index: int, k: int) -> ClassModel:
    method, names = spec.methods[index], spec.biomarkers or []
    before = sum(len(each.ks) for each in spec.methods[:index]) + method.ks.index(k)
    return ClassModel(
        id=f"m{before + 1}",
        method=index,
        curve=method.curve,
        random=method.random_effects(names),
        variances=method.variances,
        families=[method.family_of(name) for name in names],
        joint=method.joint,
        k=k,
    )
