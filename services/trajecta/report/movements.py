"""Figures that compare several models: their scores, and how patients move between their groups."""

import itertools
from typing import Any

import numpy as np
import pandas as pd

from trajecta.arrays import Floats, Ints
from trajecta.report.blocks import Blocks, Table
from trajecta.report.figures import Axis, Band, Bars, Figure, Labels, Line, Mark, Points, colour
from trajecta.report.naming import Naming
from trajecta.report.words import listed

GAP, WIDTH = 0.02, 0.22  # between two groups, as a share of the patients; of a bar
ALONG = np.linspace(0, 1, 13)


def movements(labels: dict[str, Ints], naming: Naming) -> Blocks:
    """`labels` are by the title of their model, for the same patients."""
    if len(labels) < 2:
        return []
    gap = GAP * len(next(iter(labels.values())))
    sizes = [pd.Series(each).value_counts().sort_index() for each in labels.values()]
    starts = [size.cumsum() - size + gap * np.arange(len(size)) for size in sizes]
    marks: list[Mark] = []
    rows = []
    for at, ((before, old), (after, new)) in enumerate(itertools.pairwise(labels.items())):
        moved = pd.DataFrame({"old": old, "new": new}).value_counts().sort_index()
        left, right = starts[at].copy(), starts[at + 1].copy()
        for (source, target), count in zip(moved.index, moved, strict=True):
            edge = _between(left[source], right[target])
            marks.append(
                Band(
                    at + WIDTH / 2 + (1 - WIDTH) * ALONG,
                    edge,
                    colour(source),
                    top=edge + count,
                    opacity=0.3,
                )
            )
            left[source], right[target] = left[source] + count, right[target] + count
        for source in sizes[at].index:
            targets = moved[source]
            went = listed(
                f"{count:,} to {naming.group(target).lower()}"
                for target, count in zip(targets.index, targets, strict=True)
            )
            rows.append((before, naming.group(source), after, went))
    for at, (size, start) in enumerate(zip(sizes, starts, strict=True)):
        marks += [
            Bars([at], [size[each]], colour(each), width=WIDTH, base=[start[each]])
            for each in size.index
        ]
        is_roomy = size > 2 * gap
        middles, names = (
            (start + size / 2)[is_roomy],
            [str(each) if each >= 0 else "–" for each in size.index[is_roomy]],
        )
        marks.append(Labels([at] * len(middles), middles, "#ffffff", texts=names))
    top = max((start + size).max() for size, start in zip(sizes, starts, strict=True))
    note = f"Each bar is a {naming.kind}, as tall as its number of patients. Where a stream stays whole from one model to the next, the models agree on it."
    y = Axis("Patients", ends=(top, 0), ticks={}, has_grid=False)
    return [
        Figure(
            "How patients move between the models",
            marks,
            Axis.of_names(list(labels), "Model"),
            y,
            note,
            is_wide=True,
        ),
        Table(
            "The same in numbers",
            pd.DataFrame(rows, columns=["From model", "From", "To model", "Where its patients go"]),
        ),
    ]


def _between(start: float, end: float) -> Floats:
    return np.asarray(start + (end - start) * ALONG**2 * (3 - 2 * ALONG))


def scores_by_k(
    ks: list[int],
    scores: list[Any],
    admissible: list[bool],
    chosen: list[bool],
    shade: str,
    name: str | None = None,
) -> list[Mark]:
    """The chosen model has a large point, and one that is not admissible an open one."""
    line, sizes, is_full = (
        Line(ks, scores, shade, name),
        np.where(chosen, 15, 8),
        np.array(admissible),
    )
    return [
        line,
        Points(line.x[is_full], line.y[is_full], shade, size=sizes[is_full]),
        Points(line.x[~is_full], line.y[~is_full], shade, size=sizes[~is_full], symbol="ring"),
    ]
