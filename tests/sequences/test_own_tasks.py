import gzip

import numpy as np
import pandas as pd
import pytest
from Bio.Seq import reverse_complement as other_strand
from hypothesis import given, settings
from hypothesis import strategies as st
from support import dna, hold_out, write_fasta

from genotok import files
from genotok.errors import InputError
from genotok.genomes.genome import pack_fasta
from genotok.sequences.alphabet import to_strings
from genotok.tasks.reader import Reader
from genotok.tasks.sources import file, folder
from genotok.tasks.splits import held_rows
from genotok.tasks.task import load_task, subsample, write_task
from genotok.tasks.types.classification import Classification
from genotok.tasks.types.regression import Regression

RNG = np.random.default_rng(0)
CHROMOSOMES = {str(number): dna(600, RNG) for number in range(1, 7)}
FEW = settings(max_examples=20, deadline=None)


@pytest.fixture(scope="module")
def genome(tmp_path_factory):
    home = tmp_path_factory.mktemp("genome")
    return pack_fasta(write_fasta(home / "g.fa", CHROMOSOMES), home / "g.bin")


def read(home, name, text, **options):
    (home / name).write_text(text, encoding="utf-8", newline="")
    return file.read(str(home / name), **options)


def rows_of(task):
    return {name: [*zip(s.sequences, s.labels, strict=True)] for name, s in task.splits.items()}


def random_table(count=120, **columns):
    rng = np.random.default_rng(count)
    sequences = [dna(20, rng) for _ in range(count)]
    return pd.DataFrame({"sequence": sequences, "label": np.arange(count) % 2} | columns)


@FEW
@given(st.integers(0, 999), st.lists(st.sampled_from(["NA", "None", "0", "a b", "é,1"]),
                                     min_size=2, unique=True))  # fmt: skip
