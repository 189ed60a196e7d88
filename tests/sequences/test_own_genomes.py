import csv
import gzip
import json
import re
import shlex
from itertools import combinations

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DEMO, ROOT, plan_of, run_jobs, tiny_config, write_fasta

from genotok.commands.tokenizers import train_tokenizer
from genotok.errors import InputError
from genotok.genomes.genome import SPLITS, load_genome, pack_fasta
from genotok.genomes.sketches import K, find_groups, repeated_share
from genotok.genomes.splits import split_genome
from genotok.jobs.specs import GenomeJob
from genotok.jobs.steps import prepare
from genotok.progress import log
from genotok.sequences import intervals
from genotok.sequences.alphabet import to_strings
from genotok.settings.schema import GenomeEntry
from genotok.tokenization.base import Corpus
from genotok.training.recipes import Folders

LETTERS = np.frombuffer(b"ACGT", np.uint8)


def text(codes):
    return LETTERS[codes].tobytes().decode()


def strain(codes, identity, rng):
    """A relative, on either strand."""
    changed = (codes + (rng.random(len(codes)) > identity) * rng.integers(1, 4, len(codes))) % 4
    return 3 - changed[::-1] if rng.random() < 0.5 else changed


def write_assemblies(folder, genomes, contigs=3):
    """A file for each genome, all with the same names of contigs."""
    for name, codes in genomes.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        parts = enumerate(np.array_split(codes, contigs), start=1)
        write_fasta(folder / f"{name}.fna", {f"contig_{n}": text(part) for n, part in parts})
    return folder


def families(count, strains, length, rng):
    ancestors = rng.integers(0, 4, (count, length))
    return {
        f"species{n}_{each}": strain(ancestor, 0.99, rng)
        for n, ancestor in enumerate(ancestors)
        for each in range(strains)
    }


def prepared(folder, fasta, **entry):
    paths = [*map(str, fasta)] if isinstance(fasta, list) else str(fasta)
    job = GenomeJob(name="genome/g", entry=(entry := GenomeEntry(fasta=paths, **entry)))
    sources = {"fasta": entry.paths, "splits": [entry.splits] if entry.splits else []}
    prepare.genome(job, sources, out := folder / "results/genomes/g")
    return load_genome(out)


def contents(folder):
    with (folder / "results/genomes/g/contents.tsv").open() as handle:
        return {row["name"]: row for row in csv.DictReader(handle, delimiter="\t")}


def names_in(folder, split):
    return {name for name, row in contents(folder).items() if int(row[split])}


def kmers(genome, split):
    found = set()
    for run in to_strings(genome.bases(genome.regions[split])):
        for strand in (run, run[::-1].translate(str.maketrans("ACGT", "TGCA"))):
            found.update(strand[at : at + K] for at in range(len(strand) - K + 1))
    return found


def leaked(genome):
    """The greatest share of a held-out split's k-mers that another split holds, by brute force."""
    sets = [kmers(genome, split) for split in SPLITS]
    return max(len(first & second) / len(second) for first, second in combinations(sets, 2))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@given(
    st.lists(
        st.lists(st.text("ACGTN", max_size=9).map("A".__add__), min_size=1, max_size=3),
        min_size=2,
        max_size=4,
    )
)
@settings(max_examples=15)
def test_a_folder_holds_every_contig_of_every_file(tmp_path_factory, assemblies):
    folder, expected = tmp_path_factory.mktemp("my genomes"), {}
    for number, contigs in enumerate(assemblies):
        data = "".join(f">contig_{n}\n{contig}\n" for n, contig in enumerate(contigs)).encode()
        (folder / f"s {number}.FA.gz").write_bytes(gzip.compress(data))
        expected |= {f"s_{number}:contig_{n}": contig for n, contig in enumerate(contigs)}
    (folder / "README.txt").write_text("not FASTA")
    (folder / ".copies").mkdir()
    write_fasta(folder / ".copies/old.fa", {"old": "ACGT"})
    assembly = pack_fasta(folder, folder / "bases.bin")
    found = to_strings(assembly.bases(assembly.record_spans))
    assert dict(zip(assembly.records, found, strict=True)) == expected
    runs = [run for contig in expected.values() for run in contig.split("N") if run]
    assert to_strings(assembly.bases(assembly.runs)) == runs
    whole_files = intervals.as_intervals([*assembly.file_spans.values()])
    assert to_strings(assembly.bases(whole_files)) == [*map("".join, assemblies)]


