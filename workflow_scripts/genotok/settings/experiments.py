"""From the study's lists to the experiments that it runs."""

from itertools import combinations, product
from math import prod
from typing import Any

from genotok.files import digest
from genotok.settings.catalogue import SCRATCH, Catalogue, Model, Task, Tokenizer
from genotok.settings.checks import check_models, misfit_of
from genotok.settings.design import Experiment, ModelFacts, TaskFacts, TokenizerFacts
from genotok.settings.schema import ExperimentEntry
from genotok.settings.validation import ConfigError, Keys, pick

Pairs = list[tuple[str, str]]
DEFAULT_SEEDS = list(range(1, 11))
ON_VALIDATION = "Scores are on validation data, not on the test sets."
_IMPOSED = {"seeds", "controls", "pretrain_seeds"}


def chosen_entries(catalogue: Catalogue) -> dict[str, tuple[ExperimentEntry, Keys]]:
    """Each experiment and its place in the config. The study's own settings win over theirs."""
    config, study = catalogue.config, catalogue.config.study
    if not study.experiments:
        return {study.name: (study, ("study",))}
    for key in ("models", "compare", "outputs"):
        if getattr(study, key):
            raise ConfigError(("study", key), f"a study lists either 'experiments' or {key!r}")
    only = set(_tasks(catalogue, study, ("study",)))
    chosen: dict[str, tuple[ExperimentEntry, Keys]] = {}
    for place, name in enumerate(study.experiments):
        entry = pick("experiment", name, config.experiments, ("study", "experiments", place))
        if entry.protocol not in (None, catalogue.protocol.name):
            cause = f"the study's protocol is {catalogue.protocol.name!r}, and a study has only one"
            raise ConfigError(("experiments", name, "protocol"), cause)
        tasks = _tasks(catalogue, entry, at := ("experiments", name))
        if only and not (tasks := [task for task in tasks if task in only]):
            continue
        update = study.model_dump(include=_IMPOSED, exclude_none=True) | {"tasks": tasks}
        chosen[name] = entry.model_copy(update=update), at
    if unused := only.difference(*(entry.tasks for entry, _ in chosen.values())):
        cause = f"no experiment of this study has {min(unused)!r}; list 'models' to run it"
        raise ConfigError(("study", "tasks"), cause)
    return chosen


def _tasks(catalogue: Catalogue, entry: ExperimentEntry, at: Keys) -> list[str]:
    groups = (
        pick("task", name, catalogue.task_groups, (*at, "tasks", place))
        for place, name in enumerate(entry.tasks)
    )
    return list(dict.fromkeys(task for group in groups for task in group))


def _under_test(models: list[str], pairs: Pairs) -> set[str]:
    """The compared models; with no pairs, each is still compared with its controls."""
    return {name for pair in pairs for name in pair} or set(models)


def _controls_of(
    catalogue: Catalogue, models: list[str], pairs: Pairs, tasks: list[Task], asked: bool
) -> dict[str, list[str]]:
    """For each network, the controls that it should beat.

    They are added if `asked` for; otherwise only those that the study lists count.
    """
    # Counts over a whole sequence cannot say what follows its end; a Markov chain's counts can.
    asks_what_follows = all(task.type.declaration.directional for task in tasks)
    counting = "markov_task" if asks_what_follows else "kmer_baseline"
    compared, found = _under_test(models, pairs), {}
    for name in models:
        model = catalogue.model(name)
        if model.is_baseline or name in (other + SCRATCH for other in models):
            continue
        controls, twin = [counting] if asked or counting in models else [], name + SCRATCH
        if model.has_backbone and (twin in models or (asked and name in compared)):
            controls.append(twin)
        if controls:
            found[name] = controls
    return found


def _training(catalogue: Catalogue, model: Model, tasks: list[Task]) -> dict[str, str]:
    """What two models must share for a difference between them to be the tokenizer's."""
    if model.is_baseline:
        return {}  # no one takes a comparison with that for a test of tokenizers
    pretrain = model.pretrain
    settings = [catalogue.finetune(model, task) for task in tasks]
    shared = {
        "architecture or size": (model.architecture.name, model.options, model.shaped_like),
        "pretraining data": model.entry.weights or (pretrain and model.entry.genome),
        "bases seen in pretraining": pretrain
        and pretrain.steps * pretrain.batch_size * pretrain.window,
        "number of pretraining rates tried": pretrain and len(pretrain.learning_rate),
        "number of fine-tuning settings tried": [
            (prod(map(len, model.grid(each).values())), each.search_seeds) for each in settings
        ],
        "length of fine-tuning": [each.steps or each.epochs for each in settings],
        "other pretraining settings": pretrain
        and pretrain.model_dump(exclude={"learning_rate", "steps"}),
        "other fine-tuning settings": [
            each.model_dump(exclude={"learning_rate", "steps", "epochs", "search_seeds"})
            for each in settings
        ],
    }
    return {what: digest(value) for what, value in shared.items()}


