"""Readying a study's folder for a run: it must be ours, and hold each job's current settings."""

import os
import tempfile
from contextlib import suppress
from datetime import datetime
from itertools import filterfalse
from pathlib import Path

from filelock import FileLock, Timeout

from genotok import files
from genotok.errors import InputError
from genotok.jobs.plan import Plan
from genotok.progress import log
from genotok.settings.paths import expand

_DERIVED = ("score", "table", "figure")


class ResultsFolder:
    def __init__(self, plan: Plan):
        self.plan, self.layout = plan, plan.layout
        self._drafts = tempfile.TemporaryDirectory(prefix="genotok-")
        self.paths: dict[Path, Path] = {}  # what Snakemake is shown for each settings file
        self._texts = {n: job.model_dump_json(indent=1) + "\n" for n, job in plan.jobs.items()}
        self._check_is_ours()
        links = map(self.layout.download, plan.subjects("download"))
        self._links = [link for link in links if link.is_symlink()]
        for link in filterfalse(Path.exists, self._links):
            link.unlink()  # its file was deleted, and is fetched again if a job needs it

    def _check_is_ours(self) -> None:
        root, config = self.layout.root, self.plan.config
        saved = (path.read_bytes() for path in (root / "specs").rglob("*.json"))
        is_ours = any(text.lstrip(b"{ \n").startswith(b'"name":') for text in saved)
        advice = "set `results`, or the study's `name`, so that it has a folder to itself"
        if not is_ours and (other := next(root.glob("[!.]*"), None)):
            raise InputError(f"is not genotok's, and already holds {other.name}; {advice}", root)
        inputs = [*self.plan.paths.local, *self.plan.jobs["report"].plugins, config.work]
        for given in (expand(p, config.downloads) for p in (*inputs, config.downloads.folder)):
            if root.resolve() in (path.resolve() for path in (given, *given.parents)):
                raise InputError(f"holds {given}, which a run might replace; {advice}", root)

    def changed(self) -> list[str]:
        """The jobs whose settings file is missing or out of date."""
        saved = zip(self._texts.items(), map(self.layout.settings, self._texts), strict=True)
        return [n for (n, text), p in saved if not p.exists() or p.read_text("utf-8") != text]

    def _wants_check(self) -> bool:
        """On a cluster, until a network is trained: Snakemake would redo all that waits for it."""
        networks = (name for name, job in self.plan.jobs.items() if job.versions.get("loop"))
        trained = (path.exists() for name in networks for path in self.layout.outputs(name))
        return "check" in self.plan.jobs and not any(trained)

    def preview(self) -> None:
        """For a dry run, which must leave a live run's files alone: what has changed lies apart."""
        texts = {self.layout.settings(name): self._texts[name] for name in self.changed()}
        if not (self.layout.device_check.exists() or self._wants_check()):
            texts[self.layout.device_check] = ""
        for path, text in texts.items():
            self.paths[path] = draft = Path(self._drafts.name, path.relative_to(self.layout.root))
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_text(text, encoding="utf-8")

    def claim(self) -> None:
        """For a real run. The lock is held until the process ends, however it ends."""
        layout = self.layout
        self._lock = FileLock(layout.root / ".lock", thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise InputError("another run of the workflow is live here", layout.root) from None
        self._set_aside_leftovers(changed := self.changed())
        self._keep_given_config()
        for name in changed:
            self._keep_first_format(name)
            files.write_text(layout.settings(name), self._texts[name])
        if self._wants_check():
            layout.device_check.unlink(missing_ok=True)
        elif not layout.device_check.exists():
            layout.device_check.write_text("Not checked.\n")
        for link in self._links:
            if link.exists() and link.stat().st_ctime > link.lstat().st_mtime:
                link.unlink()  # the file has changed, so it is checked again before it is read

    def _keep_given_config(self) -> None:
        """A run writes its `config.yaml` anew, and the user may have edited that very file."""
        saved, given = self.layout.config, (Path(f.origin) for f in self.plan.study.layers.files)
        if saved.resolve() in map(Path.resolve, given) and not self.plan.config.from_archive:
            text = saved.read_text("utf-8")
            files.write_text(saved.parent / "set_aside" / f"config_{files.digest(text)}.yaml", text)

    def _keep_first_format(self, job: str) -> None:
        """In 0.1.0 only a job's settings file said what it had finished with."""
        path = self.layout.provenance(job)
        with suppress(InputError):
            if "settings" not in (ran := files.read_record(path)):
                settings, times = files.read_json(self.layout.settings(job)), path.stat()
                files.write_record(path, ran | {"settings": settings})
                os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))

    def _set_aside_leftovers(self, changed: list[str]) -> None:
        """The outputs of jobs that the study no longer has, and an archive of its earlier self."""
        layout, from_archive = self.layout, self.plan.config.from_archive
        specs = layout.settings("any").parent
        saved = (path.relative_to(specs).as_posix() for path in specs.rglob("[!.]*.json"))
        names = {name.removesuffix(".json").removesuffix(".ran") for name in saved}
        gone = names - {*self.plan.jobs, *self.plan.kept, "check"}
        if from_archive:
            gone = {name for name in gone if name.partition("/")[0] in _DERIVED}
        elif changed:
            gone.add("archive")
        current = {path for name in self.plan.jobs.keys() - gone for path in layout.outputs(name)}
        own = layout.settings, layout.provenance, layout.log, layout.benchmark
        paths = {path for name in gone for path in layout.outputs(name)}
        paths |= {place(name) for name in gone - {"archive"} for place in own}
        aside = layout.root / "set_aside" / datetime.now().strftime("%Y-%m-%d_%H%M%S.%f")
        if moved := [path for path in sorted(paths - current) if os.path.lexists(path)]:
            log.warning(f"Moved {len(moved)} files that no longer belong to this study to {aside}")
        for path in moved:
            (aside / path.parent.relative_to(layout.root)).mkdir(parents=True, exist_ok=True)
            path.rename(aside / path.relative_to(layout.root))
