"""What is left of a plan under `from_archive`, once the archive is known to be that study's.

No rule that prepares or trains is defined then, so a missing file cannot start one.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from genotok.errors import InputError
from genotok.files import read_json, read_record
from genotok.jobs.layout import Layout
from genotok.jobs.plan import Plan
from genotok.jobs.specs import DerivedJob, Job, OutputJob
from genotok.settings.layers import leaves
from genotok.settings.outputs import RESULTS

# A reader may ask for fewer seeds or tasks, and has neither the study's files nor its code.
_CIRCUMSTANCES = {*Job.model_fields, "seeds", "tasks", "genomes", "backbones", "precision"}


def differences(old: dict[str, Any], new: dict[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    """Each setting that both have and that differs, with its two values."""
    before = dict(leaves(old))
    for keys, value in leaves(new):
        if before.get(keys, value) != value:
            yield ".".join(map(str, keys)), before[keys], value


def _check_settings(job: Job, layout: Layout) -> None:
    """Or a table would describe one study and show the numbers of another."""
    path, wanted = layout.provenance(job.name), job.model_dump(mode="json", exclude=_CIRCUMSTANCES)
    found = read_record(path).get("settings") or read_json(layout.settings(job.name))  # as in 0.1.0
    faults = [
        f"{key} is {old!r} in the archive but {new!r} in the config"
        for key, old, new in differences(found, wanted)
        # The first release let `steps` stand against a later `epochs`.
        if key.rpartition(".")[2] not in job.sources and (key, new) != ("settings.steps", None)
    ]
    if absent := set(getattr(job, "seeds", [])) - set(found.get("seeds", [])):
        faults.append(f"the archive has no seed {min(absent)}")
    if faults:
        raise InputError(f"{faults[0]}; use the archive's own config.yaml", path)


def heavy_inputs(plan: Plan, name: str) -> list[Path]:
    """What a figure or table reads that an archive holds for its sake alone."""
    links = map(plan.layout.download, plan.jobs[name].downloads)
    return [*links, *(p for r in RESULTS for p in plan.read_by(name, r) if plan.layout.is_heavy(p))]


def keep_to_archive(plan: Plan) -> None:
    """Drop the jobs that cannot run, and keep the outputs that read something left out."""
    layout = plan.layout
    derived = {n: job for n, job in plan.jobs.items() if isinstance(job, DerivedJob)}
    archived = {n: j for n, j in plan.jobs.items() if n not in derived and j.step != "download"}
    shown = [name for name, job in derived.items() if isinstance(job, OutputJob)]
    plan.kept = [name for name in shown if not all(map(Path.exists, heavy_inputs(plan, name)))]
    made = [p for n in (*archived, *plan.kept) for p in layout.outputs(n) if not layout.is_heavy(p)]
    needed = *made, *map(layout.provenance, archived), layout.record
    if missing := [path for path in needed if not path.exists()]:
        others = f", as are {len(missing) - 1} other files" if missing[1:] else ""
        raise InputError(
            f"missing from the archive{others}. Unpack the study's archive in the results folder; "
            "under 'from_archive' nothing is downloaded or trained",
            missing[0],
        )
    ours, made_under = plan.catalogue.protocol.name, read_record(layout.record)["protocol"]
    if made_under != ours:
        cause = f"protocol is {made_under!r} in the archive but {ours!r} in the config"
        raise InputError(cause, layout.record)
    for job in archived.values():
        _check_settings(job, layout)
    plan.jobs = {name: job for name, job in derived.items() if name not in plan.kept}
