"""The values that steps hand to each other, and that results read. Each has a name and a type."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

from pydantic import ConfigDict, TypeAdapter


@dataclass(frozen=True)
class Artifact[Value]:
    """Its type is built from arrays, tables, dataclasses, pydantic models and JSON's types.

    With `keep` it outlives the job's run, and then every later release must read it: `upgrade`
    brings the plain form that an earlier one stored to today's.
    """

    name: str
    kind: type[Value]
    keep: bool = False
    upgrade: Callable[[Any], Any] | None = None

    def of(self, *parts: object) -> Artifact[Value]:
        """One of several, such as that of a cohort or of a fold."""
        return replace(self, name="-".join([self.name, *map(str, parts)]))

    def to_plain(self, value: Value) -> Any:
        return _adapter(self.kind).dump_python([value])[0]  # type: ignore[arg-type]

    def from_plain(self, plain: Any) -> Value:
        current = self.upgrade(plain) if self.upgrade else plain
        value: Value = _adapter(self.kind).validate_python([current])[0]  # type: ignore[arg-type]
        return value


class Load(Protocol):
    def __call__[Value](self, artifact: Artifact[Value]) -> Value: ...


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    """Within a list, since pydantic takes no settings for a bare dataclass."""
    return TypeAdapter(list[kind], config=ConfigDict(arbitrary_types_allowed=True))
