"""Everything outside the process, opened once from the settings."""

from dataclasses import dataclass

from trajecta_shared.artifacts import Artifacts
from trajecta_shared.database import Database
from trajecta_shared.queue import Waker
from trajecta_shared.settings import Settings


@dataclass(frozen=True)
class Backend:
    settings: Settings
    db: Database
    files: Artifacts
    waker: Waker

    @classmethod
    def open(cls, settings: Settings) -> Backend:
        settings.make_private()
        return cls(settings, Database(settings), Artifacts(settings), Waker(settings))
