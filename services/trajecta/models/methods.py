"""Models as they stand in specs: a tagged union with a member for each, made from its fields."""

import functools
import operator
import sys
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    create_model,
    model_serializer,
    model_validator,
)

from trajecta.distances import DISTANCES
from trajecta.distances.base import Distance, Kind
from trajecta.errors import InputError, suggest
from trajecta.models import MODELS
from trajecta.models.admissibility import Admissibility
from trajecta.models.base import Model
from trajecta.schema import NOT_GIVEN, Options

Fields = dict[str, tuple[Any, Any]]  # each one's type and default


class BaseMethod(Options):
    """An algorithm with its options, and those of its distance."""

    model_class: ClassVar[type[Model]]
    title: ClassVar[str]  # as a methods paragraph says it

    algorithm: str

    @property
    def distance_class(self) -> type[Distance]:
        raise NotImplementedError

    @property
    def ks(self) -> list[int]:
        """The numbers of clusters to try; none if the model finds it."""
        return [] if self.model().finds_k else self._given_ks()

    @property
    def k_of_each_model(self) -> list[int | None]:
        return [*self.ks] or [None]

    def model_options(self) -> dict[str, Any]:
        declared = self.model_class.declared()
        return {name: value for name, value in self if name in declared}

    def chosen_distance(self) -> Distance:
        kind = self.distance_class
        return kind(**{name: value for name, value in self if name in kind.model_fields})

    def model(self, seed: int = 0, admissibility: Admissibility | None = None) -> Model:
        """The estimator for the first k. Its distance is that of the space that it is given."""
        first_k = min(self._given_ks(), default=None)
        of_job = {"n_clusters": first_k, "random_state": seed, "admissibility": admissibility}
        taken: dict[str, Any] = {k: v for k, v in of_job.items() if self.model_class.takes(k)}
        return self.model_class(**self.model_options(), **taken)

    def _given_ks(self) -> list[int]:
        k: int | list[int] = self.__dict__.get("k", [])
        return [k] if isinstance(k, int) else sorted(set(k))

    def _of_other_distances(self) -> set[str]:
        everyone = {name for each in DISTANCES.values() for name in each.model_fields}
        return (everyone & type(self).model_fields.keys()) - self.distance_class.model_fields.keys()

    @model_validator(mode="after")
    def _options_go_together(self) -> Self:
        for name in sorted(self._of_other_distances() & self.model_fields_set):
            if getattr(self, name) not in NOT_GIVEN:
                owners = [each.name for each in DISTANCES.values() if name in each.model_fields]
                raise InputError(f"Only {' and '.join(owners)} can take {name}.", field=name)
        model = self.model()
        if model.finds_k and "k" in self.model_fields_set:
            raise InputError("With these options it finds k itself, so leave k out.", field="k")
        model.check_distance(self.chosen_distance())
        return self

    @model_serializer(mode="wrap")
    def _only_what_applies(self, serialise: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        # Without a return type, so that the schema stays that of the fields.
        unused = self._of_other_distances() | (set() if self.ks else {"k"})
        return {name: value for name, value in serialise(self).items() if name not in unused}


def option_fields(model: type[Model]) -> Fields:
    """The options of its own. Each analysis says how it takes the number of clusters."""
    return {name: field for name, field in model.declared().items() if name != "n_clusters"}


def distances_for(kind: Kind) -> list[str]:
    return [name for name, distance in DISTANCES.items() if kind in distance.offered_for]


def distance_fields(names: Iterable[str]) -> Fields:
    """The options of these distances. The schema says under `x-distances` whose each one is."""
    owners: dict[str, list[Any]] = {}
    for name in names:
        for option in DISTANCES[name].model_fields:
            owners.setdefault(option, []).append(name)
    fields: Fields = {}
    for option, names in owners.items():
        first, *others = (DISTANCES[name].model_fields[option] for name in names)
        if any(each.default != first.default for each in others):
            raise TypeError(f"{names} share the option {option}, so it needs the same default.")
        if takers := [name for name, model in MODELS.items() if option in model.declared()]:
            raise TypeError(f"{names} and {takers} both have an option {option}. Rename one.")
        about = Field(
            description=f"For {', '.join(names)}. {first.description}",
            json_schema_extra={"x-distances": names},
        )
        fields[option] = Annotated[first.annotation, *first.metadata, about], first.default
    return fields


def choice(values: Iterable[str], description: str) -> Any:
    """The type of a field that takes one of these names."""
    return Annotated[Literal[tuple(values)], Field(description=description)]


def method_class[SomeMethod: BaseMethod](
    base: type[SomeMethod],
    model: type[Model],
    algorithm: str,
    is_default: bool,
    fields: Fields,
    title: str = "",
) -> type[SomeMethod]:
    tag = choice([algorithm], "The algorithm, which decides the other options.")
    all_fields: dict[str, Any] = {"algorithm": (tag, algorithm if is_default else ...), **fields}
    name = model.__name__ if algorithm == model.algorithm else algorithm.title()
    made = create_model(
        name + base.__name__,
        __base__=base,
        __module__=base.__module__,
        __doc__=f"Clustering by {title or model.title}.",
        **all_fields,
    )
    made.model_class, made.title = model, title or model.title
    setattr(sys.modules[base.__module__], made.__name__, made)  # where pickle looks for it
    return made


def tagged_union(members: Mapping[str, type[BaseMethod]], default: str) -> Any:
    """The type of one method in a spec."""
    anyones = {name for member in members.values() for name in member.model_fields}
    of_distances = {name for distance in DISTANCES.values() for name in distance.model_fields}

    def choose_member(given: Any) -> Any:
        """Also gives errors that name the algorithm, and fields without the union's tag in them."""
        if isinstance(given, BaseMethod):
            return given
        if not isinstance(given, Mapping):
            raise InputError("A method must be an object.")
        algorithm = str(given.get("algorithm", default))
        if algorithm not in members:
            raise InputError(f"Unknown algorithm. {suggest(algorithm, members)}", field="algorithm")
        own, options = members[algorithm].model_fields, {}
        for name, value in given.items():
            if name in own:
                if value is not None or name in of_distances:  # elsewhere, null means the default
                    options[name] = value
            elif name not in anyones:
                raise InputError(
                    f"Unknown field {name!r}. {suggest(str(name), own)}", field=str(name)
                )
            elif value not in NOT_GIVEN:
                raise InputError(f"{algorithm} does not take {name}.", field=name)
        return members[algorithm].model_validate(options)

    union = functools.reduce(operator.or_, members.values())
    return Annotated[union, Field(discriminator="algorithm"), BeforeValidator(choose_member)]
