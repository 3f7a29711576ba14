"""From the figures to a verdict and a sentence."""

from trajecta.evidence.result import Verdict
from trajecta.schema import p_text

# Where series differ in length, length enters the distance itself, so less is suspicious.
CONFOUNDING_KAPPA, CONFOUNDING_KAPPA_RAGGED = 0.5, 0.3


def judge(
    groups: list[list[int]],
    p_value: float,
    admissible: bool,
    kappa: float,
    ragged: bool,
    allows_for_dropout: bool,
    kind: str = "clusters",
) -> tuple[Verdict, str]:
    """`groups` lists the clusters that no gap separates.

    A sick group does leave sooner. That explains a gap only where the way of filling makes one.
    """
    k = sum(map(len, groups))
    p = f" ({p_text(p_value)})" if p_value < 1 else ""  # or else no test was made
    follow_visits = kappa >= (CONFOUNDING_KAPPA_RAGGED if ragged else CONFOUNDING_KAPPA)
    if follow_visits and (len(groups) == 1 or not allows_for_dropout):
        return "confounded", (
            f"These {k} {kind} can largely be told from how often and how long patients were "
            "seen, so they may reflect follow-up rather than the measurements."
            + (" No clear gap separates them." if len(groups) == 1 else "")
        )
    also = " They also differ much in how long patients were seen." if follow_visits else ""
    if len(groups) == 1 and not admissible:
        return "no_evidence", (
            f"These {k} {kind} are too small or leave out too many patients to count as evidence "
            "of distinct kinds of patient."
        )
    if len(groups) == 1:
        return "no_evidence", (
            f"No clear gap separates these {k} {kind}{p}. They may be slices of one "
            "continuous population, and should not be read as distinct kinds of patient."
        )
    if len(groups) == k:
        return "supported", (
            f"These {k} {kind} are distinct groups: fewer patients lie between them than would "
            f"in one continuous population{p}.{also}"
        )
    listed = "; ".join(" + ".join(map(str, group)) for group in groups)
    return "supported", (
        f"These {k} {kind} form {len(groups)} distinct groups, with gaps between them{p}: "
        f"{kind} {listed}. No clear gap separates the {kind} within a group.{also}"
    )
