"""Everything outside the process, opened once from the settings."""

from dataclasses import dataclass

from trajecta_shared.artifacts import Artifacts
from trajecta_shared.database import Database
from trajecta_shared.queue import Waker
from trajecta_shared.reserve import Reserve
from trajecta_shared.settings import Settings


@dataclass(frozen=True)
class Backend:
    settings: Settings
    db: Database
    files: Artifacts
    waker: Waker
    reserve: Reserve

    @classmethod
    def open(cls, settings: Settings) -> Backend:
        settings.make_private()
        db = Database(settings)
        reserve = Reserve(settings.folder, is_needed=db.is_sqlite)
        return cls(settings, db, Artifacts(settings), Waker(settings), reserve)
