import json

import numpy as np
from support import dna, genotok, write_fasta

from genotok.commands.run import snakemake_arguments


def test_train_tokenizer_cuts_runs_into_segments(tmp_path):
    fasta = write_fasta(tmp_path / "my genome.fa", {"a": "ACGNNACGACG", "b": "acgacg"})
    arguments = ["train-tokenizer", "--kind", "bpe", "--fasta", fasta, "--out", tmp_path / "t"]
    genotok(*arguments, "--vocab-size", 11, "--segment", 3)
    saved = json.loads((tmp_path / "t/tokenizer.json").read_text())
    assert saved["model"]["merges"] == [["A", "C"], ["AC", "G"]]
    assert (tmp_path / "t/tokenizer_config.json").exists()
    assert (
        "give only 11"
        in genotok(*arguments, "--vocab-size", 12, "--segment", 3, check=False).stdout
    )


def test_bad_input_is_one_line(tmp_path):
    fasta = write_fasta(tmp_path / "p.fa", {"a": dna(50, np.random.default_rng(0)) + "Q"})
    done = genotok(
        "train-tokenizer", "--kind", "bpe", "--fasta", fasta, "--out", tmp_path / "t", check=False
    )
    assert done.returncode == 1
    assert done.stdout.startswith(f"error: {fasta}, line 2: 'Q'") and done.stdout.count("\n") == 1
    assert not (tmp_path / "t").exists()


def test_run_lays_every_config_file_after_the_study(tmp_path):
    first, second = tmp_path / "a.yaml", tmp_path / "b.yaml"
    for path in (first, second):
        path.write_text("work: w")
    given = ["--configfile", str(first), "figure3", f"--configfile={second}", "-n"]
    arguments = snakemake_arguments(["demo"], given)
    assert arguments[-4] == "--configfile" and arguments[-3].endswith("demo.yaml")
    assert arguments[-2:] == [str(first), str(second)]
    assert {"figure3", "-n"} <= {*arguments[:-4]}
