"""How often each record's bases are drawn for training, beside the others'."""

import numpy as np

from genotok.errors import blaming
from genotok.genomes.genome import Assembly
from genotok.sequences import intervals
from genotok.settings.schema import GenomeEntry


def weigh_records(assembly: Assembly, train: np.ndarray, entry: GenomeEntry) -> np.ndarray | None:
    """A weight for each record, the greatest being 1; or None if all that train weigh the same."""
    records = assembly.record_spans
    weights = np.ones(len(records))
    for pattern, weight in entry.weights.items():
        with blaming(entry.place, form="in 'weights': {}"):
            spans = assembly.spans([pattern])
        for first, last in np.searchsorted(records[:, 0], spans).tolist():
            weights[first:last] = weight
    if entry.balance:
        genomes = intervals.as_intervals([*assembly.genomes(entry.unit).values()])
        sizes = np.maximum(intervals.bases_within(genomes, train), 1)
        weights /= sizes[intervals.holding(genomes, records)] ** entry.balance
    trains = intervals.bases_within(records, train) > 0
    if weights[trains].min() == weights[trains].max():
        return None
    # Single precision, so that the checksum does not hang on the last bit of a power.
    return (trains * weights / weights[trains].max()).astype(np.float32)
