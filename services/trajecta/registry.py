"""The analyses that exist. A new one needs a folder in `analyses`, and its name here.

Each is imported when it is first asked for, so that processes which only pass jobs on stay small.
"""

import importlib
from collections.abc import Mapping
from typing import Any

from trajecta.analysis import Result, Spec
from trajecta.errors import InputError, suggest
from trajecta.schema import validated

ANALYSES = (
    "trajectories",
    "latent_classes",
    "assign",
    "connectivity_states",
    "connectivity_fluctuations",
)


def spec_class(analysis: str) -> type[Spec]:
    found: type[Spec] = importlib.import_module(f"trajecta.analyses.{analysis}.spec").SPEC
    return found


def result_class(analysis: str) -> type[Result]:
    found: type[Result] = importlib.import_module(f"trajecta.analyses.{analysis}.result").RESULT
    return found


def parse_spec(given: object) -> Spec:
    if not isinstance(given, Mapping):
        raise InputError("The spec must be a JSON object.")
    return validated(spec_class(_known(given.get("analysis", "trajectories"))), given)


def parse_result(stored: Mapping[str, Any]) -> Result:
    return result_class(_known(stored["analysis"])).model_validate(stored)


def _known(analysis: object) -> str:
    if (name := str(analysis)) not in ANALYSES:
        raise InputError(f"Unknown analysis. {suggest(name, ANALYSES)}", field="analysis")
    return name
