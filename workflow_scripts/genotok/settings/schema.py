"""The shape of the config. config.yaml has the defaults; see docs/reference/settings.md."""

from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.types import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

T = TypeVar("T")


def _distinct(values: list[T]) -> list[T]:
    for at, value in enumerate(values):
        if value in values[:at]:
            raise ValueError(f"{value!r} is listed twice")
    return values


def _as_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _as_seeds(value: object) -> object:
    return list(range(1, value + 1)) if type(value) is int else value


Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=100)]
Share = Annotated[float, Field(ge=0, le=1)]
Listed = Annotated[list[T], BeforeValidator(_as_list), AfterValidator(_distinct)]
OneOrMore = Annotated[Listed[T], Field(min_length=1)]
Seeds = Annotated[OneOrMore[NonNegativeInt], BeforeValidator(_as_seeds)]


class Strict(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )


class WithOptions(Strict):
    """An entry whose other keys are the options that its kind declares."""

    model_config = ConfigDict(extra="allow")


class GenomeEntry(Strict):
    fasta: str | list[str]
    records: str = ".*"
    exclude: Listed[str] = []
    splits: str | None = None
    validation: Listed[str] = []
    test: Listed[str] = []
    held_out_share: float = Field(default=0.02, gt=0, lt=0.5)
    unit: Literal["file", "record", "whole"] | None = None
    identity: float = Field(default=0.95, ge=0.9, le=0.999)
    weights: dict[str, Annotated[float, Field(ge=1e-6, le=1e6)]] = {}
    balance: Share = 0

    @property
    def paths(self) -> list[str]:
        return [self.fasta] if isinstance(self.fasta, str) else self.fasta

    @property
    def place(self) -> str:
        """How an error names the genome."""
        return self.paths[0] + (" and the rest" if len(self.paths) > 1 else "")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.paths or not all(self.paths):
            raise ValueError("'fasta' is empty; give a file, a folder or a list of them")
        if bool(self.validation) != bool(self.test):
            raise ValueError("name records for both 'validation' and 'test', or for neither")
        if self.splits and self.test:
            raise ValueError("give either 'splits' or held-out records, not both")
        if both := set(self.validation) & set(self.test):
            raise ValueError(f"record {min(both)!r} is in both 'validation' and 'test'")
        return self


class TokenizerEntry(WithOptions):
    kind: str
    label: str | None = None
    genome: str | None = None


class TaskEntry(WithOptions):
    category: Name = "uncategorised"
    benchmark: Name = "own"
    label: str | None = None
    stranded: bool = True
    regression: bool = False
    published_tokens: PositiveInt | None = None


class Optimiser(Strict):
    learning_rate: OneOrMore[PositiveFloat]
    betas: tuple[Share, Share]
    epsilon: PositiveFloat
    weight_decay: NonNegativeFloat
    clip: PositiveFloat
    warmup: NonNegativeFloat
    decay: Literal["cosine", "linear"]
    final_share: Share
    final_rate: NonNegativeFloat | None = None


class Pretrain(Optimiser):
    steps: PositiveInt
    batch_size: PositiveInt
    window: int = Field(ge=2)
    sweep_steps: PositiveInt
    seed: NonNegativeInt
    reverse_complement: bool
    evaluations: PositiveInt
    evaluation_bases: PositiveInt
    keep: Literal["last", "best"]
    mask_rate: float = Field(gt=0, lt=1)


class Lora(Strict):
    rank: PositiveInt
    alpha: PositiveFloat
    dropout: Share
    modules: OneOrMore[str]


class Shortcuts(Strict):
    """Habits of the authors' code that bias a score. Only `published` allows them."""

    select_on_test: bool = False
    max_tokens: PositiveInt | Literal["task"] | None = None
    pool_padding: Literal["left", "right"] | None = None
    flip_every_split: bool = False
    training_seed: NonNegativeInt | None = None
    ignore_dev: bool = False
    drop_last_batch: bool = False


class Finetune(Optimiser):
    batch_size: OneOrMore[PositiveInt]
    epochs: PositiveInt
    steps: PositiveInt | None = None
    evaluate_every: PositiveInt | None = None
    keep_best: Literal["score", "accuracy", "loss"]
    search_seeds: PositiveInt
    validation_share: float = Field(gt=0, lt=1)
    augment: bool
    lora: Lora | None = None
    shortcuts: Shortcuts = Shortcuts()


class ModelEntry(WithOptions):
    architecture: str
    label: str | None = None
    note: str | None = None
    baseline: bool = False
    tokenizer: str | None = None
    genome: str | None = None
    weights: str | None = None
    keep_layers: PositiveInt | None = None
    pretrain: dict[str, Any] | bool = True
    finetune: dict[str, Any] = {}
    fixed_recipe: bool = False  # the top-level `pretrain` and `finetune` only fill its gaps


class ExperimentEntry(Strict):
    protocol: Literal["controlled", "published"] | None = None
    models: Listed[str] = []
    tasks: Listed[str] = []
    seeds: Seeds | None = None
    compare: list[tuple[str, str]] | None = None
    outputs: Listed[str] | None = None
    controls: bool | None = None
    pretrain_seeds: PositiveInt | None = None


class StudyEntry(ExperimentEntry):
    name: Name
    experiments: Listed[str] = []
    evaluate: Literal["test", "validation"] = "test"


class Downloads(Strict):
    folder: str
    mirror: str | None = None
    table: str
    tasks: str


class Leakage(Strict):
    """What the audit counts as a copy."""

    identity: float = Field(default=0.9, ge=0.8, le=1)
    coverage: float = Field(default=0.5, ge=0.1, le=1)
    min_bases: int = Field(default=40, ge=16)  # of a match; much less would occur by chance


USUAL_RULE = Leakage.model_construct()


class Overrides(Strict):
    """Laid over every model's own settings, unless those are in a later layer."""

    genome: str | None = None  # for every tokenizer and model that learns from one
    options: dict[str, Any] = {}  # for each network that takes them, unless weights set its shape
    pretrain: dict[str, Any] = {}
    finetune: dict[str, Any] = {}


class Config(Strict):
    results: str
    work: str
    downloads: Downloads
    max_examples: int | None = Field(None, ge=10)
    from_archive: bool = False
    assumed_tflops: PositiveFloat = 20  # of one GPU, sustained; for `plan` and time limits
    study: StudyEntry
    experiments: dict[Name, ExperimentEntry]
    genomes: dict[Name, GenomeEntry]
    tokenizers: dict[Name, TokenizerEntry]
    tasks: dict[Name, TaskEntry]
    models: dict[Name, dict[str, Any]]  # checked once `extends` and `under` are resolved
    pretrain: dict[str, Any]  # these two are checked for each model
    finetune: dict[str, Any]
    leakage: Leakage = Leakage()
    overrides: Overrides = Overrides()
    layers: dict[str, Any] = {}  # in a saved config; see `Layers.layer_of`
