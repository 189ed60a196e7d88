"""For each test example: is it a copy of a training or validation one, and is it in a genome?"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pyarrow as pa

from genotok.genomes.genome import Genome
from genotok.leakage.columns import KINDS, SPLITS, genome_column
from genotok.leakage.copies import find_copies, in_training_regions
from genotok.progress import log
from genotok.sequences.ragged import Ragged, offsets_of
from genotok.settings.schema import Leakage


def _against_splits(task: str, splits: Mapping[str, Ragged], rule: Leakage) -> dict[str, pa.Array]:
    test = splits["test"]
    columns = {
        "task": pa.repeat(task, len(test)),
        "example": pa.array(range(len(test)), pa.int32()),
    }
    for name in SPLITS:
        kinds = rows = np.full(len(test), -1)
        if name in splits:
            kinds, rows = find_copies(test, splits[name], rule)
            log.info(f"{task}: {(rows >= 0).sum():,} of {len(test):,} have a copy in {name}")
        columns[f"{name}_kind"] = pa.array(np.array(KINDS)[kinds], mask=rows < 0)
        columns[f"{name}_row"] = pa.array(rows, pa.int32(), mask=rows < 0)
    return columns


def audit(
    tasks: Sequence[str],
    splits_of: Callable[[str], Mapping[str, Ragged]],
    genomes: Mapping[str, tuple[Genome, Sequence[str]]],
    rule: Leakage,
) -> pa.Table:
    """Each genome comes with the tasks to look for in it, and is read once for them all."""
    tests, columns = {}, {}
    for task in tasks:
        splits = splits_of(task)
        tests[task], columns[task] = splits["test"], _against_splits(task, splits, rule)
    for name, (genome, asked) in genomes.items():
        own = [tests[task] for task in asked]
        lengths = np.concatenate([test.lengths for test in own])
        together = Ragged(np.concatenate([test.values for test in own]), offsets_of(lengths))
        found = in_training_regions(together, genome, rule)
        log.info(f"{name}: its training regions hold {found.sum():,} of {len(found):,}")
        for task, flags in zip(asked, np.split(found, np.cumsum([*map(len, own)])), strict=False):
            columns[task][genome_column(name)] = pa.array(flags)
    table = pa.concat_tables(map(pa.table, columns.values()), promote_options="default")
    return table.replace_schema_metadata({"leakage": rule.model_dump_json()})
