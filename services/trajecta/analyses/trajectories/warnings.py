"""What a reader of the result must know about the selection."""

from trajecta.analyses.trajectories.model_summary import ModelSummary
from trajecta.analyses.trajectories.spec import TrajectoriesSpec
from trajecta.cohort.summary import CohortSummary

MUCH = 0.2  # of the values


def about_selection(
    spec: TrajectoriesSpec,
    models: list[ModelSummary],
    selected: ModelSummary | None,
    cohort: CohortSummary,
) -> list[str]:
    found = []
    if selected is None:
        found.append("No model has two clusters, so none is selected.")
    elif not selected.admissible:
        faults = _faults(spec, selected, cohort)
        found.append(f"No model is admissible. In {selected.id}, the best, {faults}.")
    elif finer := [
        model
        for model in models
        if (model.cohort, model.representation) == (selected.cohort, selected.representation)
        and model.separated
        and len(model.sizes) > len(selected.sizes)
    ]:
        found.append(
            f"Gaps separate all {len(finer[-1].sizes)} clusters of {finer[-1].id}, but it is not "
            f"admissible: {_faults(spec, finer[-1], cohort)}. See `admissibility`."
        )
    if failed := [model for model in models if model.reason]:
        found.append(
            f"{len(failed)} of {len(models)} models could not be fitted; see their reason."
        )
    return found + _about_samples(spec, selected, cohort)


def about_model(spec: TrajectoriesSpec, model: ModelSummary, cohort: CohortSummary) -> list[str]:
    """For one that was not selected."""
    found = _about_samples(spec, model, cohort)
    if model.rank and not model.admissible:
        found.insert(0, f"This model is not admissible: {_faults(spec, model, cohort)}.")
    return found


def _about_samples(
    spec: TrajectoriesSpec, selected: ModelSummary | None, cohort: CohortSummary
) -> list[str]:
    found = []
    if (sampling := cohort.sampling) and (selected is None or selected.from_samples(spec)):
        found.append(
            f"The clusters come from the best of {sampling.samples} samples of {sampling.size:,} "
            f"patients, and all {cohort.included:,} were given the nearest. Silhouettes are those "
            "of one more sample."
        )
    elif selected and selected.silhouette_sample:
        found.append(
            f"All {cohort.included:,} patients were clustered. Silhouettes are those of a sample "
            f"of {selected.silhouette_sample:,}."
        )
    return found


def about_irregular_visits(spec: TrajectoriesSpec, cohort: CohortSummary) -> list[str]:
    """Where series stand badly for the visits, another analysis suits better."""
    counts = cohort.values.values()
    is_filled = any(each.filled > MUCH * (each.filled + each.used) for each in counts)
    is_left_out = any(each.used < (1 - MUCH) * (each.read - each.averaged) for each in counts)
    if spec.columns is None or not (is_filled or is_left_out or not spec.is_on_timeline):
        return []
    return [
        "For irregular or incomplete follow-up, consider the analysis latent_classes. It takes "
        "each visit at its own time, fills nothing in, and keeps patients with a single visit."
    ]


def _faults(spec: TrajectoriesSpec, model: ModelSummary, cohort: CohortSummary) -> str:
    least = spec.admissibility.smallest_allowed(len(model.sizes), cohort.included)
    faults = [
        f"cluster {cluster} has only {size} of {cohort.included} patients"
        for cluster, size in enumerate(model.sizes)
        if size < least
    ][:10]
    if model.noise > spec.admissibility.max_noise * cohort.included:
        faults.append(f"it leaves {model.noise:,} of {cohort.included:,} patients as noise")
    return ", ".join(faults)
