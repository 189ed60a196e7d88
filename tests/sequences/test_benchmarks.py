import gzip
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mirror import read_tsv, server, write_mirror, write_zip  # noqa: F401
from support import ROOT, SHARED, needs_shared, plan_of, run_jobs

from genotok.errors import InputError
from genotok.tasks.counts import check_counts
from genotok.tasks.sources import archive, folder
from genotok.tasks.task import RawSplit, RawTask, load_task, subsample
from genotok.tasks.types.classification import Classification

BENCHMARKS = ["gue", "nt_revised", "genomic_benchmarks"]
STUDY = {"name": "all", "models": ["kmer_baseline"], "tasks": BENCHMARKS, "outputs": []}
MEMBERS = {f"t/{split}/{label}/1.txt": "ACGT" for split in ("train", "test") for label in "ab"}
TABLE = "task\tsource\tpath\ttrain\n"


def raw_task(sizes):
    split = RawSplit("train.csv")
    for label, size in enumerate(sizes):
        for _ in range(size):
            split.add("A" * (len(split.labels) + 1), str(label))
    return RawTask({"train": split}, Classification([*split.first_line]))


def test_all_44_tasks_from_their_layouts(server, tmp_path):  # noqa: F811
    config = write_mirror(server, tmp_path) | {"study": STUDY, "results": str(tmp_path / "out")}
    layout = run_jobs(plan_of(config | {"max_examples": 20}), "download/", "task/")
    rows = read_tsv(ROOT / "resources/tasks.tsv")
    assert Counter(row["benchmark"] for row in rows) == dict(
        zip(BENCHMARKS, (18, 18, 8), strict=True)
    )
    for row in rows:
        splits, classes = load_task(layout.task(row["task"])), int(row["classes"])
        assert ("dev" in splits) == (row["benchmark"] == "gue")
        assert (len(splits["train"]), len(splits["test"])) == (20, min(20, 4 * classes))
        assert {*splits["test"].labels} == {*range(classes)}
        # Each class has its own first two bases, so no label has slipped from its sequence.
        train = splits["train"]
        marked = zip(train.bases.rows(), train.labels, strict=True)
        assert len({(*bases[:2], label) for bases, label in marked}) == classes


def test_the_shipped_tables_fit_each_other_and_name_no_code():
    plan = plan_of({"study": STUDY})
    read = {file for name in plan.subjects("task") for file in plan.jobs[f"task/{name}"].downloads}
    rows = plan.paths.downloads
    assert read == {file for file, row in rows.items() if row.path.startswith(tuple(BENCHMARKS))}
    assert len(read) == 18 * 3 + 18 * 2 + 8
    assert not any(row.path.endswith(".py") for row in rows.values())


@needs_shared
def test_the_table_agrees_with_the_reference():
    tasks = plan_of({"study": STUDY}).catalogue.tasks
    for row in read_tsv(SHARED / "reference/tasks.tsv"):
        entry, counts = tasks[row["task"]].entry, tasks[row["task"]].options["counts"]
        assert (entry.category, entry.benchmark) == (row["category"], row["benchmark"])
        assert entry.published_tokens == int(row["authors_max_tokens"])
        for split in ("train", "dev", "test"):
            assert sum(counts.get(split, [])) == int(row[f"n_{split}"])
    check_counts(
        folder.read(str(SHARED / "data/GUE/mouse/3")), "", tasks["mouse_tfp_3"].options["counts"]
    )
    for split in ("train", "test"):
        files = sorted(SHARED.glob(f"data/*/human_nontata_promoters/{split}/*.csv.gz"))
        sizes = [len(gzip.decompress(file.read_bytes()).splitlines()) - 1 for file in files]
        assert sizes == tasks["human_nontata_promoters"].options["counts"][split]


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ({"train": 8}, "train.csv: holds 7 rows, but t should have 8"),
        ({"train": "4+3"}, r"holds \[3, 4\] rows of the classes"),
        ({"classes": 3}, "holds 2 classes, but t should have 3"),
        ({"dev": 3}, "no dev split"),
        ({"trian": 7}, "tasks.t.counts.trian: .*'train'"),
    ],
)
def test_counts_are_held_to(counts, message):
    check_counts(raw_task([3, 4]), "t", {"classes": 2, "train": "3+4"})
    with pytest.raises(InputError, match=message):
        check_counts(raw_task([3, 4]), "t", counts)


