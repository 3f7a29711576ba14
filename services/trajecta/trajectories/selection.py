"""Ranking the models and choosing one."""

from trajecta.trajectories.result import CohortSummary, Model
from trajecta.trajectories.spec import TrajectoriesSpec


def rank(models: list[Model], select_by: str) -> Model | None:
    """Set `rank` and `best` on the models with two clusters or more, and return the first.

    Silhouettes of different biomarkers or representations cannot be compared, so by silhouette
    those groups keep the order of the spec.
    """
    groups: dict[tuple[int, str], int] = {}
    for model in models:
        groups.setdefault((model.cohort, model.representation), len(groups))

    def merit(model: Model) -> tuple[bool, float, int, float]:
        accuracy = model.progression_accuracy if select_by == "progression_accuracy" else 0
        group = groups[model.cohort, model.representation]
        return not model.admissible, -(accuracy or 0), group, -(model.silhouette or 0)

    ranked = sorted((model for model in models if model.silhouette is not None), key=merit)
    seen = set()
    for place, model in enumerate(ranked, start=1):
        model.rank, model.best = place, (model.cohort, model.representation) not in seen
        seen.add((model.cohort, model.representation))
    return ranked[0] if ranked else None


def warnings(
    spec: TrajectoriesSpec, models: list[Model], selected: Model | None, cohort: CohortSummary
) -> list[str]:
    found = []
    if selected is None:
        found.append("No model has two clusters, so none is selected.")
    elif not selected.admissible:
        least = spec.admissibility.smallest_allowed(len(selected.sizes), cohort.included)
        faults = [
            f"cluster {cluster} has only {size} of {cohort.included} patients"
            for cluster, size in enumerate(selected.sizes)
            if size < least
        ][:10]
        if selected.noise > spec.admissibility.max_noise * cohort.included:
            faults.append(f"{selected.noise} of {cohort.included} patients are noise")
        found.append(f"No model is admissible. In {selected.id}, the best, {', '.join(faults)}.")
    if failed := [model for model in models if model.reason]:
        found.append(
            f"{len(failed)} of {len(models)} models could not be fitted; see their reason."
        )
    if sampling := cohort.sampling:
        found.append(
            f"The clusters come from the best of {sampling.samples} samples of {sampling.size:,} "
            f"patients, and all {cohort.included:,} were given the nearest. Silhouettes are those "
            "of one more sample."
        )
    if cohort.included < cohort.patients / 2:
        found.append(f"Only {cohort.included} of {cohort.patients} patients are included.")
    for name, counts in cohort.values.items():
        if counts.without_time:
            found.append(f"{counts.without_time} values of {name} have no time and are left out.")
    return found
