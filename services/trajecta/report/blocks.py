"""What a report is made of, whether it becomes a page or a Word file."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from trajecta.analysis import Result
from trajecta.report.figures import Figure
from trajecta.report.glossary import Explainer
from trajecta.report.words import capital, listed, number, p_number, spoken

TITLES = {
    "aic": "AIC",
    "auc": "AUC",
    "bic": "BIC",
    "id": "Model",
    "k": "k",
    "se": "SE",
    "low": "95% from",
    "high": "to",
    "p_value": "p",
    "p_holm": "p (Holm)",
    "p_adjusted": "p (corrected)",
    "bootstrap_p_value": "p (bootstrap)",
    "progression_p_value": "p (progression)",
}


@dataclass
class Table:
    """Columns called "p" or "p (…)" hold p-values."""

    title: str
    frame: pd.DataFrame
    note: str = ""
    terms: dict[str, str] = field(default_factory=dict)  # that first appear here

    @classmethod
    def of(cls, title: str, frame: pd.DataFrame, note: str = "", **titles: str) -> Self:
        """From a table of a result: with its columns in words, and without the empty ones."""
        names = TITLES | titles
        frame = frame.dropna(axis="columns", how="all")
        return cls(title, frame.rename(columns=lambda n: names.get(n, capital(spoken(n)))), note)

    @property
    def columns(self) -> list[str]:
        return list(map(str, self.frame.columns))

    def rows(self, most: int) -> list[list[str]]:
        are_p = [name == "p" or name.startswith("p (") for name in self.columns]
        shown = self.frame[:most].itertuples(index=False)
        return [list(map(_cell, row, are_p, strict=True)) for row in shown]

    def words(self) -> list[str]:
        texts = self.frame[:100].select_dtypes(["str", "object"]).to_numpy().ravel()
        return [
            self.title,
            *self.columns,
            *(each for each in texts if isinstance(each, str)),
            self.note,
        ]


def _cell(value: Any, is_p: bool) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        return (p_number if is_p else number)(float(value))
    return f"{value:,}" if isinstance(value, int | np.integer) else str(value)


Blocks = list[Figure | Table]


@dataclass
class Report:
    """`finding` is a few plain sentences; `sections` maps headings to what stands under them."""

    title: str
    finding: list[str]
    sections: dict[str, Blocks]
    methods: list[str]  # paragraphs
    verdict: str | None = None
    about: dict[str, str] = field(default_factory=dict)  # such as the model or the control group

    # From `completed`.
    warnings: list[str] = field(default_factory=list)
    finding_terms: dict[str, str] = field(default_factory=dict)
    methods_terms: dict[str, str] = field(default_factory=dict)
    sources: Blocks = field(default_factory=list)

    def completed(self, result: Result) -> Self:
        """With what every report has: its origin, its warnings, and its terms explained."""
        spec, (own, *libraries) = result.spec, map(" ".join, result.versions.items())
        origin = {"Job": spec.name, "Data": listed(result.file_names)}
        self.about = {name: value for name, value in origin.items() if value} | self.about
        self.sections = {heading: blocks for heading, blocks in self.sections.items() if blocks}
        self.methods = [each for each in self.methods if each]
        self.methods.append(
            f"The analysis used {capital(own)} with seed {spec.seed}. It was installed with {listed(libraries)}."
        )
        self.warnings = result.warnings
        given = spec.model_dump(mode="json", exclude_defaults=True, exclude={"dataset"})
        rows = [(name, json.dumps(value, ensure_ascii=False)) for name, value in given.items()]
        note = f"All other fields had their defaults. The data’s SHA-256 is {result.data_sha256}."
        self.sources = [Table("The spec", pd.DataFrame(rows, columns=["Field", "Value"]), note)]

        explainer = Explainer()
        self.finding_terms = explainer.new_in([self.title, *self.finding, *self.warnings])
        for block in (block for blocks in self.sections.values() for block in blocks):
            block.terms = explainer.new_in(block.words())
        self.methods_terms = explainer.new_in(self.methods)
        return self

    def figures(self) -> Iterator[tuple[str, Figure]]:
        """Each with a name for its file."""
        blocks = (block for blocks in self.sections.values() for block in blocks)
        for at, figure in enumerate((each for each in blocks if isinstance(each, Figure)), 1):
            words = re.findall(r"[a-z0-9]+", figure.title.casefold())
            yield "-".join([f"{at:02}", *words])[:60].rstrip("-"), figure


def by_cluster(table: pd.DataFrame, column: str = "cluster") -> list[tuple[int, pd.DataFrame]]:
    return [(int(part[column].iloc[0]), part) for _, part in table.groupby(column)]
