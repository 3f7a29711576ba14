"""The evidence as steps: plan, then draws in batches beside the examination, then the verdict."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from trajecta.analysis import Result, Split, Step, Workspace
from trajecta.arrays import Floats, Ints
from trajecta.clustering.contract import Space
from trajecta.clustering.fitting import fit
from trajecta.control import Control
from trajecta.distance.dtw import pair_cost
from trajecta.distance.series import Series
from trajecta.evaluation.silhouette import mean_silhouettes, silhouette_samples
from trajecta.schema import finite
from trajecta.trajectories.cohort import Cohort
from trajecta.trajectories.evidence import SHARE, stability, verdict
from trajecta.trajectories.evidence.audit import audit
from trajecta.trajectories.evidence.null import NullModel, draw, fit_null
from trajecta.trajectories.evidence.result import Agreement, Evidence, Stability
from trajecta.trajectories.filling import complete
from trajecta.trajectories.representations import represent
from trajecta.trajectories.result import Model, TrajectoriesResult
from trajecta.trajectories.search import search
from trajecta.trajectories.spec import Method, TrajectoriesSpec, View

Work = Workspace[TrajectoriesSpec]

MOST_PATIENTS, FEWEST_PATIENTS = 500, 60
MOST_CELLS = 1e9  # of DTW in one draw
MOST_MODELS = 60  # in the search that each draw repeats
SMALL_WORK = 1.2e8  # up to here, all draws are made even when the verdict is settled sooner
RESAMPLES, NULL_RESAMPLES, NULL_COHORTS = 20, 5, 4
ROUNDS = (20, verdict.CLEAR_AFTER, 69, verdict.MOST_DRAWS)


@dataclass
class Trial:
    """What the draws need: the tested patients, the search to repeat, and the chosen model."""

    spec: TrajectoriesSpec
    model: Model
    methods: list[Method]
    observed: Series
    times: Floats
    labels: Ints

    @classmethod
    def load(cls, work: Work) -> "Trial":
        plain = work.load("trial")
        methods = [Method(**method) for method in plain["methods"]]
        observed = Series(plain["observed"], plain["offsets"])
        return cls(
            work.spec, Model(**plain["model"]), methods, observed, plain["times"], plain["labels"]
        )

    @property
    def logged(self) -> Any:
        return np.array([name in self.spec.transform for name in self.model.biomarkers])

    def series(self, observed: Series) -> Series:
        return complete(observed, self.times, self.model.biomarkers, self.spec)[0]

    def space(self, series: Series, view: View, _: Control | None = None) -> Space:
        return represent(view, series, self.times)[0]

    def resample(self, space: Space, labels: Ints, count: int, control: Control) -> Any:
        rng, k = np.random.default_rng([self.spec.seed, 2]), len(self.model.sizes)
        method, rule = self.model.as_method(self.spec), self.spec.admissibility
        k = max(k, labels.max() + 1)
        return stability.resample(space, labels, k, method, rule, count, rng, control)


def plan(work: Work, draft: TrajectoriesResult, cohort: Cohort, labels: Ints) -> Split:
    spec, model = work.spec, draft.model()
    rivals = [
        m
        for m in draft.models
        if (m.cohort, m.representation) == (model.cohort, model.representation)
    ]
    if len(rivals) > MOST_MODELS:
        rivals = [rival for rival in rivals if rival.method == model.method]
    methods = [spec.methods[index] for index in sorted({rival.method for rival in rivals})]

    rng, n = np.random.default_rng([spec.seed, 1]), len(labels)
    cells = pair_cost(cohort.observed, model.view.radius if model.representation == "dtw" else 0)
    size = min(n, int(np.clip(np.sqrt(2 * MOST_CELLS / cells), FEWEST_PATIENTS, MOST_PATIENTS)))
    sample = np.sort(rng.choice(n, size, replace=False))
    observed, times = cohort.observed.take(sample), cohort.times[cohort.observed.rows_of(sample)]
    trial = Trial(spec, model, methods, observed, times, labels[sample])
    plain = {"observed": observed.values, "offsets": observed.offsets, "times": times}
    plain |= {"labels": trial.labels, "sample": sample}
    work.save(
        "trial", plain | {"model": model.model_dump(), "methods": [m.model_dump() for m in methods]}
    )
    work.save("null", vars(fit_null(observed, trial.logged, rng)))
    covers = {
        "covers": _covers(draft, rivals),
        "covers_all_models": len(rivals) == len(draft.models),
    }
    work.save("draft", {"json": draft.model_dump_json(), **covers})

    is_small = size**2 * (cells + 300 * max(len(rivals), 2)) <= SMALL_WORK
    first = _round([], verdict.MOST_DRAWS if is_small else ROUNDS[0])
    return replace(first, parts=[Step.of(examine, "checking stability", SHARE / 4), *first.parts])


def _covers(draft: TrajectoriesResult, rivals: list[Model]) -> str:
    if len(rivals) == len(draft.models):
        return f"Each draw repeats the whole search over {len(rivals)} models."
    algorithms = ", ".join(dict.fromkeys(rival.algorithm for rival in rivals))
    return (
        f"Each draw repeats the search over {len(rivals)} of the {len(draft.models)} models: "
        f"{algorithms} on {rivals[0].representation} of {' + '.join(rivals[0].biomarkers)}, "
        f"between {rivals[0].id} and {rivals[-1].id}. The p-value does not allow for the others."
    )


def _round(made: list[int], total: int) -> Split:
    """`made` lists where the earlier batches end."""
    start = made[-1] if made else 0
    stops = np.linspace(start, total, 5 if total - start > 50 else 3).astype(int).tolist()[1:]
    share = 0.75 * SHARE * (total - start) / len(stops) / verdict.MOST_DRAWS
    parts = [
        Step.of(draw_batch, "drawing cohorts without clusters", share, start=a, stop=b)
        for a, b in zip([start, *stops], stops, strict=False)
    ]
    return Split(parts, Step.of(conclude, "weighing the evidence", 0, made=made + stops))


def draw_batch(work: Work, start: int, stop: int) -> None:
    trial, null, spec = Trial.load(work), NullModel(**work.load("null")), work.spec
    alone = replace(work.control.silent(), threads=1)

    def one(index: int) -> tuple[float | None, float | None]:
        rng = np.random.default_rng([spec.seed, 3, index])
        series = trial.series(draw(null, trial.observed, trial.logged, rng))
        space_of = partial(trial.space, series)
        found = list(search(series, trial.methods, space_of, spec.admissibility, spec.seed, alone))
        best = max((each.silhouette or 0 for each in found if each.admissible), default=None)
        return best, _null_jaccard(trial, series, alone) if index < NULL_COHORTS else None

    silhouettes, jaccards = zip(*work.control.map(one, range(start, stop)), strict=True)
    work.save(
        f"draws-{stop}",
        {"silhouettes": np.array(silhouettes, float), "jaccards": np.array(jaccards, float)},
    )


def _null_jaccard(trial: Trial, series: Series, control: Control) -> float | None:
    space, spec = trial.space(series, trial.model.view), trial.spec
    (found,) = fit(space, trial.model.as_method(spec), spec.seed, spec.admissibility, control)
    if found.labels is None or len(found.sizes) < 2:
        return None
    resamples = trial.resample(space, found.labels, NULL_RESAMPLES, control)
    jaccards = np.concatenate([[], *(each.jaccard for each in resamples)])
    return finite(pd.Series(jaccards).mean())


def examine(work: Work) -> None:
    """Everything that is measured on the real cohort."""
    trial, spec, control = Trial.load(work), work.spec, work.control
    model, sample = trial.model, work.load("trial")["sample"]
    cohort, labels = Cohort.from_plain(work.load(f"cohort-{model.cohort}")), work.load("selected")
    series, _ = complete(cohort.observed, cohort.times, model.biomarkers, spec)
    everyone = represent(model.view, series, cohort.times)[0]
    space = everyone.take(sample)
    samples = silhouette_samples(
        space.distances(control.between(0, 0.2)), [trial.labels], control.silent()
    )
    resamples = trial.resample(space, trial.labels, RESAMPLES, control.between(0.2, 0.7))
    shares = stability.agreement(
        everyone, labels, space.items, resamples, control.between(0.7, 0.9)
    )
    work.save("agreement", shares, keep=True)

    def agreement_with(representation: str) -> float | None:
        if representation == "visits" and series.is_ragged:
            return None
        method = model.as_method(spec)
        method = method if method.ks else Method(k=min(len(model.sizes), 100))
        simpler = trial.space(series.take(sample), View(representation))
        (found,) = fit(simpler, method, spec.seed, spec.admissibility, control.silent())
        return None if found.labels is None else adjusted_rand_score(trial.labels, found.labels)

    patients = work.load("patients")
    first_values = patients["first_values"][model.biomarkers].add_prefix("first ")
    at_entry = pd.concat([first_values, patients.get("covariates")], axis=1)
    examined = {
        "silhouette": finite(mean_silhouettes(samples)[0]),
        "patients": len(sample),
        "ragged": series.is_ragged,
        "jaccard": [finite(each) for each in stability.mean_jaccard(resamples, len(model.sizes))],
        "resamples": len(resamples),
        "follow_up": audit(cohort, labels, at_entry).model_dump(),
        "agreement": {
            "baseline_only": agreement_with("baseline"),
            "euclidean": agreement_with("visits"),
        },
    }
    work.save("examined", examined)


def conclude(work: Work, made: list[int]) -> Split | Result:
    draft, examined = work.load("draft"), work.load("examined")
    result = TrajectoriesResult.model_validate_json(draft["json"])
    model, batches = result.model(), [work.load(f"draws-{stop}") for stop in made]
    draws = [finite(value) for batch in batches for value in batch["silhouettes"]]
    observed = examined["silhouette"] if model.admissible else None
    if not verdict.is_settled(observed, draws):
        return _round(made, next(total for total in ROUNDS if total > len(draws)))
    outcome, sentence = verdict.judge(
        len(model.sizes), observed, draws, examined["follow_up"]["kappa"], examined["ragged"]
    )
    null_jaccard = pd.Series(np.concatenate([batch["jaccards"] for batch in batches])).mean()
    result.evidence = Evidence(
        model=model.id,
        verdict=outcome,
        sentence=sentence,
        p_value=verdict.p_value(observed, draws),
        silhouette=examined["silhouette"],
        null_silhouettes=draws,
        patients=examined["patients"],
        covers=draft["covers"],
        covers_all_models=draft["covers_all_models"],
        stability=Stability(
            jaccard=examined["jaccard"],
            null_jaccard=finite(null_jaccard),
            resamples=examined["resamples"],
        ),
        follow_up=examined["follow_up"],
        agreement=Agreement(**examined["agreement"]),
    )
    return result
