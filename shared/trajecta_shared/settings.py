"""Settings, from environment variables that start with TRAJECTA_."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, SecretStr, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from trajecta.errors import InputError
from trajecta.machine import available_cores, available_memory

OWN_FILES = ("trajecta.", "broker.", "artifacts")


def _split(given: str | list[str]) -> list[str]:
    return given.lower().replace(",", " ").split() if isinstance(given, str) else given


def _scheme(*known: str, or_path: bool = False) -> AfterValidator:
    def check(url: str) -> str:
        scheme, is_url, _ = url.partition("://")
        if not (scheme in known if is_url else or_path):
            raise InputError(f"It must {'be a path or ' * or_path}start with {known[0]}://.")
        return url

    return AfterValidator(check)


Hosts = Annotated[list[str], NoDecode, BeforeValidator(_split)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TRAJECTA_", env_ignore_empty=True, hide_input_in_errors=True
    )

    data_dir: Path = Field(default_factory=lambda: Path.home() / ".local/share/trajecta")
    database_url: Annotated[str, _scheme("postgresql", "postgresql+psycopg", "sqlite")] | None = (
        None
    )
    broker_url: Annotated[str, _scheme("redis", "rediss")] | None = None
    artifact_url: Annotated[str, _scheme("s3", "file", or_path=True)] | None = None
    allowed_hosts: Hosts = []

    threads: int = Field(default_factory=available_cores, ge=1)
    slots: int | None = Field(None, ge=1)
    lease_seconds: float = Field(20, ge=1)
    deadline_seconds: float = Field(24 * 3600, gt=0)
    job_memory: ByteSize = Field(default_factory=lambda: ByteSize(available_memory()))
    job_core_hours: float = Field(100, gt=0)
    max_queue: int = Field(1000, ge=1)
    retention_days: float | None = Field(None, gt=0)
    log_level: Literal["INFO", "WARNING"] = "INFO"
    webhook_hosts: Hosts = []
    webhook_secret: SecretStr | None = None
    max_upload: ByteSize = ByteSize(2**30)
    max_json: ByteSize = ByteSize(2**27)

    @model_validator(mode="after")
    def _webhooks_can_be_signed(self) -> Self:
        secret = self.webhook_secret.get_secret_value() if self.webhook_secret else ""
        if self.webhook_hosts and not re.fullmatch(r"(whsec_)?[A-Za-z0-9+/]{32,}={0,2}", secret):
            raise InputError(
                "Webhooks need 24 random bytes or more, in base64.", field="webhook_secret"
            )
        return self

    @property
    def folder(self) -> Path:
        return self.data_dir.expanduser().absolute()

    @property
    def slot_count(self) -> int:
        """How many steps of long jobs a worker runs at once. They share its threads."""
        return self.slots or min(self.threads, 4)

    def make_private(self) -> None:
        """Keep what this process writes to its owner, and create the data folder if it is used."""
        os.umask(0o077)
        if self.database_url and self.broker_url and self.artifact_url:
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        # A folder that holds other things, such as a home folder, is not ours to lock.
        if all(entry.name.startswith(OWN_FILES) for entry in self.folder.iterdir()):
            self.folder.chmod(0o700)
