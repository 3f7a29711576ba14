"""A region without signal is missing, and no correlation of 0: all must have the same regions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trajecta.arrays import Bools, Floats
from trajecta.errors import InputError, some

NAMED = 50  # people or regions in a warning


class Complete(NamedTuple):
    people: Bools
    regions: Bools
    warnings: list[str]


def complete_part(
    courses: list[Floats], ids: list[str], names: list[str], used: Bools, needs: Sequence[list[int]]
) -> Complete:
    """Leave out people, or regions for everyone, whichever keeps more time courses.

    Only the `used` regions count. Of each list in `needs`, one must stay if that can be.
    """
    missing = np.array([np.ptp(each, axis=0) == 0 for each in courses]) & used
    counts = missing.sum(axis=1)

    def kept(most_missing: int) -> tuple[Bools, Bools]:
        people = counts <= most_missing
        return people, used & ~missing[people].any(axis=0)

    def merit(choice: tuple[Bools, Bools]) -> tuple[bool, int]:
        people, regions = choice
        return all(regions[each].any() for each in needs), int(people.sum() * regions.sum())

    choices = [kept(most) for most in np.unique(counts)[::-1]]
    people, regions = max(choices, key=merit)

    def said(who: Bools, which: Bools) -> str:
        return (
            f"region {some(np.array(names)[which], NAMED)} has no signal in participant "
            f"{some(np.array(ids)[who], NAMED)}"
        )

    if not regions.any():
        raise InputError("No region has a signal.", field="dataset")
    warnings, lost = [], used & ~regions
    if lost.any():
        where = said(people & missing.any(axis=1), lost)
        warnings.append(f"{lost.sum()} of {used.sum()} regions are left out for everyone: {where}.")
    if not people.all():
        where = said(~people, missing[~people].any(axis=0) & regions)
        warnings.append(f"{(~people).sum()} of {len(ids)} scans are left out: {where}.")
    return Complete(people, regions, warnings)
