"""Small genomes, tasks and studies for tests, and ways to run them."""

import csv
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
import yaml

from genotok.genomes.genome import pack_fasta
from genotok.jobs.plan import Plan
from genotok.jobs.runner import run_step
from genotok.jobs.specs import ReaderJob
from genotok.settings.kinds import kind
from genotok.settings.layers import ConfigFile, merged
from genotok.settings.outputs import RESULTS, subjects_of
from genotok.stats.results import Results
from genotok.tokenization.base import Corpus
from genotok.training.recipes import Folders
from genotok.training.search import Search

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
DEMO = ROOT / "resources" / "demo"
MOTIF = "TATAAGGC"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs ../shared")


def dna(length, rng, letters="ACGT"):
    return "".join(rng.choice(list(letters), length))


def write_fasta(path, records):
    path.write_text("".join(f">{name}\n{sequence}\n" for name, sequence in records.items()))
    return path


def corpus_of(sequences, folder):
    fasta = write_fasta(folder / "corpus.fa", dict(enumerate(sequences)))
    assembly = pack_fasta(fasta, folder / "corpus.bin")
    return Corpus(assembly, assembly.runs)


def motif_rows(count, rng, lengths=(24, 40)):
    """Random sequences, of which those labelled 1 hold `MOTIF`."""
    rows = []
    for number in range(count):
        sequence, label = dna(rng.integers(*lengths), rng), number % 2
        if label:
            at = rng.integers(len(sequence) - len(MOTIF))
            sequence = sequence[:at] + MOTIF + sequence[at + len(MOTIF) :]
        rows.append((sequence, label))
    return rows


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as handle:
        csv.writer(handle).writerows([("sequence", "label"), *rows])


def write_motif_task(folder, sizes=None, seed=0, **options):
    rng = np.random.default_rng(seed)
    for split, count in (sizes or {"train": 96, "dev": 32, "test": 40}).items():
        write_rows(folder / f"{split}.csv", motif_rows(count, rng, **options))
    return folder


def tiny_config(folder, **changes):
    """A study that trains in seconds, with its data and results in `folder`."""
    write_fasta(folder / "tiny.fa", {"one": dna(20_000, np.random.default_rng(0))})
    write_motif_task(folder / "motif")
    network = {"architecture": "mamba", "genome": "tiny", "width": 16, "layers": 1}
    config = {
        "results": str(folder / "results"),
        "work": str(folder / "work"),
        "study": {"name": "tiny", "models": ["a", "b"], "tasks": ["motif"], "seeds": 2},
        "genomes": {"tiny": {"fasta": str(folder / "tiny.fa")}},
        "tokenizers": {"bpe_32": {"kind": "bpe", "vocab_size": 32, "genome": "tiny"}},
        "models": {"a": network | {"tokenizer": "char"}, "b": network | {"tokenizer": "bpe_32"}},
        "tasks": {"motif": {"folder": str(folder / "motif")}},
        "pretrain": {"steps": 6, "batch_size": 4, "window": 64, "learning_rate": 1e-3},
        "finetune": {"epochs": 2, "learning_rate": 1e-2, "batch_size": 32, "search_seeds": 1},
    }
    return merged(config, changes)


def plan_of(config):
    return Plan([ConfigFile(config, "test")])


