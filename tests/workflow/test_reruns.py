"""Which jobs each change reruns, by Snakemake's own account."""

import shutil

import pytest
from studies import copy_of_genotok, dry_run, finish, movable_study
from support import genotok, write_config, write_motif_task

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
    write_config(folder, config)
    # Snakemake then holds its own notes on each job, as after a real run.
    genotok("run", "--touch", "--forceall", "--configfile", "study.yaml", cwd=folder)
    assert any((folder / ".snakemake" / "metadata").iterdir())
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


def test_restyling_or_a_comment_retrains_nothing(folder, config, tmp_path):
    package, env = copy_of_genotok(tmp_path / "edited")
    for name, line in {"figures/figure3.py": "WIDER = 1", "training/loop.py": "# why"}.items():
        with (package / name).open("a") as source:
            print(line, file=source)
    assert dry_run(folder, config, env=env) == {"figure/figure3", "report", "record"}


def test_editing_training_code_retrains(folder, config, tmp_path):
    package, env = copy_of_genotok(tmp_path / "edited")
    with (package / "training/optimiser.py").open("a") as source:
        print("FIRST_RATE = 1e-5", file=source)
    shutil.rmtree(folder / ".snakemake")
    training = {"pretrain/a", "pretrain/b", "finetune/a/motif", "finetune/b/motif"}
    assert dry_run(folder, config, env=env) == {*training, *SCORES, *SUMMARY}


def test_one_models_pretraining_reruns_that_model_alone(folder, config):
    config = merged(config, {"models": {"a": {"pretrain": {"steps": 7}}}})
    assert dry_run(folder, config) == {"pretrain/a", *ONLY_A}


def test_a_setting_changed_and_changed_back(folder, config):
    metrics = folder / "results/tiny/searches/a/motif.json"
    first, changed = metrics.read_bytes(), merged(config, FASTER_A)
    shutil.rmtree(folder / ".snakemake")
    assert dry_run(folder, changed) == finish(folder, changed) == ONLY_A
    assert metrics.read_bytes() != first
    runs = trained(folder)
    assert dry_run(folder, config) == finish(folder, config) == ONLY_A
    assert metrics.read_bytes() == first and trained(folder) == runs


def test_a_new_seed_trains_that_seed_alone(folder, config):
    config, before = merged(config, {"study": {"seeds": 3}}), trained(folder)
    expected = {"finetune/a/motif", "finetune/b/motif", *SCORES, *SUMMARY}
    assert dry_run(folder, config) == finish(folder, config) == expected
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
    assert "audit" in finish(folder, merged(config, {"leakage": {"identity": 0.95}}))
    assert trained(folder) == before


def test_a_new_label_retrains_nothing(folder, config):
    config = merged(config, {"models": {"a": {"label": "Letters"}}})
    assert dry_run(folder, config) == SUMMARY - {"metrics"}
