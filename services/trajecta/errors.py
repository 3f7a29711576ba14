"""The error that users can put right themselves."""

import difflib
from collections.abc import Iterable
from typing import NamedTuple, SupportsInt

LONGEST_MESSAGE, LONGEST_NAME = 2000, 200  # users' names can be of any length


class Doubt(NamedTuple):
    """Cells that may stand for a missing value. They are patient data, and so in no message."""

    name: str  # as `missing` takes it
    values: list[float] | list[str]
    rows: list[int]


class InputError(ValueError):
    """The data or the spec is wrong. Name the column, row or patient, never a measurement."""

    def __init__(
        self,
        message: str,
        *,
        field: str | None = None,
        choices: Iterable[str] = (),
        doubt: Doubt | None = None,
    ) -> None:
        super().__init__(shortened(message, LONGEST_MESSAGE))
        self.field = field and shortened(field, LONGEST_NAME)
        self.choices, self.doubt = list(choices), doubt


class TooLargeError(InputError):
    """The input is past a documented limit."""


class FitError(InputError):
    """This model cannot be fitted to this data, though another might."""


class NotFoundError(InputError):
    """A model, table, dataset or job that was asked for by name does not exist."""


def shortened(text: str, most: int) -> str:
    """Without its middle, since a message ends with what to do."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-most // 2 :]}"


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that points from a wrong name to the nearest right one."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.lower()[:200], by_lower, n=1)
    if nearest:
        return f"Did you mean {by_lower[nearest[0]]!r}?"
    return f"There are: {some(by_lower.values(), most=20)}."


def in_rows(numbers: Iterable[int], most: int = 5) -> str:
    listed = sorted(numbers)
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    rows = "rows" if len(listed) > 1 else "row"
    return f"{rows} {', '.join(map(str, listed[:most]))}{more}"


def some(names: Iterable[object], most: int = 5) -> str:
    """The first few names, for a message."""
    listed = list(names)
    shown = ", ".join(repr(shortened(str(name), LONGEST_NAME)) for name in listed[:most]) or "none"
    return shown if len(listed) <= most else f"{shown} and {len(listed) - most} more"


def counted(count: SupportsInt, one: str, many: str | None = None) -> str:
    """Such as "1 patient has" and "1,200 patients have". By default the plural adds an s."""
    return f"{int(count):,} {one if int(count) == 1 else many or one + 's'}"
