"""Ranking the models and choosing one."""

from trajecta.analyses.trajectories.model_summary import ModelSummary


def rank(models: list[ModelSummary], select_by: str) -> ModelSummary | None:
    """Set `rank` and `best` on the models with two clusters or more, and return the first.

    Gaps and silhouettes of different biomarkers or representations cannot be compared, so those
    groups keep the order of the spec. Within one, the most clusters that gaps separate come first.
    """
    groups: dict[tuple[int, str], int] = {}
    for model in models:
        groups.setdefault((model.cohort, model.representation), len(groups))

    def merit(model: ModelSummary) -> tuple[bool, float, int, int, float]:
        accuracy = model.progression_accuracy if select_by == "progression_accuracy" else 0
        group = groups[model.cohort, model.representation]
        separated = len(model.sizes) if model.separated and model.admissible else 0
        return not model.admissible, -(accuracy or 0), group, -separated, -(model.silhouette or 0)

    ranked = sorted((model for model in models if model.silhouette is not None), key=merit)
    seen = set()
    for place, model in enumerate(ranked, start=1):
        model.rank, model.best = place, (model.cohort, model.representation) not in seen
        seen.add((model.cohort, model.representation))
    return ranked[0] if ranked else None
