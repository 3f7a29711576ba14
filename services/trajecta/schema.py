"""What all specs and results have in common as pydantic models."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from trajecta.errors import LONGEST_NAME, InputError, shortened, some, suggest

NOT_GIVEN = (None, "auto")  # values that leave an option open, and so suit any method


class Options(BaseModel):
    """Input from users: unknown fields are refused, with the nearest valid name."""

    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, hide_input_in_errors=True, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                shown = shortened(str(name), LONGEST_NAME)
                message = f"Unknown field {shown!r}. {suggest(shown, cls.model_fields)}"
                raise InputError(message, field=shown)
        return given


def validated[Model: BaseModel](kind: type[Model], given: Mapping[str, Any]) -> Model:
    try:
        return kind.model_validate(dict(given))
    except ValidationError as error:
        raise explain(error.errors()) from None


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def finite(value: float) -> float | None:
    """JSON has no NaN, so a figure that does not exist is None."""
    return float(value) if math.isfinite(value) else None


def read_json(data: bytes) -> Any:
    try:
        value = json.loads(data, object_pairs_hook=_without_repeats)
        if b"\\ud" in data or b"\\uD" in data or b"\xed" in data:
            json.dumps(value, ensure_ascii=False).encode()  # refuses half of a surrogate pair
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"The spec is not valid JSON: {error.msg} at {where}.") from None
    except InputError:
        raise
    except RecursionError:
        raise InputError("The spec is nested too deeply.") from None
    except ValueError:
        raise InputError("The spec is not valid JSON.") from None
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON would keep only the last of two equal keys, and so drop a field or a patient."""
    if len(found := dict(pairs)) < len(pairs):
        repeated = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
        raise InputError(f"The key {some(repeated)} stands twice in one object of the spec.")
    return found


def explain(errors: Iterable[Mapping[str, Any]]) -> InputError:
    """One error for pydantic's list of them, without the input that they quote."""
    by_field: dict[str, list[str]] = {}
    for error in errors:
        # Pydantic also lists the member of a union that it tried, such as `list[int]`.
        path = [str(part) for part in error["loc"] if not _is_type_name(part)]
        cause = error.get("ctx", {}).get("error")
        if isinstance(cause, InputError) and cause.field:
            path.append(cause.field)
        message = str(cause) if isinstance(cause, InputError) else error["msg"]
        messages = by_field.setdefault(".".join(path), [])
        if message not in messages:
            messages.append(message)
        if len(by_field) > 5:
            break
    lines = [
        (f"{field}: " if field else "") + ", or ".join(messages).rstrip(".")
        for field, messages in by_field.items()
    ]
    text = "; ".join(lines)
    return InputError(
        text if text.endswith("?") else text + ".", field=next(iter(by_field)) or None
    )


def _is_type_name(part: object) -> bool:
    plain = ("int", "float", "str", "bool", "constrained-int", "constrained-float")
    return isinstance(part, str) and (part in plain or part.endswith("]"))
