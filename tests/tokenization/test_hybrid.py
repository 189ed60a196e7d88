import numpy as np
import pytest
import tokenizers
import torch
from support import corpus_of, dna, genotok, write_fasta

from genotok import load_tokenizer
from genotok.sequences.alphabet import to_bases
from genotok.tokenization.base import CLS, SEP, SPECIAL_TOKENS
from genotok.tokenization.kinds import hybrid
from genotok.tokenization.kmers import all_kmers
from genotok.training.objectives.framing import Framing

RNG = np.random.default_rng(0)
TEXT = [dna(4000, RNG, "AACGTT") for _ in range(10)]


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    return hybrid.train(corpus_of(TEXT, tmp_path_factory.mktemp("dna")), 6, 600, 4096, 10**6)


@pytest.fixture(scope="module")
def theirs():
    oracle = tokenizers.Tokenizer(tokenizers.models.BPE())
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=4 + 600, initial_alphabet=list("ACGT"), show_progress=False
    )
    oracle.train_from_iterator(TEXT, trainer)
    return oracle


def test_305_bases_give_300_six_mers_then_the_bpe_of_tokenizers(ours, theirs):
    segments = [dna(305, np.random.default_rng(seed), "AACGTT") for seed in range(20)]
    for segment, ids in zip(segments, ours.encode(segments), strict=True):
        spelled = [ours.vocabulary[at] for at in ids]
        assert spelled[:300] == [segment[at : at + 6] for at in range(300)]
        assert spelled[300:] == theirs.encode(segment).tokens


def test_the_vocabulary_is_the_union(ours, theirs):
    pieces, kmers = set(theirs.get_vocab()), set(all_kmers(6))
    assert pieces & kmers
    assert sorted(ours.vocabulary) == sorted({*SPECIAL_TOKENS} | pieces | kmers)


@pytest.mark.parametrize("cuts", [True, False])
def test_a_long_input_keeps_both_halves(ours, cuts):
    sequence, framing = TEXT[0][:700], Framing(True, True, limit=128, cuts=cuts)
    (batch,) = framing.batches(ours, to_bases([sequence]), 10**6, torch.device("cpu"))
    spans = []
    for ids, length in zip(batch.ids.tolist(), batch.lengths, strict=True):
        assert (ids[0], ids[length - 1]) == (CLS, SEP) and length <= 128
        spelled, middle = [ours.vocabulary[at] for at in ids], ids.index(SEP)
        bases = "".join(spelled[middle + 1 : length - 1])
        assert spelled[1:middle] == [bases[at : at + 6] for at in range(len(bases) - 5)]
        spans.append(range(start := sequence.index(bases), start + len(bases)))
    read = sorted({place for span in spans for place in span})
    assert read == list(range(len(spans[0]) if cuts else len(sequence))) and read


def test_the_command_makes_one_and_says_how_to_call_it(tmp_path):
    fasta = write_fasta(tmp_path / "g.fa", {"one": TEXT[0]})
    arguments = ["--kind", "hybrid", "--k", 4, "--merges", 20, "--fasta", fasta]
    said = genotok("train-tokenizer", *arguments, "--out", tmp_path / "t").stdout
    made = load_tokenizer(tmp_path / "t")
    assert (made.k, len(made.bpe.merges)) == (4, 20)
    assert "overlapping 4-mers joined by spaces" in said
