"""A tokenizer or model with a `sweep` is a family: one entry for each combination of its values.

A member is named after its family and its values, as in `bpe_of_256`. In a study's lists, and in a
model's sweep over `tokenizer`, a family's name stands for all its members.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from math import prod
from typing import Any

from genotok.settings.kinds import configured_kind, kinds
from genotok.settings.layers import Layers
from genotok.settings.schema import Config, OneOrMore, Strict, TokenizerEntry
from genotok.settings.validation import ConfigError, Keys, validated

Entry = dict[str, Any]
MOST_MEMBERS = 200
_KIND = {"tokenizers": ("kind", "tokenizer kind"), "models": ("architecture", "architecture")}


class _Swept(Strict):
    sweep: dict[str, OneOrMore[Any]]


def _word(value: Any) -> str:
    """A value as part of a name. A file of the user's own gives its stem."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", str(value).rpartition("/")[2].removesuffix(".py"))


def _label(section: str, family: str, template: Any, values: Entry) -> str:
    """`{tokenizer}` is left for the catalogue, which knows that tokenizer's label."""
    if template is None:
        named = ("tokenizer", _KIND[section][0], "extends")
        parts = (f"{{{key}}}" if key in named else f"{key} {{{key}}}" for key in values)
        template = ", ".join([family, *parts])
    label = str(template)
    for key in values.keys() - {"tokenizer"}:
        value = values[key]
        label = label.replace(f"{{{key}}}", f"{value:,}" if type(value) is int else _word(value))
    return label


def _foreign_options(section: str, axes: dict[str, list[Any]], at: Keys) -> dict[str, set[str]]:
    """In a sweep over kinds: for each kind, the options that only other kinds take."""
    key, family = _KIND[section]
    swept = {n: configured_kind(family, n, (*at, key)) for n in map(str, axes.get(key, []))}
    options = {name: {*kind.declaration.options} for name, kind in (kinds(family) | swept).items()}
    return {name: set().union(*options.values()) - options[name] for name in swept}


class Sweeps:
    """`config` is the one given, with each family replaced by its members."""

    def __init__(self, config: Config, layers: Layers):
        self._members: dict[tuple[str, str], list[str]] = {}
        self._origins: dict[Keys, tuple[str, Entry]] = {}  # a member's family and values
        given = {n: each.model_dump(exclude_unset=True) for n, each in config.tokenizers.items()}
        with self.blaming():
            tokenizers = {
                name: validated(TokenizerEntry, entry, ("tokenizers", name))
                for name, entry in self._expanded("tokenizers", given).items()
            }
        models = self._expanded("models", config.models)
        overrides = config.overrides
        for (section, _), (family, values) in self._origins.items():
            imposed = {k: ("options", k) for k in overrides.options if section == "models"}
            for key, keys in (imposed | {"genome": ("genome",) * bool(overrides.genome)}).items():
                at, rival = (section, family, "sweep", key), ("overrides", *keys)
                if keys and key in values and layers.layer_of(at) <= layers.layer_of(rival):
                    raise ConfigError(at, "'overrides' sets this too, so members would not differ")
        self.config = config.model_copy(update={"tokenizers": tokenizers, "models": models})

    def members(self, section: str, name: str) -> list[str]:
        """A name that is no family's stands for itself."""
        return self._members.get((section, name), [name])

    def written_at(self, keys: Keys) -> Keys:
        """A member is in no file, so its keys are its family's."""
        if keys[:2] not in self._origins:
            return keys
        (family, values), rest = self._origins[keys[:2]], keys[2:]
        return (keys[0], family, *(("sweep",) if rest and rest[0] in values else ()), *rest)

    @contextmanager
    def blaming(self) -> Iterator[None]:
        try:
            yield
        except ConfigError as error:
            error.keys = self.written_at(error.keys)
            raise

    def _expanded(self, section: str, entries: dict[str, Entry]) -> dict[str, Entry]:
        expanded: dict[str, Entry] = {}
        for name, entry in entries.items():
            if "sweep" not in entry:
                expanded[name] = entry
                continue
            for member, values, own in self._family(section, name, entry):
                if member in entries or member in expanded:
                    cause = f"it would make {member!r}, and that name is taken"
                    raise ConfigError((section, name, "sweep"), cause)
                expanded[member], self._origins[section, member] = own, (name, values)
                self._members.setdefault((section, name), []).append(member)
        return expanded

    def _family(self, section: str, name: str, entry: Entry) -> Iterator[tuple[str, Entry, Entry]]:
        """Each member's name, swept values and whole entry."""
        shared, at = dict(entry), (section, name, "sweep")
        axes = dict(validated(_Swept, {"sweep": shared.pop("sweep")}, at[:2]).sweep)
        for key, axis in axes.items():
            if any(isinstance(value, dict | list) for value in axis):
                raise ConfigError((*at, key), "only numbers, names and true or false can be swept")
        if "tokenizer" in axes:
            families = (self.members("tokenizers", each) for each in axes["tokenizer"])
            axes["tokenizer"] = [member for family in families for member in family]
        if not axes or prod(map(len, axes.values())) > MOST_MEMBERS:
            raise ConfigError(at, f"a sweep needs a setting, and may make {MOST_MEMBERS} entries")
        foreign = _foreign_options(section, axes, at)
        for combination in product(*axes.values()):
            values = dict(zip(axes, combination, strict=True))
            own = shared | values | {"label": _label(section, name, shared.get("label"), values)}
            unwanted = foreign.get(str(own.get(_KIND[section][0])), set())
            member = "_".join([name, *map(_word, combination)])
            yield member, values, {key: own[key] for key in own if key not in unwanted}
