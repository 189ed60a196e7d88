"""A study's record, gathered from what its jobs left behind rather than from this machine."""

from pathlib import Path
from typing import Any

from genotok import __version__, files
from genotok.jobs.citation.methods import methods
from genotok.jobs.specs import RecordJob
from genotok.stats.results import Results


def _place(record: dict[str, Any], what: str, ran: dict[str, Any], *keys: str) -> dict[str, int]:
    """Jobs share a few kinds of software and hardware, which are listed once."""
    if (facts := {key: ran[key] for key in keys}) not in record[what]:
        record[what].append(facts)
    return {what: record[what].index(facts)}


def write_record(
    job: RecordJob, results: list[Results], jobs: list[Path], out: Path, config: Path, text: Path
) -> None:
    """`jobs` are the provenance files of all the others."""
    record: dict[str, Any] = {
        "study": job.study,
        "protocol": job.experiments[0].protocol,
        "genotok": {"version": __version__, "commit": job.commit, "modified": job.modified},
    } | {"inputs": {}, "downloads": {}, "software": [], "hardware": [], "jobs": {}}
    specs = {}
    for ran in map(files.read_record, sorted(jobs)):
        specs[name := ran["settings"]["name"]] = ran["settings"]
        record["inputs"] |= ran["inputs"]
        record["downloads"] |= ran.get("downloads", {})
        record["jobs"][name] = {
            "versions": specs[name]["versions"],
            **_place(record, "software", ran, "python", "packages"),
            **_place(record, "hardware", ran, "cpu", "gpus"),
            **{key: ran[key] for key in ("threads", "seconds")},
        }
    files.write_text(config, job.config)
    files.write_text(text, methods(results, specs, record))
    files.write_record(out, record)
