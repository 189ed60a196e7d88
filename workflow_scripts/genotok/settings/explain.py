"""Each setting of one model on one task, with where it comes from."""

from collections.abc import Iterator, Sequence
from typing import Any

from genotok.errors import InputError
from genotok.files import WORKFLOW
from genotok.settings.catalogue import Catalogue
from genotok.settings.layers import ConfigFile, leaves
from genotok.settings.study import layers_of
from genotok.settings.validation import ConfigError, Keys, pick

Row = tuple[str, Any, str]  # a key, its value, and where that is set


def explained(given: Sequence[ConfigFile], name: str, task_name: str) -> Iterator[Row]:
    with (layers := layers_of(given)).locating():
        catalogue = Catalogue(layers)
    try:
        model, task = catalogue.model(name), pick("task", task_name, catalogue.tasks, ())
    except ConfigError as error:
        raise InputError(error.cause) from None

    def rows(section: str, values: Any, set_by: dict[Keys, Keys], at: Keys = ()) -> Iterator[Row]:
        for setting, value in leaves(values):
            keys = set_by.get(setting) or catalogue.sweeps.written_at((*at, *setting))
            file, origin = layers.setter(keys), "default"
            if (at or setting in set_by) and file.depth(keys) == len(keys):
                line = file.line(keys)
                origin = file.origin.removeprefix(f"{WORKFLOW}/") + f", line {line}" * bool(line)
                origin += f" ({'.'.join(map(str, keys))})"
            yield ".".join(map(str, (section, *setting))), value, origin

    yield from rows("study", {"protocol": catalogue.protocol.name}, {}, ("study",))
    entry = model.entry.model_dump(exclude={"pretrain", "finetune"}, exclude_none=True)
    yield from rows("model", entry | model.options, model.set_by)
    if not model.is_baseline:
        tokenizer = catalogue.tokenizers[own := str(model.entry.tokenizer)]
        values = {"kind": tokenizer.kind.name, "genome": tokenizer.genome, **tokenizer.options}
        yield from rows("tokenizer", values, tokenizer.set_by, ("tokenizers", own))
    yield from rows("task", task.entry.model_dump() | task.options, {}, ("tasks", task_name))
    if model.pretrain:
        set_by = catalogue.training(model, "pretrain").set_by
        yield from rows("pretrain", model.pretrain.model_dump(), set_by)
    set_by = catalogue.training(model, "finetune", *catalogue.groups_of(task)).set_by
    yield from rows("finetune", catalogue.finetune(model, task).model_dump(), set_by)