def test_a_file_for_each_chromosome_keeps_their_names_and_counts_ambiguous_bases(tmp_path):
    paths = [write_fasta(tmp_path / f"{n}.fa", {f"chr{n}": "ACGTNRya"}) for n in range(3)]
    genome = prepared(tmp_path, paths, validation="chr1", test=2)
    assert list(genome.records) == ["chr0", "chr1", "chr2"]
    assert genome.regions["test"].tolist() == [[16, 20], [23, 24]]
    record = json.loads((tmp_path / "results/genomes/g/genome.json").read_text())
    assert (record["ambiguous_bases"], contents(tmp_path)["1"]["ambiguous"]) == (9, "3")


def test_files_are_held_out_by_name_by_pattern_or_by_a_bed(tmp_path, rng):
    genomes = dict(zip(["a", "b", "new/c", "new/d"], rng.integers(0, 4, (4, 30)), strict=True))
    folder = write_assemblies(tmp_path / "in", genomes)
    genome = prepared(tmp_path, folder, validation="b", test="new/*", exclude="a:contig_1")
    assert [names_in(tmp_path, split) for split in SPLITS] == [{"a"}, {"b"}, {"new/c", "new/d"}]
    assert genome.regions["train"].tolist() == [[10, 20], [20, 30]]
    (bed := tmp_path / "s.bed").write_text(
        "a:contig_1 0 9 train\nb:contig_1 0 9 valid\nb:contig_2 0 9 test\nnew/c:contig_1 2 5 test\n"
    )
    genome = prepared(tmp_path, folder, splits=str(bed), records="contig_1")
    assert genome.regions["test"].tolist() == [[22, 25]]