@given(st.lists(st.integers(1, 80), min_size=2, max_size=5), st.integers(10, 200))
def test_a_subsample_keeps_classes_proportions_and_order(sizes, count):
    whole = raw_task(sizes)
    part = subsample(whole, count).splits["train"]
    rows = [len(sequence) - 1 for sequence in part.sequences]
    assert len(rows) == min(count, sum(sizes)) and rows == sorted(set(rows))
    assert part.labels == [whole.splits["train"].labels[row] for row in rows]
    assert part == subsample(whole, count).splits["train"]
    for label, size in enumerate(sizes):
        kept = part.labels.count(str(label))
        assert kept >= min(size, 2)
        assert abs(kept - len(rows) * size / sum(sizes)) <= 2 * len(sizes)


def test_an_archive_reads_alike_however_it_was_packed(tmp_path):
    members = {"t/train/b/10.txt": "tt\r\n", "t/train/b/9.txt": "GG"} | MEMBERS
    litter = {"__MACOSX/t/train/a/._1.txt": "\0", "t/train/a/._1.txt": "\0", "t/README.txt": "Hi"}
    train = archive.read(str(write_zip(tmp_path / "t.zip", members | litter))).splits["train"]
    assert (train.sequences, train.labels) == (["ACGT", "ACGT", "GG", "tt"], list("abbb"))


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (MEMBERS | {"t/test/a/2.txt": "AXT"}, "t/test/a/2.txt: 'X' is not a DNA base"),
        (MEMBERS | {"u/test/a/2.txt": "ACT"}, "several tasks: t/, u/"),
        (MEMBERS | {"../test/a/2.txt": "ACT"}, "escapes its folder"),
        ({"t/train.csv": "sequence,label"}, "holds no train examples; expected"),
    ],
)
def test_bad_archives(tmp_path, members, message):
    with pytest.raises(InputError, match=f"t.zip.*{message}"):
        archive.read(str(write_zip(tmp_path / "t.zip", members)))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"sequence": ["AC", "AX"], "label": [0, 1]}, "row 2: 'X' is not"),
        ({"sequence": ["AC", "AG"], "label": [0, None]}, "row 2: the label is empty"),
        ({"sequence": ["AC"]}, "has no column 'label'"),
        ({"sequence": ["AC"], "label": [[0, 1]]}, "cannot be read as a Parquet table"),
    ],
)
def test_bad_parquet(tmp_path, columns, message):
    pq.write_table(pa.table(columns), tmp_path / "train.parquet")
    with pytest.raises(InputError, match=f"train.parquet: {message}"):
        folder.read(str(tmp_path))


@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        ("table", "path\turl\n../a\thttp://127.0.0.1/a\n", "line 2: http://127.0.0.1/a cannot be"),
        ("table", "path\turl\n/a\thttp://127.0.0.1/a\n", "line 2: .* must stay inside"),
        ("table", "path\turl\na\ta.txt\n", "line 2: 'a.txt' is not an http"),
        ("table", "path\turl\tchecksum\na\thttp://127.0.0.1/a\tf00\n", "line 2: a checksum is"),
        ("table", "path,url\n", "line 1: expected a tab-separated header"),
        ("tasks", TABLE + "t\tfolder\tx\n\nt\tfolder\ty\n", "line 4: 't' is already on line 2"),
        ("tasks", TABLE + "t\tfoldr\tx\n", "line 2: unknown source 'foldr'.*'folder'"),
        ("tasks", TABLE + "t\tfolder\tx\tmany\n", "line 2: train: should be a valid integer"),
    ],
)
def test_bad_tables_name_line_and_cause(tmp_path, key, text, message):
    (tmp_path / "mine.tsv").write_text(text)
    with pytest.raises(InputError, match=f"mine.tsv, {message}"):
        plan_of({"downloads": {key: str(tmp_path / "mine.tsv")}})
