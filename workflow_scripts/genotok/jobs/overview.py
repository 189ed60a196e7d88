"""The `plan` target: what a study will cost, and how far it has got."""

import textwrap
from collections import Counter

from genotok.jobs import costs, status
from genotok.jobs.plan import Plan
from genotok.jobs.status import MOST_LISTED
from genotok.progress import duration


def size(count: float) -> str:
    for unit, factor in {"TB": 1e12, "GB": 1e9, "MB": 1e6}.items():
        if count >= factor:
            return f"{count / factor:.{count < 10 * factor:d}f} {unit}"
    return "under 1 MB"


def _hours(hours: float) -> str:
    return "-" if not hours else "<0.1" if hours < 0.1 else f"{hours:,.{hours < 10:d}f}"


def _table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([r[0].ljust(widths[0]), *map(str.rjust, r[1:], widths[1:])]) for r in rows]


def _stages(
    plan: Plan, stages: dict[str, list[str]], states: dict[str, str], cost: dict[str, costs.Cost]
) -> list[str]:
    rows = [["stage", "jobs", *status.STATES, "GPU-hours", "of which left", "disk", "time taken"]]
    jobs_of = {stage: [j for j in states if plan.jobs[j].step in stages[stage]] for stage in stages}
    for stage, jobs in (jobs_of | {"total": list(states)}).items():
        counts, left = Counter(map(states.get, jobs)), [j for j in jobs if states[j] != "done"]
        disk = sum(cost[job].disk for job in jobs)
        taken = status.seconds_taken(plan, [job for job in jobs if states[job] == "done"])
        row = [
            *map(str, [stage, len(jobs), *(counts[state] for state in status.STATES)]),
            *(_hours(sum(cost[job].gpu_hours for job in some)) for some in (jobs, left)),
            size(disk) if disk else "-",
            duration(taken) if taken else "-",
        ]
        rows += [row] * bool(jobs)
    return _table(rows)


def _by_model(cost: dict[str, costs.Cost]) -> list[str]:
    hours: dict[str, Counter[str]] = {}
    for job, each in cost.items():
        if each.gpu_hours:
            step, model, *_ = job.split("/")
            hours.setdefault(model, Counter())[step] += each.gpu_hours  # type: ignore[assignment]
    steps = ["pretrain", "finetune"]
    rows = [[model, *(_hours(each[step]) for step in steps)] for model, each in hours.items()]
    return [*_table([["GPU-hours", *steps], *rows]), ""] if rows else []


def _downloads(plan: Plan, estimate: costs.Costs) -> list[str]:
    if not (wanted := [plan.paths.folder / path for path in plan.subjects("download")]):
        return ["Downloads: none."]
    absent = [file for file in wanted if not file.exists()]
    groups: dict[str, list[float]] = {}
    for file in absent:
        group = file.relative_to(plan.paths.folder).parts[0]
        groups.setdefault(group, []).append(estimate.size(file))
    rows = [[f"  {name}", str(len(sizes)), size(sum(sizes))] for name, sizes in groups.items()]
    total = f", about {size(sum(map(sum, groups.values())))}" if absent else ""
    left = f"{len(absent)} of {len(wanted)} files left{total}"
    return [f"Downloads into {plan.paths.folder}: {left}.", *_table(rows)]


def _unfinished(plan: Plan, states: dict[str, str]) -> list[str]:
    lines = []
    for state, heading in {"running": "Running:", "failed": "Failed or stopped:"}.items():
        jobs = [job for job in states if states[job] == state]
        lines += ["", heading] * bool(jobs)
        for job, log in ((job, plan.layout.log(job)) for job in jobs[:MOST_LISTED]):
            lines += [f"  {job} ({log})", f"    {status.last_words(log)}"]
        lines += [f"  and {len(jobs) - MOST_LISTED} more"] * (len(jobs) > MOST_LISTED)
    return lines


def overview(plan: Plan, stages: dict[str, list[str]], due: status.Due, changed: set[str]) -> str:
    """`stages` gives the steps of each. Downloads are counted apart."""
    every = {job: status.state(plan, job, due, changed) for job in plan.jobs}
    steps = {step for each in stages.values() for step in each}
    states = {job: every[job] for job in every if plan.jobs[job].step in steps}
    estimate = costs.Costs(plan)
    cost = {job: estimate.of(job) for job in states}
    basis = (
        f"GPU-hours and disk are estimates, not measurements: {costs.FLOPS_PER_PARAMETER} FLOPs a "
        f"parameter a token at an assumed {plan.config.assumed_tflops:g} TFLOP/s (assumed_tflops), "
        f"and at least {costs.SHORTEST_STEP * 1000:g} ms a step. They leave out attention, "
        "testing and queueing, and count runs that the work folder already holds. Time taken "
        "is measured, over finished jobs."
    )
    if unmeasured := ", ".join(estimate.unmeasured):
        basis += f" Until they are made, these are priced as characters: {unmeasured}."
    whence = ", from its archive" * plan.config.from_archive
    lines = [f"Study {plan.config.study.name}, in {plan.layout.root}{whence}"]
    for each in plan.experiments:
        sizes = (f"{key} {len(getattr(each, key))}" for key in ("models", "tasks", "seeds"))
        lines.append(f"  {each.name}: {', '.join(sizes)}, protocol {each.protocol}")
    lines += ["", *_stages(plan, stages, states, cost), "", *_by_model(cost)]
    lines += [*_downloads(plan, estimate), "", textwrap.fill(basis, 96)]
    if redone := status.retraining(plan, due):
        lines += ["", redone]
    return "\n".join(lines + _unfinished(plan, every))
