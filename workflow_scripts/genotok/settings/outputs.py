"""Which figures and tables an experiment has, and which results each one reads."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, get_args

from genotok.settings.design import Experiment
from genotok.settings.layers import read_config
from genotok.settings.schema import Strict
from genotok.settings.validation import Keys, pick

Result = Literal[
    "scores", "predictions", "searches", "pretraining", "tokenizers", "tasks", "genomes", "leakage"
]
RESULTS: tuple[Result, ...] = get_args(Result)
REFERENCES = {
    "published": "{workflow}/resources/published",
    "jaspar": "{downloads}/jaspar/JASPAR2024_CORE_non-redundant_pfms_jaspar.txt",
}
_SHOWS: dict[str, Callable[[Experiment, str], object]] = {
    "all": lambda experiment, model: True,
    "compared": lambda experiment, model: any(model in pair for pair in experiment.compare),
    "controlled": lambda experiment, model: (
        model in experiment.controls or experiment.models[model].control
    ),
    "pretrained": lambda experiment, model: experiment.models[model].origin == "pretrained",
    "tokenized": lambda experiment, model: experiment.models[model].tokenizer,
}


class Output(Strict):
    """An entry of outputs.yaml."""

    title: str
    figure: str | None = None  # the function that makes it, from `Results` and `arguments`
    table: str | None = None
    arguments: dict[str, Any] = {}
    reads: list[Result]
    references: list[Literal["published", "jaspar"]] = []
    standard: bool = False  # a study gets it without asking
    shows: Literal["all", "compared", "controlled", "pretrained", "tokenized"] = "all"
    tokenizer_kinds: list[str] = []  # it shows only models with these
    score: str | None = None  # it needs a task that has this
    evaluate: Literal["test", "validation"] | None = None

    @property
    def step(self) -> str:
        return "figure" if self.figure else "table"

    def function(self) -> Callable[..., Any]:
        module, _, name = str(self.figure or self.table).rpartition(".")
        return partial(getattr(import_module(f"genotok.{module}"), name), **self.arguments)

    def part_of(self, experiment: Experiment) -> Experiment | None:
        """What it shows of an experiment, or None if that is nothing."""
        if self.score and not any(t.has_score(self.score) for t in experiment.tasks.values()):
            return None
        if self.evaluate not in (None, experiment.evaluate):
            return None
        shows, only = _SHOWS[self.shows], self.tokenizer_kinds
        tokenizers = {n: t for n, t in experiment.tokenizers.items() if not only or t.kind in only}
        models = {
            name: model
            for name, model in experiment.models.items()
            if shows(experiment, name) and (not only or model.tokenizer in tokenizers)
        }
        used = {model.tokenizer for model in models.values()}
        update = {
            "models": models,
            "tokenizers": {name: facts for name, facts in tokenizers.items() if name in used},
            "compare": [pair for pair in experiment.compare if {*pair} <= {*models}],
            "controls": {
                name: kept
                for name, controls in experiment.controls.items()
                if name in models and (kept := [each for each in controls if each in models])
            },
        }
        return experiment.model_copy(update=update) if models else None


@cache
def all_outputs() -> dict[str, Output]:
    entries = read_config(Path(__file__).with_suffix(".yaml")).values
    return {name: Output.model_validate(entry) for name, entry in entries.items()}


def chosen_outputs(names: list[str] | None, at: Keys) -> dict[str, Output]:
    """In the report's order. The name `standard` stands for all that are so marked."""
    groups = {name: [name] for name in all_outputs()}
    groups["standard"] = [name for name, output in all_outputs().items() if output.standard]
    chosen = {
        name
        for place, group in enumerate(["standard"] if names is None else names)
        for name in pick("output", group, groups, (*at, "outputs", place))
    }
    return {name: output for name, output in all_outputs().items() if name in chosen}


def subjects_of(result: str, experiments: Iterable[Experiment]) -> list[tuple[str, ...]]:
    """What each file of one kind of result is about, in the order that rules list them."""
    found: list[tuple[str, ...]] = []
    for experiment in experiments:
        models, tasks = experiment.models, experiment.tasks
        learners: list[Any] = [*models.values(), *experiment.tokenizers.values()]
        runs = [(model, task) for model in models for task in tasks]
        subjects: dict[str, list[Any]] = {
            "scores": [(experiment.name, model) for model in models],
            "predictions": runs,
            "searches": runs,
            "pretraining": [(model,) for model, facts in models.items() if facts.has_backbone],
            "tokenizers": [(name,) for name in experiment.tokenizers],
            "tasks": [(task,) for task in tasks],
            "genomes": [(each.genome,) for each in learners if each.genome],
            "leakage": [()],
        }
        found += subjects[result]
    return list(dict.fromkeys(found))
