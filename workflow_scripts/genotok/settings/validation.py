"""Turning what pydantic finds into one sentence about one key of the config."""

from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from genotok.errors import unknown

Keys = tuple[str | int, ...]
T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)


class ConfigError(Exception):
    """A fault at a key of the config. `Layers.locating` adds the file and line."""

    def __init__(self, keys: Keys, cause: str):
        self.keys, self.cause = keys, cause


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for part in get_args(annotation) for model in _models_in(part)]


def _valid_keys(model: type[BaseModel], path: Keys) -> list[str]:
    for key in path:
        if field := model.model_fields.get(str(key)):
            model = next(iter(_models_in(field.annotation)), model)
    return list(model.model_fields)


def validated(model: type[Model], values: object, at: Keys, beside: tuple[str, ...] = ()) -> Model:
    """`beside` names further keys that are valid at this place, for suggestions."""
    try:
        return model.model_validate(values)
    except ValidationError as failure:
        # A misspelt key also leaves the right one missing; the misspelling is the cause.
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
    path = tuple(key for key in error["loc"] if key != "[key]")
    if error["type"] == "extra_forbidden":
        cause = unknown("key", path[-1], [*_valid_keys(model, path[:-1]), *beside])
    elif error["type"] == "missing":
        cause = "this setting is required"
    elif error["type"] == "string_pattern_mismatch":
        cause = "a name may hold only letters, digits, '_', '-' and '.'"
    elif error["type"] == "value_error":
        cause = error["msg"].removeprefix("Value error, ")
    elif error["type"] in ("model_type", "dict_type"):
        cause = f"expected a mapping of settings, not {error['input']!r}"
    else:
        cause = f"{error['msg'].replace('Input should', 'should')}, not {error['input']!r}"
    raise ConfigError((*at, *path), cause)


def pick(what: str, name: Any, entries: dict[str, T], at: Keys) -> T:
    if name is None:
        raise ConfigError(at, "this setting is required")
    if not isinstance(name, str) or name not in entries:
        raise ConfigError(at, unknown(what, name, entries))
    return entries[name]
