"""The hybrid study at a toy size, from FASTA to every figure and table."""

import numpy as np
import pandas as pd
import pytest
from support import dna, plan_of, results_of, run_jobs, tiny_config, train_study, write_fasta

from genotok import files
from genotok.papers.hybrid import next_kmer
from genotok.report.figures import style
from genotok.settings.outputs import all_outputs

FIGURES = [f"hybrid_figure{n}" for n in (1, 2, 3, 5, 6, 8, 9, 10, 11, 12)]
TABLES = ["intervals", "next_kmer_accuracy", "next_kmer_differences", "masking_leakage"]
HYBRID = {"both": {"kind": "hybrid", "merges": 60, "genome": "tiny"}}


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("hybrid"), np.random.default_rng(0)
    held = "".join(dna(500, rng) + "ca" * 250 for _ in range(20))
    fasta = write_fasta(folder / "g.fa", {"one": dna(200_000, rng), "held": held})
    bert = {
        "architecture": "bert",
        "genome": "tiny",
        "width": 8,
        "layers": 1,
        "heads": 1,
        "lstm": 8,
    }
    config = tiny_config(
        folder,
        study={
            "models": ["net", "chain", "elsewhere"],
            "tasks": ["next"],
            "compare": [["net", "chain"]],
            "outputs": FIGURES + TABLES,
        },
        genomes={
            "tiny": {"fasta": str(fasta), "exclude": ["held"], "held_out_share": 0.1},
            "other": {"fasta": str(folder / "tiny.fa")},
        },
        tokenizers=HYBRID,
        tasks={"next": {"next_kmer": 3, "genome": "tiny", "record": "held", "examples": 300}},
        pretrain={"evaluations": 2, "evaluation_bases": 1},
    )
    config["models"] |= {
        "net": bert | {"tokenizer": "both"},
        "chain": {"architecture": "markov", "order": 3},
        "elsewhere": {"architecture": "markov", "order": 1, "genome": "other"},
    }
    train_study(config)
    run_jobs(planned := plan_of(config), "table")
    return planned


def table(plan, name):
    return pd.read_csv(plan.layout.tsv(name), sep="\t")


def test_accuracies_are_those_of_the_predictions(plan):
    shown = table(plan, "next_kmer_accuracy").set_index(["model", "stratum"])
    in_repeat = pd.read_parquet(plan.layout.task("next") / "test.parquet")["in_repeat"].to_numpy()
    for model in plan.models:
        saved = pd.read_parquet(plan.layout.predictions(model, "next"))
        right, inside = saved["label"] == saved["predicted"], in_repeat[saved["example"]]
        expected = [right.mean(), right[inside].mean(), right[~inside].mean()]
        assert shown.loc[model, "accuracy"].tolist() == pytest.approx(expected)
    assert shown.loc[("chain", "repeat"), "ci_low"] > shown.loc[("chain", "unique"), "ci_high"]
    gaps = shown.loc["net", "accuracy"] - shown.loc["chain", "accuracy"]
    assert table(plan, "next_kmer_differences")["mean_diff"].tolist() == pytest.approx(list(gaps))


def test_differences_have_the_verdicts_intervals(plan):
    columns = ["mean_diff", "ci_low", "ci_high"]
    shown = table(plan, "next_kmer_differences").query("stratum == 'all'")[columns]
    verdicts = table(plan, "intervals").query("level == 'task'")[columns]
    assert (
        shown.notna().all(axis=None) and shown.to_numpy().tolist() == verdicts.to_numpy().tolist()
    )


def test_says_who_may_have_seen_the_test_sequence(plan):
    seen = table(plan, "next_kmer_accuracy").groupby("model")["saw_test_sequence"].first()
    assert seen.to_dict() == {"net": "no", "chain": "no", "elsewhere": "unknown"}
    (experiment,) = plan.experiments
    released = experiment.models["net"].model_copy(update={"origin": "published"})
    results = results_of(plan.layout, experiment.model_copy(update={"models": {"chain": released}}))
    tasks = next_kmer.next_kmer_tasks(results)
    assert "† Saw" in next_kmer.warnings_for(next_kmer.accuracies(results, tasks), tasks, "test")


def test_only_published_masks_can_be_read(plan):
    shares = table(plan, "masking_leakage").set_index(["masking", "half"])
    # A 6-mer spans two to four BPE tokens here, each in view with a chance of 0.85.
    assert 0.85**4 < shares.loc[("published", "6-mers"), "readable_from_other_half"] < 0.85**2
    assert (shares.loc["controlled", "readable_from_any_token"] == 0).all()


def test_a_masked_model_reports_no_bits_per_base(plan):
    test = files.read_record(plan.layout.pretraining("net"))["test"]
    assert test == {"loss": pytest.approx(np.log(4096), abs=0.3)}


@pytest.mark.parametrize("name", FIGURES)
def test_figures_draw(plan, name, tmp_path):
    job, paper = plan.jobs[f"figure/{name}"], tmp_path / "hybrid.tsv"
    paper.write_text("model\ttask\taccuracy\nnet\tnext_4mer\t0.5\nnet\tnext_3mer\t0.125\n")
    with style.styled():
        results = results_of(plan.layout, *job.experiments, published=tmp_path)
        figure, caption = all_outputs()[name].function()(results)
        figure.draw_without_rendering()
    assert all(axes.has_data() for axes in figure.axes)
    assert ("has no next-4-mer task" in caption) == (name == "hybrid_figure12")
    if name == "hybrid_figure11":
        (marks,) = (line for line in figure.axes[0].lines if "paper" in line.get_label())
        assert marks.get_xdata()[0] == pytest.approx(12.5)
        assert "chain counted the task's examples" in caption


def test_copying_the_first_half_cannot_beat_two_bits(tmp_path):
    """Next-token pretraining pays for both halves, so random DNA stays incompressible."""
    config = tiny_config(
        tmp_path,
        study={"models": ["a"]},
        tokenizers={"both": HYBRID["both"] | {"k": 1, "merges": 1}},
        models={"a": {"tokenizer": "both"}},
        pretrain={"steps": 30, "learning_rate": 1e-2, "evaluations": 1},
    )
    layout = run_jobs(plan_of(config), "genome", "tokenizer", "pretrain")
    test = files.read_record(layout.pretraining("a"))["test"]
    assert test["bits_per_base"] > 1.9 * test["loss"] / np.log(2) > 2
