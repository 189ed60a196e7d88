"""The saved results of a study at the papers' size, made up rather than trained."""

import zlib

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from support import ROOT, results_of

from genotok import files
from genotok.jobs.layout import Layout
from genotok.jobs.specs import OutputJob, ReportJob
from genotok.jobs.steps import analyse
from genotok.sequences.formats.written_tables import write_table
from genotok.settings import outputs
from genotok.settings.design import PROTOCOLS, Experiment
from genotok.settings.kinds import kind
from genotok.tokenization.store import write_tokenizer

PUBLISHED = ROOT / "resources" / "published"
TASKS = pd.read_csv(PUBLISHED / "tasks.tsv", sep="\t", index_col="task")
MODELS = pd.read_csv(PUBLISHED / "models.tsv", sep="\t", index_col="model")
LINDSEY, HYBRID = list(MODELS.index[:9]), [*MODELS.index[9:], "dnabert", "dnabert2"]
_SUBWORD = {"gpt_neo", "nt_v2", "dnabert2", "mamba_bpe", "grover", "bpe_bert", "nt_human_ref"}


def printed_means():
    """Each task scores as its category does in Table 2, and the Mambas differ as in Table 3."""
    printed = pd.read_csv(PUBLISHED / "lindsey.tsv", sep="\t")
    table2 = printed[printed["quantity"] == "mcc"].set_index(["model", "group"])["printed"]
    table3 = printed.query("table == 3 and quantity == 'mean_diff'").set_index("group")["printed"]
    means = {
        (model, task): table2.get((model, TASKS.at[task, "category"]), 0.8)
        for model in LINDSEY
        for task in table3.index
    }
    means |= {("mamba_bpe", task): means["mamba_char", task] - d for task, d in table3.items()}
    hybrid = pd.read_csv(PUBLISHED / "hybrid.tsv", sep="\t", index_col=["model", "task"])
    return means | hybrid["accuracy"].to_dict()


def _model(name):
    row = MODELS.loc[name]
    origin = "pretrained" if row.pretraining_steps > 0 else "published"
    origin = {"cnn": "scratch", "markov": "baseline"}.get(name, origin)
    return {
        "label": row.label,
        "note": None,
        "baseline": name in ("cnn", "gpt_neo", "markov"),
        "architecture": name.partition("_")[0],
        "options": {},
        "tokenizer": None if name == "markov" else "subword" if name in _SUBWORD else "char",
        "origin": origin,
        "genome": "hg38" if origin == "pretrained" else None,
    }


def experiment(paper="lindsey", models=None, tasks=None, protocol="controlled", **changes):
    models = models or (LINDSEY if paper == "lindsey" else HYBRID)
    pairs = [("mamba_char", "mamba_bpe"), ("hybrid_bert", "kmer_bert"), ("hybrid_bert", "bpe_bert")]
    facts = {
        "name": paper,
        "protocol": protocol,
        "caveat": PROTOCOLS[protocol].caveat,
        "category_units": PROTOCOLS[protocol].category_units,
        "models": {name: _model(name) for name in models},
        "tokenizers": {
            name: {"label": label, "kind": kind, "resolution": resolution, "genome": None}
            for name, label, kind, resolution in [
                ("char", "characters", "char", "nucleotide"),
                ("subword", "blocked 6-mers", "blocked_kmer", "subword"),
            ]
        },
        "tasks": {
            task: {
                "label": task.replace("_", " "),
                "type": "classification" if row.paper == "lindsey" else "next_kmer",
                **row[["category", "benchmark"]],
            }
            for task, row in TASKS.iterrows()
            if (task in tasks if tasks else row.paper == paper)
        },
        "seeds": list(range(1, 11)),
        "max_examples": None,
        "compare": [pair for pair in pairs if {*pair} <= {*models}],
    }
    return Experiment.model_validate(facts | changes)


