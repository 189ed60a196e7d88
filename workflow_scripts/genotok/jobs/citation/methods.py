"""A methods paragraph for each experiment, from the specs and records of the jobs that ran."""

import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from genotok.settings.kinds import kinds
from genotok.stats.comparisons import design, method, negligible
from genotok.stats.results import Results, counted, listed, spelled

Specs = dict[str, dict[str, Any]]
_SHORTCUTS = {
    "select_on_test": "settings were chosen on the test set",
    "max_tokens": "long sequences were cut",
    "pool_padding": "padding was pooled with real tokens",
    "flip_every_split": "validation and test sequences were reverse-complemented at random",
    "training_seed": "training used one fixed seed",
    "ignore_dev": "any given validation split was set aside",
    "drop_last_batch": "each epoch's last partial batch was dropped",
}


def _shown(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    return f"{value:,}" if isinstance(value, int) else f"{value:g}"


def _settings(values: dict[str, Any]) -> str:
    given = {name: value for name, value in values.items() if value is not None}
    return ", ".join(f"{spelled(name)} {_shown(value)}" for name, value in given.items())


def _among(values: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, values)) + "}"


def _grouped(said: dict[str, str]) -> dict[str, list[str]]:
    """Each statement once, with all that it is true of."""
    groups: dict[str, list[str]] = {}
    for subject, statement in said.items():
        groups.setdefault(statement, []).append(subject)
    return groups


def _optimiser(settings: dict[str, Any]) -> str:
    warmup = settings["warmup"]
    rise = f"{100 * warmup:g}% of steps" if warmup < 1 else f"{warmup:,.0f} steps"
    return (
        f"AdamW, betas {listed([*map(_shown, settings['betas'])])}, weight decay "
        f"{settings['weight_decay']:g}, gradients clipped at {settings['clip']:g}, warm-up over "
        f"{rise}, {settings['decay']} decay"
    )


def _tokenizer(results: Results, name: str, specs: Specs) -> str:
    spec, label = specs[f"tokenizer/{name}"], results.experiment.tokenizers[name].label
    learnt = spec["genome"] and f"learnt on the training regions of {spec['genome']}"
    numbers = {k: v for k, v in spec["options"].items() if not isinstance(v, str | bool)}
    if "sample_bases" in numbers:  # a ceiling, which a small genome does not reach
        most = numbers.pop("sample_bases")
        learnt = f"learnt on at most {most:,} training bases of {spec['genome']}"
    details = "; ".join(filter(None, [_settings(numbers), learnt]))
    return f"{label} [{details}]" if details else label


def _pretraining(spec: dict[str, Any], record: dict[str, Any]) -> str:
    settings, sweep = spec["settings"], [tried["learning_rate"] for tried in record["sweep"]]
    chosen = f", the best of {_among(sweep)} on validation loss" if sweep else ""
    strands = "both strands of " * settings["reverse_complement"]
    objective = f"{spelled(record['objective'])} objective"
    if spec["masking"]:
        objective += f" at a rate of {settings['mask_rate']:g}, chosen by {spec['masking']}"
    return (
        f"was pretrained on {strands}{spec['genome']} ({objective}, "
        f"{record['parameters']:,} parameters) for {settings['steps']:,} steps of "
        f"{settings['batch_size']:,} windows of {settings['window']:,} bases at a peak learning "
        f"rate of {record['learning_rate']:g}{chosen} ({_optimiser(settings)})"
    )


def _model(results: Results, name: str, specs: Specs) -> str:
    facts = results.experiment.models[name]
    if facts.tokenizer is None:
        return f"{facts.label} is a {facts.architecture} baseline."
    if facts.origin == "pretrained":
        origin = _pretraining(specs[f"pretrain/{name}"], results.pretraining(name))
        if (used := design(results).checkpoints_used(name)) > 1:
            origin += f"; the fine-tuning seeds took turns at {used} such runs"
    elif facts.origin == "published":
        spec = specs[f"adopt/{name}"]
        weights, layers = spec["sources"]["weights"][0]["path"], spec["keep_layers"]
        origin = f"started from the published weights {Path(weights).name}"
        origin += f", cut to {counted(layers, 'layer')}" if layers else ""
    else:
        origin = "was not pretrained"
    # Published weights bring their own shape, whatever the options' defaults say.
    shape = _settings(facts.options) if facts.origin != "published" else ""
    shipped = kinds("architecture").get(facts.architecture)
    more = shipped.declaration.method if shipped else ""
    return (
        f"{facts.label} ({', '.join(filter(None, [facts.architecture, shape]))}) was tokenized "
        f"with {_tokenizer(results, facts.tokenizer, specs)} and {origin}. {more}"
    ).strip()


