"""Numbers and lists as a reader expects them."""

from collections.abc import Iterable

VERDICTS = {
    "no_evidence": "no evidence of distinct groups",
    "confounded": "confounded by follow-up",
}
TESTS = {
    "welch_t": "Welch’s t-test",
    "welch_anova": "Welch’s analysis of variance",
    "anova": "analysis of variance",
    "chi_square": "the chi-square test",
    "fisher_exact": "Fisher’s exact test",
    "fisher_monte_carlo": "Fisher’s test by simulation",
}


def number(value: float) -> str:
    """Three digits, or all those before the point."""
    return f"{value:z.0f}" if 999.5 <= abs(value) < 1e9 else f"{value:z.3g}"


def percent(share: float) -> str:
    """Never 0% or 100% for what is not."""
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


def p_number(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.2g}"


def listed(items: Iterable[object], most: int = 100) -> str:
    """Such as "a, b and c"."""
    names = list(map(str, items))
    if len(names) > most:
        names[most:] = [f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def spoken(name: str) -> str:
    """One of our own names, such as min_samples."""
    return name.replace("_", " ")


def capital(words: str) -> str:
    return words[:1].upper() + words[1:]


def settings(options: dict[str, object]) -> str:
    def said(value: object) -> str:
        if isinstance(value, bool) or value is None:
            return {True: "yes", False: "no", None: "none"}[value]
        return number(value) if isinstance(value, float) else spoken(str(value))

    return ", ".join(f"{spoken(name)} {said(value)}" for name, value in options.items())


def verdict(name: str, sentence: str) -> str:
    return f"Verdict: {VERDICTS.get(name, name)}. {sentence}"
