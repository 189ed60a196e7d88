"""Refusing settings that cannot run, would do nothing, or would let a test set be seen."""

import re
from collections.abc import Iterable, Iterator
from itertools import permutations

from genotok.settings.catalogue import SCRATCH, Catalogue, Model, Task
from genotok.settings.layers import DISPLACES, USER, leaves
from genotok.settings.own_code import module_in, plugin_code
from genotok.settings.schema import GenomeEntry
from genotok.settings.validation import ConfigError, Keys

_OF_ANY_LEARNER = ("validation_share", "search_seeds", "shortcuts")


def misfit_of(catalogue: Catalogue, model: Model) -> str | None:
    """What the architecture needs of a tokenizer, and this one lacks."""
    for trait, why in model.architecture.declaration.needs.items():
        tokenizer = catalogue.tokenizers[str(model.entry.tokenizer)]
        if not (getattr(tokenizer.kind.declaration, trait) or tokenizer.options.get(trait)):
            return f"{model.architecture.name!r} needs {why}"
    return None


def _check_fit(catalogue: Catalogue, model: Model, tasks: list[Task]) -> None:
    name, declared = model.name.removesuffix(SCRATCH), model.architecture.declaration
    if declared.needs_weights and not (model.entry.weights or model.shaped_like):
        cause = f"{model.architecture.name!r} needs `weights`; it cannot start from scratch"
        raise ConfigError(("models", name), cause)
    if misfit := misfit_of(catalogue, model):
        cause = f"{misfit}, which {model.entry.tokenizer!r} lacks"
        raise ConfigError(("models", name, "tokenizer"), cause)
    for task in tasks:
        cause = ""
        if task.type.name not in (declared.task_types or [task.type.name]):
            cause = f"it cannot take a {task.type.name} task such as {task.name}; run it apart"
        # Other tasks' classes are not known until they are read.
        if declared.most_classes and 4 ** task.options.get("next_kmer", 0) > declared.most_classes:
            cause = f"it takes {declared.most_classes} classes, and {task.name} has more"
        if declared.strand_blind and task.type.declaration.directional:
            cause = f"it reads both strands alike, so it cannot tell which end {task.name} asks of"
        if cause:
            raise ConfigError(("models", name), cause)


def _why_idle(model: Model, keys: Keys) -> str | None:
    """Why a key of a model's own entry would do nothing."""
    declared, (key, *inner) = model.architecture.declaration, keys
    setting = next(iter(inner[2:] if inner[:1] == ["for_tasks"] else inner), None)
    unused = ["tokenizer", "weights", *["genome"] * (not declared.reads_genome)]
    if model.is_baseline and (key in unused or setting not in (None, *_OF_ANY_LEARNER)):
        return f"{model.architecture.name!r} is no network, and has no use for this"
    if key == "keep_layers" and not model.entry.weights:
        return "this cuts published `weights`; set `layers` instead"
    if key == "pretrain" and inner and model.entry.weights:
        return "published weights are not pretrained further; give 'weights' or 'pretrain'"
    if setting == "lora" and not model.has_backbone:
        return "adapters need pretrained weights, and this model has none"
    if setting == "mask_rate" and declared.objective != "masked":
        return f"{model.architecture.name!r} is not pretrained by masking"
    return None


def _idle_settings(catalogue: Catalogue, model: Model) -> Iterator[tuple[Keys, str]]:
    """A sweep's members share their keys, of which each takes those that it can."""
    config, at = catalogue.config, ("models", model.name)
    if model.name not in config.models or catalogue.sweeps.written_at(at) != at:
        return

    def place(keys: Keys) -> object:
        return catalogue.layers.setter(keys), catalogue.layers.layer_of(keys)

    given = dict(leaves({k: v for k, v in config.models[model.name].items() if k != "under"}, at))
    given |= dict(leaves(config.overrides.model_dump(), ("overrides",)))
    for keys, value in given.items():
        if keys[0] == "models" and value is not None and (why := _why_idle(model, keys[2:])):
            yield keys, why
        rival = (*keys[:-1], DISPLACES.get(str(keys[-1]), ""))
        if given.get(rival) is not None and place(keys) == place(rival) and not config.layers:
            yield keys, f"{rival[-1]!r} is set beside it, and only one can hold"
    entry, at = config.tokenizers.get(name := str(model.entry.tokenizer)), ("tokenizers", name)
    unlearnt = entry and entry.genome and not catalogue.tokenizers[name].genome
    if unlearnt and catalogue.sweeps.written_at(at) == at:
        yield (*at, "genome"), "this kind of tokenizer learns nothing from a genome"


