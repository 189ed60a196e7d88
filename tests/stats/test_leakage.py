"""From a task with planted copies to the audit's file, its tables and its cautions."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import matthews_corrcoef
from support import (
    dna,
    motif_rows,
    plan_of,
    results_of,
    run_jobs,
    tiny_config,
    write_fasta,
    write_rows,
)

from genotok import files
from genotok.errors import InputError
from genotok.settings.schema import Leakage
from genotok.stats.leakage import percent, sentences

KINDS = ["exact", "reverse_complement", "shifted", "near"]
TABLES = ("table/leakage", "table/scores_without_copies")


def audited(folder, **study):
    """Test rows 0 to 3 copy train, 4 copies dev, and 5 and 6 lie in the genome."""
    rng = np.random.default_rng(0)
    rows = {name: motif_rows(40, rng, (100, 101)) for name in ("train", "dev", "test")}
    train = [sequence for sequence, _ in rows["train"]]
    planted = [
        train[10],
        train[11][::-1].translate(str.maketrans("ACGT", "TGCA")),
        train[12][20:] + dna(20, rng),
        "".join(base for at, base in enumerate(train[13]) if at % 25 != 9),
        rows["dev"][14][0],
    ]
    rows["test"][:5] = [(sequence, at % 2) for at, sequence in enumerate(planted)]
    for split, labelled in rows.items():
        write_rows(folder / "classes" / f"{split}.csv", labelled)
        write_rows(folder / "values" / f"{split}.csv", [(s, s.count("A")) for s, _ in labelled])
    text = rows["test"][5][0] + rows["test"][6][0] + dna(3000, rng)
    fasta = write_fasta(
        folder / "seen.fa", {"a": text, "b": dna(500, rng), "c": rows["test"][7][0]}
    )
    config = tiny_config(
        folder,
        study={"models": ["a", "kmer_baseline"], "tasks": ["classes", "values"], **study},
        genomes={"tiny": {"fasta": str(fasta), "validation": "b", "test": "c"}},
        tasks={
            "classes": {"folder": str(folder / "classes")},
            "values": {"folder": str(folder / "values"), "regression": True},
        },
    )
    run_jobs(plan := plan_of(config), "genome", "task", "audit")
    return plan


def predict(plan):
    """Right on the first 20 examples and at random on the rest, with a seed of another study's."""
    rng, made = np.random.default_rng(1), {}
    for task in ("classes", "values"):
        labels = pd.read_parquet(plan.layout.task(task) / "test.parquet")["label"].astype(int)
        for model in plan.models:
            runs = [
                pd.DataFrame({"seed": seed, "example": range(40), "label": labels}).assign(
                    predicted=np.r_[labels[:20], rng.choice(labels, 20)]
                )
                for seed in (1, 2, 7)
            ]
            with files.whole(plan.layout.predictions(model, task)) as draft:
                pd.concat(runs).sample(frac=1, random_state=0).to_parquet(draft)
            made[task, model] = runs[:2]
    return made


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    return audited(tmp_path_factory.mktemp("audit"))


def test_each_example_names_its_copy_and_its_genome(plan):
    rows = pd.read_parquet(plan.layout.leakage).query("task == 'classes'").set_index("example")
    assert rows["train_kind"].dropna().to_dict() == dict(enumerate(KINDS))
    assert rows["train_row"].dropna().tolist() == [10, 11, 12, 13]
    assert rows[["dev_kind", "dev_row"]].dropna().to_records().tolist() == [(4, "exact", 14)]
    assert rows.index[rows["in(tiny)"]].tolist() == [5, 6]


def test_the_table_and_the_cautions_count_them(plan):
    table = pd.read_csv(run_jobs(plan, TABLES[0]).tsv("leakage"), sep="\t")
    columns = ["examples", *KINDS, "validation_only", "copies", "share", "share_in(tiny)"]
    assert table[columns].to_numpy().tolist() == [[40, 1, 1, 1, 1, 1, 5, 0.125, 0.05]] * 2
    copies, genome = sentences(results_of(plan.layout, plan.experiments[0]))
    assert "90% identical over 50% of their length, in classes (12.5%) and values" in copies
    assert "tiny" in genome and "classes (5.0%)" in genome


def test_scores_with_and_without_copies_are_those_of_other_libraries(plan):
    made = predict(plan)
    table = pd.read_csv(run_jobs(plan, TABLES[1]).tsv("scores_without_copies"), sep="\t")
    oracles = {"classes": matthews_corrcoef, "values": lambda *both: spearmanr(*both).statistic}
    assert len(table) == len(made) == 4
    for row in table.itertuples():
        for found, first in [(row.score, 0), (row.without_copies, 5)]:
            runs = [run[first:] for run in made[row.task, row.model]]
            each = [oracles[row.task](run["label"], run["predicted"]) for run in runs]
            assert found == pytest.approx(np.mean(each))
        assert row.without_copies < row.score < row.on_copies == pytest.approx(1)


def test_predictions_of_other_examples_are_refused(plan):
    predict(plan)
    path = plan.layout.predictions("a", "classes")
    pd.read_parquet(path).query("example < 30").to_parquet(path)
    with pytest.raises(InputError, match="its examples are not those"):
        run_jobs(plan, TABLES[1])


def test_a_test_set_of_copies_has_no_score_without_them(tmp_path):
    plan = audited(tmp_path)
    (tmp_path / "classes" / "test.csv").write_text((tmp_path / "classes" / "dev.csv").read_text())
    run_jobs(plan, "task", "audit")
    predict(plan)
    shown = files.read_record(run_jobs(plan, TABLES[1]).caption("scores_without_copies"))["rows"]
    assert shown[0][1][0] == "0 of 40" and shown[0][2][0].startswith("- (0.")


def test_the_settings_reach_the_search_and_the_words(tmp_path):
    plan = audited(tmp_path)
    strict = Leakage(identity=1, coverage=0.9)
    plan.jobs["audit"] = plan.jobs["audit"].model_copy(update={"settings": strict})
    run_jobs(plan, "audit")
    said = sentences(results_of(plan.layout, plan.experiments[0]))[0]
    assert "100% identical over 90% of their length, in classes (7.5%)" in said


def test_scoring_on_validation_audits_that_split_and_shows_no_scores(tmp_path):
    plan = audited(tmp_path, evaluate="validation")
    assert [table in plan.jobs for table in TABLES] == [True, False]
    assert pd.read_parquet(plan.layout.leakage)[["train_kind", "dev_kind"]].isna().all(axis=None)
    assert sentences(results_of(plan.layout, plan.experiments[0])) == []
    assert "Validation sequences" in run_jobs(plan, TABLES[0]).tex("leakage").read_text()


def test_a_share_is_not_rounded_to_none_or_all():
    shown = ["0.0%", "<0.1%", "12.5%", ">99.9%", "100.0%"]
    assert [*map(percent, [0, 1e-4, 0.125, 0.9999, 1])] == shown
