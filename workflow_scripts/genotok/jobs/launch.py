"""One launch of Snakemake: all that reaches past its public interface, hence its upper bound."""

import json
import os
import shlex
import sys
import time
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

from snakemake.jobs import Job
from snakemake.utils import available_cpu_count

from genotok import files, progress
from genotok.errors import InputError, unknown
from genotok.jobs import ONLY_LOOKING, gpus, specs, status
from genotok.jobs.citation.rebuild import keep_to_archive
from genotok.jobs.overview import overview
from genotok.jobs.plan import Plan
from genotok.jobs.results_folder import ResultsFolder
from genotok.settings.layers import ConfigFile, merged, read_config
from genotok.settings.paths import STATE

SETTLED = "GENOTOK_SETTLED_CONFIG"
ENVIRONMENT = "GENOTOK_ENVIRONMENT"


class Launch:
    def __init__(self, workflow: Any, config: dict[str, Any]):
        self.workflow, self.started, self.stages = workflow, time.time(), None
        self.is_main = bool(workflow.is_main_process)  # a cluster's job reads the Snakefile again
        self.is_whole = Path(workflow.main_snakefile).resolve() == files.WORKFLOW / "Snakefile"
        self.on_cluster = not self.is_main or workflow.resource_settings.nodes is not None
        if workflow.modifier.path_modifier.replace_prefix("results/a") != "results/a":
            raise InputError("a module's 'prefix' would hide its files; set 'results' and 'work'")
        self.plan = plan = self._planned(config)
        if plan.config.from_archive:
            keep_to_archive(plan)
        if self.on_cluster:
            self._add_device_check()
        else:
            self._fit_to_machine()
        if self.is_main:
            progress.show(only_warnings=True)
            self._spare_hopeless_jobs()

    def _planned(self, config: dict[str, Any]) -> Plan:
        """From the user's files one by one, since Snakemake's merge of them loses their order.

        A cluster's jobs get the config as it was at launch, so that editing a file cannot change a
        study under way. A module's config is in its parent's Snakefile.
        """
        given = self.workflow.config_settings
        if config != given.overwrite_config:
            return Plan([ConfigFile(config, "config")])
        if not self.is_main and SETTLED in os.environ:
            return Plan([ConfigFile(files.read_json(Path(os.environ[SETTLED])), "config")])
        read = [*map(read_config, given.configfiles), ConfigFile(dict(given.config), "--config")]
        explained = reduce(merged, (file.values for file in read)) == config
        plan = Plan(read if explained else [ConfigFile(config, "config")])
        if self.is_main and self.on_cluster:
            text = json.dumps(plan.study.layers.in_one_file())
            files.write_text(path := STATE.absolute() / f"config-{files.digest(text)}.json", text)
            os.environ[SETTLED] = str(path)
        return plan

    def _fit_to_machine(self) -> None:
        """All its cores and GPUs, unless told otherwise. A profile would override the user."""
        workflow = self.workflow
        if workflow.resource_settings.cores is None:
            workflow.resource_settings.cores = available_cpu_count()
            workflow.register_resource("_cores", workflow.resource_settings.cores)
        if "gpu" not in workflow.global_resources and (names := gpus.visible()):
            workflow.register_resource("gpu", len(names))

    def _add_device_check(self) -> None:
        """It goes where fine-tuning goes, unless the profile names a place for it."""
        self.plan.jobs["check"] = specs.Job(name="check")
        asked = self.workflow.resource_settings._parsed_overwrite_resources
        ours, like = map(self.workflow.modifier.modify_rulename, ["check_device", "finetune_model"])
        if like in asked:
            asked.setdefault(ours, asked[like])

    def _spare_hopeless_jobs(self) -> None:
        """Snakemake has only one number of retries for a rule, whatever the failure."""
        usual = Job.restart_times.fget

        def retries(job: Any) -> int:
            name, allowed = self._name(job), usual(job)
            return status.retries_worth(self.plan.layout.log(name), allowed) if name else allowed

        Job.restart_times = property(retries)

    @cached_property
    def training_environment(self) -> str:
        """The conda environment that trains. Jobs inherit the choice, whatever their node has."""
        if not os.environ.get(ENVIRONMENT):
            os.environ[ENVIRONMENT] = "gpu" if self.on_cluster or gpus.visible() else "cpu"
        shipped = {p.stem.partition("-")[2]: p for p in files.WORKFLOW.glob("envs/train-*.yaml")}
        if (name := os.environ[ENVIRONMENT]) not in shipped:
            raise InputError(unknown(ENVIRONMENT, name, shipped))
        return str(shipped[name])

    def shell_prefix(self) -> str:
        """Defines `genotok` as the launcher's own copy, on a path that holds nothing else.

        The launcher's site-packages must not leak into a conda environment. Many arguments go
        through a pipe, which has no limit. Slurm sends SIGTERM to every process of a job, and the
        shell must outlast it, or the job would be over while training was still saving.
        """
        link = (STATE / files.digest(str(files.PACKAGE)) / "genotok").absolute()
        if not link.is_symlink():
            with files.whole(link) as draft:
                draft.symlink_to(files.PACKAGE)
        methods = [method.name for method in self.workflow.deployment_settings.deployment_method]
        python = "python -s" if "CONDA" in methods else shlex.quote(sys.executable)
        call = f"PYTHONPATH={shlex.quote(str(link.parent))} {python} -P -m genotok"
        piped = call + """ "$1" @<(printf '%s\\n' "${@:2}")"""
        either = f'if (( $# > 200 )); then {piped}; else {call} "$@"; fi'
        prefix = f"set -euo pipefail; trap : TERM; genotok() {{ {either}; }}; "
        return prefix.replace("{", "{{").replace("}", "}}")  # Snakemake formats it

    def gpus_of(self, rulename: str) -> int:
        """What a rule asks for, once the profile has had its say."""
        asked = self.workflow.get_rule(rulename).resources
        count = asked["gpu"].value if "gpu" in asked else 0
        return count if isinstance(count, int) else 1

    @cached_property
    def _folder(self) -> ResultsFolder:
        """Readied as the graph is built: only then is it known whether anything will be run."""
        try:
            folder = ResultsFolder(self.plan)
            is_real = self.workflow.executor_plugin is not None and not self.workflow.dryrun
            folder.claim() if is_real else folder.preview()
        except (InputError, OSError) as error:
            sys.exit(f"error: {error}")
        for notice in self.plan.study.layers.notices:
            progress.log.warning(notice)
        if kept := ", ".join(self.plan.kept):
            progress.log.warning(f"Kept as archived, since what they read is left out: {kept}")
        self.workflow.iocache.clear()
        return folder

    def ready(self, path: Path) -> str:
        """A file that the launch itself writes."""
        return str(self._folder.paths.get(path, path) if self.is_main else path)

    @cached_property
    def _by_log(self) -> dict[str, str]:
        return {str(self.plan.layout.log(name)): name for name in self.plan.jobs}

    def _name(self, job: Any) -> str | None:
        return self._by_log.get(str(job.log[0])) if job.log else None

    def _due(self) -> status.Due:
        dag = self.workflow.dag
        due = dag.needrun_jobs(exclude_finished=not self.workflow.dryrun)
        named = ((self._name(job), dag.dependencies[job]) for job in due)
        return {name: [*filter(None, map(self._name, before))] for name, before in named if name}

    def only_look(self, stages: Any) -> None:
        """Make this a dry run that ends with the plan, starting again as one if need be."""
        if not self.workflow.dryrun:
            # Snakemake may have changed folder by now, so what it has found is named in full.
            found = [*ONLY_LOOKING, "--directory", ".", "--snakefile", self.workflow.main_snakefile]
            given, line = self.workflow.config_settings.configfiles, sys.orig_argv[1:]
            found += ["--configfile", *given] if given else []
            end = [*line, "--"].index("--")
            os.execv(sys.executable, [sys.executable, *line[:end], *map(str, found), *line[end:]])
        self.stages = stages

    def announce_retraining(self) -> None:
        if notice := status.retraining(self.plan, self._due()):
            print(f"\n{notice}\n", file=sys.stderr, flush=True)

    def conclude(self) -> None:
        """As Snakemake exits: the plan, what failed, or the answer if it was asked for."""
        dag, layout = self.workflow.dag, self.plan.layout
        if dag is None or not self.is_main or "_folder" not in vars(self) or not any(dag.jobs):
            return
        if self.stages:
            print(overview(self.plan, self.stages, self._due(), {*self._folder.changed()}))
        elif self.workflow.dryrun:
            self.announce_retraining()
        elif self.workflow.executor_plugin is not None:
            for name in (due := self._due()):
                if (log := layout.log(name)).exists() and log.stat().st_mtime > self.started:
                    print(f"\n{name} failed ({log})\n  {status.last_words(log)}", file=sys.stderr)
            if not due and "report" in map(self._name, dag.jobs):
                print(f"\n{layout.verdict.read_text('utf-8')}\nReport: {layout.report.absolute()}")