@given(st.sampled_from(["\t", " ", ",", ";"]), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_a_bed_reads_the_same_in_any_layout(tmp_path, separator, end, header):
    rows = [("a", 0, 4, "train"), ("", "", "", ""), ("a", 4, 6, "Valid"), ("a", 6, 8, "TEST")]
    rows = [("chrom", "chromStart", "chromEnd", "name")] * header + rows
    lines = ["track name=x", "# a, b, c, d", *(separator.join(map(str, row)) for row in rows)]
    (bed := tmp_path / "s.bed").write_bytes(end.join(lines).encode("utf-8-sig"))
    assembly = pack_fasta(write_fasta(tmp_path / "g.fa", {"a": "ACGTACGT"}), tmp_path / "bases")
    regions = split_genome(assembly, GenomeEntry(fasta="g.fa", splits=str(bed)))
    assert [regions[split].tolist() for split in SPLITS] == [[[0, 4]], [[4, 6]], [[6, 8]]]


@pytest.mark.parametrize(
    ("extra", "entry", "message"),
    [
        ({"b.fa": ">x\nAC\nMKLV\n"}, {}, r"b\.fa, line 3: 'L' is not a DNA base.*protein"),
        ({"b.fa": ">x\nAC\n>x\nAC\n"}, {}, r"b\.fa, line 3: the name 'x' is already used"),
        ({"b.fa": ""}, {}, r"b\.fa: holds no FASTA record"),
        ({"a.fna": ">y\nAC\n"}, {}, r"a\.fna: would be called 'a', as is .*a\.fa"),
        ({}, {"records": "y"}, "no record is chosen"),
        ({}, {"exclude": "*"}, "'exclude' leaves no bases"),
        ({}, {"weights": {"phage*": 2}}, r"in 'weights': unknown record 'phage\*'"),
    ],
)
def test_bad_input_names_file_and_cause(tmp_path, extra, entry, message):
    (folder := tmp_path / "in").mkdir()
    for name, data in ({"a.fa": ">x\n" + "ACGT" * 50} | extra).items():
        (folder / name).write_text(data)
    with pytest.raises(InputError, match=message):
        prepared(tmp_path, folder, **entry)


def test_bad_paths_are_refused_when_planning(tmp_path):
    for fasta, message in [
        (str(tmp_path / "motif"), r"motif: holds no file that ends in \.fa"),
        ([], "'fasta' is empty"),
    ]:
        with pytest.raises(InputError, match=message):
            plan_of(tiny_config(tmp_path, genomes={"tiny": {"fasta": fasta}}))


@given(st.integers(0, 1000))
@settings(max_examples=8)
def test_groups_follow_the_stated_identity_on_either_strand(tmp_path, seed):
    rng = np.random.default_rng(seed)
    first, second = rng.integers(0, 4, (2, 20_000))
    genomes = [first, strain(first, 0.97, rng), strain(first, 0.92, rng), second, second[:2000]]
    fasta = write_fasta(tmp_path / "g.fa", dict(enumerate(map(text, genomes))))
    assembly = pack_fasta(fasta, tmp_path / "bases")
    for identity, groups in {0.95: [0, 0, 2, 3, 3], 0.99: [0, 1, 2, 3, 3]}.items():
        found = find_groups(assembly.packed, assembly.runs, assembly.record_spans, identity)
        assert found.tolist() == groups


def test_twins_are_found_in_a_crowd_of_cousins(tmp_path, rng):
    ancestor = rng.integers(0, 4, 5000)
    cousins = [strain(ancestor, 0.93, rng) for _ in range(40)]
    genomes = [*cousins, *(strain(cousin, 0.975, rng) for cousin in cousins)]
    fasta = write_fasta(tmp_path / "g.fa", dict(enumerate(map(text, genomes))))
    assembly = pack_fasta(fasta, tmp_path / "bases")
    found = find_groups(assembly.packed, assembly.runs, assembly.record_spans, 0.95)
    assert found.tolist() == [*range(40)] * 2


@pytest.mark.parametrize("one_file", [False, True])
def test_strains_stay_on_one_side(tmp_path, rng, one_file):
    genomes = families(5, 12, 1500, rng)
    if one_file:
        fasta = write_fasta(tmp_path / "all.fa", {n: text(codes) for n, codes in genomes.items()})
    else:
        fasta = write_assemblies(tmp_path / "in", genomes)
    assert leaked(prepared(tmp_path, fasta)) == 0
    assert [len(names_in(tmp_path, split)) for split in SPLITS] == [36, 12, 12]
    assert leaked(prepared(tmp_path, fasta, unit="whole")) > 0.5


def test_a_named_split_that_parts_relatives_gets_a_warning(tmp_path, rng, monkeypatch):
    monkeypatch.setattr(log, "warning", (warnings := []).append)
    folder = write_assemblies(tmp_path / "in", families(3, 2, 900, rng))
    prepared(tmp_path, folder, validation="species1_*", test="species2_0", exclude="species2_1")
    assert warnings == []
    prepared(tmp_path, folder, validation="species1_*", test="species2_0")
    assert "one that trains: 1, such as 'species2_0'" in warnings[0]


def test_strains_of_one_species_are_split_by_blocks_without_leaking(tmp_path, rng):
    folder = write_assemblies(tmp_path / "in", families(1, 3, 60_000, rng))
    genome = prepared(tmp_path, folder)
    assert leaked(genome) == 0
    assert intervals.sizes(genome.regions["train"]).sum() > 140_000
    assert len(names_in(tmp_path, "validation") | names_in(tmp_path, "test")) == 1


def test_both_large_and_small_genomes_are_held_out_but_not_a_dominant_group(tmp_path, rng):
    genomes = {f"phage/{n}": rng.integers(0, 4, 600) for n in range(20)}
    genomes |= {f"bacterium/{n}": rng.integers(0, 4, 10_000) for n in range(10)}
    prepared(tmp_path, write_assemblies(tmp_path / "in", genomes | families(2, 5, 10_000, rng)))
    for split in SPLITS[1:]:
        kinds = sorted(name.partition("/")[0] for name in names_in(tmp_path, split))
        assert kinds == ["bacterium", "phage"]


def test_one_genome_of_several_records_is_dealt_in_blocks(tmp_path, rng):
    records = {f"chr{n}": text(rng.integers(0, 4, 9000)) for n in range(4)}
    fasta = write_fasta(tmp_path / "g.fa", records | {"alt": records["chr0"][:1000], "tiny": "AC"})
    genome = prepared(tmp_path, fasta)
    assert sum(intervals.sizes(genome.regions[split]).sum() for split in SPLITS) == 37_002
    assert genome.checksum == prepared(tmp_path, fasta, unit="whole").checksum


def test_a_repeated_share_is_estimated_among_more_contigs_than_are_asked(tmp_path, rng):
    contigs = rng.integers(0, 4, (2700, 100))
    records = dict(enumerate(map(text, [*contigs, *(3 - contigs[:300, ::-1])])))
    assembly = pack_fasta(write_fasta(tmp_path / "g.fa", records), tmp_path / "bases")
    share = repeated_share(assembly.packed, assembly.runs, assembly.record_spans, 0.95)
    assert share == pytest.approx(0.2, abs=0.01)


def test_the_demo_genome_keeps_its_split(tmp_path):
    """The demo's published numbers were measured on it."""
    assert prepared(tmp_path, DEMO / "chr20_excerpt.fa.gz").checksum == "51169f947b66fa1a1fa305a8"


def bacteria_and_phages(tmp_path, rng, **entry):
    """A study, in which 1,000 bases of phage train beside 40,000 of bacteria."""
    sizes = {"bacterium": 40_000, "held": 900, "out": 900, "phage_1": 100, "phage_2": 900}
    folder = write_assemblies(tmp_path / "in", {n: rng.integers(0, 4, s) for n, s in sizes.items()})
    entry |= {"fasta": str(folder), "validation": "held", "test": "out"}
    return tiny_config(tmp_path, genomes={"tiny": entry}, pretrain={"batch_size": 50})


def phage_share(genome, windows):
    is_phage = windows[:, 0] >= genome.file_spans["phage_1"][0]
    return np.average(is_phage, weights=intervals.sizes(windows))


@pytest.mark.parametrize(
    ("entry", "share"),
    [({}, 1 / 41), ({"weights": {"phage*": 40}}, 1 / 2), ({"balance": 1}, 2 / 3)],
)
def test_weights_set_the_share_of_pretraining_and_of_the_bpe_sample(tmp_path, rng, entry, share):
    from genotok.training.objectives.language import LanguageModel, NextToken
    from genotok.training.pretrain import Pretraining

    plan = plan_of(bacteria_and_phages(tmp_path, rng, **entry))
    run_jobs(plan, "genome", "tokenizer/char")
    folders = Folders(tmp_path, plan.layout.tokenizer("char"), plan.layout.genome("tiny"))
    run = Pretraining(plan.jobs["pretrain/a"], folders, "a")
    genome, model = run.genome, LanguageModel(run.blueprint.build(run.tokenizer))
    first, resumed = (NextToken(model, run.tokenizer, genome, run.recipe, 200) for _ in range(2))
    batches = [first.windows_at(step) for step in range(200)]
    assert np.array_equal(resumed.windows_at(137), batches[137])
    drawn = np.concatenate(batches)
    assert phage_share(genome, drawn) == pytest.approx(share, rel=0.05)
    assert {*map(tuple, drawn)} <= {*map(tuple, genome.windows("train", 64))}

    corpus = Corpus(genome, genome.regions["train"])
    pieces = corpus.pieces(10, 20_000)
    assert phage_share(genome, pieces) == pytest.approx(share, abs=0.02)
    assert corpus.sample["bases"] == intervals.sizes(pieces).sum() == pytest.approx(20_000, abs=200)
    assert np.array_equal(pieces, corpus.pieces(10, 20_000))


def test_weights_change_the_checksum_unless_they_are_all_equal(tmp_path, rng):
    folder = write_assemblies(tmp_path / "in", families(4, 1, 300, rng))
    plain, equal, heavy, heavier = (
        prepared(tmp_path, folder, validation="species2_0", test="species3_0", weights=w).checksum
        for w in ({}, {"*": 3}, {"species0_0": 2}, {"*": 5, "species0_0": 15})
    )
    assert plain == equal
    assert len({plain, heavy, heavier}) == 3
    assert contents(tmp_path)["species0_0"]["share_of_training"] == "0.75"


def test_train_tokenizer_takes_a_folder_and_records_its_sample(tmp_path, rng):
    genomes = {"large": rng.integers(0, 4, 30_000), "small": np.tile([1, 2], 150)}
    folder, out = write_assemblies(tmp_path / "in", genomes), tmp_path / "out"
    train_tokenizer("bpe", out, [folder], balance=1, vocab_size=10, segment=50, sample_bases=5000)
    sample = json.loads((out / "sample.json").read_text())
    assert (sample["bases"], sample["out_of"], sample["weighted"]) == (5000, 30_300, True)
    assert json.loads((out / "tokenizer.json").read_text())["model"]["merges"] == [["C", "G"]]


def test_thousands_of_files_fit_a_command_and_a_swapped_one_is_noticed(tmp_path):
    (folder := tmp_path / "in").mkdir()
    for number in range(2000):
        (folder / f"GCF_{number:09}.1_genomic.fna").touch()
    config = tiny_config(tmp_path, genomes={"tiny": {"fasta": str(folder)}})
    before = plan_of(config).jobs["genome/tiny"]
    assert len(shlex.quote(before.model_dump_json())) < 2000
    (folder / "GCF_000001234.1_genomic.fna").write_text(">a")
    assert plan_of(config).jobs["genome/tiny"] != before


def test_the_manual_names_every_key_and_its_examples_are_valid():
    page = (ROOT / "docs/how-to/own-data.md").read_text()
    assert [key for key in GenomeEntry.model_fields if f"| `{key}` |" not in page] == []
    for example in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL):
        for entry in yaml.safe_load(example).get("genomes", {}).values():
            GenomeEntry(**entry)
