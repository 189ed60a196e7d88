"""Which jobs each change reruns, by Snakemake's own account."""

import os
import shutil

import pytest
from studies import copy_of_genotok, dry_run, finish, jobs_in, movable_study, workflow
from support import write_motif_task

from genotok.files import read_record
from genotok.settings.layers import merged

SUMMARY = {"metrics", "table/table3", "figure/figure3", "report", "record"}
SCORES = {"score/tiny/a", "score/tiny/b"}
FASTER_A = {"models": {"a": {"finetune": {"learning_rate": 0.02}}}}
ONLY_A = {"finetune/a/motif", "score/tiny/a", *SUMMARY}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    config = movable_study(folder, study={"outputs": ["figure3", "table3"]})
    finish(folder, config)
    return folder, config


@pytest.fixture
def config(original):
    return original[1]


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "study", symlinks=True)


def trained(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("work/*/run.json")}


def test_a_figure_builds_only_what_it_shows(tmp_path):
    study = {"models": ["a", "b", "kmer_baseline"], "compare": [["a", "b"]]}
    assert dry_run(tmp_path, movable_study(tmp_path, study=study), "figure3") == {
        "genome/tiny", "task/motif", "tokenizer/char", "tokenizer/bpe_32", "pretrain/a",
        "pretrain/b", "finetune/a/motif", "finetune/b/motif", *SCORES, "figure/figure3",
    }  # fmt: skip


def test_freeing_disk_and_losing_snakemakes_notes_rerun_nothing(folder, config):
    heavy = (f"results/tiny/{name}" for name in ("finetuned", "pretrained", "genomes", "tasks"))
    for name in ("work", ".snakemake", *heavy):
        shutil.rmtree(folder / name)
    assert dry_run(folder, config) == set()


def test_deleted_outputs_are_made_again_without_training(folder, config):
    shutil.rmtree(folder / "work")
    for name in ("figures/figure3.pdf", "metrics.tsv"):
        (folder / "results/tiny" / name).unlink()
    assert dry_run(folder, config) == SUMMARY - {"table/table3"}


def test_a_change_to_every_source_file_retrains_nothing(folder, config, tmp_path):
    package, env = copy_of_genotok(tmp_path / "edited")
    for source in package.rglob("*.py"):
        source.write_text(f"{source.read_text()}\nREWORDED = 1\n")
    for rules in package.parents[1].glob("rules/*.smk"):
        rules.write_text(rules.read_text().replace('" --threads', '"  --threads'))
    for lock in package.parents[1].glob("envs/*"):
        lock.write_text(f"{lock.read_text()}# renewed\n")
    assert dry_run(folder, config, env=env) == {*SCORES, *SUMMARY}


def test_a_new_version_of_a_part_retrains_what_uses_it_and_says_so(folder, config, tmp_path):
    package, env = copy_of_genotok(tmp_path / "edited")
    source = package / "tokenization/kinds/bpe.py"
    source.write_text(source.read_text().replace('"learns"', '"version": 99, "learns"'))
    shutil.rmtree(folder / ".snakemake")
    retrained = {"tokenizer/bpe_32", "pretrain/b", "finetune/b/motif"}
    assert dry_run(folder, config, env=env) == {*retrained, *SCORES, *SUMMARY}
    said = " ".join(workflow(folder, config, "plan", env=env).split())
    assert "redone in 2 of the jobs. They took" in said and "GPU-hours, less any runs" in said
    assert "Since its tokenizer's code has changed: finetune/b/motif, pretrain/b." in said


def test_a_file_of_the_same_size_and_time_is_noticed_and_a_new_time_alone_is_not(folder, config):
    os.utime(table := folder / "motif/test.csv")
    assert dry_run(folder, config) == set()
    before = table.stat()
    table.write_bytes(table.read_bytes().replace(b"A", b"C", 1))
    os.utime(table, ns=(before.st_atime_ns, before.st_mtime_ns))
    output = workflow(folder, config, "-n")
    assert {"task/motif", "finetune/a/motif", "finetune/b/motif"} < jobs_in(output)
    assert "Since in task/motif, motif has changed" in output


