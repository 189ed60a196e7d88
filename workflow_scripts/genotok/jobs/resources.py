"""What a job asks for: threads, memory and time, from its size.

Snakemake asks again just before it starts a job, when the sizes of its inputs are known exactly.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from genotok.jobs import specs
from genotok.jobs.costs import Costs
from genotok.jobs.plan import Plan
from genotok.settings.paths import files_in

SMALL = 100_000  # parameters in the layers: up to here, jobs side by side beat threads
MOST_THREADS = 4  # for each GPU
MARGIN = 3  # on the estimate of GPU time, which no measurement backs
BASE_MB, CUDA_MB, BASE_MINUTES = 1500, 2500, 30
MB = 1e6

_costs = cache(Costs)


@dataclass(frozen=True)
class Request:
    threads: int
    memory_mb: int
    minutes: int


def _megabytes(paths: Iterable[str]) -> float:
    inside = (file for path in paths for file in files_in(Path(path)))
    return sum(file.stat().st_size for file in inside if file.exists()) / MB


def _network(plan: Plan, job: Any, data_mb: float, gpus: int) -> Request:
    """Each device has a process, with the data and several copies of the weights."""
    costs, devices = _costs(plan), max(gpus, 1)
    layers, embedding = costs.parameters(job.model)
    process_mb = BASE_MB + data_mb + 32 * (layers + embedding) / MB
    return Request(
        threads=devices * (1 if layers <= SMALL else MOST_THREADS),
        memory_mb=round(devices * process_mb + gpus * CUDA_MB),
        minutes=BASE_MINUTES + round(MARGIN * 60 * costs.of(job.name).gpu_hours / devices),
    )


def _first_request(plan: Plan, name: str, inputs: Sequence[str], gpus: int) -> Request:
    job, genomes = plan.jobs[name], f"{plan.layout.genome('any').parent}/"
    genome_mb = _megabytes(path for path in inputs if path.startswith(genomes))
    if isinstance(job, specs.PretrainJob):
        batch = job.settings.batch_size * job.settings.window
        return _network(plan, job, genome_mb + 100 * batch / MB, gpus)
    if isinstance(job, specs.FinetuneJob):
        megabases = _costs(plan).task(job.task).bases / MB
        if job.tokenizer:
            network = _network(plan, job, 40 * megabases, gpus)
            declared = plan.catalogue.model(job.model).architecture.declaration
            beside = declared.cpu_minutes_per_megabase * megabases * len(job.seeds)
            return replace(network, minutes=network.minutes + round(beside))
        held_mb, minutes = genome_mb + 120 * megabases, 10 * megabases  # a baseline
    else:
        # The rest hold a few copies of what they read; tables swell when they are unpacked.
        other_mb = _megabytes(path for path in inputs if not path.startswith(genomes))
        if isinstance(job, specs.GenomeJob | specs.TokenizerJob | specs.AdoptJob):
            held_mb = 4 * (genome_mb + other_mb)
            if isinstance(job, specs.TokenizerJob):  # BPE keeps a count for every pair of tokens
                held_mb += 4 * (job.options.get("vocab_size") or 0) ** 2 / MB
        else:
            held_mb = genome_mb + 20 * other_mb
        minutes = (genome_mb + other_mb) / 50
        if isinstance(job, specs.TaskJob):  # the search for copies indexes every row
            megabases = _costs(plan).task(job.subject).bases / MB
            held_mb, minutes = held_mb + 50 * megabases, minutes + megabases / 4
    return Request(1, BASE_MB + round(held_mb), BASE_MINUTES + round(minutes))


def request(plan: Plan, job: str, inputs: Sequence[str], gpus: int, attempt: int) -> Request:
    """Each retry asks for the first memory and time once more."""
    first = _first_request(plan, job, inputs, gpus)
    return Request(first.threads, first.memory_mb * attempt, first.minutes * attempt)
