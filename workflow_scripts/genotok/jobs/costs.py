"""Rough costs of a study before it runs: arithmetic on its settings, and nothing measured."""

import csv
import math
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from genotok.files import WORKFLOW, read_record
from genotok.jobs import specs
from genotok.jobs.plan import Plan
from genotok.settings.paths import LISTING, files_in

FLOPS_PER_PARAMETER = 6  # for each token, forward and backward
SHORTEST_STEP = 0.01  # seconds: a small model waits on kernel launches, not on arithmetic
BASES_PER_GZIP_BYTE = 3.3
# By a published tokenizer's style: about how many tokens it has, and how many it cuts for a base.
PUBLISHED = {"dnabert": (4096, 1), "nt": (4096, 1 / 6), "bpe": (4096, 0.2), "text": (50_000, 0.5)}
USUAL_BASES = 500  # of a sequence, where nothing says more


@dataclass(frozen=True)
class Cost:
    gpu_hours: float = 0
    disk: float = 0  # bytes, in the results and work folders together


@dataclass(frozen=True)
class TaskSize:
    train: float  # examples
    others: float
    length: float  # bases

    @property
    def bases(self) -> float:
        return (self.train + self.others) * self.length


class Costs:
    def __init__(self, plan: Plan):
        self.plan = plan
        self.unmeasured: dict[str, None] = {}  # tokenizers of the user's own that must first learn
        self._measured = cache(self._measure)
        with (WORKFLOW / "resources" / "sizes.tsv").open(encoding="utf-8", newline="") as table:
            rows = list(csv.DictReader(table, delimiter="\t"))
        self.lengths = {row["name"]: float(row["bases"]) for row in rows if row["bases"]}
        sizes = (row for row in rows if row["megabytes"])
        self._listed = {plan.paths.folder / r["name"]: float(r["megabytes"]) * 1e6 for r in sizes}

    def size(self, file: Path) -> float:
        """In bytes. A task's file that is not here yet is taken at a byte a base."""
        if file.name == LISTING:  # it stands for a whole model, perhaps not fetched yet
            return sum(each.stat().st_size for each in file.parent.glob("*")) or 500e6
        if file.exists():
            return file.stat().st_size
        return self._listed.get(file) or self._task_files.get(file, 0)

    @cached_property
    def _task_files(self) -> dict[Path, float]:
        found: dict[Path, float] = {}
        for name in self.plan.subjects("task"):
            files = self._sources(f"task/{name}")
            found |= dict.fromkeys(files, self.task(name).bases / max(len(files), 1))
        return found

    def _sources(self, job: str) -> list[Path]:
        found: list[Path] = []
        for source in (source for each in self.plan.jobs[job].sources.values() for source in each):
            downloads = [self.plan.paths.folder / path for path in source.downloads]
            found += downloads or files_in(*self.plan.inputs_of(source))
        return found

    @staticmethod
    def _bases(file: Path, size: float) -> float:
        return size * (BASES_PER_GZIP_BYTE if file.suffix in (".gz", ".zip", ".parquet") else 1)

    def task(self, name: str) -> TaskSize:
        """Exact once the task is prepared, and so never cached."""
        job = self.plan.jobs[f"task/{name}"]
        options, record = job.options, self.plan.layout.task(name) / "task.json"
        length = options.get("context") or self.lengths.get(name, USUAL_BASES)
        counts = options.get("counts") or {}
        if record.exists():
            splits = read_record(record)["splits"]
            rows = {name: split["examples"] for name, split in splits.items()}
            length = splits["train"]["bases"] / rows["train"]
        elif counts.get("train"):
            rows = {name: sum(counts.get(name) or []) for name in ("train", "dev", "test")}
        else:
            files = [file for file in self._sources(job.name) if file.exists()]
            bases = sum(self._bases(file, file.stat().st_size) for file in files)
            total = options.get("examples") or bases / length
            rows = {"train": 0.8 * total, "test": 0.2 * total}
        rows = {name: min(count, job.max_examples or count) for name, count in rows.items()}
        return TaskSize(rows.pop("train"), sum(rows.values()), length)

    def _measure(self, name: str) -> tuple[float, float]:
        """Nothing is known of the user's own tokenizer but what it does to some DNA."""
        from genotok.tokenization.checks import probes
        from genotok.tokenization.store import load_tokenizer

        found = self.plan.catalogue.tokenizers[name]
        sources = self.plan.jobs[f"tokenizer/{name}"].sources
        paths = {key: str(self.plan.inputs_of(source)[0]) for key, (source,) in sources.items()}
        try:
            if found.genome or any(source.downloads for (source,) in sources.values()):
                tokenizer = load_tokenizer(self.plan.layout.tokenizer(name))
            else:
                tokenizer = found.kind.load().train(**found.options | paths)
            tokens = len(tokenizer.encode_bases(probes()).values)
            return tokenizer.vocab_size, tokens / len(probes().values)
        except Exception:  # it is not made yet, or its job will say what is wrong
            self.unmeasured[name] = None
            return 9, 1

    def _vocabulary(self, tokenizer: str) -> tuple[float, float]:
        """Its size, and its tokens for each base."""
        found = self.plan.catalogue.tokenizers[tokenizer]
        kind, options = found.kind.name, found.options
        if found.kind.is_plugin or kind == "file":
            return self._measured(tokenizer)
        if options.get("style") in PUBLISHED:
            return PUBLISHED[options["style"]]
        k, merged = options.get("k") or 0, options.get("vocab_size") or options.get("merges") or 0
        # BPE on a genome reaches about 0.8 of the bases a token that its vocabulary could hold.
        by_merges = 1 / max(1, 0.8 * math.log(merged, 4)) if merged else 0
        by_k = 1 / k if kind == "blocked_kmer" else float(bool(k))
        return 4**k + merged + 8, by_k + by_merges or 1

    def parameters(self, name: str) -> tuple[float, float]:
        """Those of the layers, and those of the embedding."""
        model = self.plan.catalogue.model(name)
        if (adopting := f"adopt/{model.shaped_like or name}") in self.plan.jobs:
            return sum(map(self.size, self._sources(adopting))) / 4, 0
        options = model.options
        width, per_layer = options.get("width", 0), 7 if "states" in options else 12
        vocabulary = self._vocabulary(str(model.entry.tokenizer))[0]
        return per_layer * width**2 * options.get("layers", 1), vocabulary * width

    def _hours(self, parameters: float, tokens: float, steps: float) -> float:
        flops = FLOPS_PER_PARAMETER * parameters * tokens
        return max(flops / (self.plan.config.assumed_tflops * 1e12), steps * SHORTEST_STEP) / 3600

    def _pretraining(self, job: specs.PretrainJob) -> Cost:
        settings, parameters = job.settings, sum(self.parameters(job.model))
        swept = len(settings.learning_rate) if settings.learning_rate[1:] and not job.repeat else 0
        steps = settings.steps + swept * min(settings.sweep_steps, settings.steps)
        tokens = steps * settings.batch_size * settings.window * self._vocabulary(job.tokenizer)[1]
        return Cost(self._hours(parameters, tokens, steps), 2 * 4 * parameters)

    def _fine_tuning(self, job: specs.FinetuneJob) -> Cost:
        settings, task = job.settings, self.task(job.task)
        predictions = 2 * 16 * task.others * len(job.seeds)
        if job.tokenizer is None:
            return Cost(0, predictions)
        points = math.prod(map(len, job.grid.values()))
        searched = set(range(1, settings.search_seeds + 1)) if points > 1 else set()
        fits = points * len(searched) + len(set(job.seeds) - searched)
        batch = sum(job.grid["batch_size"]) / len(job.grid["batch_size"])
        steps = settings.steps or settings.epochs * math.ceil(task.train / batch)
        length = task.length * self._vocabulary(job.tokenizer)[1]
        if isinstance(limit := settings.shortcuts.max_tokens, int):
            length = min(length, limit)
        layers, embedding = self.parameters(job.model)
        evaluations = steps / (settings.evaluate_every or math.ceil(task.train / batch))
        validated = evaluations * task.train * settings.validation_share / 3  # forward only
        hours = fits * self._hours(layers, (steps * batch + validated) * length, steps)
        return Cost(hours, predictions + 2 * 4 * (layers + embedding))

    def of(self, name: str) -> Cost:
        match self.plan.jobs[name]:
            case specs.PretrainJob() as job:
                return self._pretraining(job)
            case specs.FinetuneJob() as job:
                return self._fine_tuning(job)
            case specs.AdoptJob() as job:
                return Cost(0, 4 * sum(self.parameters(job.subject)))
            case specs.GenomeJob():
                return Cost(0, sum(self._bases(f, self.size(f)) for f in self._sources(name)) / 2)
            case specs.TaskJob() as job:
                return Cost(0, self.task(job.subject).bases / 3)
        return Cost()
