"""A study: the user's files over the catalogue, checked and resolved into experiments."""

from collections.abc import Sequence

from genotok.files import WORKFLOW
from genotok.settings import experiments
from genotok.settings.catalogue import Catalogue
from genotok.settings.checks import check_overrides
from genotok.settings.design import Experiment
from genotok.settings.layers import CATALOGUE, DEFAULTS, ConfigFile, Layers, read_config
from genotok.settings.outputs import Output, chosen_outputs
from genotok.settings.paths import expand
from genotok.settings.schema import Downloads
from genotok.settings.tables import benchmark_tasks
from genotok.settings.validation import validated


def layers_of(given: Sequence[ConfigFile]) -> Layers:
    """The catalogue is three files: config.yaml, the published recipes and the table of tasks."""
    shipped = read_config(DEFAULTS)
    recipes = read_config(WORKFLOW / "resources" / "published" / "recipes.yaml")
    under = {model: {"under": {"published": recipe}} for model, recipe in recipes.values.items()}
    with (first := Layers([shipped, *given])).locating():
        downloads = validated(Downloads, first.values["downloads"], ("downloads",))
    table = expand(downloads.tasks, downloads)
    tasks = ConfigFile({"tasks": benchmark_tasks(table)}, str(table), layer=CATALOGUE)
    published = ConfigFile({"models": under}, recipes.origin, layer=CATALOGUE)
    return Layers([tasks, shipped, published, *given])


def _with_shared_checkpoints(found: list[Experiment]) -> None:
    """A model in two experiments has one set of runs, so it gets the larger number."""
    for experiment in found:
        for name, facts in experiment.models.items():
            most = max(each.models[name].checkpoints for each in found if name in each.models)
            experiment.models[name] = facts.model_copy(update={"checkpoints": most})


class Study:
    def __init__(self, given: Sequence[ConfigFile]):
        self.layers = layers_of(given)
        self.outputs: dict[str, dict[str, Output]] = {}  # by experiment
        self.experiments: list[Experiment] = []
        with self.layers.locating():
            self.catalogue = Catalogue(self.layers)
            for name, (entry, at) in experiments.chosen_entries(self.catalogue).items():
                self.experiments.append(experiments.resolve(self.catalogue, name, entry, at))
                self.outputs[name] = chosen_outputs(entry.outputs, at)
            check_overrides(self.catalogue, (m for each in self.experiments for m in each.models))
        _with_shared_checkpoints(self.experiments)
        self.config = self.catalogue.config
