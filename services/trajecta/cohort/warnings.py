"""What a reader must know about the patients and values that were dropped or filled."""

from collections import defaultdict
from collections.abc import Iterator

from trajecta.cohort.options import Preparation
from trajecta.cohort.summary import CohortSummary, ValueCounts
from trajecta.errors import counted

NOTABLE = 0.05  # of the patients or values


def about_cohort(cohort: CohortSummary, spec: Preparation, any_value: bool = False) -> list[str]:
    found = []
    if (excluded := cohort.patients - cohort.included) >= NOTABLE * cohort.patients:
        reasons = reasons_for_exclusion(spec, any_value)
        why = "; ".join(f"{n:,} with {reasons[name]}" for name, n in cohort.excluded.items())
        verb = "is" if excluded == 1 else "are"
        found.append(f"{excluded:,} of {cohort.patients:,} patients {verb} excluded: {why}.")
    how_filled = "from a model of the cohort" if spec.fill == "model" else "by carrying values on"
    # Biomarkers of the same visits often fare alike, which is then said once.
    alike = defaultdict(list)
    for name, counts in cohort.values.items():
        for sentence in _about_values(counts, how_filled):
            alike[sentence].append(name)
    for sentence, names in alike.items():
        subject = names[0] if len(names) == 1 else f"each of {', '.join(names)}"
        found.append(sentence.format(subject))
    return found


def _about_values(counts: ValueCounts, how_filled: str) -> Iterator[str]:
    """Sentences with a place for the biomarker's name."""
    if counts.without_time:
        yield f"With no time, {counted(counts.without_time, 'value')} of {{}} could not be used."
    fates = {
        "are assay limits, taken as the value": counts.censored,
        "are averaged with another at the same time": counts.averaged,
        "have nothing to be divided by": counts.without_divisor,
        "lie outside the timeline and are left out": counts.off_timeline,
        "are left out for one nearer to a point of the timeline": counts.superseded,
    }
    if notable := [f"{n:,} {fate}" for fate, n in fates.items() if n > NOTABLE * counts.read]:
        yield f"Of {counts.read:,} values of {{}}, {'; '.join(notable)}."
    if counts.filled > NOTABLE * (points := counts.filled + counts.used):
        yield (
            f"{counts.filled:,} of {points:,} points of {{}} were not measured and are filled in: "
            f"between visits by a line, and before or after them {how_filled}."
        )


def reasons_for_exclusion(spec: Preparation, any_value: bool) -> dict[str, str]:
    few = (
        "no value"
        if any_value
        else f"fewer than {counted(spec.min_visits, 'value')} of a biomarker"
    )
    on_points = spec.fill == "carry_forward" and spec.is_on_timeline
    return {
        "too_few_visits": few + (" on different points of the timeline" if on_points else ""),
        "visits_outside_timeline": f"{few} in the period of the timeline, but more outside it",
        "missing_covariate": "no value of a covariate of the model",
        "no_variability": "a biomarker that never changes",
        "first_stage_throughout": "the first diagnosis throughout",
        "step_back": "a step back in diagnosis",
        "many_transitions": "more than two changes of diagnosis",
    }
