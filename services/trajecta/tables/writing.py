"""Tables on their way out to users."""

import pandas as pd

_FORMULA = r"[=+\-@\t\r]"
_NUMBER = r"[+-]?\d+(?:\.\d+)?"


def to_csv(table: pd.DataFrame) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    table = table.set_axis(_as_text(table.columns.to_series().astype("str")), axis="columns")
    for name in table.select_dtypes(["str", "object", "category"]):
        table[name] = _as_text(table[name].astype("str"))
    return table.to_csv(index=False, lineterminator="\n").encode()


def to_json(table: pd.DataFrame) -> bytes:
    return table.to_json(orient="records", double_precision=15, force_ascii=False).encode()


def _as_text(cells: "pd.Series[str]") -> "pd.Series[str]":
    risky = cells.str.match(_FORMULA) & ~cells.str.fullmatch(_NUMBER)
    return cells.mask(risky, "'" + cells) if risky.any() else cells
