"""The step that weighs the evidence for the selected classes."""

import numpy as np
from sklearn.metrics import adjusted_rand_score

from trajecta.analyses.latent_classes import artifacts
from trajecta.analyses.latent_classes.model_summary import ClassModel
from trajecta.analyses.latent_classes.result import DRAFT
from trajecta.analyses.latent_classes.spec import Work
from trajecta.arrays import Ints, draw
from trajecta.cohort.cohort import Biomarker, Cohort, build_cohort, read_biomarker
from trajecta.cohort.options import Preparation, VisitOptions
from trajecta.cohort.origin import choose_origin
from trajecta.cohort.preparation import learn_preparation
from trajecta.cohort.visits import read_visits
from trajecta.errors import FitError, InputError
from trajecta.evidence.class_gaps import ClassGapTest
from trajecta.evidence.follow_up import audit
from trajecta.evidence.gaps import Separation
from trajecta.evidence.result import ClassEvidence, DtwAgreement
from trajecta.evidence.verdict import judge
from trajecta.models import KMedoids

MOST_PATIENTS, MOST_VISITS, FEWEST_PATIENTS = 1000, 50_000, 100
FEWEST_TO_CONFOUND = 40  # with fewer patients, a high kappa is often chance


def examine(work: Work) -> None:
    draft = work.load(DRAFT).attach(work.load)
    model, cohort = draft.model(), work.load(artifacts.COHORT)
    labels = draft.included_labels(model)
    size = np.clip(MOST_VISITS / cohort.observed.lengths.mean(), FEWEST_PATIENTS, MOST_PATIENTS)
    sample = draw(np.arange(len(labels)), int(size), work.spec.seed)
    groups, p_value, gap, tested = _separation(work, model, cohort, labels, sample)
    at_entry = work.load(artifacts.PATIENTS).at_entry(draft.cohort.biomarkers)
    follow_up = audit(cohort, labels, at_entry)
    # The classes of a joint model are meant to differ in how long their patients are seen.
    kappa = 0 if model.joint or len(labels) < FEWEST_TO_CONFOUND else follow_up.kappa
    verdict, sentence = judge(
        groups,
        p_value,
        model.admissible,
        kappa,
        ragged=False,
        allows_for_dropout=True,
        kind="classes",
    )
    if len(groups) == 1 and {"binary", "zero_inflated_poisson"} & set(model.families):
        sentence += " With values like these, though, the test often misses a gap."
    evidence = ClassEvidence(
        model=model.id,
        verdict=verdict,
        sentence=sentence if model.k > 1 else _about_one_class(model, draft.models),
        p_value=p_value,
        distinct_groups=groups,
        gap=gap,
        patients=tested,
        follow_up=follow_up,
        dtw=_with_dtw(work, model.k, cohort, labels, sample)
        if model.k > 1 and work.has_data()
        else None,
    )
    work.save(artifacts.EVIDENCE, evidence)


def _about_one_class(own: ClassModel, models: list[ClassModel]) -> str:
    if own.rank != 1:
        return "This model has one class, so there is nothing to test."
    rivals = [model for model in models if model.k > 1 and model.rank]
    if not rivals:
        return "Only models with one class were fitted."
    return "One class describes these patients best: no admissible model with more has a lower BIC."


def _separation(
    work: Work, model: ClassModel, cohort: Cohort, labels: Ints, sample: Ints
) -> Separation:
    if model.k == 1:
        return Separation([[0]])
    spec, rng = work.spec, np.random.default_rng([work.spec.seed, 1])
    try:
        test = ClassGapTest(
            spec.methods[model.method],
            work.load(artifacts.COURSES).take(sample),
            cohort.observed.take(sample),
            work.load(artifacts.PREPARED).variables,
            labels[sample],
            model.k,
            rng,
            work.control,
        )
    except FitError:
        return Separation([list(range(model.k))])
    smallest = spec.admissibility.smallest_allowed(model.k, len(labels)) - 1e-9
    return test.distinct_groups(model.sizes, smallest)


def _with_dtw(
    work: Work, k: int, cohort: Cohort, labels: Ints, sample: Ints
) -> DtwAgreement | None:
    """The sample is read again, as `trajectories` would read it."""
    shared = VisitOptions.model_fields.keys() - {"min_visits"}
    options = Preparation(**work.spec.model_dump(include=shared))
    visits = read_visits(work.table(work.spec.required_dataset()), options)
    choose_origin(visits)
    classes = np.full(len(cohort.reason), -1)
    classes[np.flatnonzero(cohort.reason < 0)[sample]] = labels[sample]
    biomarkers = {}
    for name in cohort.summary.biomarkers:
        values, counts = read_biomarker(visits, name)
        biomarkers[name] = Biomarker(values.where(classes[values.patient] >= 0), counts)
    try:
        on_timeline = build_cohort(visits, biomarkers, {}, work.memory)
        if on_timeline.summary.included < 2 * k:
            return None
        _, series = learn_preparation(on_timeline, options)
        clusters = KMedoids(k, random_state=work.spec.seed).fit(series.split()).labels_
    except InputError:
        return None
    classes = classes[on_timeline.reason < 0]
    return DtwAgreement(
        adjusted_rand_index=adjusted_rand_score(classes, clusters),
        patients=len(classes),
        counts=np.bincount(k * classes + clusters, minlength=k * k).reshape(k, k).tolist(),
    )
