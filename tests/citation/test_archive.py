"""A study's record, methods and archive, and rebuilding from that archive."""

import hashlib
import json
import os
import re
import shutil
import zipfile
from contextlib import chdir

import pandas as pd
import pytest
import yaml
from studies import dry_run, finish, jobs_in, movable_study, workflow
from support import ROOT, SHARED, needs_shared, plan_of, tiny_config
from support import genotok as command

import genotok
from genotok import files
from genotok.errors import InputError
from genotok.jobs.citation.rebuild import keep_to_archive
from genotok.settings.layers import merged

TABLES = ["table3", "leakage", "scores_without_copies"]
DERIVED = {"score/tiny/a", "score/tiny/b", "metrics", "figure/figure1", "report"}
DERIVED |= {f"table/{name}" for name in TABLES}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    config = movable_study(
        folder,
        study={"outputs": ["figure1", *TABLES]},
        models={"b": {"finetune": {"learning_rate": [0.01, 0.02], "epochs": 1}}},
        downloads={"mirror": "https://mirror.example/private"},
    )
    finish(folder, config, "archive")
    return folder, config


def unpack(source, target):
    zipfile.ZipFile(source / "results/tiny/tiny.zip").extractall(target / "results")
    config = yaml.safe_load((target / "results/tiny/config.yaml").read_text())
    return config | {"from_archive": True}


def test_the_record_tells_of_the_jobs_that_ran(original, tmp_path):
    folder = shutil.copytree(original[0], tmp_path / "study", symlinks=True)
    ran = folder / "results/tiny/specs/pretrain/a.ran.json"
    node = {"gpus": ["Made-up GPU"], "python": "3.99.0"}
    files.write_record(ran, files.read_record(ran) | node)
    (folder / "results/tiny/record.json").unlink()
    assert finish(folder, original[1]) == {"record"}
    record = files.read_record(folder / "results/tiny/record.json")
    for job, elsewhere in {
        "pretrain/a": True,
        "pretrain/b": False,
        "finetune/b/motif": False,
    }.items():
        facts = record["jobs"][job]
        assert (record["hardware"][facts["hardware"]]["gpus"] == node["gpus"]) == elsewhere
        assert (record["software"][facts["software"]]["python"] == node["python"]) == elsewhere
    assert "Made-up GPU" in " ".join((folder / "results/tiny/methods.txt").read_text().split())
    assert {path: facts["sha256"] for path, facts in record["inputs"].items()} == {
        str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in [folder / "tiny.fa", *folder.glob("motif/*")]
    }


def test_the_saved_config_plans_the_same_study(original):
    with chdir(original[0]):
        text = (original[0] / "results/tiny/config.yaml").read_text()
        assert plan_of(yaml.safe_load(text)).jobs == plan_of(original[1]).jobs
        assert "mirror.example" not in text


def test_the_methods_give_each_models_own_settings(original):
    text = " ".join((original[0] / "results/tiny/methods.txt").read_text().split())
    assert "a was fine-tuned for 2 epochs" in text and "b was fine-tuned for 1 epoch " in text
    assert text.count("learning rate in {0.01, 0.02} chosen for each task on validation") == 1
    assert "6 steps of 4 windows of 64 bases" in text and "compared a with b" in text


def test_the_same_results_pack_to_the_same_bytes(original, tmp_path):
    folder = shutil.copytree(original[0], tmp_path / "elsewhere", symlinks=True)
    for path in (folder / "results").rglob("*"):
        os.utime(path, (1e9, 1e9))
    os.utime(folder / "results/tiny/check.txt", (1, 1))
    (folder / "results/tiny/tiny.zip").unlink()
    (folder / "results/tiny/figures/old.png").write_text("of an earlier config")
    assert finish(folder, original[1], "archive") == {"archive"}
    first, second = (each / "results/tiny/tiny.zip" for each in (original[0], folder))
    assert first.read_bytes() == second.read_bytes()
    with zipfile.ZipFile(first) as packed:
        assert not [name for name in packed.namelist() if name.endswith((".safetensors", ".bin"))]
        sums = dict(
            line.split()[::-1] for line in packed.read("tiny/SHA256SUMS").decode().splitlines()
        )
        assert len(sums) == len(packed.namelist()) - 2
        for name, expected in sums.items():
            assert hashlib.sha256(packed.read(f"tiny/{name}")).hexdigest() == expected


def test_everything_is_rebuilt_from_the_archive_alone(original, tmp_path):
    config = unpack(original[0], tmp_path)
    assert dry_run(tmp_path, config) == DERIVED
    made = ["metrics.tsv", "tables/table3.tex", "figures/figure1.png"]
    made += [f"tables/{name}.tsv" for name in TABLES]
    for name in made:
        (tmp_path / "results/tiny" / name).unlink()
    assert finish(tmp_path, config, "--cores", "2") == DERIVED
    for name in [*made, "record.json"]:
        first, second = (each / "results/tiny" / name for each in (original[0], tmp_path))
        assert first.read_bytes() == second.read_bytes()