def _history(rng, steps):
    losses = 0.4 + 0.3 / np.arange(1, 11) + rng.normal(0, 0.01, 10)
    return [
        {"step": steps * n // 10, "train_loss": loss - 0.02, "loss": loss}
        for n, loss in enumerate(losses.tolist(), 1)
    ]


def _search(rng, seeds, size, examples):
    cut = examples // 3 if rng.random() < 0.1 else 0
    run = {"parameters": size, "seconds": size**0.3, "device": "NVIDIA A100", "validation": 0.6}
    counts = {"bases": 100 * examples, "unknown_bases": 0, "class_counts": {}}
    return {
        "selected_on": "validation",
        "tried": [{}] * 8,
        "chosen": {"learning_rate": 0.0003, "batch_size": 128},
        "at_edge": ["learning_rate"] if rng.random() < 0.4 else [],
        "kept_seed": 1,
        "test_examples": examples,
        "splits": dict.fromkeys(["train", "test"], counts),
        "runs": [run | {"cut": cut, "windowed": 0, "history": _history(rng, 900)} for _ in seeds],
    }


def _write_clean_audit(layout, tasks):
    rows = {"task": [*tasks], "example": 0, "train_kind": None, "dev_kind": None, "in(hg38)": False}
    table = pa.Table.from_pandas(pd.DataFrame(rows)).replace_schema_metadata({"leakage": "{}"})
    with files.whole(layout.leakage) as draft:
        pq.write_table(table, draft)


def write_results(root, experiment, means=None, shrink=1, steps=20_000, noise=0.005):
    """Scores near `means`, by model and task, and the records of training."""
    layout, means, seeds = Layout(root), printed_means() | (means or {}), experiment.seeds
    _write_clean_audit(layout, experiment.tasks)
    for name, facts in experiment.tokenizers.items():
        found = kind("tokenizer kind", facts.kind)
        write_tokenizer(found.load().train(**found.options({})), layout.tokenizer(name))
    for model in experiment.models:
        rng, rows = np.random.default_rng(zlib.crc32(model.encode())), []
        size = int(np.nan_to_num(MODELS.at[model, "parameters"], nan=464_000) / shrink)
        for task, facts in experiment.tasks.items():
            examples = int(TASKS.at[task, "examples"])
            files.write_record(layout.search(model, task), _search(rng, seeds, size, examples))
            if not layout.predictions(model, task).exists():
                with files.whole(layout.predictions(model, task)) as draft:
                    pd.DataFrame(
                        {"seed": seeds, "example": 0, "label": 0, "predicted": 0}
                    ).to_parquet(draft)
            spread = rng.normal(0, noise if facts.metric == "mcc" else noise / 10, len(seeds))
            scores = means.get((model, task), 0.02) + spread - spread.mean()
            rows += [
                {"model": model, "task": task, "category": facts.category, "seed": seed}
                | dict.fromkeys(["score", "mcc", "macro_mcc", "accuracy"], score)
                | {"examples": examples, "classes_predicted": 2}
                for seed, score in zip(seeds, scores, strict=True)
            ]
        write_table(pd.DataFrame(rows), layout.scores(experiment.name, model))
        history = [row | {"bits_per_base": 1.5 + row["loss"] / 2} for row in _history(rng, 20_000)]
        record = {"parameters": size, "seconds": 9000, "device": "NVIDIA A100", "at_edge": []}
        record |= {"learning_rate": 0.003, "bases_seen": 10**10, "test": history[-1]}
        record |= {"history": history, "settings": {"steps": steps, "window": 4096}}
        adopted = experiment.models[model].origin == "published"
        files.write_record(layout.pretraining(model), {"parameters": size} if adopted else record)
    return layout


def make_outputs(layout, experiment, names, jaspar=""):
    """Call the steps of these outputs, and then the report's."""

    def listed(part, kinds):
        return {each: [*results_of(layout, part).files[each].values()] for each in kinds}

    sources, made = {"published": [PUBLISHED], "jaspar": [jaspar]}, {}
    for name, output in outputs.chosen_outputs(names, ()).items():
        if part := output.part_of(experiment):
            made[name] = f"{output.step}/{name}"
            job = OutputJob(name=made[name], output=name, experiments=[part], reads=output.reads)
            step, written = getattr(analyse, output.step), layout.outputs(job.name)
            step(job, sources, *written, **listed(part, output.reads))
    shown = {"outputs": {experiment.name: [*made.values()]}, "reads": outputs.RESULTS}
    job = ReportJob(name="report", study="made up", experiments=[experiment], **shown)
    figures = [layout.png(name) for name in made if made[name].startswith("figure/")]
    read = listed(experiment, job.reads)
    analyse.report(job, [*map(layout.caption, made)], figures, *layout.outputs("report"), **read)
