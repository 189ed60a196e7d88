import gzip
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import dna, write_fasta

from genotok.errors import InputError
from genotok.genomes.genome import SPLITS, load_genome, pack_fasta, write_genome
from genotok.genomes.splits import split_genome
from genotok.sequences import intervals
from genotok.sequences.alphabet import reverse_complement, to_bases, to_strings
from genotok.sequences.formats import fasta
from genotok.sequences.formats.fasta import read_fasta
from genotok.settings.schema import GenomeEntry

RECORDS = st.lists(st.text("ACGTacgtNnRU", max_size=60).map("A".__add__), min_size=1, max_size=6)


def prepared(folder, records, /, **settings):
    path = write_fasta(folder / "g.fa", records)
    split = partial(split_genome, entry=GenomeEntry(fasta=str(path), **settings))
    write_genome(path, folder / "genome", split)
    return load_genome(folder / "genome")


def covered(regions):
    return [place for start, end in regions for place in range(start, end)]


@given(
    RECORDS, st.integers(1, 70), st.sampled_from(["\n", "\r\n"]), st.booleans(), st.integers(1, 40)
)
def test_any_layout_packs_to_the_same_bases(
    tmp_path, monkeypatch, records, width, end, zipped, block
):
    monkeypatch.setattr(fasta, "BLOCK_BYTES", block)
    monkeypatch.setattr("genotok.genomes.genome.BLOCK_BASES", width)
    lines = []
    for number, record in enumerate(records):
        lines += [
            f">r{number} a > b",
            *(record[i : i + width] for i in range(0, len(record), width)),
            "",
        ]
    data = end.join(lines).encode("utf-8-sig")
    path = tmp_path / ("g.fa.gz" if zipped else "g.fa")
    # bgzip is gzip in many members.
    path.write_bytes(gzip.compress(data[:9]) + gzip.compress(data[9:]) if zipped else data)
    assembly = pack_fasta(path, tmp_path / "bases")
    spans = np.array(list(assembly.records.values()))
    clean = [record.upper().translate(str.maketrans("RU", "NT")) for record in records]
    assert to_strings(assembly.bases(spans)) == clean
    assert assembly.soft_masked(spans).values.tolist() == [c.islower() for c in "".join(records)]
    runs = [run for record in clean for run in record.split("N") if run]
    assert to_strings(assembly.bases(assembly.runs)) == runs


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (">a\nACGT\nACEF\n", "line 3: 'E' is not a DNA base.*protein"),
        (">a\nAC\n>b\nAC\n>a x\nAC\n", "line 5: the name 'a' is already used on line 1"),
        ("\nACGT\n", "line 2: not FASTA"),
        (">a\n>b\nAC\n", "line 1: record 'a' has no sequence"),
        (">\nAC\n", "line 1: a record has no name"),
        (">a\nNNNN\n", "no A, C, G or T"),
        ("", "holds no FASTA record"),
    ],
)
def test_bad_fasta_names_line_and_cause(tmp_path, text, message):
    (tmp_path / "g.fa").write_text(text)
    with pytest.raises(InputError, match=f"g.fa.*{message}"):
        pack_fasta(tmp_path / "g.fa", tmp_path / "bases")


def test_cut_off_gzip_leaves_no_output(tmp_path):
    data = gzip.compress(f">a\n{dna(50_000, np.random.default_rng(0))}\n".encode())
    (tmp_path / "g.fa.gz").write_bytes(data[:-500])
    with pytest.raises(InputError, match="cut off"):
        write_genome(tmp_path / "g.fa.gz", tmp_path / "genome", lambda assembly: {})
    assert [path.name for path in tmp_path.iterdir()] == ["g.fa.gz"]


@given(st.integers(0, 1000), st.integers(2, 90))
def test_splits_partition_the_bases_and_windows_stay_in_a_record(tmp_path, seed, window):
    rng = np.random.default_rng(seed)
    records = {f"r{n}": dna(rng.integers(150, 400), rng, "ACGT" * 20 + "N") for n in range(4)}
    genome, text = prepared(tmp_path, records), "".join(records.values())
    places = [place for split in SPLITS for place in covered(genome.windows(split, window))]
    assert sorted(places) == [place for place, base in enumerate(text) if base != "N"]
    for start, end in np.concatenate([genome.windows(split, window) for split in SPLITS]):
        assert end - start <= window
        assert any(first <= start and end <= last for first, last in genome.records.values())


def test_held_out_and_excluded_records(tmp_path):
    records = dict.fromkeys("1234", "ACGT" * 5)
    genome = prepared(tmp_path, records, validation=2, test=3, exclude=4)
    assert [genome.regions[split].tolist() for split in SPLITS] == [
        [[0, 20]],
        [[20, 40]],
        [[40, 60]],
    ]
    with pytest.raises(InputError, match="unknown record 'chr2'; the nearest valid one is '2'"):
        prepared(tmp_path, records, validation="chr2", test=3)


def test_overlapping_bed_rows_go_to_the_held_out_side(tmp_path):
    bed = tmp_path / "s.bed"
    bed.write_text("a\t0\t60\ttrain\na\t50\t80\tvalid\na\t70\t100\ttest\n")
    genome = prepared(tmp_path, {"a": "ACGT" * 25}, splits=str(bed))
    assert [genome.regions[split].tolist() for split in SPLITS] == [
        [[0, 50]],
        [[50, 70]],
        [[70, 100]],
    ]
    bed.write_text("a\t0\t60\ttrain\na\t50\t101\ttest\n")
    with pytest.raises(InputError, match="line 2: 101 is off the end of a"):
        prepared(tmp_path, {"a": "ACGT" * 25}, splits=str(bed))


def test_bed_rows_on_records_left_out_are_skipped(tmp_path):
    bed, records = tmp_path / "s.bed", {"a": "ACGT" * 25, "b": "ACGT"}
    bed.write_text("a\t0\t50\ttrain\nb\t0\t4\ttest\na\t50\t70\tvalid\na\t70\t100\ttest\n")
    genome = prepared(tmp_path, records, splits=str(bed), records="a")
    assert genome.regions["test"].tolist() == [[70, 100]]
    with pytest.raises(InputError, match="line 2: in the genome: unknown record 'b'"):
        prepared(tmp_path, {"a": records["a"]}, splits=str(bed))


@given(st.lists(st.booleans(), max_size=40), st.lists(st.booleans(), max_size=40))
def test_interval_algebra_matches_sets(first, second):
    a, b = (intervals.runs_of(np.array(flags, bool)) for flags in (first, second))
    assert covered(intervals.intersect(a, b)) == sorted({*covered(a)} & {*covered(b)})
    assert covered(intervals.subtract(a, b)) == sorted({*covered(a)} - {*covered(b)})
    assert covered(intervals.union(np.concatenate([a, b]))) == sorted({*covered(a), *covered(b)})


@given(st.lists(st.tuples(st.text("ACGTN", max_size=9), st.booleans()), min_size=1))
def test_reverse_complement_of_chosen_rows(rows):
    sequences, which = zip(*rows, strict=True)
    expected = [s[::-1].translate(str.maketrans("ACGT", "TGCA")) if w else s for s, w in rows]
    assert to_strings(reverse_complement(to_bases(sequences), np.array(which))) == expected


def test_fasta_with_bare_carriage_returns_names_the_cause(tmp_path):
    (tmp_path / "old.fa").write_bytes(b">a\rACGT\r>b\rGG\nCC\n")
    with pytest.raises(InputError, match="line 1: lines end in a bare carriage return"):
        list(read_fasta(tmp_path / "old.fa"))
