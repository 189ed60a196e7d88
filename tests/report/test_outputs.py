"""Outputs of made-up results, at sizes that no test could train."""

import json
import re
import shutil
import subprocess

import pandas as pd
import pytest
from support import results_of
from synthetic import LINDSEY, TASKS, experiment, make_outputs, write_results

from genotok import files
from genotok.report.cautions import cautions

TABLES = ["table1", "table2", "table3", "table4", "mcc_by_task", "chosen_settings", "pretraining"]
AGAINST = ["numbers_lindsey", "claims_lindsey", "agreement_lindsey"]


def table(layout, name):
    return pd.read_csv(layout.tsv(name), sep="\t")


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    study = experiment(protocol="published")
    layout = write_results(tmp_path_factory.mktemp("full"), study)
    make_outputs(layout, study, TABLES)
    return results_of(layout, study)


def test_table1_is_measured(full):
    rows = table(full.layout, "table1").set_index("model")
    run = full.search("mamba_char", "h2afz")["runs"][0]
    assert sorted(rows.index) == sorted(LINDSEY)
    assert rows.at["mamba_char", "parameters"] == run["parameters"]
    assert rows.at["mamba_char", "finetuning_seconds"] == pytest.approx(44 * run["seconds"])
    assert rows.at["mamba_char", "pretraining_seconds"] == full.pretraining("mamba_char")["seconds"]
    assert rows.loc[["cnn", "nt_v2"], "pretraining_seconds"].isna().all()


def test_everything_made_under_published_says_so(full):
    layout = full.layout
    texts = [layout.verdict, layout.report, *(layout.tex(name) for name in TABLES)]
    assert all("Protocol: published" in path.read_text() for path in texts)
    assert all({*table(layout, name)["protocol"]} == {"published"} for name in TABLES)


def test_cautions_stay_short_and_count_every_cut(full):
    found = cautions(full)
    assert len(found) < 6 and all(len(caution.headline) < 300 for caution in found)
    cut = [full.search(model, task) for model in full.models for task in full.tasks]
    cut = [f"({n:,} of {s['test_examples']:,})" for s in cut if (n := s["runs"][0]["cut"])]
    details = next(caution.details for caution in found if "lost the ends" in caution.headline)
    assert re.findall(r"\([\d,]+ of [\d,]+\)", " ".join(details)) == cut
    assert len(full.layout.verdict.read_text().splitlines()) < 45


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_compiles(full, tmp_path):
    tables = [full.layout.tex(name).read_text() for name in TABLES]
    packages = tables[0].splitlines()[0].removeprefix("% Needs ")
    lines = [r"\documentclass{article}", packages, r"\begin{document}", *tables, r"\end{document}"]
    (tmp_path / "all.tex").write_text("\n".join(lines))
    subprocess.run(["pdflatex", "-halt-on-error", "all.tex"], cwd=tmp_path, check=True)


def test_one_seed_no_pair_and_mixed_metrics(tmp_path):
    tasks = ["h2afz", "enhancers", "next_3mer"]
    study = experiment(models=["mamba_char", "markov"], tasks=tasks, seeds=[1])
    layout = write_results(tmp_path, study)
    make_outputs(layout, study, ["standard", *AGAINST])
    assert not layout.png("figure3").exists()
    overall = table(layout, "table2").query("row == 'overall'").set_index("metric")["mamba_char"]
    assert overall.to_dict() == pytest.approx({"mcc": (0.470 + 0.548) / 2, "accuracy": 0.02})
    assert "Mean accuracy over 1 task" in layout.verdict.read_text()
    assert not re.search(r"1 seeds|± -|>nan<", layout.report.read_text())


def test_jaspar_takes_only_merged_vocabularies(tmp_path):
    study = experiment(models=["mamba_char", "mamba_bpe"], tasks=TASKS.index[:1].tolist())
    layout = write_results(tmp_path, study)
    published = {n: t.model_copy(update={"kind": "published"}) for n, t in study.tokenizers.items()}
    model = {"vocab": dict.fromkeys(["[UNK]", "A", "C", "AC"]), "merges": [["A", "C"]]}
    files.write_text(layout.tokenizer("subword") / "tokenizer.json", json.dumps({"model": model}))
    (jaspar := tmp_path / "j.txt").write_text(">M1 x\nA [ 9 0 ]\nC [ 0 9 ]\nG [ 0 0 ]\nT [ 0 0 ]\n")
    make_outputs(layout, study.model_copy(update={"tokenizers": published}), ["jaspar"], jaspar)
    (row,) = table(layout, "jaspar").itertuples()
    assert (row.tokenizer, row.dna_tokens, row.matched, row.share) == ("subword", 3, "AC", 0.25)
    assert row.p == pytest.approx(0.5, abs=0.05)
