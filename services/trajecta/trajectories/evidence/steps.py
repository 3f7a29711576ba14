"""The step that weighs the evidence for the selected model."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from trajecta.analysis import Workspace
from trajecta.arrays import Floats, Ints
from trajecta.clustering.contract import Space
from trajecta.clustering.fitting import fit
from trajecta.control import Control
from trajecta.distance.series import Series
from trajecta.evaluation.silhouette import mean_silhouettes, silhouette_samples
from trajecta.schema import finite
from trajecta.trajectories.cohort import Cohort
from trajecta.trajectories.evidence import stability
from trajecta.trajectories.evidence.audit import audit
from trajecta.trajectories.evidence.gaps import MOST_CLUSTERS
from trajecta.trajectories.evidence.result import Agreement, DecidingGap, Evidence, Stability
from trajecta.trajectories.evidence.separation import TestedSample, sample_of
from trajecta.trajectories.evidence.verdict import judge
from trajecta.trajectories.keeping import load_draft, load_scalings
from trajecta.trajectories.representations import represent
from trajecta.trajectories.result import Model, TrajectoriesResult
from trajecta.trajectories.spec import Method, TrajectoriesSpec, View

Work = Workspace[TrajectoriesSpec]

RESAMPLED_PATIENTS, RESAMPLED_CELLS = 500, 1e9
RESAMPLES, NULL_RESAMPLES, NULL_COHORTS = 20, 5, 4
BINS = np.linspace(-1, 2, 31)  # on the axis between two groups


class Separation(NamedTuple):
    groups: list[list[int]]
    p_value: float = 1.0
    gap: DecidingGap | None = None  # None if nothing could be tested
    patients: int = 0


def examine(work: Work) -> None:
    spec, control, draft = work.spec, work.control, load_draft(work)
    model = draft.model()
    cohort = Cohort.from_plain(work.load(f"cohort-{model.cohort}"))
    labels = draft.included_labels(model)
    separation = _separation(work, model, cohort, labels, control.between(0, 0.2))

    _, feature_scaling = load_scalings(work, model.cohort, model.view)
    series = Series(**work.load(f"series-{model.cohort}"))
    everyone, _ = represent(model.view, series, cohort.times, feature_scaling)
    rng = np.random.default_rng([spec.seed, 2])
    sample = sample_of(cohort, model.view, RESAMPLED_PATIENTS, RESAMPLED_CELLS, rng)
    space, again = everyone.take(sample), _Reclustering(spec, model, rng)
    resamples = again.resample(space, labels[sample], RESAMPLES, control.between(0.2, 0.5))
    shares = stability.agreement(
        everyone, labels, space.items, resamples, control.between(0.5, 0.6)
    )
    work.save("agreement", shares, keep=True)
    null_silhouettes, null_jaccard = again.without_clusters(space, control.between(0.6, 0.9))

    patients = work.load("patients")
    first_values = patients["first_values"][model.biomarkers].add_prefix("first ")
    follow_up = audit(cohort, labels, pd.concat([first_values, patients.get("covariates")], axis=1))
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
        null_silhouettes=null_silhouettes,
        patients=tested,
        covers=covers,
        covers_all_models=covers_all_models,
        stability=Stability(
            jaccard=[finite(each) for each in stability.mean_jaccard(resamples, len(model.sizes))],
            null_jaccard=null_jaccard,
            resamples=len(resamples),
        ),
        follow_up=follow_up,
        agreement=again.more_simply(series.take(sample), times, labels[sample], control.silent()),
    )
    work.save("evidence", evidence.model_dump())


def _separation(
    work: Work, model: Model, cohort: Cohort, labels: Ints, control: Control
) -> Separation:
    k, rule = len(model.sizes), work.spec.admissibility
    if k > MOST_CLUSTERS or model.noise > rule.max_noise * len(labels) + 1e-9:
        return Separation([list(range(k))])
    sample = TestedSample.draw(work, model.cohort, cohort, model.view, control)
    smallest = rule.smallest_allowed(k, len(labels)) - 1e-9
    groups, gap = sample.gaps(labels).distinct_groups(model.sizes, smallest)
    shown = gap.positions and DecidingGap(
        between=[list(group) for group in gap.between],
        positions=((BINS[:-1] + BINS[1:]) / 2).round(2).tolist(),
        counts=[np.histogram(side, BINS)[0].tolist() for side in gap.positions],
        is_bridged=gap.is_bridged,
    )
    return Separation([list(group) for group in groups], gap.p_value, shown, len(sample.members))


def _covers(draft: TrajectoriesResult) -> tuple[str, bool]:
    """What the p-value allows for, and whether that is every model."""
    model, total = draft.model(), len(draft.models)
    if total == 1:
        return "Only one model was tried.", True
    if draft.spec.select_by != "separation":
        return f"The model was selected from {total} without regard to gaps.", False
    group = model.cohort, model.representation
    rivals = [each for each in draft.models if (each.cohort, each.representation) == group]
    if len(rivals) == total:
        return f"The test allows for the search over all {total} models.", True
    algorithms = ", ".join(dict.fromkeys(rival.algorithm for rival in rivals))
    return (
        f"The test allows for the search over {len(rivals)} of the {total} models: {algorithms} "
        f"on {model.representation} of {' + '.join(model.biomarkers)}, the first in the spec."
    ), False


@dataclass
class _Reclustering:
    """The selected model's method, on other patients or other features."""

    spec: TrajectoriesSpec
    model: Model
    rng: np.random.Generator

    def labels(self, space: Space, method: Method, control: Control) -> Ints | None:
        return fit(space, method, self.spec.seed, self.spec.admissibility, control)[0].labels

    def resample(
        self, space: Space, labels: Ints, count: int, control: Control
    ) -> list[stability.Resample]:
        method, rule = self.model.as_method(self.spec), self.spec.admissibility
        k = max(len(self.model.sizes), labels.max() + 1)
        return stability.resample(space, labels, k, method, rule, count, self.rng, control)

    def without_clusters(
        self, space: Space, control: Control
    ) -> tuple[list[float | None], float | None]:
        """The silhouette in each of some cohorts without clusters, and the mean Jaccard index."""
        silhouettes: list[float | None] = []
        jaccards: list[float] = []
        for index in range(NULL_COHORTS):
            null = stability.without_clusters(space, self.rng)
            labels = self.labels(null, self.model.as_method(self.spec), control.silent())
            if labels is None or labels.max() < 1:
                silhouettes.append(None)
                continue
            samples = silhouette_samples(null.distances(control), [labels], control.silent())
            silhouettes.append(finite(mean_silhouettes(samples)[0]))
            piece = control.piece(index, NULL_COHORTS)
            for resample in self.resample(null, labels, NULL_RESAMPLES, piece):
                jaccards.extend(resample.jaccard)
        return silhouettes, finite(pd.Series(jaccards, dtype=float).mean())

    def more_simply(
        self, series: Series, times: Floats, labels: Ints, control: Control
    ) -> Agreement:
        method = self.model.as_method(self.spec)
        method = method if method.ks else Method(k=min(len(self.model.sizes), 100))

        def agreement_with(representation: str) -> float | None:
            found = self.labels(represent(View(representation), series, times)[0], method, control)
            return None if found is None else adjusted_rand_score(labels, found)

        return Agreement(
            baseline_only=agreement_with("baseline"),
            euclidean=None if series.is_ragged else agreement_with("visits"),
        )
