"""The jobs that prepare and audit data, train and score."""

import re
from pathlib import Path
from typing import Any

from genotok.sequences.fasta_files import fasta_among
from genotok.settings import specs
from genotok.settings.catalogue import Model
from genotok.settings.kinds import Kind
from genotok.settings.planner import Planner
from genotok.settings.validation import ConfigError, Keys


def _with_paths(
    plan: Planner, kind: Kind, options: dict[str, Any], at: Keys
) -> tuple[dict[str, Any], list[Path]]:
    """Options with their paths resolved, and the files at those paths."""
    options = dict(options)
    files: list[Path] = []
    for name, option in kind.declaration.get("options", {}).items():
        if option.get("type") == "path" and options[name] is not None:
            options[name], found = plan.inputs.resolve(options[name], (*at, name))
            files += found
    return options, files


def _genome(plan: Planner, name: str | None) -> list[Path]:
    if name and f"genome/{name}" not in plan.jobs:
        entry = plan.config.genomes[name]
        files: list[Path] = []
        try:
            re.compile(entry.records)
        except re.error as error:
            raise ConfigError(("genomes", name, "records"), f"bad pattern: {error}") from None
        paths = []
        for given in entry.paths:
            path, found = plan.inputs.resolve(given, ("genomes", name, "fasta"))
            paths.append(path)
            files += [] if plan.config.from_archive else fasta_among(Path(path), found)
        resolved: dict[str, Any] = {"fasta": paths[0] if len(paths) == 1 else paths}
        if entry.splits:
            at = ("genomes", name, "splits")
            resolved["splits"], found = plan.inputs.resolve(entry.splits, at)
            files += found
        entry = entry.model_copy(update=resolved)
        plan.add(specs.GenomeJob, f"genome/{name}", [], [], files, genome=name, entry=entry)
    return [plan.layout.genome(name)] if name else []


def _task(plan: Planner, name: str) -> Path:
    if f"task/{name}" not in plan.jobs:
        task = plan.catalogue.tasks[name]
        options, files = _with_paths(plan, task.source, task.options, ("tasks", name))
        genome = options.pop("genome", None)
        options |= task.source.declaration.get("under", {}).get(plan.catalogue.protocol.name, {})
        hidden = plan.config.study.evaluate == "validation"
        plan.add(
            specs.TaskJob, f"task/{name}", _genome(plan, genome), [task.source.module], files,
            task=name, source=task.source.name, options=options, genome=genome,
            max_examples=plan.config.max_examples,
            hide_test=hidden, validation_share=plan.config.finetune.validation_share,
            leakage=plan.config.leakage,
        )  # fmt: skip
    return plan.layout.task(name)


def _tokenizer(plan: Planner, name: str) -> Path:
    if f"tokenizer/{name}" not in plan.jobs:
        tokenizer = plan.catalogue.tokenizers[name]
        kind, genome = tokenizer.kind, tokenizer.entry.genome
        options, files = _with_paths(plan, kind, tokenizer.options, ("tokenizers", name))
        plan.add(
            specs.TokenizerJob, f"tokenizer/{name}", _genome(plan, genome), [kind.module], files,
            tokenizer=name, kind=kind.name, options=options, genome=genome,
        )  # fmt: skip
    return plan.layout.tokenizer(name)


def _network_code(plan: Planner, model: Model) -> list[str]:
    tokenizer = plan.catalogue.tokenizers[str(model.entry.tokenizer)]
    return [model.architecture.module, tokenizer.kind.module]


def _backbone(plan: Planner, name: str, checkpoint: int = 1) -> Path:
    model, subject = plan.catalogue.model(name), specs.checkpoint_name(name, checkpoint)
    entry = model.entry
    inputs, uses = [_tokenizer(plan, str(entry.tokenizer))], _network_code(plan, model)
    fields: Any = {
        "model": name,
        "architecture": entry.architecture,
        "tokenizer": entry.tokenizer,
    }
    if entry.weights and f"adopt/{name}" not in plan.jobs:
        weights, files = plan.inputs.resolve(entry.weights, ("models", name, "weights"))
        plan.add(
            specs.AdoptJob,
            f"adopt/{name}",
            inputs,
            uses,
            files,
            weights=weights,
            keep_layers=entry.keep_layers,
            **fields,
        )
    elif model.pretrain and f"pretrain/{subject}" not in plan.jobs:
        objective = model.architecture.declaration["objective"]
        inputs += _genome(plan, entry.genome)
        uses.append(f"genotok.training.objectives.{objective}")
        if checkpoint > 1:
            _backbone(plan, name)
            inputs.append(plan.layout.pretraining(name))
        seed = model.pretrain.seed + checkpoint - 1
        plan.add(
            specs.PretrainJob, f"pretrain/{subject}", inputs, uses,
            options=model.options, genome=entry.genome, repeat=checkpoint > 1,
            settings=model.pretrain.model_copy(update={"seed": seed}),
            masking=plan.catalogue.protocol.masking if objective == "masked" else None,
            **fields,
        )  # fmt: skip
    return plan.layout.pretrained(subject)