def _files_of(plan, job):
    """The flags of a job's step: what it reads, and then what it writes."""
    at, outputs = plan.layout, plan.layout.outputs(job.name)

    def one(place, key):
        return [place(name)] if (name := getattr(job, key, None)) else []

    genome, tokenizer = one(at.genome, "genome"), one(at.tokenizer, "tokenizer")
    sources = [p for each in job.sources.values() for one in each for p in plan.inputs_of(one)]
    read = {r: plan.read_by(job.name, r) for r in job.reads} if isinstance(job, ReaderJob) else {}
    match job.step:
        case "download":
            read, written = {"folder": [plan.paths.folder], "mirror": [plan.paths.mirror]}, "link"
        case "genome":
            written = "genome"
        case "task" | "tokenizer":
            read, written = {"genome": genome}, job.step
        case "audit":
            read = {"tasks": map(at.task, job.tasks), "genomes": map(at.genome, job.genomes)}
            written = "leakage"
        case "adopt":
            read, written = {"tokenizer": tokenizer}, "backbone record"
        case "pretrain":
            read = {"tokenizer": tokenizer, "genome": genome, "work": [plan.config.work]}
            read["first"], written = one(at.pretraining, "model") * job.repeat, "backbone record"
        case "finetune":
            read = {"tokenizer": tokenizer, "genome": genome, "work": [plan.config.work]}
            read |= {"task": [at.task(job.task)]}
            read["backbones"] = map(at.pretrained, job.backbones.values())
            written = "predictions search best"
        case "score":
            read = {"predictions": [at.predictions(job.model, t) for t in job.tasks]}
            written = "scores"
        case "metrics":
            read, written = {"scores": [at.scores(*each) for each in job.scores]}, "metrics"
        case "table" | "figure":
            written = "tsv tex caption" if job.step == "table" else "png pdf caption"
        case "report":
            shown = [name.split("/") for own in job.outputs.values() for name in own]
            read["captions"] = [at.caption(name) for _, name in shown]
            read["figures"] = [at.png(name) for step, name in shown if step == "figure"]
            written = "page verdict"
    written = {f"out_{name}": [path] for name, path in zip(written.split(), outputs, strict=True)}
    return {key: [*map(str, paths)] for key, paths in (read | written | {"files": sources}).items()}


def call_step(plan, name):
    """One job's step, called in this process, where a test can watch it."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as settings:
        print(plan.jobs[name].model_dump_json(), file=settings, flush=True)
        flags = _files_of(plan, job := plan.jobs[name]) | {"settings": [settings.name]}
        return run_step(job.step, flags)[1]


def run_jobs(plan, *prefixes):
    """Call the steps of all a plan's jobs up to the report, or of those whose names start so."""
    steps = "download genome task audit tokenizer adopt pretrain finetune score metrics"
    for step in [*steps.split(), "table", "figure", "report"]:
        for name, job in plan.jobs.items():
            if job.step == step and name.startswith(prefixes or ""):
                call_step(plan, name)
    return plan.layout


def train_study(config):
    """Everything up to the saved predictions."""
    return run_jobs(plan_of(config), "genome", "task", "tokenizer", "adopt", "pretrain", "finetune")


def write_config(folder, config, name="study.yaml"):
    (folder / name).write_text(yaml.safe_dump(config))
    return folder / name


def genotok(*arguments, cwd=None, check=True, env=None):
    """Run the command as a user does. `stdout` holds both streams."""
    done = subprocess.run(
        [sys.executable, "-m", "genotok", *map(str, arguments)],
        cwd=cwd, env=os.environ | (env or {}), text=True,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
    )  # fmt: skip
    assert not check or done.returncode == 0, done.stdout[-4000:]
    return done


def results_of(layout, experiment, **references):
    """All of an experiment's results. `layout` stays at hand, for tests that write some."""
    subjects = {each: subjects_of(each, [experiment]) for each in RESULTS}
    found = {each: {s: layout.result(each, *s) for s in subjects[each]} for each in RESULTS}
    references = {"published": ROOT / "resources/published"} | references
    results = Results(experiment, found | {"references": {(k,): v for k, v in references.items()}})
    results.layout = layout
    return results


def search_of(plan, name):
    """The search that a fine-tuning job with no backbone would make."""
    job, layout = plan.jobs[name], plan.layout
    folders = Folders(Path(plan.config.work), layout.tokenizer(job.tokenizer))
    return Search(job, layout.task(job.task), folders, name)


def score_of(run, name, task_type="classification"):
    return kind("task type", task_type).load().TYPE.scores(run)[name]


def hold_out(examples, share, seed):
    return [*map(examples.take, examples.drawn(share, seed))]