def test_a_missing_file_is_named_and_not_retrained(original, tmp_path):
    config = unpack(original[0], tmp_path)
    (tmp_path / "results/tiny/predictions/b/motif.parquet").unlink()
    with (
        chdir(tmp_path),
        pytest.raises(InputError, match=r"b/motif.parquet: missing from the arch"),
    ):
        keep_to_archive(plan_of(config))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"models": {"a": {"width": 32}}}, "options.width is 16 in the archive but 32"),
        ({"finetune": {"epochs": 3}}, "settings.epochs is 2 in the archive but 3"),
        ({"leakage": {"coverage": 0.8}}, "coverage is 0.5 in the archive but 0.8"),
        ({"study": {"seeds": 3}}, "no seed 3"),
        ({"study": {"protocol": "published"}}, "protocol is 'controlled' in the archive"),
    ],
)
def test_an_archive_is_not_passed_off_as_another_study(original, tmp_path, change, message):
    config = merged(unpack(original[0], tmp_path), change)
    with chdir(tmp_path), pytest.raises(InputError, match=message):
        keep_to_archive(plan_of(config))


@pytest.mark.parametrize("first_format", [False, True])
def test_results_are_held_to_the_settings_that_made_them(original, tmp_path, first_format):
    """And not to those of a later run that was stopped before it trained."""
    folder = shutil.copytree(original[0], tmp_path / "study", symlinks=True)
    for path in folder.glob("results/tiny/specs/finetune/*/*.ran.json") if first_format else ():
        files.write_record(path, files.read_record(path) | {"settings": None})
        path.write_text(re.sub(r',\s*"settings": null', "", path.read_text()))
    finish(folder, changed := merged(original[1], {"finetune": {"epochs": 3}}), "tasks")
    with chdir(folder):
        keep_to_archive(plan_of(original[1] | {"from_archive": True}))
        with pytest.raises(InputError, match="epochs is 2 in the archive but 3"):
            keep_to_archive(plan_of(changed | {"from_archive": True}))


def test_an_archive_holds_no_path_of_this_machine_and_the_data_that_outputs_read(tmp_path):
    (folder := tmp_path / "study").mkdir()
    config = tiny_config(
        folder,
        study={"models": ["chain"], "tasks": ["next"], "outputs": ["next_kmer_accuracy"]},
        models={"chain": {"architecture": "markov", "genome": "tiny", "order": 2}},
        genomes={"tiny": {"held_out_share": 0.3}},
        tasks={"next": {"next_kmer": 1, "genome": "tiny", "examples": 80}},
    )
    finish(folder, config, "archive")
    with zipfile.ZipFile(folder / "results/tiny/tiny.zip") as packed:
        for name in packed.namelist():
            assert not re.search(f"{tmp_path}|{ROOT}".encode(), packed.read(name)), name
    config = unpack(folder, reader := tmp_path / "reader")
    assert "table/next_kmer_accuracy" in finish(reader, config)

    shutil.rmtree(reader / "results/tiny/genomes")  # as a large one is left out
    (reader / "results/tiny/report.html").unlink()
    output = workflow(reader, config)
    assert "Kept as archived" in output and jobs_in(output) == {"report"}


@needs_shared
@pytest.mark.slow
def test_the_first_releases_archive_rebuilds_whichever_file_is_deleted(tmp_path):
    zipfile.ZipFile(SHARED / "format1/demo.zip").extractall(tmp_path / "results")
    root = tmp_path / "results/demo"
    stored = pd.read_csv(root / "metrics.tsv", sep="\t")
    for name in ("metrics.tsv", "report.html", "scores/char_or_bpe/mamba_bpe.tsv"):
        (root / name).unlink(missing_ok=True)
        arguments = ["--configfile", root / "config.yaml", "--config", "from_archive=true"]
        command("run", "--cores", "2", *arguments, cwd=tmp_path)
        pd.testing.assert_frame_equal(pd.read_csv(root / "metrics.tsv", sep="\t"), stored)
        assert "Which tokenizer won?" in (root / "report.html").read_text()


def test_the_citation_file_names_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == genotok.__version__


def test_the_page_of_formats_names_every_stored_file(original):
    page, root = (ROOT / "docs/reference/results.md").read_text(), original[0] / "results/tiny"
    assert [path.name for path in root.glob("[!.]*") if f"`{path.name}" not in page] == ["tiny.zip"]
    for path in root.rglob("*.json"):
        if "specs" not in path.parts and path.name != "tokenizer.json":
            assert json.loads(path.read_text())["format"] == files.FORMAT_VERSION, path
