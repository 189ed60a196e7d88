"""Config files, laid over one another in three layers: the catalogue, shipped studies, the user's.

Mappings merge and all else is replaced, as in Snakemake, but for two cases where merging would
mix settings that do not belong together: an entry that changes its kind, and a new study. Where two
different keys set one thing, the later layer wins, and within a layer the narrower key.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from genotok.errors import InputError
from genotok.files import WORKFLOW, digest
from genotok.settings.kinds import kinds
from genotok.settings.schema import ExperimentEntry, TaskEntry
from genotok.settings.validation import ConfigError, Keys

LAYERS = ("catalogue", "study", "user")
CATALOGUE, STUDY, USER = range(len(LAYERS))
DEFAULTS, STUDIES = WORKFLOW / "config.yaml", WORKFLOW / "resources" / "studies"
# To set one of these is to unset the other, which would otherwise prevail.
DISPLACES = {"epochs": "steps", "final_share": "final_rate"}
_RANKED = ("tokenizers", "models", "pretrain", "finetune", "overrides")
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NOT_INHERITED = {*ExperimentEntry.model_fields, "experiments"} - {"protocol", "seeds"}
_IDENTITY = {"genomes": ["fasta"], "tokenizers": ["kind"], "models": ["architecture", "extends"]}


@dataclass(frozen=True, eq=False)
class ConfigFile:
    values: dict[str, Any]
    origin: str
    tree: yaml.Node | None = None
    layer: int = USER

    def depth(self, keys: Keys) -> int:
        """How many of `keys` this file holds."""
        values: Any = self.values
        for depth, key in enumerate(keys):
            values = dict(enumerate(values)) if isinstance(values, list) else values
            if not isinstance(values, dict) or key not in values:
                return depth
            values = values[key]
        return len(keys)

    def line(self, keys: Keys) -> int | None:
        """That of the last of `keys` that this file spells out."""
        node, line = self.tree, None
        for key in keys:
            pairs = node.value if isinstance(node, yaml.MappingNode) else []
            found = [(mark, value) for mark, value in pairs if mark.value == str(key)]
            if isinstance(node, yaml.SequenceNode) and key in range(len(node.value)):
                found = [(node.value[key],) * 2]
            if not found:
                break
            line, node = found[0][0].start_mark.line + 1, found[0][1]
        return line

    @cached_property
    def ranked(self) -> dict[str, Any]:
        """Its settings among which layers decide, each by its keys in a row."""
        sections = {name: self.values.get(name) or {} for name in _RANKED}
        return {"/".join(map(str, keys)): value for keys, value in leaves(sections)}


def _refuse_repeated_keys(node: yaml.Node | None, path: Path) -> None:
    if isinstance(node, yaml.MappingNode):
        seen: dict[str, int] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if (name := str(key.value)) in seen:
                raise InputError(f"{name!r} is already set on line {seen[name]}", path, line)
            seen[name] = line
            _refuse_repeated_keys(value, path)


def read_config(path: Path) -> ConfigFile:
    try:
        text = path.read_bytes()
        tree, values = yaml.compose(text, _Loader), yaml.load(text, _Loader)
    except FileNotFoundError:
        raise InputError("no such file", path) from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"not valid YAML: {getattr(error, 'problem', error)}"
        raise InputError(cause, path, mark and mark.line + 1) from None
    if not isinstance(values, dict):
        raise InputError("expected a mapping of settings", path, 1)
    _refuse_repeated_keys(tree, path)
    layer = STUDY if path.resolve().parent == STUDIES else USER
    return ConfigFile(values, str(path), tree, CATALOGUE if path.resolve() == DEFAULTS else layer)


def merged(below: Any, above: Any, displaces: Mapping[str, str] = {}) -> Any:
    if not (isinstance(below, dict) and isinstance(above, dict)):
        return above
    gone = {displaces[key] for key in displaces.keys() & above.keys()}
    kept = {key: value for key, value in below.items() if key not in gone}
    return kept | {key: merged(below.get(key), value, displaces) for key, value in above.items()}


def leaves(values: Any, at: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Each setting in some mappings, with the keys that lead to it."""
    for key, value in values.items() if isinstance(values, dict) else ():
        if isinstance(value, dict) and value:
            yield from leaves(value, (*at, key))
        else:
            yield (*at, key), value


@dataclass(frozen=True)
class Resolved:
    """Settings, and for each the keys of the config that set it."""

    values: dict[str, Any]
    set_by: dict[Keys, Keys]

    @contextmanager
    def blaming(self) -> Iterator[None]:
        """Report a fault in `values` at the key that it came from."""
        try:
            yield
        except ConfigError as error:
            for setting, keys in self.set_by.items():
                if setting[: len(error.keys)] == error.keys[: len(setting)]:
                    raise ConfigError(keys, error.cause) from None
            raise


