"""From the figures to a verdict and a sentence."""

from collections.abc import Sequence

from trajecta.trajectories.evidence.result import Verdict

LEVEL = 0.05
MOST_DRAWS = 99
CLEAR_AFTER = 39  # draws, if none of them was as good
# Where series differ in length, length enters the distance itself, so less is suspicious.
CONFOUNDING_KAPPA, CONFOUNDING_KAPPA_RAGGED = 0.5, 0.3


def as_good(observed: float | None, draws: Sequence[float | None]) -> int:
    """None stands for a search that found nothing admissible, which is the worst outcome."""
    return sum(observed is None or (d is not None and d >= observed - 1e-9) for d in draws)


def p_value(observed: float | None, draws: Sequence[float | None]) -> float:
    return (as_good(observed, draws) + 1) / (len(draws) + 1)


def is_settled(observed: float | None, draws: Sequence[float | None]) -> bool:
    count = as_good(observed, draws)
    hopeless = (count + 1) / (MOST_DRAWS + 1) > LEVEL
    return hopeless or len(draws) >= (MOST_DRAWS if count else CLEAR_AFTER)


def judge(
    k: int, observed: float | None, draws: Sequence[float | None], kappa: float, ragged: bool
) -> tuple[Verdict, str]:
    p, groups = p_value(observed, draws), f"These {k} groups"
    if kappa >= (CONFOUNDING_KAPPA_RAGGED if ragged else CONFOUNDING_KAPPA):
        return "confounded", (
            f"{groups} can largely be told from how often and how long patients were seen, so "
            "they may reflect follow-up rather than the measurements."
        )
    if observed is None:
        return "no_evidence", (
            f"{groups} are too small or leave out too many patients to count as evidence of "
            "distinct kinds of patient."
        )
    if p <= LEVEL:
        return "supported", (
            f"{groups} are more clearly separated than would be expected if all patients came "
            f"from one continuous population (p = {p:.2g})."
        )
    return "no_evidence", (
        f"{groups} are no more clearly separated than slices of one continuous population would "
        f"be (p = {p:.2g}), so they should not be read as distinct kinds of patient."
    )
