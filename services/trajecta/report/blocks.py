"""What a report is made of. Figures are Plotly's plain JSON."""

import html
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

# Okabe and Ito's colours, which stay apart with any kind of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255")
GREY = "#8a8a8a"
MOST_ROWS = 3000

Trace = dict[str, Any]


def colour(cluster: int, opacity: float = 1) -> str:
    code = GREY if cluster < 0 else COLOURS[cluster % len(COLOURS)]
    return f"rgba({int(code[1:3], 16)},{int(code[3:5], 16)},{int(code[5:], 16)},{opacity})"


def by_cluster(table: pd.DataFrame, column: str = "cluster") -> list[tuple[int, pd.DataFrame]]:
    return [(int(part[column].iloc[0]), part) for _, part in table.groupby(column)]


def cluster_name(cluster: int) -> str:
    return "Noise" if cluster < 0 else f"Cluster {cluster}"


def class_name(cluster: int) -> str:
    return f"Class {cluster}"


def text(value: object) -> str:
    """Users' text for a figure, where Plotly would read tags and its own %{…}."""
    return html.escape(str(value), quote=False).replace("%{", "%&#123;")


def verdict(name: str, sentence: str) -> str:
    said = {
        "no_evidence": "no evidence of distinct groups",
        "confounded": "confounded by follow-up",
    }
    return f"Verdict: {said.get(name, name)}. {sentence}"


def number(value: float) -> str:
    return f"{value:.3g}" if abs(value) < 999.5 else f"{value:.0f}"


def in_words(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """Our own names, such as welch_t, as they are read."""
    return table.assign(
        **{name: table[name].astype("str").str.replace("_", " ") for name in columns}
    )


def trace(kind: str, x: Any, y: Any, **options: Any) -> Trace:
    return {"type": kind, "x": pd.Series(x).tolist(), "y": pd.Series(y).tolist(), **options}


def line(x: Any, y: Any, shade: str, name: str | None = None, **options: Any) -> Trace:
    style = {"color": shade, **options.pop("style", {})}
    named = {"name": name, "showlegend": name is not None}
    return trace("scatter", x, y, **{"mode": "lines", "line": style, **named, **options})


def band(x: Any, low: Any, high: Any, shade: str, shape: str = "linear") -> list[Trace]:
    style: dict[str, Any] = {"style": {"width": 0, "shape": shape}, "hoverinfo": "skip"}
    return [
        line(x, low, shade, **style),
        line(x, high, shade, fill="tonexty", fillcolor=shade, **style),
    ]


@dataclass
class Figure:
    title: str
    traces: list[Trace]
    x: str
    y: str
    layout: dict[str, Any] = field(default_factory=dict)
    note: str = ""
    wide: bool = False

    @property
    def plot(self) -> dict[str, Any]:
        layout = {
            "height": 360,
            "margin": {"t": 10, "r": 10, "b": 50, "l": 55},
            "font": {"family": "system-ui, sans-serif", "size": 12},
            "legend": {"orientation": "h", "y": 1, "yanchor": "bottom", "traceorder": "normal"},
            **self.layout,
        }
        for axis, title in (("xaxis", self.x), ("yaxis", self.y)):
            plain = {
                "title": {"text": text(title), "standoff": 8},
                "automargin": True,
                "zeroline": False,
            }
            layout[axis] = plain | self.layout.get(axis, {})
        return {"data": self.traces, "layout": layout, "title": text(self.title)}


def heat_map(
    title: str, table: pd.DataFrame, x: str, y: str, scale: str, /, **options: Any
) -> Figure:
    """`options` go to the trace."""
    cells = {"type": "heatmap", "z": table.round(4).to_numpy().tolist(), "hoverongaps": False}
    cells |= {"x": list(map(text, table.columns)), "y": list(map(text, table.index))}
    cells |= {
        "colorscale": "Viridis",
        "colorbar": {"title": {"text": scale, "side": "right"}, "thickness": 10},
    }
    axis = {"type": "category", "showgrid": False}
    return Figure(
        title, [cells | options], x, y, {"xaxis": axis, "yaxis": axis | {"autorange": "reversed"}}
    )


@dataclass
class Table:
    title: str
    frame: pd.DataFrame
    note: str = ""

    @property
    def rows(self) -> list[list[str]]:
        return [list(map(_cell, row)) for row in self.frame[:MOST_ROWS].itertuples(index=False)]


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return number(value)
    return str(value)


@dataclass
class Report:
    """`finding` is a few plain sentences; `sections` maps headings to what stands under them."""

    title: str
    finding: list[str]
    sections: dict[str, list[Figure | Table]]
    methods: str
    verdict: str | None = None