def _finetune(plan: Planner, name: str, task_name: str, seeds: list[int], checkpoints: int) -> None:
    model, task = plan.catalogue.model(name), plan.catalogue.tasks[task_name]
    settings, entry = plan.catalogue.finetune(model, task), model.entry
    grid, genome = model.grid(settings), entry.genome if model.is_baseline else None
    origin = name if model.has_backbone else model.shaped_like
    turns = range(1, checkpoints + 1)
    if model.is_baseline:
        inputs, uses = _genome(plan, genome), [model.architecture.learner]
    else:
        searches = any(len(values) > 1 for values in grid.values())
        run = [1, *seeds, *range(1, settings.search_seeds * searches + 1)]
        taken = sorted({specs.checkpoint_of(seed, checkpoints) for seed in run})
        inputs = [_backbone(plan, origin, turn) for turn in taken if origin]
        inputs = inputs or [_tokenizer(plan, str(entry.tokenizer))]
        uses = [model.architecture.learner, *_network_code(plan, model)]
    inputs.append(_task(plan, task_name))
    plan.add(
        specs.FinetuneJob, f"finetune/{name}/{task_name}", inputs, uses,
        model=name, task=task_name, architecture=entry.architecture,
        options={key: value for key, value in model.options.items() if key not in grid},
        tokenizer=None if model.is_baseline else entry.tokenizer,
        starts=[specs.checkpoint_name(origin, turn) for turn in turns if origin],
        fresh_weights=not model.has_backbone, genome=genome, grid=grid, settings=settings,
        flip_training=settings.augment and not task.entry.stranded,
        metric=task.metric, seeds=seeds,
    )  # fmt: skip


def plan_runs(plan: Planner) -> None:
    seeds: dict[tuple[str, str], set[int]] = {}
    checkpoints: dict[str, int] = {}
    for experiment in plan.experiments:
        tasks = {name: (t.category, t.benchmark, t.metric) for name, t in experiment.tasks.items()}
        for model, facts in experiment.models.items():
            checkpoints[model] = facts.checkpoints
            for task in tasks:
                seeds.setdefault((model, task), set()).update(experiment.seeds)
            plan.add(
                specs.ScoreJob, f"score/{experiment.name}/{model}",
                [plan.layout.predictions(model, task) for task in tasks],
                experiment=experiment.name, model=model, tasks=tasks, seeds=experiment.seeds,
                checkpoints=facts.checkpoints, split=experiment.evaluate,
                protocol=experiment.protocol,
            )  # fmt: skip
    for (model, task), wanted in seeds.items():
        _finetune(plan, model, task, sorted(wanted), checkpoints[model])
    scores = [(e.name, model) for e in plan.experiments for model in e.models]
    files = [plan.layout.scores(*each) for each in scores]
    plan.add(specs.MetricsJob, "metrics", files, scores=scores)


def plan_audit(plan: Planner) -> None:
    """One job for all tasks, so that each genome is read once."""
    tasks = sorted({task for experiment in plan.experiments for task in experiment.tasks})
    met: dict[str, set[str]] = {}
    for experiment in plan.experiments:
        for genome in filter(None, (facts.genome for facts in experiment.models.values())):
            met.setdefault(genome, set()).update(experiment.tasks)
    plan.add(
        specs.AuditJob, "audit", [*map(plan.layout.task, tasks), *map(plan.layout.genome, met)],
        tasks=tasks, genomes={genome: sorted(met[genome]) for genome in sorted(met)},
        split=plan.config.study.evaluate, settings=plan.config.leakage,
    )  # fmt: skip