def test_every_format_gives_the_rows_that_were_written(tmp_path_factory, genome, seed, classes):
    home, rng, rows = tmp_path_factory.mktemp("formats"), np.random.default_rng(seed), []
    for split in ("train", "test"):
        for label in classes:
            chrom, start, strand = str(rng.integers(1, 7)), rng.integers(500), rng.choice([*"+-."])
            sequence = CHROMOSOMES[chrom][start : (end := start + rng.integers(1, 101))]
            sequence = other_strand(sequence) if strand == "-" else sequence
            rows.append((chrom, start, end, label, 0, strand, split, sequence))
    table = pd.DataFrame(
        rows, columns=["c", "s", "e", "label", "score", "strand", "split", "sequence"]
    )
    table.to_csv(home / "a b.csv.gz", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    table.to_csv(home / "t.tsv", sep="\t")
    table.to_parquet(home / "t.parquet")
    table.iloc[:, :7].to_csv(home / "t.bed", sep="\t", header=False, index=False)
    (home / "t.fa").write_text(
        "".join(
            f'>r{r.Index} label="{r.label}" split={r.split}\n{r.sequence[:9]}\n'
            f"{r.sequence[9:].lower().replace('t', 'u')}\n"
            for r in table.itertuples()
        ),
        encoding="utf-8",
    )
    wanted = {k: [*zip(v.sequence, v.label, strict=True)] for k, v in table.groupby("split")}
    for path in home.iterdir():
        column = "column7" if path.suffix == ".bed" else None
        assert rows_of(file.read(str(path), genome=genome, split_column=column)) == wanted, path


def test_a_folder_may_mix_formats_and_name_its_columns(tmp_path, genome):
    (tmp_path / "train.fasta").write_text(">a no site\nACGT\n>chr1:5-9|site\nGGNR\n")
    (tmp_path / "val.bed").write_text("track name=x\n# note\n1\t0\t4\tsite\n\n2\t0\t4\tno site\n")
    (tmp_path / "test.csv").write_text("seq,label\nTT,site\nACGT,no site\n")
    counts = write_task(folder.read(str(tmp_path), genome=genome), tmp_path / "out")
    task = load_task(tmp_path / "out")
    assert task["train"].type.classes == ["no site", "site"]
    assert to_strings(task["dev"].bases) == [CHROMOSOMES["1"][:4], CHROMOSOMES["2"][:4]]
    assert counts["train"]["unknown_bases"] == 2
    text = random_table(group=["x", "y", "z"] * 40).rename(columns={"sequence": "DNA"}).to_csv()
    named = read(tmp_path, "t.csv", text, sequence_column="dna", label_column="Group")
    assert named.type.classes == ["x", "y", "z"]


BY_SPECIES = "".join(
    f">s{at}{{0}}{['pos', 'neg'][at % 2]} {['Homo sapiens', 'Mus musculus'][at // 3]}\nACGT\n"
    for at in range(6)
)
NUMBERS = {"task_type": Regression}
MEASURED = "sequence,label\n" + "".join(f"ACGT,{n}.5\n" for n in range(30))


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("t.bed", "1 0 9 a\nchr1 0 9 b\n", {}, "line 2: the genome has no 'chr1'; it says '1'"),
        ("t.bed", "1 0 9 a\n1 590 601 b\n", {}, "line 2: 601 is off the end of 1"),
        ("t.bed", "1 -1 9 a\n", {}, "line 1: not BED"),
        ("t.bed", "1 9 9 a\n", {}, "line 1: the interval is empty"),
        ("t.bed", "1 0 9 a 0 F\n", {}, "line 1: the strand in column 6 is 'F'"),
        ("t.bed", "1 0 9 .\n", {}, "line 1: the label is missing"),
        ("t.bed", "1 0 9 +\n1 9 19 -\n", {}, "column 4 holds only '.' and '-'.*label_column"),
        ("t.bed", "1 0 9 a\n2 0 9 b\n1 0 9 b\n", {}, "line 3: this interval has two labels"),
        ("t.bed", "1 0 9 train 1\n2 0 9 test 0\n", {}, "labels are the names of splits"),
        ("t.csv", f"seq,label\n{'AC' * 15},a\n{'AC' * 15},b\n", {}, "line 3.* has two labels"),
        ("t.csv", "seq,label\nACGT,1\nNA,0\n", {}, "line 3.*missing value"),
        ("t.csv", "seq,label\nACGT,1\nnan,0\n", {}, "line 3.*missing value"),
        ("t.fa", ">a 1\nACGT\n>b 0\nNaN\n", {}, "line 3.*missing value"),
        ("t.csv", "seq,label\nACGT,0;1;0\nCC,1;0;0\n", {}, "line 2: '0;1;0'.*several labels"),
        ("t.csv", 'seq,label\nACGT,"[0, 1]"\nCC,"[1, 1]"\n', {}, "several labels"),
        ("t.csv", "seq,label\nAC,010\nCC,110\nCG,001\n", {}, "several labels"),
        ("t.csv", "seq,label\nAC,a\nCC,b\nCG,a|b\n", {}, "line 4.*several labels"),
        ("t.fa", BY_SPECIES.format("|"), {}, "line 1: the label could be 'pos' or 'Homo sapiens'"),
        ("t.fa", BY_SPECIES.format(" "), {}, "line 1: the label could be 'pos' or 'pos Homo"),
        ("t.csv", "seq,label\nAC,a;b\nCC,b;c\nCG,a;c\n", {}, "line 2.*several labels"),
        ("t.csv", "seq,label\nAC,['a']\nCC,\"['a', 'b']\"\n", {}, "line 3.*several labels"),
        ("t.fa", ">a|x|hg38\nAC\n>b|y|hg38\nAG\n>c|x|mm10\nAT\n", {}, "could be 'x' or 'hg38'"),
        ("t.fa", ">x|a E coli\nAC\n>y|b E coli\nAG\n>x|c Mus\nAT\n", {}, "could be 'x' or 'E"),
        ("t.fa", ">a label=x y\nAC\n>b label=x z\nAG\n>c label=x y\nAT\n", {}, "'x y' or 'x'"),
        ("t.bed", "1 0 9 + a\n1 9 19 * b\n", {}, "column 4 holds only '.' and '-'"),
        ("t.bed", "1 0 9 a 1\n1 9 19 b -1\n", {}, "column 5 may be the strand"),
        ("t.bed", "1 0 9 a\n", {"genome": None}, "need the task's `genome`"),
        ("t.fa", ">a 1\nAC\n>a 0\nGT\n", {}, "line 3: the name 'a' is already used on line 1"),
        ("t.fa", ">a 1\nAC\n>b\nGT\n", {}, "line 3: the label is missing"),
        ("t.fa", ">a 1\nMKLE\n", {}, "line 2: 'L' is not a DNA base"),
        ("t.fa", ">a 1\n" + "A" * 1_000_001, {}, "line 1: a sequence of 1,000,001 bases is past"),
        ("t.csv", MEASURED, {}, "look like measurements.*regression: true"),
        (
            "t.csv",
            MEASURED + "AC,NA\n",
            NUMBERS,
            "line 32: the label 'NA' is not a",
        ),
        (
            "t.csv",
            "seq;label\nAC;1,5\n",
            NUMBERS,
            "line 2.*decimals with a point",
        ),
        ("t.csv", "seq,label\nAC,1\nCA,1.0\n", NUMBERS, "one value only"),
        ("t.csv", "seq,label\nAC,1\nCA,0\n", {}, "too few distinct sequences with each label"),
        ("t.csv", "seq,label\nAC,1\n", {"group_column": "gene"}, "line 1.*no column 'gene'"),
        ("t.csv", "seq,label,split\nAC,1,train\nCA,0,tset\n", {}, "line 3.*nearest.*'test'"),
        ("t.csv", "seq,label,split\nAC,1,train\nCA,0,\n", {}, "line 3: the split is empty"),
        ("t.csv", "seq,label,split\nAC,1,train\nCA,0,train\n", {}, "no row's split is 'test'"),
        (
            "t.csv",
            "seq,label,split\nA,1,train\nA,2,train\nC,0,train\nG,1,test\nT,3,test\n",
            {},
            r"\(test\), line 6: class '3' is not in",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_names_file_line_and_cause(tmp_path, genome, name, text, options, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path, name, text, **{"genome": genome} | options)


def test_a_cut_off_gzip_is_refused(tmp_path, genome):
    (tmp_path / "t.bed.gz").write_bytes(gzip.compress(b"1\t0\t9\ta\n" * 99)[:-9])
    with pytest.raises(InputError, match="cut off"):
        file.read(str(tmp_path / "t.bed.gz"), genome=genome)


@FEW
@given(st.integers(0, 999))
def test_copies_on_either_strand_stay_on_one_side_of_every_split(tmp_path_factory, seed):
    home, table = tmp_path_factory.mktemp("copies"), random_table()
    flipped = table[:40].assign(sequence=table["sequence"][:40].map(other_strand).str.lower())
    table = pd.concat([table, table[20:60], flipped]).sample(frac=1, random_state=seed)
    write_task(read(home, "t.csv", table.to_csv(), split_seed=seed), home / "out")
    task = load_task(home / "out")
    sides = [*hold_out(task["train"], 0.1, seed), task["test"]]
    distinct = [{min(s, other_strand(s)) for s in to_strings(side.bases)} for side in sides]
    assert sum(map(len, distinct)) == 120 and sum(map(len, sides)) == 200
    assert np.abs(np.bincount(task["test"].labels) - 20).max() <= 1
    recorded = pd.read_parquet(home / "out/test.parquet")
    assert table["sequence"].iloc[recorded["line"] - 2].str.upper().tolist() == [
        *recorded["sequence"]
    ]
    assert f"seed {seed}" in files.read_record(home / "out/task.json")["facts"]["split"]


def test_chromosomes_stay_whole_and_are_drawn_without_regard_to_labels(tmp_path):
    table = random_table(300, chrom=[f"chr{n // 20}" for n in range(300)])
    chromosome = dict(zip(table["sequence"], table["chrom"], strict=True))
    task = read(tmp_path, "t.csv", table.to_csv())
    write_task(task, tmp_path / "out")
    splits = load_task(tmp_path / "out")
    sides = [*hold_out(splits["train"], 0.1, 1), splits["test"]]
    assert [len({*map(chromosome.get, to_strings(s.bases))}) for s in sides] == [11, 1, 3]
    table["label"] = np.random.default_rng(0).permutation(table["label"])
    tested = [read(tmp_path, "t.csv", table[::-1].to_csv(), split_seed=s) for s in (0, 1)]
    same, other = ({*each.splits["test"].sequences} for each in tested)
    assert same == {*task.splits["test"].sequences} != other


def test_on_one_chromosome_overlapping_intervals_stay_together(tmp_path, genome):
    starts = [30 * locus + shift for locus in range(20) for shift in (0, 5, 14)]
    text = "".join(f"1\t{start}\t{start + 10}\t.\t{start / 7}\n" for start in starts)
    task = read(tmp_path, "t.bed", text, genome=genome, task_type=Regression)
    tested = [round(float(label) * 7) // 30 for label in task.splits["test"].labels]
    assert (len(tested), len({*tested})) == (12, 4)
    assert len(subsample(task, 10).splits["train"].labels) == 10


@given(st.lists(st.tuples(st.integers(0, 15), st.integers(0, 2)), min_size=1), st.integers(0, 99))
def test_held_rows_are_whole_groups_whatever_the_order_and_never_all(rows, seed):
    groups, labels = np.array(rows).T
    held = held_rows(groups, labels, 0.3, seed)
    assert not {*groups[held]} & {*groups[~held]} and not held.all()
    np.testing.assert_array_equal(held_rows(groups[::-1], labels[::-1], 0.3, seed), held[::-1])


@pytest.mark.parametrize(
    ("row", "options"),
    [
        ("{y}\t{s}", {}),
        ("{s}\t{y}", {"label_column": "column5"}),
        ("{s}\t{y}", NUMBERS),
    ],
)
def test_a_strand_in_the_fourth_or_fifth_column_is_heeded(tmp_path, genome, row, options):
    ends = (row.format(y=at % 2, s="+-"[at % 3 > 0]) for at in range(20))
    text = "".join(f"1\t{at * 30}\t{at * 30 + 20}\t{end}\n" for at, end in enumerate(ends))
    task = read(tmp_path, "t.bed", text, genome=genome, **options)
    found = {s for split in task.splits.values() for s in split.sequences}
    assert {CHROMOSOMES["1"][:20], other_strand(CHROMOSOMES["1"][30:50])} <= found


@pytest.mark.parametrize("between", [" ", ";", ", "])
def test_a_headers_pairs_are_parted_as_people_part_them(tmp_path, between):
    text = f">a label=x{between}split=train\nAC\n>b split=test{between}label=y first of 2\nAG\n"
    (path := tmp_path / "t.fa").write_text(text)
    rows = Reader(Classification).read(path, "split")
    assert rows.labels == ["x", "y"] and [*rows.extras["split"]] == ["train", "test"]


def test_a_lineage_is_one_class(tmp_path):
    (path := tmp_path / "t.csv").write_text("seq,label\nAC,plant;rice\nAG,plant;oat\n")
    assert Reader(Classification).read(path).labels == ["plant;rice", "plant;oat"]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("seqname,start,end", "chr1,1100,1300"),
        ("chr,start,end", 'chr1,"1,100","1,300"'),
        ("region", '"chr1:1,100-1,300"'),
        ("id", "chr1_1100_1300"),
        ("name,id", "peak,chr1:1100-1300"),
    ],
)
def test_an_interval_is_found_however_it_is_spelt(tmp_path, header, cells):
    (path := tmp_path / "t.csv").write_text(f"seq,label,{header}\nAC,a,{cells}\n")
    found = Reader(Classification).read(path).extras
    assert [found[key][0] for key in ("chrom", "start", "end")] == ["chr1", 1100, 1300]
