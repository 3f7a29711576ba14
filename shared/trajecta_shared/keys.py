"""API keys. A key's name owns what is sent with it; only its hash is stored."""

import hashlib
import re
import secrets

import sqlalchemy as sa

from trajecta.errors import InputError, NotFoundError
from trajecta_shared.backend import Backend
from trajecta_shared.database import Now
from trajecta_shared.records import Row
from trajecta_shared.tables import api_keys

OPEN_OWNER = "local"  # of what is sent while no key exists


def _hash(key: str) -> str:
    """A key is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(key.encode()).hexdigest()


def create(backend: Backend, name: str) -> str:
    """A revoked name can be given a new key, which then sees the name's data."""
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", name):
        raise InputError("A key's name has up to 64 letters, digits, dots, dashes or underscores.")
    key = f"trj_{secrets.token_urlsafe(32)}"
    try:
        with backend.db.write() as connection:
            connection.execute(api_keys.delete().filter_by(name=name, hash=None))
            connection.execute(
                api_keys.insert().values(name=name, hash=_hash(key), created_at=Now())
            )
    except sa.exc.IntegrityError:
        raise InputError(f"{name!r} has a key already. Revoke it first.") from None
    return key


def revoke(backend: Backend, name: str) -> None:
    """The row stays, so that revoking the last key does not open the service to everyone."""
    with backend.db.write() as connection:
        if not connection.execute(
            api_keys.update().filter_by(name=name).values(hash=None)
        ).rowcount:
            raise NotFoundError(f"There is no key {name!r}.")


def listed(backend: Backend) -> list[Row]:
    with backend.db.read() as connection:
        return list(connection.execute(api_keys.select().order_by(api_keys.c.name)))


def owner_of(backend: Backend, key: str | None) -> str | None:
    """None if the request may not come in."""
    with backend.db.read() as connection:
        if key:
            name = connection.scalar(sa.select(api_keys.c.name).filter_by(hash=_hash(key)))
            return None if name is None else str(name)
        return None if connection.scalar(sa.select(api_keys.c.name).limit(1)) else OPEN_OWNER
