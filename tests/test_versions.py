"""Stored outputs, which hold each part that decides numbers to its declared version.

If a change moves numbers, raise the `version` in that file's DECLARATION, or the part's entry in
`jobs/specs.py`. Then store the new outputs: GENOTOK_STORE=1 pytest tests/test_versions.py
"""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import published_ssm
import pytest
import transformers
from mirror import write_zip
from motif_files import write_jaspar
from support import dna, motif_rows, plan_of, run_jobs, tiny_config, write_rows

from genotok import files
from genotok.jobs.specs import VERSIONS
from genotok.settings.kinds import kinds
from genotok.tokenization.checks import fingerprint
from genotok.tokenization.kinds.blocked_kmer import BlockedKmerTokenizer
from genotok.tokenization.store import load_tokenizer, write_tokenizer

STORED = Path(__file__).with_name("stored_outputs.json")
SMALL = {"width": 16, "layers": 1, "heads": 2, "k": 3, "penalty": 1, "order": 2, "vocab_size": 40}
SMALL |= {"merges": 20}
ROUNDING = 2e-4  # between kinds of CPU


def small(kind):
    return {key: value for key, value in SMALL.items() if key in kind.declaration.options}


def write_inputs(folder):
    rng = np.random.default_rng(0)
    rows = motif_rows(60, rng, (60, 70))
    write_rows(folder / "drawn.csv", rows + [(dna(5, rng) + s[5:], y) for s, y in rows[:10]])
    write_rows(folder / "values.csv", [(s, s.count("A")) for s, _ in rows])
    members = {f"t/{['train', 'test'][n % 3 == 0]}/{y}/{n}.txt": s for n, (s, y) in enumerate(rows)}
    write_zip(folder / "t.zip", members)
    write_jaspar(folder / "motifs.txt", ["TATAAGGC", "TGACTCA"])
    published_ssm.write_checkpoint(next(iter(published_ssm.CHECKPOINTS)), folder / "released")
    transformers.set_seed(0)
    shape = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "vocab_size": 73}
    transformers.BertModel(transformers.BertConfig(**shape)).save_pretrained(folder / "stock")
    write_tokenizer(BlockedKmerTokenizer(3), folder / "stock")


def plans(folder):
    """Between them, they use every kind of everything."""
    tokenizers = {}
    for name, kind in kinds("tokenizer kind").items():
        learning = {"genome": "tiny"} if kind.declaration.learns else {}
        tokenizers[name] = {"kind": name, **small(kind), **learning}
    tokenizers["motif_bpe"]["motifs"], tokenizers["file"]["path"] = "motifs.txt", "stock"
    tokenizers["published"] |= {"style": "hyena", "resolution": "nucleotide"}
    network = {"tokenizer": "char", "genome": "tiny"}
    models = {
        f"m_{name}": {"architecture": name, **small(kind)}
        | ({} if kind.declaration.baseline else network)
        for name, kind in kinds("architecture").items()
    }
    models["m_huggingface"] = {"architecture": "huggingface", "weights": "stock"}
    released = {"tokenizer": "published", "weights": "released"}
    models["adopted"] = {"architecture": "hyenadna", **released}
    models |= {f"t_{name}": {"extends": "m_mamba", "tokenizer": name} for name in tokenizers}
    tasks = {
        "drawn": {"file": "drawn.csv"},
        "values": {"file": "values.csv", "regression": True},
        "zipped": {"archive": "t.zip"},
        "next": {"next_kmer": 1, "genome": "tiny", "examples": 80},
    }
    studies = [
        ([name for name in models if name != "m_markov"], ["motif"]),
        (["m_mamba", "m_kmer_linear"], ["drawn", "values", "zipped"]),
        (["m_mamba", "m_markov"], ["next"]),
    ]
    for number, (chosen, on) in enumerate(studies):
        study = {"name": f"s{number}", "models": chosen, "tasks": on, "seeds": 1, "compare": []}
        genomes, brief = {"tiny": {"held_out_share": 0.25}}, {"steps": 3, "evaluations": 1}
        parts = {"tokenizers": tokenizers, "models": models, "tasks": tasks, "genomes": genomes}
        yield plan_of(tiny_config(folder, study=study, pretrain=brief, **parts))


def rested_on(plan, job):
    """The versions of a job and of all that it reads."""
    before = [f"{key}/{getattr(job, key, None)}" for key in ("genome", "task", "tokenizer")]
    before += [f"task/{task}" for task in getattr(job, "tasks", [])]
    for backbone in getattr(job, "backbones", {}).values():
        before += [f"pretrain/{backbone}", f"adopt/{backbone}"]
    found = {}
    for earlier in filter(None, map(plan.jobs.get, before)):
        found |= rested_on(plan, earlier)
    return found | {part: n for part, n in job.versions.items() if isinstance(n, int)}


def output_of(layout, job):
    first, *others = layout.outputs(job.name)
    match job.step:
        case "genome":
            return files.read_record(first / "genome.json")["checksum"]
        case "task" | "audit":
            tables = sorted(first.glob("*.parquet")) or [first]
            return files.digest([pd.read_parquet(path).to_csv() for path in tables])
        case "tokenizer":
            return fingerprint(load_tokenizer(first))
        case "adopt":
            return files.file_checksum(first / "model.safetensors")[:24]
        case "pretrain":
            return [round(files.read_record(*others)["test"]["loss"], 5)]
    return pd.read_parquet(first).iloc[:4, -1].astype(float).round(5).tolist()


def test_numbers_move_only_with_a_version(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in {"GENOTOK_PRECISION": "float32", "CUDA_VISIBLE_DEVICES": ""}.items():
        monkeypatch.setenv(name, value)
    write_inputs(tmp_path)
    steps, found = ("genome", "task", "audit", "tokenizer", "adopt", "pretrain", "finetune"), {}
    for plan in plans(tmp_path):
        layout = run_jobs(plan, *steps)
        for name, job in plan.jobs.items():
            if job.step in steps:
                name += f"/{plan.config.study.name}" * (name == "audit")
                found[name] = {"versions": rested_on(plan, job), "output": output_of(layout, job)}
    assert {part for each in found.values() for part in each["versions"]} >= {*VERSIONS}
    stored = json.loads(STORED.read_text())
    for name in sorted(found.keys() & stored.keys()):
        if found[name]["versions"] == stored[name]["versions"]:
            wanted = pytest.approx(stored[name]["output"], abs=ROUNDING)
            assert found[name]["output"] == wanted, f"{name} has moved, and no version with it"
    if os.environ.get("GENOTOK_STORE"):
        lines = (f"{json.dumps(name)}: {json.dumps(found[name])}" for name in sorted(found))
        STORED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    versions = ({name: each[name]["versions"] for name in each} for each in (found, stored))
    assert next(versions) == next(versions), "store the new outputs, as this file's head says"
