"""A spec from a file, from the flags of `trajecta run`, or from both."""

import re
from pathlib import Path
from typing import Any

from trajecta.errors import InputError
from trajecta.schema import read_json


def build_spec(
    path: Path | None, flags: dict[str, str | None], evidence: bool | None
) -> dict[str, Any]:
    spec = read_json(path.read_bytes()) if path else {}
    if not isinstance(spec, dict):
        raise InputError("The spec must be a JSON object.")
    given = {name: value for name, value in flags.items() if value is not None}
    if not (
        path
        or given.keys() & {"preset", "control", "outcome"}
        or given.keys() >= {"patient", "biomarkers"}
    ):
        raise InputError(
            "Give --patient, --time and --biomarkers, or --preset, --control, --outcome or --spec."
        )
    for name, value in given.items():
        names = [part.strip() for part in value.split(",")]
        if name in ("patient", "time"):
            spec["columns"] = {**(spec.get("columns") or {}), name: value}
        elif name == "log":
            spec["transform"] = dict.fromkeys(names, "log")
        elif name == "k":
            spec["methods"] = [
                {**method, "k": _ks(value)} for method in spec.get("methods") or [{}]
            ]
        else:
            spec[name] = names if name in ("biomarkers", "covariates") else value
    if given.keys() & {"control", "outcome"}:
        spec.setdefault("analysis", "connectivity_states")
    return spec if evidence is None else spec | {"evidence": evidence}


def _ks(text: str) -> int | list[int]:
    found = re.fullmatch(r"(\d{1,3})(?:-(\d{1,3}))?", text.strip())
    if not found or int(found[1]) > int(found[2] or found[1]):
        raise InputError("--k is a number, or a range such as 2-8.")
    return list(range(int(found[1]), int(found[2]) + 1)) if found[2] else int(found[1])