def _model_facts(model: Model, checkpoints: int, **more: Any) -> ModelFacts:
    entry, is_baseline = model.entry, model.is_baseline
    origins = {"baseline": is_baseline, "published": entry.weights, "pretrained": model.pretrain}
    origin: Any = next((origin for origin, holds in origins.items() if holds), "scratch")
    return ModelFacts(
        label=entry.label or model.name,
        note=entry.note,
        baseline=entry.baseline or is_baseline,
        architecture=model.architecture.name,
        options={} if model.shaped_like else model.options,
        tokenizer=None if is_baseline else entry.tokenizer,
        origin=origin,
        genome=entry.genome if model.pretrain or is_baseline else None,
        checkpoints=checkpoints if model.pretrain else 1,
        **more,
    )


def _tokenizer_facts(found: Tokenizer) -> TokenizerFacts:
    kind, genome = found.kind, found.genome
    resolution = found.options.get("resolution") or kind.declaration.resolution
    return TokenizerFacts(label=found.label, kind=kind.name, resolution=resolution, genome=genome)


def _task_facts(task: Task) -> TaskFacts:
    groups = task.entry.model_dump(include={"category", "benchmark"})
    return TaskFacts(label=task.entry.label or task.name, type=task.type.name, **groups)


def _models(
    catalogue: Catalogue, entry: ExperimentEntry, at: Keys
) -> tuple[dict[str, Model], list[str]]:
    """The listed models, less the members of a sweep that do not fit; and sentences on those."""
    models: dict[str, Model] = {}
    unfit: dict[str, list[str]] = {}
    for place, listed in enumerate(entry.models):
        for name in catalogue.sweeps.members("models", listed):
            model = catalogue.model(name, (*at, "models", place))
            if name != listed and (misfit := misfit_of(catalogue, model)):
                unfit.setdefault(misfit, []).append(name)
            else:
                models[name] = model
    skipped = [f"Skipped, since {why}: {', '.join(names)}." for why, names in unfit.items()]
    if not models:
        raise ConfigError((*at, "models"), f"none is left. {' '.join(skipped)}")
    return models, skipped


def _pairs(
    catalogue: Catalogue, entry: ExperimentEntry, models: dict[str, Model], at: Keys
) -> Pairs:
    """A family stands for each of its members that the study has, but for the other of a pair."""
    if entry.compare is None:
        return [
            (a, b)
            for (a, first), (b, second) in combinations(models.items(), 2)
            if first.architecture.name == second.architecture.name
            and first.has_backbone == second.has_backbone
            and first.entry.tokenizer != second.entry.tokenizer
        ]
    pairs: Pairs = []
    for place, pair in enumerate(entry.compare):
        sides = [[m for m in catalogue.sweeps.members("models", n) if m in models] for n in pair]
        for name, side in zip(pair, sides, strict=True):
            if not side:
                pick("model of this study", name, models, (*at, "compare", place))
        new = [(a, b) for a, b in product(*sides) if a != b]
        if pair[0] == pair[1] or not new or any({*each} in map(set, pairs) for each in new):
            raise ConfigError((*at, "compare", place), "a pair must be two models, listed once")
        pairs += new
    return pairs


def resolve(catalogue: Catalogue, name: str, entry: ExperimentEntry, at: Keys) -> Experiment:
    for key in ("models", "tasks"):
        if not getattr(entry, key):
            raise ConfigError((*at, key), "list at least one")
    models, skipped = _models(catalogue, entry, at)
    tasks = [catalogue.tasks[task] for task in _tasks(catalogue, entry, at)]
    pairs = _pairs(catalogue, entry, models, at)
    controls = _controls_of(catalogue, list(models), pairs, tasks, bool(entry.controls))
    added = dict.fromkeys(control for each in controls.values() for control in each)
    models |= {control: catalogue.model(control, (*at, "controls")) for control in added}
    check_models(catalogue, models, tasks)
    repeats = dict.fromkeys(_under_test(list(models), pairs), entry.pretrain_seeds or 1)
    facts = {}
    for m, model in models.items():
        training = _training(catalogue, model, tasks)
        facts[m] = _model_facts(model, repeats.get(m, 1), control=m in added, training=training)
    used, evaluate = [each.tokenizer for each in facts.values()], catalogue.config.study.evaluate
    return Experiment(
        name=name,
        protocol=catalogue.protocol.name,
        caveat=f"{catalogue.protocol.caveat} {ON_VALIDATION * (evaluate == 'validation')}".strip(),
        category_units=catalogue.protocol.category_units,
        models=facts,
        tokenizers={name: _tokenizer_facts(catalogue.tokenizers[name]) for name in used if name},
        tasks={task.name: _task_facts(task) for task in tasks},
        seeds=entry.seeds or DEFAULT_SEEDS,
        max_examples=catalogue.config.max_examples,
        compare=pairs,
        controls=controls,
        skipped=skipped,
        evaluate=evaluate,
    )
