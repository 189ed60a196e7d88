import pytest
from support import SHARED, needs_shared

from genotok.errors import InputError
from genotok.papers.lindsey import jaspar as motifs
from genotok.sequences.formats.jaspar import read_consensuses

MATRIX = ">MA1.1\tone\nA [ 9 0 5 ]\nC [ 0 9 0 ]\nG [ 0 0 5 ]\nT [ 1 1 0 ]\n"


def test_a_match_is_a_whole_consensus(tmp_path):
    (tmp_path / "j.txt").write_text(MATRIX)
    consensuses, tokens = read_consensuses(tmp_path / "j.txt"), ["AC", "ACA", "ACAT", "TGT"]
    assert motifs.matches(tokens, consensuses) == {"ACA"}
    assert motifs.matches(tokens, consensuses, either_strand=True) == {"ACA", "TGT"}


def test_the_control_keeps_length_and_composition():
    assert motifs.shuffled_matches(["ACA", "AC"], ["CAA"]).mean() == pytest.approx(1 / 3, abs=0.05)
    assert not motifs.shuffled_matches(["ACC", "T"], ["CAA", "GGGG"]).any()


@pytest.mark.parametrize(
    "text", ["", "<html>Not found</html>", MATRIX[:30], MATRIX.replace("9", "x")]
)
def test_a_bad_file_is_named(tmp_path, text):
    (tmp_path / "j.txt").write_text(text)
    with pytest.raises(InputError, match=r"j\.txt.*JASPAR's format"):
        read_consensuses(tmp_path / "j.txt")


@needs_shared
def test_dnabert2s_overlap():
    jaspar = SHARED / "data/jaspar/JASPAR2024_CORE_non-redundant_pfms_jaspar.txt"
    tokens = motifs.bpe_vocabulary(SHARED / "data/tokenizers/dnabert2")
    consensuses = read_consensuses(jaspar)
    assert len(motifs.matches(tokens, consensuses)) == 87
    assert len(motifs.matches(tokens, consensuses, either_strand=True)) == 146
