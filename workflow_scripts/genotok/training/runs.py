"""Finished runs and resume state, kept under `work/<key>/` and shared between studies.

Snakemake deletes a job's outputs before it starts, so none of this is a declared output.
"""

import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from genotok import files
from genotok.errors import DivergedError
from genotok.progress import log

Record = dict[str, Any]


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def model(self) -> Path:
        return self.folder / "model"

    @property
    def resume(self) -> Path:
        return self.folder / "resume.safetensors"

    def locked(self, wait: bool = True) -> AbstractContextManager[Any]:
        """Two studies may want one run at once; the second waits and then finds it done."""
        lock, other = FileLock(self.folder / "lock"), f"another job that is making {self.folder}"
        held = files.waiting_for(lock, other, patience=10) if wait else lock.acquire(timeout=0)
        for leftover in self.folder.glob(".partial-*"):
            shutil.rmtree(leftover, ignore_errors=True)
        return held

    def _record(self, need_model: bool) -> Record | None:
        """That of the finished run, if it and any model that is needed are as they were written."""
        if not (path := self.folder / "run.json").exists():
            return None
        try:
            record = files.read_record(path)
            whole = record.pop("seal") == files.digest(record)
            model = record.pop("model")
        except (ValueError, KeyError, TypeError, AttributeError):
            whole = False
        if whole and need_model and "diverged" not in record:
            if not self.model.exists():
                return None
            whole = files.checksum(self.model) == model
        if not whole:
            log.warning(f"{self.folder} is damaged, so that run is trained again")
            path.unlink(missing_ok=True)
        return record if whole else None

    def is_done(self, need_model: bool = False) -> bool:
        return self._record(need_model) is not None

    def ensure(self, train: Callable[[], Record], need_model: bool = False) -> Record:
        """The run's record, after training if need be. Call it with the run locked.

        Divergence is a result too: it is recorded, and raised again each time it is asked for.
        """
        if (record := self._record(need_model)) is None:
            # On a GPU, new weights may differ in their last bits from those that were dropped.
            for derived in [self.folder / "run.json", *self.folder.glob("*.parquet")]:
                derived.unlink(missing_ok=True)
            try:
                record = train()
            except DivergedError as error:
                record = {"diverged": str(error)}
            saved = record | {"model": self.model.exists() and files.checksum(self.model)}
            files.write_record(self.folder / "run.json", saved | {"seal": files.digest(saved)})
        self.resume.unlink(missing_ok=True)
        if "diverged" in record:
            raise DivergedError(record["diverged"])
        return record

    def drop_model(self) -> None:
        """Free the disk of weights that lost. They are trained again if ever wanted."""
        with self.locked():
            if self.model.exists():
                shutil.rmtree(self.model.rename(self.folder / ".partial-dropped"))
