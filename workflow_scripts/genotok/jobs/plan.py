"""A study's jobs, each with its spec. What follows what is the rules' to say."""

import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from genotok import files
from genotok.genomes.fasta_files import fasta_among
from genotok.jobs import specs
from genotok.jobs.citation import origin
from genotok.jobs.layout import Layout
from genotok.jobs.specs import versions
from genotok.settings.catalogue import Model
from genotok.settings.design import Experiment, checkpoint_of
from genotok.settings.kinds import Kind
from genotok.settings.layers import ConfigFile
from genotok.settings.outputs import REFERENCES, subjects_of
from genotok.settings.paths import Paths, Source, expand
from genotok.settings.study import Study
from genotok.settings.validation import ConfigError, Keys

Sources = dict[str, list[Source]]


@cache
def _code() -> str:
    """A hash of the whole package. Any change redraws, which is cheap, and trains nothing."""
    sources = sorted(f for kind in ("py", "yaml", "html") for f in files.PACKAGE.rglob(f"*.{kind}"))
    return files.checksum(files.PACKAGE, sources)


class Plan:
    def __init__(self, given: Sequence[ConfigFile]):
        self.study = study = Study(given)
        self.config, self.catalogue = study.config, study.catalogue
        self.experiments = study.experiments
        self.layout = Layout(Path(self.config.results, self.config.study.name))
        self.paths = Paths(self.config)
        self.models = list(dict.fromkeys(m for each in self.experiments for m in each.models))
        self.jobs: dict[str, Any] = {}
        self.kept: list[str] = []  # outputs that an archive holds but cannot rebuild
        self._plugins: dict[str, None] = {}
        with study.layers.locating(), self.catalogue.sweeps.blaming():
            self._add_runs()
            self._add_audit()
            self._add_report({each.name: self._add_outputs(each) for each in self.experiments})

    def subjects(self, step: str) -> list[str]:
        return [job.subject for job in self.jobs.values() if job.step == step]

    def inputs_of(self, source: Source) -> list[Path]:
        """What a rule lists for a source: the study's links to its downloads, or its own path."""
        links = [*map(self.layout.download, source.downloads)]
        return links or [expand(source.path, self.config.downloads)]

    def read_by(self, job: str, result: str) -> list[Path]:
        spec = self.jobs[job]
        subjects = subjects_of(result, spec.experiments) if result in spec.reads else []
        return [self.layout.result(result, *subject) for subject in subjects]

    def _add(self, spec: type[specs.Job], name: str, *kinds: Kind, **fields: Any) -> None:
        """`kinds` are those whose code it runs."""
        plugins = [str(kind.source) for kind in kinds if kind.is_plugin]
        self._plugins |= dict.fromkeys(plugins)
        if issubclass(spec, specs.DerivedJob):
            fields |= {"versions": {"code": _code()}, "from_archive": self.config.from_archive}
            plugins = list(self._plugins) if issubclass(spec, specs.ReaderJob) else []
        self.jobs[name] = job = spec(name=name, plugins=plugins, **fields)
        for path in job.downloads:
            self._add(specs.DownloadJob, f"download/{path}", row=self.paths.downloads[path])

    def _sources(self, kind: Kind, options: dict[str, Any], at: Keys) -> Sources:
        named = (name for name in kind.path_options if options[name] is not None)
        return {name: [self.paths.source(options[name], (*at, name))] for name in named}

    def _genome(self, name: str | None) -> str | None:
        if name and f"genome/{name}" not in self.jobs:
            entry, at = self.config.genomes[name], ("genomes", name)
            try:
                re.compile(entry.records)
            except re.error as error:
                raise ConfigError((*at, "records"), f"bad pattern: {error}") from None
            named = {"fasta": entry.paths, "splits": [entry.splits] if entry.splits else []}
            sources = {k: [self.paths.source(p, (*at, k)) for p in named[k]] for k in named}
            for given in self.paths.local.keys() & entry.paths:
                fasta_among(path := expand(given, self.config.downloads), files.visible_files(path))
            fields: Any = {"entry": entry, "sources": sources, "versions": versions("genome")}
            self._add(specs.GenomeJob, f"genome/{name}", **fields)
        return name

    def _task(self, name: str) -> str:
        if f"task/{name}" not in self.jobs:
            task, config = self.catalogue.tasks[name], self.config
            options = dict(task.options)
            self._add(
                specs.TaskJob, f"task/{name}", source=task.source.name, task_type=task.type.name,
                genome=self._genome(options.pop("genome", None)), options=options,
                sources=self._sources(task.source, options, ("tasks", name)),
                versions=versions("splits") | {"source": task.source.version},
                max_examples=config.max_examples, hides_test=config.study.evaluate == "validation",
                validation_share=config.finetune["validation_share"], leakage=config.leakage,
            )  # fmt: skip
        return name

    def _tokenizer(self, name: str) -> Any:
        if f"tokenizer/{name}" not in self.jobs:
            found = self.catalogue.tokenizers[name]
            self._add(
                specs.TokenizerJob, f"tokenizer/{name}", found.kind, kind=found.kind.name,
                options=found.options, genome=self._genome(found.genome),
                sources=self._sources(found.kind, found.options, ("tokenizers", name)),
                versions={"tokenizer": found.kind.version},
            )  # fmt: skip
        return self.jobs[f"tokenizer/{name}"]

    def _shared_by_training(self, model: Model, *uses: str) -> tuple[list[Kind], dict[str, Any]]:
        """The kinds that any job of a model runs, and the fields that follow from them."""
        kinds, read = [model.architecture], []
        sources = self._sources(model.architecture, model.options, ("models", model.name))
        parts = versions(*uses) | {"architecture": model.architecture.version}
        if tokenizer := None if model.is_baseline else model.entry.tokenizer:
            kinds.append(self.catalogue.tokenizers[tokenizer].kind)
            parts |= (job := self._tokenizer(tokenizer)).versions
            read = [*job.sources.values()] * kinds[-1].is_plugin  # ours save all that they read
        if checksums := [s.checksum for each in (*sources.values(), *read) for s in each]:
            parts["files"] = files.digest(checksums)
        fields = {"architecture": model.architecture.name, "tokenizer": tokenizer}
        return kinds, fields | {"sources": sources, "versions": parts}

    def _backbone(self, model: Model, checkpoint: int) -> str:
        """The name of its folder and record. No model's own name holds an @."""
        name = model.name + f"@{checkpoint}" * (checkpoint > 1)
        if model.entry.weights and f"adopt/{name}" not in self.jobs:
            kinds, fields = self._shared_by_training(model, "adopt")
            weights = self.paths.source(model.entry.weights, ("models", name, "weights"))
            fields |= {"sources": {"weights": [weights]}, "keep_layers": model.entry.keep_layers}
            given = {k: value for k, value in model.options.items() if k in model.lineage[-2][1]}
            self._add(specs.AdoptJob, f"adopt/{name}", *kinds, options=given, **fields)
        elif model.pretrain and f"pretrain/{name}" not in self.jobs:
            kinds, fields = self._shared_by_training(model, "loop")
            is_masked = model.architecture.declaration.objective == "masked"
            seed = model.pretrain.seed + checkpoint - 1
            self._add(
                specs.PretrainJob, f"pretrain/{name}", *kinds, model=model.name,
                options=model.options, settings=model.pretrain.model_copy(update={"seed": seed}),
                genome=self._genome(model.entry.genome), repeat=checkpoint > 1,
                masking=self.catalogue.protocol.masking if is_masked else None,
                precision=os.environ.get("GENOTOK_PRECISION") or None, **fields,
            )  # fmt: skip
        return name

    def _add_finetune(self, name: str, task_name: str, seeds: list[int], checkpoints: int) -> None:
        model, task = self.catalogue.model(name), self.catalogue.tasks[task_name]
        settings = self.catalogue.finetune(model, task)
        grid, backbones = model.grid(settings), {}
        if start := name if model.has_backbone else model.shaped_like:
            searches = any(len(values) > 1 for values in grid.values())
            run = [1, *seeds, *range(1, settings.search_seeds * searches + 1)]
            turns = sorted({checkpoint_of(seed, checkpoints) for seed in run})
            backbones = {turn: self._backbone(self.catalogue.model(start), turn) for turn in turns}
        parts = ["search"] if model.is_baseline else ["search", "loop"]
        kinds, fields = self._shared_by_training(model, *parts)
        fields["versions"]["task type"] = task.type.version
        self._add(
            specs.FinetuneJob, f"finetune/{name}/{task_name}", *kinds, model=name,
            task=self._task(task_name), settings=settings, grid=grid, seeds=seeds,
            options={key: value for key, value in model.options.items() if key not in grid},
            genome=self._genome(model.entry.genome if model.is_baseline else None),
            backbones=backbones, checkpoints=checkpoints, fresh_weights=not model.has_backbone,
            flip_training=settings.augment and not task.entry.stranded,
            precision=None if model.is_baseline else os.environ.get("GENOTOK_PRECISION") or None,
            **fields,
        )  # fmt: skip

    def _add_runs(self) -> None:
        seeds: dict[tuple[str, str, int], set[int]] = {}
        for each in self.experiments:
            for model, facts in each.models.items():
                for task in each.tasks:
                    seeds.setdefault((model, task, facts.checkpoints), set()).update(each.seeds)
        for (model, task, checkpoints), wanted in seeds.items():
            self._add_finetune(model, task, sorted(wanted), checkpoints)
        for each in self.experiments:
            tasks = {name: t.model_copy(update={"label": ""}) for name, t in each.tasks.items()}
            for model, facts in each.models.items():
                self._add(
                    specs.ScoreJob, f"score/{each.name}/{model}", model=model, tasks=tasks,
                    seeds=each.seeds, checkpoints=facts.checkpoints, split=each.evaluate,
                    protocol=each.protocol,
                )  # fmt: skip
        self._add(specs.MetricsJob, "metrics", scores=subjects_of("scores", self.experiments))

    def _add_audit(self) -> None:
        """One job for all tasks, so that each genome is read once."""
        met: dict[str, set[str]] = {}
        for experiment in self.experiments:
            for genome in filter(None, (facts.genome for facts in experiment.models.values())):
                met.setdefault(genome, set()).update(experiment.tasks)
        self._add(
            specs.AuditJob, "audit", tasks=sorted(self.subjects("task")),
            genomes={genome: sorted(met[genome]) for genome in sorted(met)},
            split=self.config.study.evaluate, settings=self.config.leakage,
            versions=versions("audit"),
        )  # fmt: skip

    def _add_outputs(self, experiment: Experiment) -> list[str]:
        """Where two experiments have one output, the second's bears the experiment's name."""
        names = []
        for name, output in self.study.outputs[experiment.name].items():
            if part := output.part_of(experiment):
                taken = f"{output.step}/{name}" in self.jobs
                names.append(f"{output.step}/{f'{experiment.name}.' * taken}{name}")
                read = {r: [self.paths.source(REFERENCES[r], ())] for r in output.references}
                fields: Any = {"experiments": [part], "reads": output.reads, "sources": read}
                self._add(specs.OutputJob, names[-1], output=name, **fields)
        return names

    def _add_report(self, outputs: dict[str, list[str]]) -> None:
        whole: Any = {"study": self.config.study.name, "experiments": self.experiments}
        reads = ["searches", "pretraining", "scores", "predictions", "leakage"]
        self._add(specs.ReportJob, "report", outputs=outputs, reads=reads, **whole)
        if not self.config.from_archive:  # the record describes the original run
            (commit, modified), values = origin.commit(), self.study.layers.in_one_file()
            whole |= {"commit": commit, "modified": modified, "config": origin.portable(values)}
            self._add(specs.RecordJob, "record", reads=reads[:2], **whole)
            self._add(specs.ArchiveJob, "archive", places=origin.places(values))
