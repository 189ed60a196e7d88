"""Encoding a list of strings with BPE-4096 beside tokie, on one core and on all of them."""

import json
import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import tokie
from timing import Row, pieces_of, side_by_side

from genotok.genomes.genome import pack_fasta
from genotok.tokenization.base import Corpus
from genotok.tokenization.kinds import bpe
from genotok.tokenization.store import write_tokenizer

BASES = 20_000_000


def _rows(fasta: Path, scratch: Path) -> list[Row]:
    cores, found = len(os.sched_getaffinity(0)), []
    assembly = pack_fasta(fasta, scratch / "bases.bin")
    ours = bpe.train(Corpus(assembly, assembly.runs), 4096, 4096, 10_000_000)
    write_tokenizer(ours, scratch)
    # Spare the peer the work of reading lower case, which we do.
    bare = json.loads((scratch / "tokenizer.json").read_text()) | {
        "normalizer": None,
        "pre_tokenizer": None,
    }
    (scratch / "bare.json").write_text(json.dumps(bare))
    peer = tokie.Tokenizer.from_json(str(scratch / "bare.json"))
    for length in (4096, 100):
        pieces = pieces_of(fasta, scratch, length, BASES)
        contenders = {
            "genotok": partial(ours.encode, pieces),
            "tokie": partial(peer.encode_batch_flat, pieces, add_special_tokens=False),
        }
        same = np.array_equal(np.concatenate(contenders["genotok"]()), contenders["tokie"]()[0])
        bases = sum(map(len, pieces))
        where = "one core" if cores == 1 else f"{cores} cores"
        what = f"BPE encoding, {bases / 1e6:.0f} Mb in pieces of {length:,}, {where}"
        row = side_by_side(what, contenders, 7)
        row.note = f"{bases / row.ours / 1e6:.0f} Mb/s; {'the same' if same else 'DIFFERENT'} ids"
        found.append(row)
    return found


def rows(fasta: Path, scratch: Path) -> Iterator[Row]:
    """Libraries count their cores when they start, so each count gets a process of its own."""
    every = os.sched_getaffinity(0)
    for cores in ({min(every)}, every):
        os.sched_setaffinity(0, cores)  # which the child inherits
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            yield from pool.submit(_rows, fasta, scratch).result()
