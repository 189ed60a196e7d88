import multiprocessing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from motif_files import write_jaspar
from support import corpus_of, dna
from transformers import AutoTokenizer

import genotok
from genotok.errors import InputError
from genotok.sequences.alphabet import to_bases
from genotok.settings.kinds import kind
from genotok.tokenization.store import write_tokenizer

OPTIONS = {
    "char": {},
    "kmer": {"k": 3},
    "blocked_kmer": {"k": 3},
    "bpe": {"vocab_size": 64},
    "hybrid": {"k": 3, "merges": 55},
    "unigram": {"vocab_size": 64},
    "wordpiece": {"vocab_size": 64},
    "motif_bpe": {"vocab_size": 64, "shortest": 3},
}
SEQUENCES = st.lists(st.text("ACGTACGTacgtNRU", max_size=30), min_size=1, max_size=5)


def three_mers(sequence):
    return [sequence[at : at + 3] for at in range(len(sequence) - 2)]


@pytest.fixture(scope="module", params=OPTIONS)
def saved(request, tmp_path_factory):
    folder, found = tmp_path_factory.mktemp(request.param), kind("tokenizer kind", request.param)
    given = OPTIONS[request.param]
    if request.param == "motif_bpe":
        given = given | {"motifs": str(write_jaspar(folder / "m.txt", ["ACG", "ACGTA", "TTAA"]))}
    options = found.options(given)
    if found.declaration.learns:
        options["corpus"] = corpus_of([dna(5000, np.random.default_rng(0))], folder)
    write_tokenizer(found.load().train(**options), folder)
    return genotok.load_tokenizer(folder), AutoTokenizer.from_pretrained(folder)


@given(sequences=SEQUENCES)
def test_transformers_gives_the_same_ids(saved, sequences):
    ours, theirs = saved
    texts = [sequences]
    if ours.kind == "kmer":
        texts = [[" ".join(three_mers(s)) for s in sequences]]
    if ours.kind == "hybrid":  # called as its `usage` says
        sequences = [s.ljust(4, "A") for s in sequences]
        known = [["[UNK]" if {*t} & {*"NR"} else t for t in three_mers(s)] for s in sequences]
        texts = [list(map(" ".join, known)), sequences]
    plain = [ids.tolist() for ids in ours.encode(sequences)]
    assert plain == theirs(*texts, add_special_tokens=False)["input_ids"]
    framed = ours.add_special_tokens(ours.tokenize(to_bases(sequences)), True, True)
    assert [ids.tolist() for ids in framed.ids.rows()] == theirs(*texts)["input_ids"]


@given(sequences=st.lists(st.text("ACGTN", min_size=3, max_size=30), min_size=1, max_size=5))
def test_tokens_know_their_bases(saved, sequences):
    tokenizer = saved[0]
    tokens = tokenizer.tokenize(to_bases(sequences))
    seen = set()
    for row, at, start, end in zip(
        tokens.ids.row_of_each(), tokens.ids.values, tokens.starts, tokens.ends, strict=True
    ):
        text = sequences[row][start:end]
        assert tokenizer.vocabulary[at] == ("[UNK]" if "N" in text else text)
        seen.update((row, place) for place in range(start, end))
    assert len(seen) == sum(map(len, sequences))


def test_special_tokens_come_first(saved):
    theirs = saved[1]
    assert theirs.convert_ids_to_tokens(range(5)) == ["[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]"]
    assert (theirs.pad_token_id, theirs.mask_token_id) == (3, 4)


def test_bad_input(saved):
    assert saved[0].encode([]) == []
    with pytest.raises(InputError, match="sequence 3: 'E' is not a DNA base"):
        saved[0].encode(["A" * 600_000, "ACGT", "ACE"])
    with pytest.raises(TypeError, match="not one string"):
        saved[0].encode("ACGT")


@given(sequences=SEQUENCES)
def test_in_transformers_the_sequence_alone_gives_the_right_ids_or_fails(saved, sequences):
    ours, theirs = saved
    for sequence, ids in zip(sequences, ours.encode(sequences), strict=True):
        if ours.kind == "hybrid":
            with pytest.raises(BaseException, match="index out of bounds"):
                theirs(sequence)
        else:
            assert theirs(sequence, add_special_tokens=False)["input_ids"] == ids.tolist()


def test_a_tokenizer_works_in_other_processes(saved):
    ours, sequence = saved[0], dna(400_000, np.random.default_rng(0))
    expected = ours.encode(batch := [sequence] * 3)
    with multiprocessing.get_context("spawn" if ours.kind == "bpe" else "fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply(ours.encode, [batch]), expected)
