"""Which tokenizer makes the better DNA language model, and on which tasks?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"
__all__ = ["build_model", "embed", "explain", "export", "load_model", "load_tokenizer", "predict"]

if TYPE_CHECKING:
    from genotok.inference.embed import embed
    from genotok.inference.explain import explain
    from genotok.inference.export import export
    from genotok.inference.predict import predict
    from genotok.models.build import build_model
    from genotok.tokenization.store import load_tokenizer
    from genotok.training.predictors import load_model

# Importing torch takes seconds, so each public name is loaded on first use.
_HOMES = {
    "build_model": "genotok.models.build",
    "load_model": "genotok.training.predictors",
    "load_tokenizer": "genotok.tokenization.store",
    **{name: f"genotok.inference.{name}" for name in ("embed", "explain", "export", "predict")},
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'genotok' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
