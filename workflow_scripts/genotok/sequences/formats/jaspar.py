"""Motifs from JASPAR.

A matrix's consensus is the commonest base of each column, a tie going to the first of A, C, G, T.
"""

from pathlib import Path

from Bio import motifs

from genotok.errors import InputError
from genotok.sequences.formats.opening import open_input


def read_consensuses(path: Path) -> list[str]:
    """The distinct consensuses of a file of count matrices in JASPAR's format."""
    with open_input(path) as handle:
        try:
            found = sorted({str(motif.consensus) for motif in motifs.parse(handle, "jaspar")})
        except (ValueError, KeyError, IndexError) as error:
            raise InputError(f"is not in JASPAR's format: {error}", path) from None
    if not found:
        raise InputError("holds no matrix in JASPAR's format", path)
    return found
