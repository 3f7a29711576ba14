"""What a figure is made of. `page` draws it for a browser, and `drawing` for a manuscript."""

import colorsys
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from trajecta.arrays import Floats

# The first are Okabe and Ito's, which stay apart with any kind of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255")
GREY, DARK = "#8a8a8a", "#222222"
PALETTES = {"rising": ("#ffffff", "#5ba3d0"), "two_sided": ("#2166ac", "#f4f4f4", "#b2182b")}


def colour(cluster: int) -> str:
    """No two are alike. Beyond the first few, they go round the hues by the golden angle."""
    if cluster < len(COLOURS):
        return GREY if cluster < 0 else COLOURS[cluster]
    channels = colorsys.hls_to_rgb(0.381966 * cluster % 1, 0.3 + 0.12 * (cluster % 3), 0.6)
    return "#" + "".join(f"{round(255 * each):02x}" for each in channels)


@dataclass
class Mark:
    """`x` and `y` are numbers, in any kind of sequence. With a name, it is in the legend."""

    x: Any
    y: Any
    colour: str = DARK
    name: str | None = None
    _: KW_ONLY
    opacity: float = 1

    def __post_init__(self) -> None:
        self.x, self.y = np.asarray(self.x, np.float64), np.asarray(self.y, np.float64)


@dataclass(kw_only=True)
class Line(Mark):
    """It breaks at NaN."""

    width: float = 2
    is_dashed: bool = False
    in_steps: bool = False
    hints: Sequence[str] = ()  # for each point, where a pointer can ask


@dataclass(kw_only=True)
class Points(Mark):
    size: Any = 8
    symbol: Literal["dot", "ring", "tick"] = "dot"


@dataclass(kw_only=True)
class Band(Mark):
    """From `y` to `top`."""

    top: Any
    in_steps: bool = False
    opacity: float = 0.2


@dataclass(kw_only=True)
class Bars(Mark):
    """Each rises by `y` from its `base`."""

    width: float = 0.8
    base: Any = 0


@dataclass(kw_only=True)
class Labels(Mark):
    texts: Sequence[str]


@dataclass
class Cells:
    """Row r and column c are at y = r and x = c."""

    values: Floats
    title: str  # of the scale
    low: float
    high: float
    palette: str = "rising"
    are_square: bool = False


@dataclass
class Axis:
    title: str = ""
    _: KW_ONLY
    ends: tuple[float, float] | None = None  # the first is at the left or the bottom
    ticks: dict[float, str] | None = None
    is_log: bool = False
    has_grid: bool = True
    is_slanted: bool = False  # for long labels along the bottom

    @classmethod
    def of_names(cls, names: Sequence[object], title: str = "", downwards: bool = False) -> Axis:
        """One at each of 0, 1, 2 and so on."""
        ends, labels = (-0.5, len(names) - 0.5), list(map(str, names))
        return cls(
            title,
            ends=ends[::-1] if downwards else ends,
            ticks=dict(enumerate(labels)),
            has_grid=False,
            is_slanted=not downwards and len(labels) * max(map(len, labels), default=0) > 36,
        )

    @classmethod
    def of_counts(cls, title: str, values: Sequence[int]) -> Axis:
        shown = sorted(set(values))
        return cls(title, ticks={each: str(each) for each in shown[:: 1 + len(shown) // 13]})


@dataclass
class Figure:
    title: str
    marks: list[Mark]
    x: Axis
    y: Axis
    note: str = ""
    _: KW_ONLY
    cells: Cells | None = None
    is_wide: bool = False
    height: int = 340  # in pixels
    terms: dict[str, str] = field(default_factory=dict)  # that first appear here

    def __post_init__(self) -> None:
        if self.y.is_log and self.y.ticks is None:
            values = np.concatenate([mark.y for mark in self.marks])
            low, high = self.y.ends or (values[values > 0].min(), values[values > 0].max())
            self.y.ticks = {each: f"{each:g}" for each in log_ticks(low, high)}

    def words(self) -> list[str]:
        named = (mark.name for mark in self.marks if mark.name)
        return [self.title, self.x.title, self.y.title, *named, self.note]


def round_ticks(low: float, high: float, most: int = 7) -> Floats:
    """At a step of 1, 2 or 5 in some digit."""
    if not high > low:
        return np.array([low])
    steps = 10 ** np.floor(np.log10((high - low) / most)) * np.array([1, 2, 5, 10, 20])
    step = steps[(high - low) / steps < most][0]
    ticks = step * np.arange(np.ceil(low / step), np.floor(high / step) + 1)
    return np.asarray(ticks).round(2 - int(np.log10(step)))


def log_ticks(low: float, high: float) -> list[float]:
    """Few enough for their labels to stay apart."""
    if high < 5 * low:
        return list(round_ticks(low, high, 6))
    powers = 10 ** np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
    if high > 500 * low:
        ticks = powers[:: 1 + len(powers) // 9]
    else:
        ticks = np.outer(powers, [1, 2, 5]).ravel()
    return list(ticks[(ticks >= low) & (ticks <= high)])


def histogram(
    values: Floats, bins: Any, shade: str, name: str | None = None, base: Any = 0
) -> Bars:
    counts, edges = np.histogram(values[np.isfinite(values)], bins)
    middles, width = (edges[:-1] + edges[1:]) / 2, 0.95 * (edges[1] - edges[0])
    return Bars(middles, counts, shade, name, width=width, base=base)


def segments(starts: Any, ends: Any) -> Floats:
    """One coordinate of separate strokes, for a single `Line`."""
    starts, ends = np.broadcast_arrays(np.asarray(starts, np.float64), ends)
    return np.column_stack([starts, ends, np.full(len(starts), np.nan)]).ravel()


def boxes(places: Floats, samples: list[Floats], width: float, shade: str, name: str) -> list[Mark]:
    """The middle half and the median, with whiskers from the 5th to the 95th percentile."""
    levels = [5, 25, 50, 75, 95]
    known = [each[~np.isnan(each)] for each in samples]
    figures = [np.percentile(each, levels) if len(each) else np.full(5, np.nan) for each in known]
    low, first, median, third, high = np.array(figures).T
    return [
        Line(segments(places, places), segments(low, high), shade, width=1),
        Bars(places, third - first, shade, name, width=width, base=first, opacity=0.45),
        Line(segments(places - width / 2, places + width / 2), segments(median, median), shade),
    ]


def labelled_cells(
    title: str,
    table: pd.DataFrame,
    scale_title: str,
    ends: tuple[float, float],
    write: Callable[[float], str],
) -> Figure:
    """Each value is written in its cell. The axes take their titles from the table's."""
    scale = Cells(table.to_numpy(np.float64), scale_title, *ends)
    x, y = (str(each.name or "") for each in (table.columns, table.index))
    rows, columns = np.nonzero(~np.isnan(scale.values))
    texts = Labels(columns, rows, texts=[write(each) for each in scale.values[rows, columns]])
    axes = Axis.of_names(list(table.columns), x), Axis.of_names(list(table.index), y, True)
    height = 110 + 28 * len(table) + 70 * axes[0].is_slanted
    return Figure(title, [texts], *axes, cells=scale, height=height, is_wide=table.shape[1] > 4)
