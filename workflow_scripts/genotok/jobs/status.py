"""How far a study has got and what will be trained again, by Snakemake's graph and the logs."""

import fcntl
import textwrap
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from genotok.errors import InputError
from genotok.files import read_record
from genotok.jobs import FINAL, PASSING
from genotok.jobs.citation.rebuild import differences
from genotok.jobs.costs import Costs
from genotok.jobs.plan import Plan
from genotok.progress import duration

STATES = ("done", "running", "failed", "left")
MOST_LISTED = 12
Due = Mapping[str, Sequence[str]]  # the jobs that Snakemake will run, each with those it waits for


def _lines(log: Path) -> list[str]:
    """A live run may delete it at any moment."""
    try:
        return log.read_text(encoding="utf-8", errors="replace").strip().splitlines()[1:]
    except FileNotFoundError:
        return []


def last_words(log: Path) -> str:
    return (_lines(log) or ["no message"])[-1]


def retries_worth(log: Path, allowed: int) -> int:
    """All for a job that was stopped or killed, two for a crash, none for a fault in its input."""
    lines = _lines(log)
    if any(line.startswith(FINAL) for line in lines):
        return 0
    crashed = any(line.startswith((PASSING, "Traceback")) for line in lines)
    return min(allowed, 2) if crashed else allowed


def provenance(plan: Plan, job: str) -> dict[str, Any] | None:
    try:
        return read_record(plan.layout.provenance(job))
    except InputError:
        return None


def seconds_taken(plan: Plan, jobs: Sequence[str]) -> float:
    return sum((provenance(plan, job) or {}).get("seconds", 0) for job in jobs)


def state(plan: Plan, job: str, due: Due, changed: set[str]) -> str:
    """A job holds a lock on its log. A failure under other settings says nothing of these."""
    try:
        with (log := plan.layout.log(job)).open("rb") as handle:
            fcntl.flock(handle, fcntl.LOCK_SH | fcntl.LOCK_NB)
        since = log.stat().st_mtime - plan.layout.settings(job).stat().st_mtime
        tried = job not in changed and since >= 0
    except BlockingIOError:
        return "running"
    except OSError:
        tried = False
    return "done" if job not in due else "failed" if tried and not provenance(plan, job) else "left"


def _own_change(plan: Plan, job: str) -> str | None:
    """How a job's settings differ from those that it finished with. More seeds redo nothing."""
    if not (ran := provenance(plan, job)):
        return None
    if "versions" not in ran.get("settings", {}):
        return "it was made by genotok 0.1.0, whose runs cannot be used again"
    spec = plan.jobs[job]
    now = spec.model_dump(mode="json", exclude={"seeds", "backbones", "plugins", "name"})
    for key, old, new in differences(ran["settings"], now):
        if key.startswith("sources."):
            if [source["checksum"] for source in old] != [source["checksum"] for source in new]:
                return f"{', '.join(source['path'] for source in new)} has changed"
            continue
        if key.rpartition(".")[2] in spec.sources and spec.step not in ("pretrain", "finetune"):
            continue  # the file has only moved, and no run's key holds its path
        if key == "versions.files":
            return "a file that its plug-in reads has changed"
        if key.startswith("versions."):
            return f"its {key.removeprefix('versions.')}'s code has changed"
        return f"{key.removeprefix('settings.')} changed from {old} to {new}"
    return None


def retraining(plan: Plan, due: Due) -> str:
    """Which finished training will be done again, why, and at what cost; or nothing."""

    @cache
    def cause(job: str) -> str | None:
        earlier = (each for each in due[job] if each in due and each != "check" and cause(each))
        if (own := _own_change(plan, job)) or not (before := next(earlier, None)):
            return own
        why = str(cause(before))
        return why if why.startswith("in ") else f"in {before}, {why}"

    by_cause: dict[str, list[str]] = {}
    for job in due:
        if job.startswith(("pretrain/", "finetune/")) and (ran := provenance(plan, job)):
            lost = not all(Path(plan.config.work, key).exists() for key in ran.get("runs", []))
            if why := cause(job) or (lost and f"its runs are no longer in {plan.config.work}"):
                by_cause.setdefault(why, []).append(job)
    if not (jobs := [job for each in by_cause.values() for job in each]):
        return ""
    costs, lines = Costs(plan), []
    hours = sum(costs.of(job).gpu_hours for job in jobs)
    seconds = seconds_taken(plan, jobs)
    for why, each in list(by_cause.items())[:MOST_LISTED]:
        more = f" and {len(each) - MOST_LISTED} more" * (len(each) > MOST_LISTED)
        lines.append(f"- Since {why}: {', '.join(sorted(each)[:MOST_LISTED])}{more}.")
    heading = (
        f"Finished training will be redone in {len(jobs)} of the jobs. They took "
        f"{duration(seconds)}, and are estimated at {hours:,.1f} GPU-hours, less any runs that "
        f"{plan.config.work} holds."
    )
    wrapper = textwrap.TextWrapper(96, subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, (heading, *lines)))