def _fitting(spec: dict[str, Any], search: dict[str, Any]) -> str:
    settings = spec["settings"]
    fixed = _settings({name: each[0] for name, each in spec["grid"].items() if len(each) == 1})
    parts = ["fitted"]
    if spec["tokenizer"]:
        steps, lora = settings["steps"], settings["lora"]
        length = counted(steps, "step") if steps else counted(settings["epochs"], "epoch")
        adapters = f" by LoRA of rank {lora['rank']}" if lora else ""
        parts = [
            f"fine-tuned{adapters} for {length} ({_optimiser(settings)})",
            f"keeping the weights with the best validation {settings['keep_best']}",
        ]
    parts += ["with random reverse complements"] * bool(spec["tokenizer"] and spec["flip_training"])
    parts += [f"at {fixed}"] * bool(fixed)
    if search["tried"]:
        grid = [f"{spelled(n)} in {_among(each)}" for n, each in spec["grid"].items() if each[1:]]
        parts.append(
            f"with {listed(grid)} chosen for each task on {search['selected_on']} data over "
            f"{counted(settings['search_seeds'], 'seed')}"
        )
    used = settings["shortcuts"].items()
    habits = [_SHORTCUTS.get(key, key) for key, v in used if v is not None and v is not False]
    return ", ".join(parts) + (f"; {listed(habits)}" if habits else "")


def _fine_tuning(results: Results, specs: Specs) -> list[str]:
    """Models that were treated alike share a sentence; tasks are named where they differ."""
    said = {}
    for model in results.experiment.models:
        run = {t: (specs[f"finetune/{model}/{t}"], results.search(model, t)) for t in results.tasks}
        ways = _grouped({task: _fitting(*each) for task, each in run.items()})
        said[model], *others = sorted(ways, key=lambda way: -len(ways[way]))
        for way in others:
            said[model] += f"; on {listed([*map(results.task_label, ways[way])])}, instead {way}"
    return [
        f"{listed([*map(results.model_label, models)])} {'were' if models[1:] else 'was'} {way}."
        for way, models in _grouped(said).items()
    ]


def _scoring(results: Results) -> list[str]:
    experiment = results.experiment
    sentences = [
        f"Each model was run on each task with {counted(len(experiment.seeds), 'seed')} and scored "
        f"by {results.metric} over the whole {results.split} split."
    ]
    if experiment.compare:
        pairs = [" with ".join(map(results.model_label, pair)) for pair in experiment.compare]
        sentences += [f"We compared {listed(pairs)}.", method(results, experiment.compare)]
    if pairs_with_controls := results.control_pairs:
        each = [
            f"{results.model_label(model)} with {listed([*map(results.model_label, controls)])}"
            for model, controls in experiment.controls.items()
        ]
        said = f"As controls, and as a family of their own, we compared {'; '.join(each)}."
        sentences += [said, method(results, pairs_with_controls)]
    if experiment.compare or pairs_with_controls:
        limits = [f"{negligible(m):g} {spelled(m)}" for m in results.tasks_by_metric]
        sentences.append(
            "Variances were estimated by the jackknife and added, with Satterthwaite's degrees of "
            "freedom, Bonferroni's correction and Banerjee's interval as a floor. A model won if "
            f"an interval excluded zero; otherwise, one within {' or '.join(limits)} of zero was "
            "read as no difference, and any other as too little data."
        )
    return [*sentences, *experiment.unmatched, experiment.caveat]


def _audit(spec: dict[str, Any]) -> str:
    settings = spec["settings"]
    return (
        "Scored sequences were searched for copies among the training ones, on either strand, at "
        f"{100 * settings['identity']:g}% identity over {100 * settings['coverage']:g}% of their "
        f"length and at least {settings['min_bases']} bases; splits that were drawn kept copies "
        "together, and given ones stayed as given."
    )


def _paragraph(results: Results, specs: Specs) -> list[str]:
    experiment = results.experiment
    limit = experiment.max_examples
    return [
        f"We ran {counted(len(experiment.models), 'model')} on "
        f"{counted(len(experiment.tasks), 'task')} ({listed([*map(spelled, results.categories)])}) "
        f"under genotok's {experiment.protocol} protocol.",
        f"Each split was cut to at most {limit:,} examples." if limit else "",
        *(_model(results, model, specs) for model in experiment.models),
        *_fine_tuning(results, specs),
        _audit(specs["audit"]),
        *_scoring(results),
    ]


def _software(record: dict[str, Any]) -> list[str]:
    built = record["genotok"]
    commit = f"commit {built['commit'][:12]}" if built["commit"] else "commit unknown"
    changes = ", with uncommitted changes" if built["modified"] else ""
    sentences = [f"The study was run with genotok {built['version']} ({commit}{changes})."]
    tools, devices = set(), set()
    for name, job in record["jobs"].items():
        if name.startswith(("pretrain/", "finetune/")):
            software, hardware = (record[key][job[key]] for key in ("software", "hardware"))
            used = {"Python": software["python"], "PyTorch": software["packages"].get("torch")}
            tools |= {f"{tool} {version}" for tool, version in used.items() if version}
            devices |= {*(hardware["gpus"] or [hardware["cpu"]])}
    return [*sentences, f"Training jobs used {listed(sorted(tools))} on {listed(sorted(devices))}."]


def methods(results: list[Results], specs: Specs, record: dict[str, Any]) -> str:
    paragraphs = [_paragraph(each, specs) for each in results]
    texts = (" ".join(filter(None, sentences)) for sentences in [*paragraphs, _software(record)])
    return "\n\n".join(textwrap.fill(text, 96, break_on_hyphens=False) for text in texts) + "\n"
