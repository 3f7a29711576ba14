"""The analyses that exist. A new one needs a line here and nothing in the service."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from trajecta.analysis import Result, Spec
from trajecta.assign.spec import AssignResult, AssignSpec
from trajecta.connectivity.fluctuations.spec import FluctuationsResult, FluctuationsSpec
from trajecta.connectivity.states.spec import StatesResult, StatesSpec
from trajecta.errors import InputError, suggest
from trajecta.schema import explain
from trajecta.trajectories.result import TrajectoriesResult
from trajecta.trajectories.spec import TrajectoriesSpec

ANALYSES: dict[str, tuple[type[Spec], type[Result]]] = {
    "trajectories": (TrajectoriesSpec, TrajectoriesResult),
    "assign": (AssignSpec, AssignResult),
    "connectivity_states": (StatesSpec, StatesResult),
    "connectivity_fluctuations": (FluctuationsSpec, FluctuationsResult),
}


def parse_spec(given: object) -> Spec:
    if not isinstance(given, Mapping):
        raise InputError("The spec must be a JSON object.")
    name = str(given.get("analysis", "trajectories"))
    if name not in ANALYSES:
        raise InputError(f"Unknown analysis. {suggest(name, ANALYSES)}", field="analysis")
    try:
        return ANALYSES[name][0].model_validate(dict(given))
    except ValidationError as error:
        raise explain(error.errors()) from None


def parse_result(stored: Mapping[str, Any]) -> Result:
    return ANALYSES[stored["analysis"]][1].model_validate(stored)