class Layers:
    """`values` is all the files in one. `notices` say what a file unset in those below."""

    def __init__(self, files: Sequence[ConfigFile]):
        self.files = sorted(files, key=lambda file: file.layer)
        self.values: dict[str, Any] = {}
        self.notices: list[str] = []
        self._setters: dict[Keys, ConfigFile] = {}
        for file in self.files:
            self._lay(file)
        saved = (file for file in self.files if isinstance(file.values.get("layers"), dict))
        self._edited = [f for f in saved if f.values["layers"].get("checksum") != digest(f.ranked)]
        shipped = (file for file in self.files if file.layer == CATALOGUE and self._edited)
        self._shipped = {name: value for file in shipped for name, value in file.ranked.items()}

    def _kept(self, section: str, name: str, old: dict[str, Any], new: Any) -> dict[str, Any]:
        """What remains of an entry that a later file sets too."""
        identity = _IDENTITY.get(section) or kinds("task source")
        changed = [key for key in identity if key in new and new[key] != old.get(key)]
        if not changed or section in ("tokenizers", "models"):
            return {} if changed else old
        if section == "tasks":  # read from another place, it is still that task
            takes = {*TaskEntry.model_fields, *kinds("task source")[changed[0]].declaration.options}
            kept = {key: value for key, value in old.items() if key in takes - {"counts"}}
        else:  # the catalogue's records and splits are those of its own file
            shipped = (f.depth((section, name)) == 2 for f in self.files if f.layer == CATALOGUE)
            kept = {} if any(shipped) else old
        if lost := [key for key in old if key not in (*kept, *new, *identity, "counts")]:
            self.notices.append(f"{section}.{name} has a new source, and so no {', '.join(lost)}")
        return kept

    def _lay(self, file: ConfigFile) -> None:
        below, above = self.values, file.values
        for section in ("tasks", *_IDENTITY):
            entries, earlier = above.get(section), below.get(section)
            if isinstance(entries, dict) and isinstance(earlier, dict):
                below[section] = earlier | {
                    name: self._kept(section, name, earlier[name], new)
                    for name, new in entries.items()
                    if isinstance(new, dict) and isinstance(earlier.get(name), dict)
                }
        study, old = above.get("study"), below.get("study")
        if isinstance(study, dict) and isinstance(old, dict):
            for key in {"models", "experiments"} & set(study):
                if "name" not in study:
                    cause = f"a study that sets {key!r} needs a 'name', for its own results folder"
                    line = file.line(("study", key))
                    raise InputError(f"study.{key}: {cause}", file.origin, line)
                below["study"] = {k: value for k, value in old.items() if k not in _NOT_INHERITED}
        self.values = merged(below, above, DISPLACES)

    def setter(self, keys: Keys) -> ConfigFile:
        """The last file that sets a key, or else that comes nearest to it."""
        if keys not in self._setters:
            self._setters[keys] = max(reversed(self.files), key=lambda file: file.depth(keys))
        return self._setters[keys]

    def layer_of(self, keys: Keys) -> int:
        """A saved config holds all layers in one, and lists the settings of the later two.

        Whatever has been changed in it since is the user's.
        """
        file, name = self.setter(keys), "/".join(map(str, keys))
        if not isinstance(saved := file.values.get("layers"), dict) or name not in file.ranked:
            return file.layer
        layer = next((at for at in (USER, STUDY) if name in saved.get(LAYERS[at], {})), CATALOGUE)
        before = saved[LAYERS[layer]] if layer else self._shipped
        is_changed = file in self._edited and before.get(name, ...) != file.ranked[name]
        return USER if is_changed else layer

    def resolve(self, places: Iterable[tuple[Keys, Any]], defaults: int = 0) -> Resolved:
        """What some mappings, the narrowest last, come to. The first `defaults` only fill gaps."""
        claims = []
        for number, (place, values) in enumerate(places):
            for setting, value in leaves(values):
                layer = self.layer_of(keys := (*place, *setting)) * (number >= defaults)
                order = layer, number, self.files.index(self.setter(keys))
                claims.append((order, setting[0] not in DISPLACES, setting, keys, value))
        found: dict[str, Any] = {}
        set_by: dict[Keys, Keys] = {}
        for *_, setting, keys, value in sorted(claims, key=lambda claim: claim[:2]):
            for key in reversed(setting):
                value = {key: value}
            found, set_by[setting] = merged(found, value, DISPLACES), keys
        return Resolved(found, {setting: set_by[setting] for setting, _ in leaves(found)})

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Report a `ConfigError` with the file and line that set the key."""
        try:
            yield
        except ConfigError as error:
            file, setting = self.setter(error.keys), (k for k in error.keys if isinstance(k, str))
            cause = f"{'.'.join(setting)}: {error.cause}"
            raise InputError(cause, file.origin, file.line(error.keys)) from None

    def in_one_file(self) -> dict[str, Any]:
        """Settings that, as one file over the catalogue, come to what these files do."""
        listed: dict[str, Any] = {"checksum": digest(ConfigFile(self.values, "").ranked)}
        for keys, value in leaves({name: self.values.get(name, {}) for name in _RANKED}):
            if layer := self.layer_of(keys):
                listed.setdefault(LAYERS[layer], {})["/".join(map(str, keys))] = value
        return self.values | {"layers": listed}
