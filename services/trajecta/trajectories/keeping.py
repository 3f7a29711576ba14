"""What a search leaves behind for the result: its models, and what places new patients."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from trajecta.analysis import Workspace
from trajecta.distance.series import Series
from trajecta.trajectories.cohort import Cohort
from trajecta.trajectories.filling import complete
from trajecta.trajectories.result import TrajectoriesResult, view_name
from trajecta.trajectories.saved import Scaling
from trajecta.trajectories.search import Candidate
from trajecta.trajectories.spec import TrajectoriesSpec, View

Work = Workspace[TrajectoriesSpec]


def fill_cohort(work: Work, index: int, cohort: Cohort) -> tuple[Series, Scaling]:
    """The complete, scaled series. They are saved for the evidence, since filling is slow."""
    series, scaling = complete(cohort.observed, cohort.times, cohort.summary.biomarkers, work.spec)
    if work.spec.evidence:
        work.save(f"series-{index}", series.to_plain())
    return series, scaling


def keep_space(
    work: Work,
    index: int,
    view: View,
    scaling: Scaling,
    feature_scaling: Scaling | None,
    members: Series | None = None,
) -> None:
    """`members` are the references of the models that have no prototypes."""
    kept = {
        "scaling": scaling.model_dump(),
        "feature_scaling": feature_scaling and feature_scaling.model_dump(),
    }
    plain = members.to_plain() if members else {}
    work.save(view_name("space", index, view), kept | plain, keep=True)


def load_scalings(work: Work, index: int, view: View) -> tuple[Scaling, Scaling | None]:
    """Of the values and of the features, as `keep_space` kept them."""
    kept = work.load(view_name("space", index, view))
    features = kept["feature_scaling"]
    return Scaling(**kept["scaling"]), Scaling(**features) if features else None


def load_draft(work: Work) -> TrajectoriesResult:
    """The result as it stood when its model was selected."""
    return TrajectoriesResult.model_validate_json(work.load("draft")["json"]).attach(work.load)


def keep_models(work: Work, index: int, found: Iterable[Candidate], included: int) -> None:
    candidates = sorted(found, key=lambda candidate: candidate.method)
    labels = np.full((len(candidates), included), -1, np.int32)
    silhouettes = np.full(labels.shape, np.nan, np.float32)
    for row, candidate in enumerate(candidates):
        if candidate.fit.labels is not None:
            labels[row], silhouettes[row] = candidate.fit.labels, candidate.silhouettes
    prototypes = [candidate.fit.prototypes for candidate in candidates]
    kept = {
        "rows": [_row(work.spec, candidate, included) for candidate in candidates],
        "labels": labels,
        "silhouettes": silhouettes,
        # Once for each method, whose values of k share it.
        "layouts": [
            each.fit.layout if at == 0 or each.method != candidates[at - 1].method else None
            for at, each in enumerate(candidates)
        ],
        "usual_distances": [candidate.usual_distances for candidate in candidates],
        "prototypes": [each and [part.tolist() for part in each.split()] for each in prototypes],
    }
    work.save(f"models-{index}", kept, keep=True)


def _row(spec: TrajectoriesSpec, candidate: Candidate, included: int) -> dict[str, Any]:
    method, found = spec.methods[candidate.method], candidate.fit
    options = method.model_dump(exclude={"algorithm", "k", "representation", "radius"})
    radius = {"radius": candidate.view.radius} if method.representation == "dtw" else {}
    return {
        "method": candidate.method,
        "representation": method.representation,
        "algorithm": method.algorithm,
        "parameters": radius
        | {k: v for k, v in options.items() if v is not None}
        | found.parameters,
        "k": found.k,
        "sizes": found.sizes,
        "noise": 0 if found.reason else included - sum(found.sizes),
        "silhouette": candidate.silhouette,
        "admissible": candidate.admissible,
        "separated": candidate.separated,
        "reason": found.reason,
    }
