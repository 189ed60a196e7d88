"""An experiment as it is run and shown: its protocol, models, tasks and comparisons."""

from dataclasses import dataclass
from typing import Any, Literal

from genotok.settings.kinds import kind
from genotok.settings.schema import Strict


@dataclass(frozen=True)
class Protocol:
    """Code and not config, so that a name always means the same. Recipes are models' `under`."""

    name: str
    allows_shortcuts: bool
    category_units: Literal["tasks", "pairs"]
    masking: Literal["bases", "tokens"]
    split: Literal["position", "random"]  # of next-k-mer windows
    caveat: str


_CAVEAT = (
    "Protocol: published. It repeats the authors' recipes, "
    "some of which chose settings on test data."
)
PROTOCOLS = {
    "controlled": Protocol("controlled", False, "tasks", "bases", "position", ""),
    "published": Protocol("published", True, "pairs", "tokens", "random", _CAVEAT),
}


def checkpoint_of(seed: int, checkpoints: int) -> int:
    """Which pretraining, from 1, a fine-tuning seed starts from. They take turns."""
    return (seed - 1) % checkpoints + 1


class TaskFacts(Strict):
    label: str
    category: str
    benchmark: str
    type: str

    @property
    def metric(self) -> str:
        return str(kind("task type", self.type).declaration.metric)

    def has_score(self, score: str) -> bool:
        return score in kind("task type", self.type).declaration.scores


class TokenizerFacts(Strict):
    label: str
    kind: str
    resolution: str | None
    genome: str | None


class ModelFacts(Strict):
    label: str
    note: str | None
    baseline: bool  # shown apart from the DNA language models
    architecture: str
    options: dict[str, Any]
    tokenizer: str | None
    origin: Literal["pretrained", "published", "scratch", "baseline"]
    genome: str | None
    checkpoints: int = 1  # how often it was pretrained; see `checkpoint_of`
    control: bool = False  # it is there for other models to beat
    # A hash of each thing that two networks must share, for a difference to be the tokenizer's.
    training: dict[str, str] = {}

    @property
    def has_backbone(self) -> bool:
        return self.origin in ("pretrained", "published")


class Experiment(Strict):
    name: str
    protocol: str  # a label; what it implies is spelt out in the fields below and in the jobs
    caveat: str  # what every figure and table must say about the protocol
    category_units: Literal["tasks", "pairs"]
    models: dict[str, ModelFacts]
    tokenizers: dict[str, TokenizerFacts]
    tasks: dict[str, TaskFacts]
    seeds: list[int]
    max_examples: int | None  # in each split, for a rehearsal
    compare: list[tuple[str, str]]
    controls: dict[str, list[str]] = {}  # for each model to beat
    skipped: list[str] = []  # sentences on unfit pairs of a sweep
    evaluate: Literal["test", "validation"] = "test"  # the split that is scored

    def differences(self, a: str, b: str) -> list[str]:
        """What two networks differ in, beside their tokenizers."""
        first, second = self.models[a].training, self.models[b].training
        return [what for what in first if first[what] != second.get(what, first[what])]

    @property
    def unmatched(self) -> list[str]:
        """A sentence for each compared pair that differs in more than its tokenizers."""
        return [
            f"{self.models[a].label} and {self.models[b].label} also differ in "
            f"{', '.join(self.differences(a, b))}, "
            "so a difference between them need not be the tokenizer's."
            for a, b in self.compare
            if self.differences(a, b)
        ]