def _check_plugin_names(catalogue: Catalogue) -> None:
    """What is saved knows a plug-in by its name alone, as Python does the modules beside it."""
    models = catalogue.config.models
    used = {("tokenizers", name, "kind"): each.kind for name, each in catalogue.tokenizers.items()}
    used |= {("models", m, "architecture"): catalogue.model(m).architecture for m in models}
    plugins = {kind.source.resolve(): at for at, kind in used.items() if kind.is_plugin}
    for source, other in permutations(plugins, 2):
        beside = (f.relative_to(source.parent).parts[0] for f in plugin_code(source) if f != source)
        rivals = [f for name in beside for f in module_in(other.parent, name.removesuffix(".py"))]
        if source.parent != other.parent and (rivals or source.name == other.name):
            cause = f"{[*rivals, other][0]} has the same name as a file of this one; rename either"
            raise ConfigError(plugins[source], cause)


def _learns_from(catalogue: Catalogue, name: str, model: Model) -> dict[Keys, str | None]:
    found: dict[Keys, str | None] = {}
    if model.pretrain or model.is_baseline:
        found["models", name, "genome"] = model.entry.genome
    if (tokenizer := model.entry.tokenizer) and not model.is_baseline:
        found["tokenizers", tokenizer, "genome"] = catalogue.tokenizers[tokenizer].genome
    return found


def _keeps_out(genome: GenomeEntry, tested: GenomeEntry, record: str | None) -> bool:
    if record is None:
        return genome == tested
    held_out = record in (*genome.exclude, *genome.test) or not re.fullmatch(genome.records, record)
    return held_out or (genome == tested and genome.splits is not None)


def _refuse_seen_tests(catalogue: Catalogue, models: dict[str, Model], tasks: list[Task]) -> None:
    """Refuse to learn from what a next-k-mer task tests on, as far as the config shows.

    The task's step checks the regions themselves, and the tables mark models of other genomes.
    """
    if catalogue.protocol.allows_shortcuts:
        return
    genomes = catalogue.config.genomes
    for task in (task for task in tasks if task.source.name == "next_kmer"):
        own, record = task.options["genome"], task.options["record"]
        for model_name, model in models.items():
            for at, name in _learns_from(catalogue, model_name, model).items():
                if name is None or genomes[name].fasta != genomes[own].fasta:
                    continue
                if not _keeps_out(genomes[name], genomes[own], record):
                    cure = f"if {record!r} is spelt right, give it `exclude: [{record}]`"
                    cure = cure if record else f"use {own!r}"
                    cause = f"{name!r} holds the sequence that {task.name} tests on; {cure}"
                    raise ConfigError(at, cause)


def _is_users(catalogue: Catalogue, keys: Keys) -> bool:
    """Only the user's own settings are refused as idle; an archive's are past changing."""
    return catalogue.layers.layer_of(keys) == USER and not catalogue.config.from_archive


def check_models(catalogue: Catalogue, models: dict[str, Model], tasks: list[Task]) -> None:
    _check_plugin_names(catalogue)
    with catalogue.sweeps.blaming():
        for model in models.values():
            _check_fit(catalogue, model, tasks)
            for keys, why in _idle_settings(catalogue, model):
                if _is_users(catalogue, keys):
                    raise ConfigError(keys, why)
    _refuse_seen_tests(catalogue, models, tasks)


def check_overrides(catalogue: Catalogue, names: Iterable[str]) -> None:
    """An override must be of use to at least one of the study's models."""
    models = [catalogue.model(name) for name in names]
    for keys, value in leaves(catalogue.config.overrides.model_dump(), ("overrides",)):
        if len(keys) > 2 and value is not None and _is_users(catalogue, keys):
            reasons = [_why_idle(model, keys[1:]) for model in models]
            if reasons and all(reasons):
                raise ConfigError(keys, f"no model of this study takes it; {reasons[0]}")
