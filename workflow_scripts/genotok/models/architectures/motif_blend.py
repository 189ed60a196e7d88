"""A small network of motif detectors, which training blends with a gapped k-mer model.

Each filter scans both strands. The head learns where a match counts and which matches lie side by
side, then reads each feature twice: summed over the strands, and as their difference. The second
reading starts weaker, so a task need not say whether its strand matters.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genotok.models.backbone import Backbone
from genotok.tokenization.base import FIRST_BASE, Tokenizer

DECLARATION = {
    "objective": None,
    "learner": "genotok.training.baselines.blend",
    "most_classes": 64,  # each has a table of 4 MB
    "cpu_minutes_per_megabase": 0.5,  # for a seed's k-mer model, in a cluster job's time limit
    "method": "It was blended with a ridge regression on gapped 10-mers, by weights fitted on "
    "validation data.",
    "needs": {"single_bases": "a token for each base"},
    "options": {"width": {"default": 64, "min": 4}, "taps": {"default": 12, "min": 1}},
}
POOL = 4  # bases in a block
SMOOTHING = 5  # blocks over which a filter's liking for a place is averaged
NEIGHBOURS = 5  # blocks that the second layer sees
DROPOUT = 0.2
FILTER_SCALE, SUM_SCALE, DIFFERENCE_SCALE = 0.15, 0.3, 0.1


def _windows(x: Tensor, size: int) -> Tensor:
    """[..., length, channels] to [..., length, size * channels]: a convolution's input."""
    channels = x.shape[-1]
    padded = F.pad(x, (0, 0, size // 2, (size - 1) // 2))
    return padded.flatten(-2).unfold(-1, size * channels, channels)


class Standardise(nn.BatchNorm1d):
    def forward(self, x: Tensor) -> Tensor:
        """A batch of one has no spread of its own, so it takes the running statistics."""
        learning = self.training and len(x) > 1
        return F.batch_norm(
            x, self.running_mean, self.running_var, self.weight, self.bias, learning
        )


class MotifHead(nn.Module):
    def __init__(self, filters: int, outputs: int, positions: int):
        super().__init__()
        blocks, pairs = -(-positions // POOL), filters // 2
        self.threshold = nn.Parameter(torch.zeros(filters))
        self.by_base = nn.Parameter(torch.zeros(positions, 2, filters // 4))  # for some filters
        self.by_block = nn.Parameter(torch.zeros(2 * filters, blocks))
        self.narrow = nn.Linear(filters, pairs)
        self.pairs = nn.Linear(NEIGHBOURS * pairs, pairs)
        self.pairs_by_block = nn.Parameter(torch.zeros(2, blocks, pairs))
        features = 2 * (filters + pairs)
        self.standardise = Standardise(2 * features)
        self.sums, self.differences = nn.Linear(features, outputs), nn.Linear(features, outputs)
        self.mixed = nn.Sequential(nn.Linear(features, pairs), nn.ReLU(), nn.Linear(pairs, outputs))
        nn.init.zeros_(self.sums.weight)
        nn.init.zeros_(self.differences.weight)

    def _matches(self, scores: Tensor) -> Tensor:
        """The best match in each block: [batch, block, strand, filter]."""
        filters = len(self.threshold)
        scores = scores + F.pad(self.by_base, (0, filters - self.by_base.shape[2])).flatten(1)
        # As an image with its channels last, which torch pools several times as fast.
        image = scores.unsqueeze(2).permute(0, 3, 1, 2)
        best = F.max_pool2d(image, (POOL, 1), ceil_mode=True).permute(0, 2, 3, 1).flatten(2)
        place = F.avg_pool1d(self.by_block, SMOOTHING, 1, SMOOTHING // 2).T
        best = best + (place + self.threshold.repeat(2))
        return best.relu().square().unflatten(2, (2, filters))

    def _neighbourhoods(self, matches: Tensor) -> Tensor:
        given, other = self.narrow(matches).unbind(2)
        pairs = self.pairs(_windows(torch.stack([given, other.flip(1)], 1), NEIGHBOURS))
        given, other = (pairs + self.pairs_by_block).relu().unbind(1)
        return torch.stack([given, other.flip(1)], 2)

    def forward(self, hidden: Tensor, pooled: Tensor) -> Tensor:
        real = pooled[:, ::POOL, None, None].float()
        matches = self._matches(hidden) * real
        both = torch.cat([matches, self._neighbourhoods(matches) * real], 3)
        best, mean = both.amax(1), both.sum(1) / real.sum(1)
        features = [best.amax(1), mean.sum(1), best[:, 0] - best[:, 1], mean[:, 0] - mean[:, 1]]
        standard = F.dropout(self.standardise(torch.cat(features, 1)), DROPOUT, self.training)
        sums, differences = standard.chunk(2, 1)
        linear = SUM_SCALE * self.sums(sums) + DIFFERENCE_SCALE * self.differences(differences)
        return linear + self.mixed(sums)


class Motifs(Backbone):
    """Its states are each filter's score on the given strand, then on the other."""

    opening = False
    fixed_length = POOL
    one_hot: Tensor

    def __init__(self, vocab_size: int, width: int, taps: int):
        super().__init__()
        self.width = 2 * width
        self.filters = nn.Parameter(FILTER_SCALE * torch.randn(taps, 4, width))
        self.register_buffer("one_hot", torch.zeros(vocab_size, 4))  # N and padding stay 0
        self.one_hot[FIRST_BASE : FIRST_BASE + 4] = torch.eye(4) - 1 / 4

    def attach(self, tokenizer: Tokenizer) -> None:
        assert tokenizer.vocabulary[FIRST_BASE:] == list("ACGT")

    def forward(self, ids: Tensor, lengths: Tensor | None = None) -> Tensor:
        both = torch.cat([self.filters, self.filters.flip(0, 1)], 2)
        return _windows(self.one_hot[ids], len(both)).contiguous() @ both.flatten(0, 1)

    def new_head(self, outputs: int, positions: int) -> nn.Module:
        return MotifHead(self.width // 2, outputs, positions)


build = Motifs
