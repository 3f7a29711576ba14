"""A report as one HTML file. Its figures are drawn by Plotly, in the browser."""

import functools
import html
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from trajecta.report.blocks import Report
from trajecta.report.figures import (
    PALETTES,
    Axis,
    Band,
    Bars,
    Cells,
    Figure,
    Labels,
    Line,
    Mark,
    Points,
)

MOST_ROWS, PRINTED_ROWS = 3000, 60
SYMBOLS = {"dot": "circle", "ring": "circle-open", "tick": "line-ns-open"}

Json = dict[str, Any]


def render(report: Report) -> str:
    names = {id(figure): name for name, figure in report.figures()}

    def plot(figure: Figure) -> Markup:
        # Plotly's JSON has no < or > that could end the script that holds it.
        return Markup(to_json_plotly(_plot(figure) | {"file": names[id(figure)]}))

    return _template().render(report=report, plot=plot, most_rows=MOST_ROWS, printed=PRINTED_ROWS)


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("trajecta.report", "."), autoescape=True
    )
    return environment.get_template("report.html", globals={"plotly": Markup(get_plotlyjs())})


def _plot(figure: Figure) -> Json:
    traces = [_cells(figure.cells)] if figure.cells else []
    layout: Json = {
        "height": figure.height + 12 * sum(bool(mark.name) for mark in figure.marks),
        "margin": {"t": 10, "r": 15, "b": 45, "l": 50},
        "font": {"family": "system-ui, sans-serif", "size": 12},
        "legend": {
            "orientation": "h",
            "y": 1.02,
            "yanchor": "bottom",
            "traceorder": "normal",
            "itemsizing": "constant",
            "maxheight": 0.6,
        },
        "showlegend": True,
        "barmode": "overlay",
        "dragmode": False,  # so that a finger scrolls the page
        "xaxis": _axis(figure.x),
        "yaxis": _axis(figure.y),
    }
    if figure.cells and figure.cells.are_square:
        layout["xaxis"] |= {"constrain": "domain"}
        layout["yaxis"] |= {"constrain": "domain", "scaleanchor": "x"}
    traces += [trace for mark in figure.marks for trace in _traces(mark)]
    return {"data": traces, "layout": layout, "title": _text(figure.title)}


def _text(value: str) -> str:
    """Users' text, where Plotly would read tags and its own %{…}."""
    return html.escape(value, quote=False).replace("%{", "%&#123;")


def _numbers(values: Any) -> Any:
    """Six digits of the range are more than a screen shows, and half the size."""
    values = np.asarray(values, np.float64)
    known = values[np.isfinite(values)]
    smallest = np.abs(known[known != 0]).min(initial=np.ptp(known) or 1) if known.size else 1
    return values.round(int(np.clip(5 - np.log10(smallest), 0, 20))).tolist()


def _axis(axis: Axis) -> Json:
    found: Json = {
        "title": {"text": _text(axis.title), "standoff": 8},
        "type": "log" if axis.is_log else "linear",
        "automargin": True,
        "zeroline": False,
        "fixedrange": True,
        "showgrid": axis.has_grid,
        "exponentformat": "power",
        "tickangle": -45 if axis.is_slanted else 0,
    }
    if axis.ends:
        found["range"] = list(np.log10(axis.ends) if axis.is_log else axis.ends)
    if axis.ticks is not None:
        found |= {"tickvals": list(axis.ticks), "ticktext": list(map(_text, axis.ticks.values()))}
    return found


def _cells(cells: Cells) -> Json:
    shades = PALETTES[cells.palette]
    return {
        "type": "heatmap",
        "z": cells.values.astype(np.float64).round(3).tolist(),
        "zmin": cells.low,
        "zmax": cells.high,
        "colorscale": [[at / (len(shades) - 1), shade] for at, shade in enumerate(shades)],
        "colorbar": {"title": {"text": cells.title, "side": "right"}, "thickness": 10},
        "hoverongaps": False,
        "hoverinfo": "z",
    }


def _traces(mark: Mark) -> list[Json]:
    trace: Json = {
        "type": "scatter",
        "x": _numbers(mark.x),
        "y": _numbers(mark.y),
        "opacity": mark.opacity,
    }
    trace |= {"name": _text(mark.name or ""), "showlegend": mark.name is not None}
    trace["hoverinfo"] = "x+y+name+text" if mark.name else "skip"
    match mark:
        case Line():
            style = {
                "color": mark.colour,
                "width": mark.width,
                "dash": "dash" if mark.is_dashed else "solid",
            }
            style["shape"] = "hv" if mark.in_steps else "linear"
            return [trace | {"mode": "lines", "line": style, "text": list(map(_text, mark.hints))}]
        case Points():
            style = {
                "color": mark.colour,
                "size": _numbers(mark.size),
                "symbol": SYMBOLS[mark.symbol],
            }
            return [trace | {"mode": "markers", "marker": style | {"opacity": 1}}]
        case Band():
            trace |= {
                "mode": "lines",
                "line": {"width": 0, "shape": "hv" if mark.in_steps else "linear"},
                "opacity": 1,
            }
            shade = f"rgba({','.join(map(str, bytes.fromhex(mark.colour[1:])))},{mark.opacity})"
            return [trace, trace | {"y": _numbers(mark.top), "fill": "tonexty", "fillcolor": shade}]
        case Bars():
            shape = {"type": "bar", "width": mark.width, "base": _numbers(mark.base)}
            return [trace | shape | {"marker": {"color": mark.colour}}]
    assert isinstance(mark, Labels)
    texts = list(map(_text, mark.texts))
    return [
        trace
        | {
            "mode": "text",
            "text": texts,
            "textfont": {"color": mark.colour, "size": 11},
            "cliponaxis": False,
        }
    ]
