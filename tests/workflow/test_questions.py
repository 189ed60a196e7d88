"""The studies of the papers' open questions: planned at both sizes, and run at a tiny one."""

import numpy as np
import pytest
from motif_files import write_jaspar
from studies import workflow
from support import ROOT, dna, results_of, run_jobs, tiny_config, write_fasta, write_motif_task

from genotok import files
from genotok.jobs.plan import Plan
from genotok.report.figures.cost import score_by_cost
from genotok.report.figures.crossed import crossed
from genotok.report.figures.means import best_size, vocabulary_size
from genotok.sequences.formats.written_tables import write_table
from genotok.settings.kinds import kinds
from genotok.settings.layers import ConfigFile, merged, read_config

FIGURES = {
    "vocabulary": "vocabulary_size",
    "subwords": "by_tokenizer",
    "attention": "by_tokenizer",
    "crossed": "crossed",
    "motifs": "by_tokenizer",
    "new_tokenizer": "best_size",
}
CHANGES = {
    "crossed": {  # the slow test has every architecture
        "models": {"x": {"sweep": {"architecture": ["bert", "caduceus"]}}},
        "study": {"compare": [["x_bert_char", "x_bert_bpe_4096"]]},
    },
    "new_tokenizer": {  # of the same kind as its rival
        "tokenizers": {"mine": {"kind": "bpe", "segment": 50, "label": "mine"}},
        "study": {"seeds": 2},
    },
}
TRAINING = "genome", "task", "tokenizer", "pretrain", "finetune", "score"


def planned(*names, **changes):
    shipped = [read_config(ROOT / "resources" / "studies" / f"{name}.yaml") for name in names]
    return Plan([*shipped, ConfigFile(changes, "test")])


def tiny(study, folder, /, **changes):
    """The study at laptop size, with less of everything but its models."""
    rng = np.random.default_rng(0)
    motifs = str(write_jaspar(folder / "jaspar.txt", ["TATAAGGC", "TGACTCA"]))
    task = write_motif_task(folder / "motif", {"train": 32, "dev": 16, "test": 16})
    config = {
        "results": str(folder / "results"),
        "work": str(folder / "work"),
        "study": {"tasks": ["motif"], "seeds": 1},
        "genomes": {"laptop": {"fasta": str(write_fasta(folder / "g.fa", {"a": dna(8000, rng)}))}},
        "tasks": {"motif": {"folder": str(task)}},
        "models": {"kmer_baseline": {"k": 3, "penalty": 1}},
        "tokenizers": {},
        "overrides": {
            "options": {"width": 16, "layers": 1},
            "pretrain": {"steps": 2, "batch_size": 2, "window": 64, "learning_rate": 1e-3}
            | {"evaluations": 1},
            "finetune": {"epochs": 1, "learning_rate": 1e-2},
        },
    }
    for name, entry in planned(study, "laptop_size").study.layers.values["tokenizers"].items():
        if "sweep" in entry:
            config["tokenizers"][name] = {"sweep": {"vocab_size": [16, 32, 64]}}
        elif entry["kind"] in ("bpe", "unigram", "wordpiece", "motif_bpe"):
            own = {"motifs": motifs} if entry["kind"] == "motif_bpe" else {}
            config["tokenizers"][name] = {"vocab_size": 40} | own
    return planned(study, "laptop_size", **merged(config, changes))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """Runs a study once, through to its figures."""
    done = {}

    def run(study):
        if study not in done:
            plan = tiny(study, tmp_path_factory.mktemp(study), **CHANGES.get(study, {}))
            layout = run_jobs(plan, *TRAINING, f"figure/{FIGURES[study]}")
            done[study] = layout, plan.experiments[0]
        return results_of(*done[study])

    return run


@pytest.mark.parametrize("study", FIGURES)
def test_budgets_are_equal_at_both_sizes(study):
    one_task = {"study": {"tasks": ["mouse_tfp_3"]}}
    full, small = planned(study, **one_task), planned(study, "laptop_size")
    assert (full.subjects("genome"), small.subjects("genome")) == (["hg38"], ["laptop"])
    assert full.layout.root != small.layout.root
    for plan in (full, small):
        (experiment,) = plan.experiments
        assert not experiment.unmatched and 0 < len(experiment.compare) <= 7
        for model in {model for pair in experiment.compare for model in pair}:
            assert experiment.controls[model] == ["kmer_baseline", f"{model}_scratch"]
        assert {f"figure/{FIGURES[study]}", "figure/score_by_cost"} <= {*plan.jobs}
        assert len({facts.label for facts in experiment.models.values()}) == len(experiment.models)


def test_crossed_has_every_kind_that_can_start_from_nothing():
    (experiment,) = planned("crossed", "laptop_size").experiments
    networks = {
        name
        for name, kind in kinds("architecture").items()
        if not any(getattr(kind.declaration, k) for k in ("baseline", "learner", "needs_weights"))
    }
    assert {m.architecture for m in experiment.models.values() if m.tokenizer} == networks
    others = {*kinds("tokenizer kind")} - {t.kind for t in experiment.tokenizers.values()}
    assert others == {"file", "published"}


