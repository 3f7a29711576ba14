"""Figures as pictures, drawn by Matplotlib."""

import io
import re
import textwrap
import threading
import warnings
from typing import Any

import matplotlib
import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from trajecta.report.blocks import Report
from trajecta.report.figures import PALETTES, Axis, Band, Bars, Figure, Labels, Line, Mark, Points

WIDTH, PIXELS_AN_INCH = 6.3, 100  # the first is that of a page's text, in inches
MARGINS = 1.1  # inches, for the title and the labels
STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,  # users' dollar signs stay what they are
    "svg.fonttype": "none",  # text stays text, and can be edited
    "svg.hashsalt": "trajecta",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
}
_DRAWING = threading.Lock()  # Matplotlib's settings are global


def render(report: Report) -> dict[str, str]:
    return {f"{name}.svg": picture(figure, "svg").decode() for name, figure in report.figures()}


def printable(text: str) -> str:
    """Without the characters that XML cannot hold."""
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "", text)


def picture(figure: Figure, form: str) -> bytes:
    """As `svg`, with its title, or as `png`, for a page that gives it one."""
    # Matplotlib warns of letters that its font lacks, and of labels too long to lay out.
    with _DRAWING, matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
        named = sum(bool(mark.name) for mark in figure.marks)
        height = (figure.height + 6 * named) / PIXELS_AN_INCH
        if figure.cells and figure.cells.are_square:
            rows, columns = figure.cells.values.shape
            height = min(height, MARGINS + (WIDTH - 1.5 * MARGINS) * rows / columns)
        canvas = matplotlib.figure.Figure((WIDTH, height), layout="constrained")
        axes = canvas.subplots()
        if cells := figure.cells:
            shades = LinearSegmentedColormap.from_list("", PALETTES[cells.palette])
            image = axes.imshow(
                cells.values,
                shades,
                aspect="equal" if cells.are_square else "auto",
                vmin=cells.low,
                vmax=cells.high,
                interpolation="none",
            )
            axes.tick_params(labelsize=7 if cells.are_square else 9)
            canvas.colorbar(image, label=cells.title, fraction=0.03)
        drawn = [(_draw(axes, mark), mark.name) for mark in figure.marks]
        _set_axis(axes, "x", figure.x)
        _set_axis(axes, "y", figure.y)
        if named:
            handles, names = zip(
                *((each, printable(name)) for each, name in drawn if name), strict=True
            )
            columns = int(np.clip(85 // (max(map(len, names)) + 7), 1, 5))
            canvas.legend(handles, names, loc="outside lower center", ncols=columns, frameon=False)
        if form == "svg":
            axes.set_title(
                textwrap.fill(printable(figure.title), 60), loc="left", fontweight="bold"
            )
        canvas.savefig(
            file := io.BytesIO(),
            format=form,
            dpi=200,
            metadata={"Date": None} if form == "svg" else None,
        )
    return file.getvalue()


def _draw(axes: Axes, mark: Mark) -> Any:
    style: dict[str, Any] = {"color": mark.colour, "alpha": mark.opacity}
    match mark:
        case Line():
            style |= {"linewidth": 0.7 * mark.width, "linestyle": "--" if mark.is_dashed else "-"}
            return axes.plot(
                mark.x, mark.y, drawstyle="steps-post" if mark.in_steps else "default", **style
            )[0]
        case Points():
            style |= {"facecolors": "none"} if mark.symbol == "ring" else {}
            symbol = "|" if mark.symbol == "tick" else "o"
            return axes.scatter(
                mark.x,
                mark.y,
                (0.7 * np.asarray(mark.size)) ** 2,
                marker=symbol,
                linewidths=0.8,
                **style,
            )
        case Band():
            return axes.fill_between(
                mark.x,
                mark.y,
                mark.top,
                step="post" if mark.in_steps else None,
                linewidth=0,
                **style,
            )
        case Bars():
            return axes.bar(mark.x, mark.y, mark.width, mark.base, **style)
    assert isinstance(mark, Labels)
    for x, y, text in zip(mark.x, mark.y, mark.texts, strict=True):
        axes.text(x, y, printable(text), ha="center", va="center", fontsize=8, **style)
    return None


def _set_axis(axes: Axes, side: str, axis: Axis) -> None:
    scale = {f"{side}scale": "log"} if axis.is_log else {}
    axes.set(**scale, **{f"{side}label": printable(axis.title)})
    ruler = axes.xaxis if side == "x" else axes.yaxis
    if axis.ticks is not None:
        slant: dict[str, Any] = (
            {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if axis.is_slanted else {}
        )
        ruler.set_ticks(list(axis.ticks), list(map(printable, axis.ticks.values())), **slant)
        ruler.set_ticks([], minor=True)
    if axis.ends:
        axes.set(**{f"{side}lim": axis.ends})
    if axis.has_grid:
        ruler.grid(color="#e8e8e8")
