"""The two kinds of scans. Each has a table of participants, and a scan for each of its rows."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, NamedTuple

from trajecta.arrays import Floats
from trajecta.io.scans.motion import Motion
from trajecta.io.summary import Summary
from trajecta.io.tables.table import Table


class ImageFile(NamedTuple):
    file: str  # its path in the zip
    volumes: int
    confounds: str | None  # the path of fMRIPrep's file


class Run(NamedTuple):
    """What a scan's files say of it."""

    session: str = ""
    run: str = ""
    tr: float | None = None
    motion: Motion | None = None  # that of an image is read with it


@dataclass(frozen=True)
class Scanned:
    participants: Table  # a person has as many rows as scans
    runs: list[Run]

    @property
    def summary(self) -> Summary:
        return self.participants.summary


@dataclass(frozen=True)
class TimeCourses(Scanned):
    matrices: list[Floats]  # a row for each sample and a column for each region; 0 where empty


@dataclass(frozen=True)
class ImageScans(Scanned):
    """The images stay in the zip that they came in."""

    images: list[ImageFile]
    open_archive: Callable[[], IO[bytes]] = io.BytesIO