@pytest.mark.parametrize("study", FIGURES)
def test_runs_through_to_its_figure(finished, study):
    results = finished(study)
    assert {*results.scores["model"]} == {*results.experiment.models}
    assert results.scores["score"].between(-1, 1).all()
    assert results.layout.png(FIGURES[study]).stat().st_size > 10_000


@pytest.mark.slow
def test_every_pair_that_fits_trains(tmp_path):
    plan = tiny("crossed", tmp_path)
    layout = run_jobs(plan, *TRAINING, "figure/crossed", "figure/score_by_cost")
    assert {*results_of(layout, plan.experiments[0]).scores["model"]} == {*plan.models}


@pytest.mark.slow
def test_a_study_with_a_sweep_gets_every_standard_output_and_its_report(tmp_path):
    report = run_jobs(tiny("crossed", tmp_path, **CHANGES["crossed"])).report.read_text()
    assert "Score against training cost" in report and "x_caduceus_unigram" in report


def test_the_curve_has_each_size_and_its_score(finished):
    results = finished("vocabulary")
    axes = vocabulary_size(results)[0].axes[0]
    line = next(each[0] for each in axes.containers if each.get_label() == "Mamba, BPE")
    scores = results.scores.set_index("model")["score"]
    expected = [[size, scores[f"mamba_bpe_of_{size}"]] for size in (16, 32, 64)]
    assert line.get_xydata().tolist() == expected


def test_skipped_pairs_are_shown_as_such(finished):
    figure, caption = crossed(finished("crossed"))
    skipped = [text for text in figure.axes[0].texts if text.get_text() == "skipped"]
    assert [text.get_position() for text in skipped] == [(at + 0.5, 1.5) for at in range(2, 8)]
    assert "'caduceus' needs a complement for each token: x_caduceus_blocked_6" in caption


def test_the_best_size_is_chosen_on_validation_whatever_the_test_says(finished):
    results = finished("new_tokenizer")
    for size, validation, test in [(16, 0.1, 0.9), (32, 0.3, 0.2), (64, 0.2, 0.8)]:
        model = f"rival_bpe_of_{size}"
        search = results.search(model, "motif")
        search["runs"] = [run | {"validation": validation} for run in search["runs"]]
        files.write_record(results.layout.search(model, "motif"), search)
        scores = results.scores[results.scores["model"] == model].assign(score=test)
        write_table(scores, results.layout.scores("new_tokenizer", model))
    figure, caption = best_size(finished("new_tokenizer"))
    rows = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert [row for row in rows if "BPE" in row] == ["Mamba, BPE 32"] and len(rows) == 5
    assert "(ringed): Mamba, BPE 32." in caption and "edge" not in caption


def test_cost_is_pretraining_and_one_seed_of_fine_tuning(finished):
    results = finished("new_tokenizer")
    both, alone = score_by_cost(results)[0].axes
    tuning = np.mean([run["seconds"] for run in results.search("mamba_mine", "motif")["runs"]])
    score = results.scores.query("model == 'mamba_mine'")["score"].mean()
    total = results.pretraining("mamba_mine")["seconds"] + tuning
    assert both.lines[0].get_xydata()[0] == pytest.approx([total, score])
    assert alone.lines[0].get_xydata()[0] == pytest.approx([tuning, score])
    hollow = [line for line in alone.lines if line.get_markerfacecolor() == "white"]
    assert len(hollow) == sum(m.origin == "scratch" for m in results.experiment.models.values())


def test_a_job_takes_more_files_than_fit_a_command_line(tmp_path):
    (folder := tmp_path / ("long" * 50)).mkdir()
    rng = np.random.default_rng(0)
    fasta = [str(write_fasta(folder / f"{n}.fa", {"a": dna(200, rng)})) for n in range(600)]
    workflow(tmp_path, tiny_config(tmp_path, genomes={"tiny": {"fasta": fasta}}), "genomes")
    record = files.read_record(tmp_path / "results/tiny/genomes/tiny/genome.json")
    assert len(record["files"]) == 600


def test_a_sweep_whose_settings_would_not_fit_a_command_reaches_its_report(tmp_path):
    penalties = {"sweep": {"penalty": [1 + n / 10 for n in range(3)]}}
    models = {"many": {"architecture": "kmer_linear", "k": 2, "note": "x" * 50_000} | penalties}
    study = {"models": ["many"], "seeds": 1, "outputs": ["table2"]}
    workflow(tmp_path, tiny_config(tmp_path, study=study, models=models))
    assert (tmp_path / "results/tiny/specs/report.json").stat().st_size > 1 << 17
    assert "many, penalty 1.2" in (tmp_path / "results/tiny/report.html").read_text()
