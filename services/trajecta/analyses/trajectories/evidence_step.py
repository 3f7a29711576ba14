"""The step that weighs the evidence for one model."""

import numpy as np
from sklearn.metrics import adjusted_rand_score

from trajecta.analyses.trajectories import artifacts
from trajecta.analyses.trajectories.model_summary import ModelSummary
from trajecta.analyses.trajectories.result import DRAFT, TrajectoriesResult
from trajecta.analyses.trajectories.separation import TestedSample, sample_of
from trajecta.analyses.trajectories.spec import Work
from trajecta.arrays import Floats, Ints
from trajecta.clustering.representations import View, represent
from trajecta.cohort.cohort import Cohort
from trajecta.control import Control
from trajecta.evidence import stability
from trajecta.evidence.follow_up import audit
from trajecta.evidence.gaps import MOST_CLUSTERS, Separation
from trajecta.evidence.result import Agreement, Evidence, Stability
from trajecta.evidence.verdict import judge
from trajecta.models import KMedoids, Model
from trajecta.schema import finite
from trajecta.series import Series

RESAMPLES, RESAMPLED_PATIENTS, RESAMPLED_CELLS = 20, 500, 1e9


def examine(work: Work) -> None:
    spec, control, draft = work.spec, work.control, work.load(DRAFT).attach(work.load)
    model = draft.model()
    cohort = work.load(artifacts.COHORT.of(model.cohort))
    labels, k = draft.included_labels(model), len(model.sizes)
    separation = _separation(work, model, cohort, labels, control.between(0, 0.2))

    series = work.load(artifacts.SERIES.of(model.cohort))
    feature_scaling = draft.prepared_view(model).feature_scaling
    everyone, _ = represent(model.view, series, cohort.times, feature_scaling)
    rng = np.random.default_rng([spec.seed, 2])
    sample = sample_of(cohort, model.view, RESAMPLED_PATIENTS, RESAMPLED_CELLS, rng)
    space, estimator = (
        everyone.take(sample),
        model.as_method(spec).model(spec.seed, spec.admissibility),
    )
    resamples = stability.resample(
        estimator, space, labels[sample], k, RESAMPLES, rng, control.between(0.2, 0.5)
    )
    shares = stability.agreement(
        everyone, labels, space.items, resamples, control.between(0.5, 0.6)
    )
    work.save(artifacts.AGREEMENT, shares)
    null = stability.null_figures(estimator, space, k, rng, control.between(0.6, 0.9))
    if estimator.finds_k:  # its settings would mean something else on other features
        estimator = KMedoids(min(k, MOST_CLUSTERS), random_state=spec.seed)

    follow_up = audit(cohort, labels, work.load(artifacts.PATIENTS).at_entry(model.biomarkers))
    groups, p_value, gap, tested = separation
    verdict, sentence = judge(
        groups,
        p_value,
        model.admissible,
        follow_up.kappa,
        series.is_ragged,
        spec.fill == "model" and spec.is_on_timeline,
    )
    covers, covers_all_models = _covers(draft)
    times = cohort.times[cohort.observed.rows_of(sample)]
    evidence = Evidence(
        model=model.id,
        verdict=verdict,
        sentence=sentence,
        p_value=p_value,
        distinct_groups=groups,
        gap=gap,
        silhouette=model.silhouette,
        null_silhouettes=null.silhouettes,
        patients=tested,
        covers=covers,
        covers_all_models=covers_all_models,
        stability=Stability(
            jaccard=[finite(each) for each in stability.mean_jaccard(resamples, k)],
            null_jaccard=null.jaccard,
            resamples=len(resamples),
        ),
        follow_up=follow_up,
        agreement=_with_simpler(
            estimator, series.take(sample), times, labels[sample], control.silent()
        ),
    )
    work.save(artifacts.EVIDENCE, evidence)


def _separation(
    work: Work, model: ModelSummary, cohort: Cohort, labels: Ints, control: Control
) -> Separation:
    k, rule = len(model.sizes), work.spec.admissibility
    if k > MOST_CLUSTERS or model.noise > rule.max_noise * len(labels) + 1e-9:
        return Separation([list(range(k))])
    sample = TestedSample.draw(work, model.cohort, cohort, model.view, control)
    smallest = rule.smallest_allowed(k, len(labels)) - 1e-9
    return sample.gaps(labels).distinct_groups(model.sizes, smallest)


def _covers(draft: TrajectoriesResult) -> tuple[str, bool]:
    """What the p-value allows for, and whether that is every model."""
    model, total = draft.model(), len(draft.models)
    if total == 1 and model.searched:
        return "The settings were searched without regard to gaps.", True
    if total == 1:
        return "Only one model was tried.", True
    if draft.described:
        return f"The test does not allow for picking this model from {total:,}.", False
    if draft.spec.select_by != "separation":
        return f"The model was selected from {total:,} without regard to gaps.", False
    group = model.cohort, model.representation
    rivals = [each for each in draft.models if (each.cohort, each.representation) == group]
    if len(rivals) == total:
        return f"The test allows for the search over the {total} models.", True
    return (
        f"The test allows for the search over the {len(rivals)} of {total} models that have this "
        "one's biomarkers and representation."
    ), False


def _with_simpler(
    estimator: Model, series: Series, times: Floats, labels: Ints, control: Control
) -> Agreement:
    """How far the same algorithm finds these clusters in simpler features."""

    def agreement_with(representation: str) -> float | None:
        found = estimator.fit_copy(represent(View(representation), series, times)[0], control)
        return adjusted_rand_score(labels, found.labels_) if isinstance(found, Model) else None

    return Agreement(
        baseline_only=agreement_with("baseline"),
        euclidean=None if series.is_ragged else agreement_with("visits"),
    )
