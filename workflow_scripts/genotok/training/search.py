"""One model on one task: search a grid on validation data, then run every seed at the winner."""

import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import replace
from functools import partial
from itertools import product
from math import ceil
from pathlib import Path
from statistics import fmean

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import Timeout

from genotok import files
from genotok.errors import DivergedError
from genotok.progress import Progress, log
from genotok.sequences.alphabet import reverse_complement
from genotok.tasks.task import Examples, load_task, validation_rows
from genotok.training import predictors
from genotok.training.predictors import (
    Fit,
    Fitted,
    GroupLearner,
    Learner,
    prediction_table,
    table_score,
)
from genotok.training.recipes import (
    FinetuneRecipe,
    Folders,
    Setting,
    at_edge,
    differing_only_in,
    points,
)
from genotok.training.runs import Record, Run


class Search:
    def __init__(self, recipe: FinetuneRecipe, task: Path, folders: Folders, title: str):
        self.recipe, self.task, self.work, self.title = recipe, task, folders.work, title
        self.shortcuts, self.splits = recipe.settings.shortcuts, load_task(task)
        self.task_type = self.splits["train"].type
        self.learner: Learner = predictors.learner_module(recipe.architecture).Learner(
            recipe, folders
        )
        self.settings = points(recipe.grid)
        searching = len(self.settings) > 1
        self.search_seeds = range(1, recipe.settings.search_seeds + 1 if searching else 0)
        further_seeds = {*recipe.seeds} - {*self.search_seeds}
        fits = len(self.settings) * len(self.search_seeds) + len(further_seeds)
        self.progress = Progress(self.title, fits)
        self._seen: set[tuple[str, int]] = set()
        self._data: dict[int, tuple[Examples, Examples]] = {}

    def _as_evaluated(self, examples: Examples, seed: int) -> Examples:
        if not self.shortcuts.flip_every_split:
            return examples
        flipped = np.random.default_rng(seed).random(len(examples)) < 0.5
        return replace(examples, bases=reverse_complement(examples.bases, flipped))

    def _train_and_selection(self, seed: int) -> tuple[Examples, Examples]:
        if seed not in self._data:
            train, selection = self.splits["train"], self.splits.get("dev")
            if selection is None or self.shortcuts.ignore_dev:
                share = self.recipe.settings.validation_share
                train, selection = map(train.take, validation_rows(train, share, seed, self.task))
            self._data[seed] = train, self._as_evaluated(selection, seed)
        return self._data[seed]

    def _run(self, setting: Setting, seed: int) -> Run:
        inputs = [examples.checksum for examples in self._train_and_selection(seed)]
        key = self.recipe.run_key(self.learner.identity(seed), self.recipe.options, setting, inputs)
        return Run(self.work / key)

    def _request(self, run: Run, setting: Setting, seed: int) -> Fit:
        train, selection = self._train_and_selection(seed)
        return Fit(train, selection, setting, seed, run.resume, self.progress.advance)

    def _saved(self, run: Run, request: Fit, fit: Callable[[], Fitted]) -> Record:
        started = time.monotonic()
        predictor, facts = fit()
        if "validation" not in facts:
            table = prediction_table(predictor, request.selection)
            facts["validation"] = table_score(table, self.task_type)
        with files.whole_folder(run.model) as draft:
            predictors.save_model(predictor, draft, request.train.bases)
        return {"seconds": time.monotonic() - started, "device": "CPU"} | facts

    def _ensure(self, run: Run, setting: Setting, seed: int, need_model: bool = False) -> Record:
        request = self._request(run, setting, seed)
        train = partial(self._saved, run, request, partial(self.learner.fit, request))
        if (str(setting), seed) in self._seen and run.is_done(need_model):
            return run.ensure(train, need_model)
        with self._counted([request]):
            return run.ensure(train, need_model)

    def _counted(self, requests: list[Fit]) -> AbstractContextManager[None]:
        fits = {(str(request.setting), request.seed) for request in requests}
        self.progress.total += len(fits & self._seen)  # weights that were dropped are wanted again
        self._seen |= fits
        return self.progress.part(len(fits))

    def _predictions(self, run: Run, seed: int) -> pa.Table | None:
        """Those that a run has saved for this test set, unless they are damaged."""
        path = run.folder / f"{self._as_evaluated(self.splits['test'], seed).checksum}.parquet"
        try:
            return pq.ParquetFile(path, page_checksum_verification=True).read()
        except (OSError, pa.ArrowException):
            return None

    def _make_together(self, settings: list[Setting], seeds: Iterable[int], tested: bool) -> None:
        """Make missing runs in groups, if the learner can. Any left are made when asked for."""
        if not isinstance(learner := self.learner, GroupLearner):
            return
        waiting: dict[Run, Fit] = {}
        for setting, seed in product(settings, seeds):
            if self._is_missing(run := self._run(setting, seed), seed, tested):
                waiting.setdefault(run, self._request(run, setting, seed))
        while len(waiting) > 1 and (most := learner.most_together()) > 1:
            size = ceil(len(waiting) / ceil(len(waiting) / most))  # equal groups
            self._make_group(learner, {run: waiting.pop(run) for run in [*waiting][:size]}, tested)

    def _is_missing(self, run: Run, seed: int, tested: bool) -> bool:
        return not run.is_done(need_model=tested and self._predictions(run, seed) is None)

    def _make_group(self, learner: GroupLearner, group: dict[Run, Fit], tested: bool) -> None:
        """No lock is waited for while others are held, so two jobs cannot block each other."""
        with ExitStack() as locks:
            ours: dict[Run, Fit] = {}
            for run, request in group.items():
                with suppress(Timeout):
                    locks.enter_context(run.locked(wait=False))
                    ours |= {run: request} if self._is_missing(run, request.seed, tested) else {}
            with self._counted(requests := list(ours.values())):
                fitted = learner.fit_together(requests)
            for (run, request), fit in zip(ours.items(), fitted, strict=False):
                with suppress(DivergedError):  # it is recorded, and raised when asked for
                    run.ensure(partial(self._saved, run, request, fit), need_model=True)

    def _tested(
        self, setting: Setting, seed: int, copy_to: Path | None = None
    ) -> tuple[Record, pa.Table]:
        """A run's record and its predictions on the test set, made from the saved model."""
        test, run = self._as_evaluated(self.splits["test"], seed), self._run(setting, seed)
        with run.locked():
            need_model = bool(copy_to) or self._predictions(run, seed) is None
            record = self._ensure(run, setting, seed, need_model)
            if copy_to:
                files.copy_whole(run.model, copy_to)
            if (table := self._predictions(run, seed)) is None:
                predictor = predictors.load_model(run.model)
                coverage = {key: str(n) for key, n in predictor.coverage(test.bases).items()}
                table = prediction_table(predictor, test).replace_schema_metadata(coverage)
                with files.whole(run.folder / f"{test.checksum}.parquet") as draft:
                    pq.write_table(table, draft, write_page_checksum=True)
        record |= {key: int(table.schema.metadata[key.encode()]) for key in ("cut", "windowed")}
        return record, table.replace_schema_metadata()

    def _merit(self, setting: Setting, seed: int) -> float:
        if self.shortcuts.select_on_test:
            return table_score(self._tested(setting, seed)[1], self.task_type)
        with (run := self._run(setting, seed)).locked():
            return float(self._ensure(run, setting, seed)["validation"])

    def _choose(self) -> tuple[Setting, list[Record]]:
        """The setting with the best mean over the search seeds; of equals, the first."""
        tried: list[Record] = []
        best: Record | None = None
        for alike in differing_only_in("learning_rate", self.settings):
            self._make_together(alike, self.search_seeds, self.shortcuts.select_on_test)
        for setting in self.settings if self.search_seeds else []:
            try:
                merits = [self._merit(setting, seed) for seed in self.search_seeds]
                tried.append({"setting": setting, "scores": merits, "mean": fmean(merits)})
            except DivergedError as error:
                log.warning(f"{self.title}: {setting} loses: {error}")
                self.progress.skip(
                    sum((str(setting), s) not in self._seen for s in self.search_seeds)
                )
                tried.append(
                    {"setting": setting, "scores": [], "mean": None, "diverged": str(error)}
                )
            loser: Record | None = tried[-1]
            if tried[-1]["mean"] is not None and (not best or tried[-1]["mean"] > best["mean"]):
                best, loser = tried[-1], best
            if loser:
                for seed in self.search_seeds:
                    self._run(loser["setting"], seed).drop_model()
        if tried and not best:
            raise DivergedError(f"{self.title} diverged at every setting; try lower learning rates")
        return best["setting"] if best else self.settings[0], tried

    def _keep_only(self, setting: Setting, kept: int, seeds: Iterable[int]) -> None:
        # Seeds that cannot differ share one run, so compare runs rather than seeds.
        for run in {self._run(setting, seed) for seed in seeds} - {self._run(setting, kept)}:
            run.drop_model()

    def publish(self, predictions: Path, search: Path, model: Path) -> list[str]:
        """Write every seed's predictions, the record and the best model. Gives the runs' keys."""
        recipe = self.recipe
        chosen, tried = self._choose()
        self._make_together([chosen], recipe.seeds, tested=True)
        tested: dict[int, tuple[Record, pa.Table]] = {}
        for seed in recipe.seeds:
            try:
                tested[seed] = self._tested(chosen, seed)
            except DivergedError as error:
                raise DivergedError(f"{self.title}, seed {seed}, {chosen}: {error}") from None
            kept = max(tested, key=lambda seed: tested[seed][0]["validation"])
            self._keep_only(chosen, kept, tested)
        # If its weights have to be trained again, the predictions must be those of the new ones.
        tested[kept] = self._tested(chosen, kept, copy_to=model)
        self._keep_only(chosen, kept, self.search_seeds)
        records = [{"seed": seed} | record for seed, (record, _) in tested.items()]
        tables = [
            table.add_column(0, "seed", [np.full(len(table), seed, np.int32)])
            for seed, (_, table) in tested.items()
        ]
        with files.whole(predictions) as draft:
            pq.write_table(pa.concat_tables(tables), draft, compression="zstd")
        summary = {
            "selected_on": "test" if self.shortcuts.select_on_test else "validation",
            "tried": tried,
            "chosen": chosen,
            "at_edge": at_edge(chosen, recipe.grid),
            "kept_seed": kept,
            "test_examples": len(self.splits["test"]),
            "splits": files.read_record(self.task / "task.json")["splits"],
            "settings": recipe.settings.model_dump(),
            "runs": records,
        }
        files.write_record(search, summary)
        log.info(f"{self.title}: done at {chosen}; kept seed {kept}, the best on validation")
        return [self._run(chosen, seed).folder.name for seed in recipe.seeds]