def test_a_task_that_has_only_moved_is_not_said_to_be_retrained(folder, config):
    (folder / "motif").rename(folder / "moved")
    output = workflow(folder, merged(config, {"tasks": {"motif": {"folder": "moved"}}}), "-n")
    assert "task/motif" in jobs_in(output) and "redone" not in output


def test_another_precision_is_another_run(folder, config):
    before, env = trained(folder), {"GENOTOK_PRECISION": "bfloat16"}
    assert finish(folder, config, "results/tiny/pretraining/a.json", env=env) == {"pretrain/a"}
    assert len(trained(folder)) == len(before) + 1
    assert read_record(folder / "results/tiny/pretraining/a.json")["precision"] == ["bfloat16"]


def test_what_no_longer_belongs_is_moved_aside_and_kept(folder, config):
    predictions = (root := folder / "results/tiny") / "predictions/b/motif.parquet"
    saved = predictions.read_bytes()
    assert "Moved" in workflow(folder, merged(config, {"study": {"models": ["a"]}}), "tasks")
    (aside,) = root.glob("set_aside/*")
    assert (aside / predictions.relative_to(root)).read_bytes() == saved
    for name in ("predictions/b/motif.parquet", "finetuned/b/motif", "figures/figure3.png"):
        assert (aside / name).exists() and not (root / name).exists()
    assert (root / "predictions/a/motif.parquet").exists()


def test_one_models_pretraining_reruns_that_model_alone(folder, config):
    config = merged(config, {"models": {"a": {"pretrain": {"steps": 7}}}})
    assert dry_run(folder, config) == {"pretrain/a", *ONLY_A}


def test_a_setting_changed_and_changed_back(folder, config):
    metrics = folder / "results/tiny/searches/a/motif.json"
    first, changed = metrics.read_bytes(), merged(config, FASTER_A)
    shutil.rmtree(folder / ".snakemake")
    output = workflow(folder, changed)
    assert jobs_in(output) == ONLY_A
    notice = output.index("Since learning_rate changed from [0.01] to [0.02]")
    assert notice < output.index(": finetune/a/motif\n")
    assert metrics.read_bytes() != first
    runs = trained(folder)
    assert finish(folder, config, "finetune") == {"finetune/a/motif"}
    assert metrics.read_bytes() == first and trained(folder) == runs


def test_a_new_seed_trains_that_seed_alone(folder, config):
    config, before = merged(config, {"study": {"seeds": 3}}), trained(folder)
    output = workflow(folder, config, "finetune")
    assert jobs_in(output) == {"finetune/a/motif", "finetune/b/motif"} and "redone" not in output
    after = trained(folder)
    assert before.items() <= after.items() and len(after) == len(before) + 2


def test_a_new_task_trains_on_that_task_alone(folder, config):
    write_motif_task(folder / "more", seed=1)
    more = {"tasks": {"more": {"folder": "more"}}, "study": {"tasks": ["motif", "more"]}}
    new = {"task/more", "audit", "finetune/a/more", "finetune/b/more"}
    assert dry_run(folder, merged(config, more)) == {*new, *SCORES, *SUMMARY}


def test_a_new_model_trains_that_model_alone(folder, config):
    more = {"models": {"c": {"extends": "a", "width": 8}}, "study": {"models": ["a", "b", "c"]}}
    new = {"pretrain/c", "finetune/c/motif", "score/tiny/c"}
    assert dry_run(folder, merged(config, more)) == {*new, *SUMMARY}


def test_a_stricter_audit_retrains_nothing_where_the_splits_are_given(folder, config):
    before = trained(folder)
    config = merged(config, {"leakage": {"identity": 0.95}})
    assert "audit" in finish(folder, config, "audit", "finetune")
    assert trained(folder) == before


def test_a_new_label_retrains_nothing(folder, config):
    config = merged(config, {"models": {"a": {"label": "Letters"}}})
    assert dry_run(folder, config) == SUMMARY - {"metrics"}
