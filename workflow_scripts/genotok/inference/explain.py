"""What a prediction rests on: change each base in turn and see how the output moves."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from genotok.errors import InputError, unknown
from genotok.inference.predict import Model, as_predictor
from genotok.inference.streams import BATCH_BASES, Source, read_batches
from genotok.sequences.alphabet import BASES, to_strings
from genotok.sequences.ragged import Ragged
from genotok.training.predictors import Predictor

LONGEST = 10_000  # a sequence of n bases takes 3 n predictions


def _token_starts(predictor: Predictor, sequence: Ragged) -> np.ndarray:
    """Where a token begins. A hybrid goes over its bases twice; this is its second, BPE, pass."""
    flags = np.zeros(len(sequence.values), bool)
    if predictor.tokenizer is not None:
        starts = predictor.tokenizer.tokenize(sequence).starts
        last_pass = np.flatnonzero(np.diff(starts, prepend=1) <= 0)
        flags[starts[last_pass.max(initial=0) :]] = True
    return flags


def _explain_one(predictor: Predictor, sequence: Ragged, label: str | None) -> pd.DataFrame:
    codes, classes, evidence = sequence.values, predictor.classes, predictor.task_type.evidence
    answers, is_mutant = predictor.answers(sequence), codes[:, None] != np.arange(len(BASES))
    target = int(answers.argmax()) if label is None else classes.index(label)
    changes, before = np.zeros(is_mutant.shape), evidence(answers, target)
    places, bases = np.nonzero(is_mutant)
    at_once = max(1, BATCH_BASES // len(codes))
    for start in range(0, len(places), at_once):
        place, base = places[start : start + at_once], bases[start : start + at_once]
        mutants = np.tile(codes, (len(place), 1))
        mutants[np.arange(len(place)), place] = base
        rows = Ragged(mutants.ravel(), np.arange(len(place) + 1) * len(codes))
        changes[place, base] = evidence(predictor.answers(rows), target) - before
    return pd.DataFrame(
        {
            "label": classes[target] if classes else "",
            "position": np.arange(1, len(codes) + 1),
            "base": list(to_strings(sequence)[0]),
            "starts_token": _token_starts(predictor, sequence),
            "effect": (-changes.sum(1) / is_mutant.sum(1)).astype(np.float32),
            **{f"to_{base}": changes[:, at].astype(np.float32) for at, base in enumerate(BASES)},
        }
    )


def explain(
    model: Model,
    source: Source,
    column: str | None = None,
    label: str | None = None,
    any_length: bool = False,
) -> Iterator[pd.DataFrame]:
    """A table for each sequence, with a row for each base.

    `to_A` to `to_T` are the changes in the log odds of `label`, by default the predicted class,
    when the base is replaced. `effect` is minus their mean: high where the base supports the class.
    In a regression they are changes in the predicted value.
    """
    predictor = as_predictor(model)
    if label is not None and not predictor.classes:
        raise InputError(f"a {predictor.task_type.name} model has no classes, such as {label!r}")
    if label is not None and label not in predictor.classes:
        raise InputError(unknown("class", label, predictor.classes))
    fault_of = partial(predictor.fault_of, any_length=any_length)
    for batch in read_batches(source, column, LONGEST, fault_of):
        for row, name in enumerate(batch.names):
            table = _explain_one(predictor, batch.bases.part(row, row + 1), label)
            table.insert(0, "name", name)
            yield table
