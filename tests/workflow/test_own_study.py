"""The tutorial, followed as a new user would, with training cut short."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from support import ROOT, dna, genotok, motif_rows, write_config, write_fasta, write_rows


@pytest.mark.slow
def test_from_two_files_to_a_report_and_predictions(tmp_path):
    page, rng = (ROOT / "docs/tutorial/first-study.md").read_text(), np.random.default_rng(0)
    (study,) = re.findall(r"```yaml\n(.*?)```", page, re.S)
    assert len(study.splitlines()) <= 20
    (tmp_path / "study.yaml").write_text(study)
    write_fasta(tmp_path / "genome.fa", {"one": dna(100_000, rng)})
    write_rows(tmp_path / "sites.csv", [(s, ["free", "bound"][y]) for s, y in motif_rows(200, rng)])
    write_fasta(tmp_path / "new.fa", {"x": dna(30, rng), "y": dna(40, rng)})
    brief = {"pretrain": {"steps": 2, "evaluation_bases": 1000}, "finetune": {"steps": 2}}
    write_config(tmp_path, {"overrides": brief}, "brief.yaml")
    for command in "".join(re.findall(r"```sh\n(.*?)```", page, re.S)).splitlines():
        _, *arguments = shlex.split(command)
        genotok(*arguments, *["brief.yaml"] * (arguments[0] == "run"), cwd=tmp_path)
    assert len(pd.read_csv(tmp_path / "results/mine/tables/table3.tsv", sep="\t")) == 3
    assert "blocked 3-mers" in (tmp_path / "results/mine/report.html").read_text()
    predictions = pd.read_csv(tmp_path / "predictions.tsv", sep="\t")
    assert predictions["name"].tolist() == ["x", "y"]
    assert predictions["predicted"].isin(["free", "bound"]).all()
    assert (tmp_path / "explained/2_y.png").exists()
