import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel
from support import SHARED, needs_shared, results_of
from synthetic import TASKS, experiment, printed_means, write_results

from genotok.papers.claims import claims
from genotok.papers.printed import Paper, numbers
from genotok.sequences.formats.written_tables import write_table
from genotok.stats.scores import read_scores

MAMBAS = ["mamba_char", "mamba_bpe"]
SPLICE = list(TASKS.index[TASKS["category"] == "splice_sites"])
SPLICE_WIN = ("Table 4", "splice_sites", "", "mean_diff")


def paper_of(folder, study, **options):
    layout = write_results(folder, study, **options)
    return Paper(study.name, results_of(layout, study))


def judged(paper):
    table = numbers(paper).fillna({"model": ""}).set_index(["source", "group", "model", "quantity"])
    return table.sort_index(), claims(paper).set_index("claim")


def test_every_printed_number_is_set_beside_ours(tmp_path):
    paper = paper_of(tmp_path, experiment())
    found, said = judged(paper)
    assert len(found) == 9 + 99 + 4 * 44 + 4 * 9 and "not tested" not in {*found["status"]}
    assert {*found.xs("mean_diff", level="quantity")["status"]} == {"agrees"}
    # `enhancers` is a task in Table 3 and a category in Table 4.
    assert found.at[("Table 3", "enhancers", "", "mean_diff"), "ours"] == pytest.approx(0.002)
    runs = paper.results.scores.query("category == 'enhancers'").groupby("model")["score"]
    oracle = ttest_rel(*map(runs.get_group, MAMBAS))
    assert found.at[("Table 4", "enhancers", "", "t"), "ours"] == pytest.approx(oracle.statistic)
    assert found.at[("Table 2", "parameters", "hyenadna", "parameters"), "status"] == "differs"
    holding = ["char_wins_splice_sites", "bpe_wins_virus", "best_promoters", "dnabert_close"]
    assert {*said.loc[holding, "status"]} == {"holds"}


def test_a_reversed_result_does_not_hold(tmp_path):
    means = {("mamba_bpe", task): 0.95 for task in SPLICE}
    study = experiment(models=[*MAMBAS, "nt_v2", "dnabert"], tasks=SPLICE)
    found, said = judged(paper_of(tmp_path, study, means=means | {("dnabert", SPLICE[0]): 0.5}))
    assert found.at[SPLICE_WIN, "status"] == "differs"
    assert {*said.loc[["char_wins_splice_sites", "dnabert_close"], "status"]} == {"does not hold"}
    assert said.at["best_splice_sites", "status"] == "not tested"


@pytest.mark.parametrize(
    ("study", "options", "why"),
    [
        ({"models": ["mamba_char"]}, {}, "Mamba-bpe was not run"),
        ({"tasks": SPLICE[1:]}, {}, "lacks splice_reconstructed"),
        ({"max_examples": 5000}, {}, "cut to 5,000 examples"),
        ({"seeds": [1, 2]}, {}, "seeds"),
        ({}, {"shrink": 4}, "Mamba-char has 440,000 parameters"),
        ({}, {"steps": 240}, "pretrained here for 240 of 10,000 steps"),
    ],
)
def test_unlike_things_are_not_compared(tmp_path, study, options, why):
    study = experiment(**{"models": MAMBAS, "tasks": SPLICE} | study)
    found, said = judged(paper_of(tmp_path, study, **options))
    number, claim = found.loc[SPLICE_WIN], said.loc["char_wins_splice_sites"]
    assert number["status"] == claim["status"] == "not tested" and np.isnan(number["ours"])
    assert why in number["why_not"] and why in claim["evidence"]


def test_a_small_study_keeps_the_papers_correction(tmp_path):
    task = SPLICE[0]
    means = {("mamba_bpe", task): printed_means()["mamba_char", task] - 0.004}
    found, _ = judged(paper_of(tmp_path, experiment(models=MAMBAS, tasks=[task]), means=means))
    ours = found.loc["Table 3", task, ""]["ours"]
    assert 0.05 / 44 < ours["p"] < 0.05 and not ours["significant"]


def test_the_hybrid_paper(tmp_path):
    study = experiment("hybrid", seeds=[1, 2, 3])
    found, said = judged(paper_of(tmp_path, study, means={("markov", "next_5mer"): 0.064}))
    assert {*found["status"]} == {"agrees"} and len(found) == 21
    assert list(said.index[said["status"] != "holds"]) == ["beats_markov"]


@needs_shared
def test_the_authors_runs_give_their_tables_and_claims(tmp_path):
    study = experiment(models=MAMBAS)
    layout = write_results(tmp_path, study)
    pairs = pd.read_csv(SHARED / "reference/lindsey_mamba_pairs.tsv", sep="\t").query("in_table3")
    pairs["seed"] = pairs.groupby("task").cumcount() + 1
    for model in MAMBAS:
        path, column = layout.scores("lindsey", model), f"{model.removeprefix('mamba_')}_mcc"
        theirs = pairs[["task", "seed", column]].rename(columns={column: "score"})
        write_table(read_scores(path).drop(columns="score").merge(theirs), path)
    paper = Paper("lindsey", results_of(layout, study))
    found, said = judged(paper)
    assert found.loc["Table 3", "difference"].abs().max() <= 0.00051
    assert {*found.loc[["Table 3", "Table 4"], "status"]} == {"agrees"}
    assert {*said.filter(regex="wins|tie", axis=0)["status"]} == {"holds"}
