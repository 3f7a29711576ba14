"""Checking every sentence of a report's finding and methods against its result.

A sentence that no check knows fails, so a new one needs a check beside its analysis's test.
"""

import re

import numpy as np

from tests.reports import Page
from trajecta.report.glossary import TERMS

N = r"([<>]?-?[\d,]*\.?\d+(?:e[-+]\d+)?%?)"
P = r"p ([=<] [\d.e-]+)"
AT = rf"(?:\w+ )?{N}(?: years?| months?)?"
GROUP, GROUPS = "(?:cluster|class)", "(?:clusters|classes)"
CHECKS = []


def claim(pattern):
    return lambda check: CHECKS.append((re.compile(pattern), check))


def says(text, value):
    """Whether the text is that value, to the digits that it shows."""
    if text[0] in "<>":
        limit = float(text.strip("<> %")) / (100 if "%" in text else 1)
        return value < limit if text[0] == "<" else value > limit
    shown = text.strip("= %").replace(",", "")
    digits, _, power = shown.partition("e")
    step = 10.0 ** (int(power or 0) - len(digits.partition(".")[2]))
    return abs(float(shown) - value * (100 if "%" in text else 1)) <= 0.51 * step


def all_say(texts, values):
    return len(texts) == len(values) and all(map(says, texts, values, strict=True))


def numbers(text):
    return re.findall(rf"(?<![\w.]){N}", text)


def add(checks):
    for pattern, check in checks.items():
        claim(pattern)(check)


add({
    rf"The analysis used Trajecta (\S+) with seed {N}\. It was installed with (.*)\.": lambda r, own, seed, rest: (
        own == r.versions["trajecta"] and says(seed, r.spec.seed) and f"numpy {np.__version__}" in rest),
})  # fmt: skip


def recorded_sentences(result):
    """Those that a step wrote itself, as it came to its verdict."""
    found = [
        each.evidence
        for each in getattr(result, "states", [result])
        if getattr(each, "evidence", None)
    ]
    names = {"supported": "supported", "confounded": "confounded by follow-up"}
    none = "no evidence" if hasattr(result, "states") else "no evidence of distinct groups"
    said = [f"Verdict: {names.get(each.verdict, none)}. {each.sentence}" for each in found]
    said += [each.covers for each in found if hasattr(each, "covers")]
    return said + ([result.origin.verdict or ""] if result.analysis == "assign" else [])


def check(result, model=None):
    page, result = Page(result.report(model)), result.about(model)
    for paragraph in page.finding + page.methods:
        for sentence in recorded_sentences(result):
            paragraph = paragraph.replace(sentence, "")
        while paragraph := paragraph.strip():
            found = [
                (match, holds) for pattern, holds in CHECKS if (match := pattern.match(paragraph))
            ]
            assert found, f"nothing checks: {paragraph}"
            match, holds = found[0]
            assert holds(result, *match.groups()), f"untrue: {match[0]}"
            paragraph = paragraph[match.end() :]

    text = "\n".join(page.texts)
    ugly = r"\b(nan|inf|None|NaN)\b(?! was| were)|-0\.0+\b(?!\d)|\d\.\d{9}|(?<![\d,.])1 (patients|people|values|events|samples|classes)|welch|_(t|anova|square|d|rho)\b"
    assert not re.search(ugly, text), re.search(f".*({ugly}).*", text)[0]
    for word, (pattern, _) in TERMS.items():
        first = next(
            (at for at, block in enumerate(page.blocks) if pattern.search(block.text)), None
        )
        explained = [at for at, block in enumerate(page.blocks) if word in block.terms]
        assert first is None or explained in ([first], *([at] for at in range(first))), word
    return " ".join(page.finding + page.methods)
