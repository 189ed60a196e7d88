"""The k bases that follow a sequence, as one of 4^k classes. Examples are in genome order."""

import numpy as np

from genotok.tasks.types.classification import Classification, outside_each, ratio

DECLARATION = {
    "metric": "accuracy",
    "scores": ["mcc", "accuracy", "macro_mcc", "macro_recall", "macro_auprc"],
    "directional": True,
}

STRETCHES = 50


class NextKmer(Classification):
    name, in_genome_order = "next_kmer", True
    negligible, digits = 0.002, 4  # these accuracies are themselves a few hundredths

    @classmethod
    def without_each_block(
        cls, label: np.ndarray, predicted: np.ndarray, block: np.ndarray, blocks: int
    ) -> np.ndarray:
        wrong, right = outside_each(block, blocks, label == predicted, 2).T
        return ratio(right, right + wrong)

    @classmethod
    def blocks(cls, count: int) -> np.ndarray:
        """Stretches, since neighbours often lie in one repeat."""
        return np.arange(count) * min(STRETCHES, count) // count


TYPE = NextKmer
