"""Finding the file that implements a kind of tokenizer, architecture, task source or task type.

Each such file assigns a literal to `DECLARATION`, which is read without importing the file. So a
config is checked in a moment, with no torch, and a new kind needs no edit anywhere else. A
tokenizer or an architecture may also be a plug-in: a file of the user's own, named by its path.
"""

import ast
import re
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from symtable import symtable
from types import ModuleType
from typing import Annotated, Any, Literal, Self

from pydantic import Field, create_model, model_validator

from genotok.errors import InputError, unknown
from genotok.files import PACKAGE, WORKFLOW, digest
from genotok.settings import own_code
from genotok.settings.schema import OneOrMore, Strict
from genotok.settings.validation import ConfigError, Keys, validated

_TYPES = {"path": str, "int": int, "float": float, "str": str, "list": list, "dict": dict}


class Option(Strict):
    default: Any = Field(default_factory=lambda: ...)  # which makes the option required
    type: Literal["path", "int", "float", "str", "list", "dict"] | None = None
    choices: list[Any] | None = None
    min: int | float | None = None
    max: int | float | None = None
    searched: bool = False  # a list, from which validation data chooses

    @model_validator(mode="after")
    def _has_a_type(self) -> Self:
        if not self.type and self.default in (None, ...):
            raise ValueError("an option needs a 'default' or a 'type'")
        return self

    def field(self) -> tuple[Any, Any]:
        example = self.default[0] if self.searched else self.default
        kind: Any = _TYPES[self.type] if self.type else type(example)
        kind = Literal[tuple(self.choices)] if self.choices else kind
        kind = Annotated[kind, Field(ge=self.min, le=self.max)]
        kind = OneOrMore[kind] if self.searched else kind
        return kind | None if self.default is None else kind, self.default


class Declaration(Strict):
    version: int = 1  # raised whenever the file's numbers change, which trains again what uses it
    options: dict[str, Option] = {}
    label: str = ""  # options may stand in braces

    @model_validator(mode="after")
    def _label_is_sound(self) -> Self:
        try:
            re.sub(r"[:!][^{}]*}", "}", self.label).format(**self.options)
        except (LookupError, ValueError):
            raise ValueError("'label' may hold only the names of options in braces") from None
        return self


class TokenizerDeclaration(Declaration):
    resolution: Literal["nucleotide", "subword", "mixed"] | None = None
    learns: bool = False  # from a genome
    complements: bool = False  # each token has one, for the other strand
    single_bases: bool = False
    checked: bool = False  # as a plug-in is, since it runs what the user gives
    quick: dict[str, Any] = {}  # options under which `inspect` takes only seconds


class ArchitectureDeclaration(Declaration):
    objective: Literal["next_token", "masked"] | None = None
    baseline: bool = False  # no network; the file has its own `Learner` and `restore`
    learner: str | None = None  # the module that has those, for a network with its own
    task_types: list[str] | None = None  # if it cannot take all
    needs: dict[Literal["complements", "single_bases"], str] = {}  # of a tokenizer, and in words
    needs_weights: bool = False
    reads_genome: bool = False  # of a baseline
    strand_blind: bool = False
    most_classes: int | None = None
    cpu_minutes_per_megabase: float = 0  # for each seed, beside training the network
    method: str = ""  # a sentence for the methods


class SourceDeclaration(Declaration):
    task_type: str | None = None  # if it gives only one
    draws_splits: bool = False  # so `read` takes the `rule` that says what a copy is
    from_protocol: list[str] = []  # further arguments of `read`


class TaskTypeDeclaration(Declaration):
    metric: str
    scores: list[str]  # the metric among them
    directional: bool = False  # a label belongs to one end, so an input may never be flipped


FAMILIES: dict[str, tuple[type[Declaration], list[str]]] = {
    "tokenizer kind": (TokenizerDeclaration, ["tokenization/kinds"]),
    "architecture": (ArchitectureDeclaration, ["models/architectures", "training/baselines"]),
    "task source": (SourceDeclaration, ["tasks/sources"]),
    "task type": (TaskTypeDeclaration, ["tasks/types"]),
}
_DEFINES = {"tokenizer kind": ("train", "restore"), "architecture": ("build",)}  # in a plug-in


