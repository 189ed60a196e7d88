"""Unigram, WordPiece and BPE seeded with motifs, on real DNA."""

import re
from collections import Counter

import numpy as np
import pytest
import tokenizers
from Bio.Seq import reverse_complement
from motif_files import write_jaspar
from support import DEMO, SHARED, corpus_of, dna, needs_shared, write_fasta
from transformers import AutoTokenizer

import genotok
from genotok.commands.tokenizers import inspect, train_tokenizer
from genotok.errors import InputError
from genotok.genomes.genome import pack_fasta
from genotok.sequences.alphabet import to_strings
from genotok.settings.kinds import kind
from genotok.tokenization.base import SPECIAL_TOKENS
from genotok.tokenization.store import tokenizer_checksum, write_tokenizer

MOTIFS = ["TGACTCA", "TGACTCAT", "GGGCGGGG", "CCACGTGG", "TATAAAA", "AAAAAAA", "CAGCTG"]


def trained(name, corpus, **options):
    found = kind("tokenizer kind", name)
    return found.load().train(corpus, **found.options(options))


def cut(tokenizer, sequence):
    return [tokenizer.vocabulary[at] for at in tokenizer.encode([sequence])[0]]


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    packed = tmp_path_factory.mktemp("excerpt") / "bases.bin"
    assembly = pack_fasta(DEMO / "chr20_excerpt.fa.gz", packed, most_bases=200_000)
    return "".join(to_strings(assembly.bases(assembly.runs)))[:200_000]


@pytest.fixture(scope="module")
def corpus(text, tmp_path_factory):
    return corpus_of([text[:12_000]], tmp_path_factory.mktemp("corpus"))


@pytest.fixture
def motifs(tmp_path):
    return str(write_jaspar(tmp_path / "motifs.txt", MOTIFS))


@pytest.mark.parametrize("name", ["unigram", "wordpiece", "motif_bpe"])
def test_repeatable_of_the_size_asked_and_the_same_in_transformers(
    name, corpus, text, motifs, tmp_path
):
    options = {"vocab_size": 300} | ({"motifs": motifs} if name == "motif_bpe" else {})
    ours, again = (trained(name, corpus, **options) for _ in range(2))
    assert tokenizer_checksum(ours) == tokenizer_checksum(again)
    assert len({*ours.vocabulary}) == ours.vocab_size == 300
    write_tokenizer(ours, tmp_path)
    sequences = [text[20_000:70_000], "", f"{text[:700]}NNN{text[700:900]}N", "A" * 333, "CA" * 99]
    theirs = AutoTokenizer.from_pretrained(tmp_path)(sequences, add_special_tokens=False)
    assert [ids.tolist() for ids in ours.encode(sequences)] == theirs["input_ids"]
    assert ["".join(cut(ours, each)).replace("[UNK]", "N") for each in sequences] == sequences


def test_wordpiece_is_that_of_the_library_with_whole_sequences_as_words(corpus, text):
    model = tokenizers.models.WordPiece(max_input_chars_per_word=1000)
    library = tokenizers.Tokenizer(model)
    trainer = tokenizers.trainers.WordPieceTrainer(
        vocab_size=300, special_tokens=SPECIAL_TOKENS, continuing_subword_prefix="",
        show_progress=False,
    )  # fmt: skip
    library.train_from_iterator([text[at : at + 500] for at in range(0, 12_000, 500)], trainer)
    ours = trained("wordpiece", corpus, vocab_size=300, segment=500)
    assert library.get_vocab() == {token: at for at, token in enumerate(ours.vocabulary)}
    sequence = text[50_000:50_600]
    assert cut(ours, sequence) == library.encode(sequence).tokens
    assert cut(ours, sequence) != cut(trained("bpe", corpus, vocab_size=300, segment=500), sequence)


def test_unigram_has_a_token_for_a_base_that_it_never_saw(tmp_path):
    corpus = corpus_of([dna(3000, np.random.default_rng(0), "AT")], tmp_path)
    tokenizer = trained("unigram", corpus, vocab_size=20)
    assert (tokenizer.vocab_size, cut(tokenizer, "CGC")) == (20, ["C", "G", "C"])
    with pytest.raises(InputError, match=r"3,000 bases give only [\d,]+ Unigram tokens, not 9,000"):
        trained("unigram", corpus, vocab_size=9000)


def test_motifs_come_out_whole_and_bpe_learns_only_between_them(corpus, text, motifs, tmp_path):
    tokenizer = trained("motif_bpe", corpus, vocab_size=200, motifs=motifs, segment=12_000)
    seeds = {strand for m in MOTIFS if len(m) >= 7 for strand in (m, reverse_complement(m))}
    assert {*tokenizer.motifs} == seeds
    pattern = re.compile("|".join(sorted(seeds, key=len, reverse=True)))
    found = [token for token in cut(tokenizer, text) if token in seeds]
    assert found == pattern.findall(text)
    assert len({*found}) > 8
    gaps = corpus_of(filter(None, pattern.split(text[:12_000])), tmp_path)
    plain = trained("bpe", gaps, vocab_size=200 - len(seeds), segment=12_000)
    assert tokenizer.bpe.vocabulary == plain.vocabulary


def test_shuffled_motifs_keep_lengths_and_letters_and_are_no_motif(corpus, motifs):
    real, control = (
        trained("motif_bpe", corpus, vocab_size=100, motifs=motifs, shuffled=shuffled)
        for shuffled in (False, True)
    )
    assert real.vocab_size == control.vocab_size
    assert not {*real.motifs} & {*control.motifs}
    letters = [{"".join(sorted(motif)) for motif in each.motifs} for each in (real, control)]
    assert letters[0] - {"AAAAAAA", "TTTTTTT"} == letters[1]


def test_motifs_that_cannot_be_used_are_refused(corpus, motifs):
    with pytest.raises(InputError, match=r"motifs\.txt: its 11 motifs.*no room in 20 tokens"):
        trained("motif_bpe", corpus, vocab_size=20, motifs=motifs)
    with pytest.raises(InputError, match="no usable motif of 9 to 12 bases"):
        trained("motif_bpe", corpus, motifs=motifs, shortest=9)
    with pytest.raises(InputError, match=r"absent\.txt: no such file"):
        trained("motif_bpe", corpus, motifs="absent.txt")


@needs_shared
def test_every_jaspar_seed_is_cut_as_itself(text, tmp_path):
    jaspar = SHARED / "data" / "jaspar" / "JASPAR2024_CORE_non-redundant_pfms_jaspar.txt"
    tokenizer = trained("motif_bpe", corpus_of([text], tmp_path), motifs=str(jaspar))
    assert (tokenizer.vocab_size, len(tokenizer.motifs)) == (4096, 2052)
    assert Counter(map(len, tokenizer.encode(tokenizer.motifs))) == {1: 2052}


def test_from_the_command_line(text, motifs, tmp_path, capsys):
    fasta, out = write_fasta(tmp_path / "g.fa", {"one": text[:6000]}), tmp_path / "made"
    train_tokenizer("motif_bpe", out, [fasta], vocab_size=50, motifs=motifs)
    assert "TGACTCAT" in cut(genotok.load_tokenizer(out), "CCTGACTCATCC")
    inspect(fasta, ["unigram:40", "wordpiece:60", str(out)])
    assert re.search(r"^vocabulary +40 +60 +50$", capsys.readouterr().out, re.MULTILINE)
