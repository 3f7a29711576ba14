"""Ranking the models and choosing one."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from trajecta.analyses.trajectories.model_summary import ModelSummary


class Selection(BaseModel):
    """What decided for the selected model."""

    by: Literal["separation", "silhouette", "progression_accuracy", "nothing"] = Field(
        description="`nothing` if it had no rival."
    )
    among: int = Field(description="How many models it was compared with, itself included.")
    by_order: bool = Field(
        description="Whether its biomarkers and representation won by standing first in the spec."
    )


def how_selected(selected: ModelSummary, models: list[ModelSummary], select_by: str) -> Selection:
    rivals = [each for each in models if each.rank and each.admissible == selected.admissible]
    if select_by == "progression_accuracy" and selected.progression_accuracy and len(rivals) > 1:
        return Selection(by="progression_accuracy", among=len(rivals), by_order=False)
    group = selected.cohort, selected.representation
    alike = [each for each in rivals if (each.cohort, each.representation) == group]
    by: Any = "separation" if selected.separated and selected.admissible else "silhouette"
    return Selection(
        by=by if len(alike) > 1 else "nothing", among=len(alike), by_order=len(alike) < len(rivals)
    )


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