@dataclass(frozen=True, eq=False)
class Kind:
    name: str
    source: Path
    declaration: Any  # its family's

    @property
    def is_plugin(self) -> bool:
        return own_code.is_plugin(self.name)

    @cached_property
    def version(self) -> int | str:
        """Nobody declares the changes to a plug-in, so its code is hashed."""
        if self.is_plugin:
            return digest(sorted(own_code.plugin_code(self.source).values()))
        return int(self.declaration.version)

    @property
    def path_options(self) -> list[str]:
        return [name for name, each in self.declaration.options.items() if each.type == "path"]

    def load(self) -> ModuleType:
        if self.is_plugin:
            return own_code.imported(self.source)
        parts = self.source.relative_to(PACKAGE.parent).with_suffix("").parts
        return import_module(".".join(parts))

    @cached_property
    def _options_model(self) -> Any:
        fields: Any = {name: option.field() for name, option in self.declaration.options.items()}
        return create_model("Options", __base__=Strict, **fields)

    def checked(self, given: dict[str, Any], at: Keys, *beside: str) -> dict[str, Any]:
        """`given` with defaults filled in, held to the options that the file declares."""
        return dict(validated(self._options_model, given, at, beside).model_dump())

    def options(self, given: dict[str, Any]) -> dict[str, Any]:
        """The same for options from a command line or from Python."""
        try:
            return self.checked(given, ())
        except ConfigError as error:
            raise InputError(f"{self.name}: {error.keys[0]}: {error.cause}") from None


def _declared(family: str, path: Path) -> Any:
    for node in ast.parse(path.read_bytes(), path).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "DECLARATION":
            try:
                return validated(FAMILIES[family][0], ast.literal_eval(node.value), ())
            except ConfigError as error:
                cause = ": ".join(map(str, ["DECLARATION", *error.keys, error.cause]))
            except (ValueError, TypeError):
                cause = "DECLARATION must be a dict of plain values, with no names"
            raise InputError(cause, path, node.lineno)
    return None


@cache
def kinds(family: str) -> dict[str, Kind]:
    paths = (p for folder in FAMILIES[family][1] for p in sorted((PACKAGE / folder).glob("*.py")))
    return {p.stem: Kind(p.stem, p, said) for p in paths if (said := _declared(family, p))}


def _plugin(family: str, path: Path) -> Kind:
    try:
        said = _declared(family, path)
        symbols = symtable(path.read_text(encoding="utf-8-sig"), str(path), "exec").get_symbols()
    except SyntaxError as error:
        raise InputError(f"not valid Python: {error.msg}", path, error.lineno) from None
    if said is None:
        raise InputError("assigns nothing to DECLARATION; `DECLARATION = {}` will do", path)
    defined = {each.get_name() for each in symbols if each.is_assigned() or each.is_imported()}
    for name in ("Learner", "restore") if getattr(said, "baseline", False) else _DEFINES[family]:
        if name not in defined:
            raise InputError(f"defines no `{name}`, which every {family} needs", path)
    return Kind(path.name, path, said)


def configured_kind(family: str, name: str, at: Keys) -> Kind:
    """The kind that a config names. To name a file there is to allow its code to run."""
    try:
        if not own_code.is_plugin(name):
            return kind(family, name)
        own_code.use_code(path := Path(name.replace("{workflow}", str(WORKFLOW))).expanduser())
        return _plugin(family, path)
    except InputError as error:
        raise ConfigError(at, str(error)) from None


def kind(family: str, name: str) -> Kind:
    """`name` may come from a saved file, so it is never taken as a path."""
    if family in _DEFINES and own_code.is_plugin(name):
        return _plugin(family, own_code.located(name))
    if name not in kinds(family):
        raise InputError(unknown(family, name, kinds(family)))
    return kinds(family)[name]
