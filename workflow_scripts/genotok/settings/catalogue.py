"""The config's entries, each checked and resolved under one protocol."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from genotok.errors import unknown
from genotok.settings import schema
from genotok.settings.design import PROTOCOLS
from genotok.settings.kinds import Kind, configured_kind, kind, kinds
from genotok.settings.layers import Layers, Resolved, merged
from genotok.settings.paths import HUB_SCHEME
from genotok.settings.schema import Finetune, ModelEntry, Pretrain, TaskEntry, TokenizerEntry
from genotok.settings.sweeps import Sweeps
from genotok.settings.validation import ConfigError, Keys, pick, validated

SCRATCH = "_scratch"
Place = tuple[Keys, dict[str, Any]]  # a mapping, and where it is in the config


@dataclass(frozen=True)
class Tokenizer:
    kind: Kind
    options: dict[str, Any]
    label: str
    genome: str | None
    set_by: dict[Keys, Keys]


@dataclass(frozen=True)
class Task:
    name: str
    entry: TaskEntry
    source: Kind
    options: dict[str, Any]
    type: Kind


@dataclass(frozen=True)
class Model:
    name: str
    entry: ModelEntry
    architecture: Kind
    options: dict[str, Any]
    lineage: list[Place]  # the entries that it is made from, its own last
    set_by: dict[Keys, Keys]
    pretrain: Pretrain | None = None
    shaped_like: str | None = None  # for the twin of published weights, whose files give its sizes

    @property
    def is_baseline(self) -> bool:
        return bool(self.architecture.declaration.baseline)

    @property
    def has_backbone(self) -> bool:
        return bool(self.pretrain or self.entry.weights)

    def grid(self, settings: Finetune) -> dict[str, list[Any]]:
        """The settings to search, each with its values."""
        if not self.is_baseline:
            return {"learning_rate": settings.learning_rate, "batch_size": settings.batch_size}
        options = self.architecture.declaration.options
        return {name: self.options[name] for name in options if options[name].searched}


def _inner(place: Place, *keys: str) -> Place:
    at, values = place
    for key in keys:
        at, values = (*at, key), values.get(key, {})
        if not isinstance(values, dict):
            raise ConfigError(at, f"expected a mapping of settings, not {values!r}")
    return at, values


def _without(place: Place, *keys: str) -> Place:
    return place[0], {key: value for key, value in place[1].items() if key not in keys}


def _with_their_tokenizers(config: dict[str, Any]) -> dict[str, Any]:
    """A model of architecture `huggingface` that names no tokenizer gets the one it comes with."""
    if not all(isinstance(config.get(section), dict) for section in ("models", "tokenizers")):
        return config
    models, tokenizers = dict(config["models"]), dict(config["tokenizers"])
    for name, model in config["models"].items():
        is_stock = isinstance(model, dict) and model.get("architecture") == "huggingface"
        if is_stock and "tokenizer" not in model and ("weights" in model or "extends" not in model):
            if not isinstance(weights := model.get("weights"), str):
                cause = f"'huggingface' needs `weights`: a folder, or {HUB_SCHEME}owner/name"
                raise ConfigError(("models", name, "weights"), cause)
            models[name] = model | {"tokenizer": (own := f"{name}.own")}
            label = f"{model.get('label') or name}'s own"
            entry = {"kind": "file", "path": weights, "as_published": True, "label": label}
            tokenizers.setdefault(own, entry)
    return config | {"models": models, "tokenizers": tokenizers}


class Catalogue:
    """Checks every entry, used or not, so that a slip is found when it is made."""

    def __init__(self, layers: Layers):
        config = validated(schema.Config, _with_their_tokenizers(layers.values), ())
        self.layers, self.sweeps = layers, Sweeps(config, layers)
        self.config = config = self.sweeps.config
        self.protocol = PROTOCOLS[config.study.protocol or "controlled"]
        self._finetunes: dict[tuple[str, ...], Finetune] = {}
        if config.overrides.genome:
            pick("genome", config.overrides.genome, config.genomes, ("overrides", "genome"))
        with self.sweeps.blaming():
            self.tokenizers = {name: self._tokenizer(name) for name in config.tokenizers}
            self.tasks = {name: self._task(name) for name in config.tasks}
            self._models = {name: self._model(name) for name in config.models}
        taken = {key: key for model in self._models.values() for key in model.options}
        for key in config.overrides.options:
            pick("option", key, taken, ("overrides", "options", key))

    @cached_property
    def task_groups(self) -> dict[str, list[str]]:
        """The tasks that each name stands for: its own, or else a benchmark's or a category's."""
        groups: dict[str, list[str]] = {}
        for name, entry in self.config.tasks.items():
            for group in dict.fromkeys([entry.benchmark, entry.category]):
                groups.setdefault(group, []).append(name)
        return groups | {name: [name] for name in self.config.tasks}

    def model(self, name: str, at: Keys = ()) -> Model:
        if name not in self._models and (original := name.removesuffix(SCRATCH)) in self._models:
            shaped_like = original if self._models[original].entry.weights else None
            self._models[name] = replace(self._model(name), shaped_like=shaped_like)
        return pick("model", name, self._models, at)

    def groups_of(self, task: Task) -> list[str]:
        """Its benchmark, its category and itself, as far as `for_tasks` can name them."""
        groups = task.entry.benchmark, task.entry.category, task.name
        return [group for group in groups if task.name in self.task_groups[group]]

    def training(self, model: Model, section: str, *groups: str) -> Resolved:
        """A model's `pretrain` or `finetune`, the second perhaps for some groups of tasks."""
        own = [_inner(at, section) for at in model.lineage if type(at[1].get(section)) is dict]
        places = [
            ((section,), getattr(self.config, section)),
            *(_without(each, "for_tasks") if section == "finetune" else each for each in own),
            *(_inner(each, "for_tasks", group) for group in groups for each in own),
            (("overrides", section), getattr(self.config.overrides, section)),
        ]
        return self.layers.resolve(places, defaults=model.entry.fixed_recipe)

    def _finetune(self, model: Model, *groups: str) -> Finetune:
        groups = tuple(g for g in groups if g in model.entry.finetune.get("for_tasks", {}))
        if (key := (model.name, *groups)) not in self._finetunes:
            with (found := self.training(model, "finetune", *groups)).blaming():
                settings = validated(Finetune, found.values, (), ("for_tasks",))
                if settings.shortcuts != schema.Shortcuts() and not self.protocol.allows_shortcuts:
                    cause = "these bias the scores, so they belong in a model's "
                    raise ConfigError(("shortcuts",), cause + "`under: {published: ...}`")
            self._finetunes[key] = settings
        return self._finetunes[key]

    def finetune(self, model: Model, task: Task) -> Finetune:
        settings = self._finetune(model, *self.groups_of(task))
        shortcuts: dict[str, Any] = {}
        changes: dict[str, Any] = {} if model.has_backbone else {"lora": None}  # random and frozen
        if settings.shortcuts.max_tokens == "task":
            shortcuts["max_tokens"] = task.entry.published_tokens
        if task.type.declaration.directional:
            shortcuts["flip_every_split"] = changes["augment"] = False
        changes["shortcuts"] = settings.shortcuts.model_copy(update=shortcuts)
        return settings.model_copy(update=changes)

    def _overridden(self, value: Any, set_by: dict[Keys, Keys], *keys: str) -> Any:
        """The value, unless `overrides` has one in the same layer or a later; `set_by` is told."""
        ours: Any = getattr(self.config.overrides, keys[0])
        ours, at = ours.get(keys[1]) if keys[1:] else ours, ("overrides", *keys)
        rival, layer_of = set_by.get(keys[-1:]), self.layers.layer_of
        if ours is None or (rival and layer_of(rival) > layer_of(at)):
            return value
        set_by[keys[-1:]] = at
        return ours

    def _tokenizer(self, name: str) -> Tokenizer:
        entry, at = self.config.tokenizers[name], ("tokenizers", name)
        found, genome = configured_kind("tokenizer kind", entry.kind, (*at, "kind")), None
        options = found.checked(entry.model_extra or {}, at, *TokenizerEntry.model_fields)
        set_by: Any = {("genome",): self.sweeps.written_at((*at, "genome"))} if entry.genome else {}
        if found.declaration.learns:
            genome = self._overridden(entry.genome, set_by, "genome")
            pick("genome", genome, self.config.genomes, (*at, "genome"))
        label = entry.label or found.declaration.label.format(**options) or name
        return Tokenizer(found, options, label, genome, set_by)

    def _task(self, name: str) -> Task:
        entry, at, sources = self.config.tasks[name], ("tasks", name), kinds("task source")
        given = entry.model_extra or {}
        if len(named := [key for key in given if key in sources]) != 1:
            known = [*TaskEntry.model_fields, *sources]
            for key in [] if named else given:
                raise ConfigError((*at, key), unknown("key", key, known))
            raise ConfigError(at, f"a task needs exactly one of: {', '.join(sources)}")
        source = sources[named[0]]
        options = source.checked(given, at, *TaskEntry.model_fields)
        if options.get("genome"):
            pick("genome", options["genome"], self.config.genomes, (*at, "genome"))
        if entry.regression and source.declaration.task_type:
            raise ConfigError((*at, "regression"), f"{source.name!r} gives no numbers to predict")
        usual = "regression" if entry.regression else "classification"
        options |= {key: getattr(self.protocol, key) for key in source.declaration.from_protocol}
        task_type = kind("task type", source.declaration.task_type or usual)
        return Task(name, entry, source, options, task_type)

    def _inherited(self, name: str, heirs: tuple[str, ...] = ()) -> tuple[Resolved, list[Place]]:
        """A model's entry under this protocol, over that of the model it extends."""
        if name not in self.config.models:
            parent, lineage = self._inherited(original := name.removesuffix(SCRATCH), heirs)
            label = f"{parent.values.get('label') or original} without pretraining"
            values = parent.values | {"pretrain": False, "weights": None, "label": label}
            return Resolved(values, parent.set_by), lineage
        place = self.sweeps.written_at(at := ("models", name)), self.config.models[name]
        for protocol in _inner(place, "under")[1]:
            pick("protocol", protocol, PROTOCOLS, (*at, "under", protocol))
        places = [_without(place, "under", "extends"), _inner(place, "under", self.protocol.name)]
        own = self.layers.resolve(places)
        for key in own.set_by:
            if (written := self.sweeps.written_at((*at, *key)))[2:3] == ("sweep",):
                own.set_by[key] = written
        if (extends := place[1].get("extends")) is None:
            return own, places
        pick("model", str(extends).removesuffix(SCRATCH), self.config.models, (*at, "extends"))
        if extends in (*heirs, name):
            raise ConfigError((*at, "extends"), f"{name!r} ends up extending itself")
        parent, lineage = self._inherited(extends, (*heirs, name))
        values = parent.values | {"label": None}
        if own.values.get("architecture", values.get("architecture")) != values.get("architecture"):
            values = {key: values[key] for key in values if key in ModelEntry.model_fields}
        return Resolved(merged(values, own.values), parent.set_by | own.set_by), lineage + places

    def _model(self, name: str) -> Model:
        at, (inherited, lineage) = ("models", name), self._inherited(name)
        values, set_by = dict(inherited.values), dict(inherited.set_by)
        if "architecture" not in values:  # more likely misspelt than forgotten
            known = {key for k in kinds("architecture").values() for key in k.declaration.options}
            for key in values.keys() - (known := {*known, *ModelEntry.model_fields}):
                raise ConfigError((*at, key), unknown("key", key, [*known, "extends", "under"]))
        entry = validated(ModelEntry, values, at)
        found = configured_kind("architecture", entry.architecture, (*at, "architecture"))
        is_network, given = not found.declaration.baseline, dict(entry.model_extra or {})
        can_pretrain = found.declaration.objective and not entry.weights
        pretrains = can_pretrain and entry.pretrain is not False
        if isinstance(entry.pretrain, dict) and not (pretrains or entry.weights):
            raise ConfigError((*at, "pretrain"), f"{found.name!r} cannot be pretrained")
        beside = *ModelEntry.model_fields, "extends", "under"
        options = found.checked(given, at, *beside)
        for key in self.config.overrides.options if is_network and not entry.weights else ():
            if key in options:
                given[key] = self._overridden(given.get(key), set_by, "options", key)
                options = found.checked(given, ("overrides", "options"))
        if is_network:
            tokenizer = pick("tokenizer", entry.tokenizer, self.tokenizers, (*at, "tokenizer"))
            values["label"] = entry.label and entry.label.replace("{tokenizer}", tokenizer.label)
        if pretrains or entry.genome:
            values["genome"] = self._overridden(entry.genome, set_by, "genome")
            pick("genome", values["genome"], self.config.genomes, (*at, "genome"))
        model = Model(name, validated(ModelEntry, values, at), found, options, lineage, set_by)
        self._finetune(model)
        for group in _inner(((*at, "finetune"), entry.finetune), "for_tasks")[1]:
            pick("task", group, self.task_groups, (*at, "finetune", "for_tasks", group))
            self._finetune(model, group)
        if not pretrains:
            return model
        with (settings := self.training(model, "pretrain")).blaming():
            return replace(model, pretrain=validated(Pretrain, settings.values, ()))
