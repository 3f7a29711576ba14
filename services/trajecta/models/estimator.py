"""The side of a model that scikit-learn sees: its parameters, and the arrays that it takes."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, create_model
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_array, check_random_state

from trajecta.errors import InputError
from trajecta.schema import Options, validated
from trajecta.series import Series, pack, unmasked

SeriesLike = ArrayLike | Sequence[ArrayLike]
Seed = int | np.random.RandomState | None
NClusters = Annotated[int, Field(ge=1)]


class Estimator(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Subclasses are dataclasses. A field with `Annotated[type, Field(...)]` is checked by it."""

    @classmethod
    @functools.cache
    def declared(cls) -> dict[str, tuple[Any, Any]]:
        """The type and default of each parameter that is declared in that way."""
        fields = dataclasses.fields(cls)
        return {f.name: (f.type, f.default) for f in fields if hasattr(f.type, "__metadata__")}

    @classmethod
    def takes(cls, parameter: str) -> bool:
        return parameter in cls.__dataclass_fields__

    def options(self) -> dict[str, Any]:
        """The declared parameters, checked and in their own types: 3.0 clusters become 3."""
        kind: Any = type(self)
        given = {name: getattr(self, name) for name in self.declared()}
        return dict(validated(_checker(kind), given))

    def draw_seed(self) -> int:
        state = getattr(self, "random_state", 0)
        if isinstance(state, int | np.integer) and state >= 0:
            return int(state)
        return int(check_random_state(state).randint(2**31))


@functools.cache
def _checker(estimator: type[Estimator]) -> type[Options]:
    fields: dict[str, Any] = estimator.declared()
    return create_model(estimator.__name__, __base__=Options, **fields)


def read_series(given: SeriesLike) -> Series:
    """An array, a DataFrame with a row for each series, or a list of series of any lengths."""
    is_list = isinstance(given, Sequence) or (np.ndim(given) == 1 and _holds_objects(given))
    if is_list:
        return pack(list(given))  # type: ignore[arg-type]
    try:
        return pack(check_array(unmasked(given), dtype=np.float64, allow_nd=True, input_name="X"))
    except ValueError as error:
        raise InputError(str(error)) from None


def _holds_objects(given: Any) -> bool:
    return bool(np.asarray(given).dtype == object)
