# The study, and the functions through which rules ask about one of its jobs.
#
# A job is named by its step and its wildcards, such as finetune/mamba_char/donors. Its settings
# are a file, an input like any other, which is rewritten only when they change.

import atexit
import re
import sys
from pathlib import Path

# A checkout runs its own package, installed or not.
SOURCE = Path(str(workflow.current_basedir)).parent / "workflow_scripts"
if SOURCE.is_dir():
    sys.path.insert(0, str(SOURCE))

from genotok.errors import InputError
from genotok.files import read_record
from genotok.jobs import resources as job_resources
from genotok.jobs.citation.rebuild import heavy_inputs
from genotok.jobs.launch import Launch
from genotok.settings.outputs import RESULTS, all_outputs

try:
    LAUNCH = Launch(workflow, config)
    TRAINING_ENVIRONMENT = LAUNCH.training_environment
except InputError as error:
    sys.exit(f"error: {error}")
PLAN = LAUNCH.plan
LAYOUT = PLAN.layout
BASELINES = [model for model in PLAN.models if PLAN.catalogue.model(model).is_baseline]
STAGES = {
    "genomes": ["genome"],
    "tasks": ["task"],
    "audit": ["audit"],
    "tokenize": ["tokenizer"],
    "pretrain": ["pretrain", "adopt"],
    "finetune": ["finetune"],
    "metrics": ["score", "metrics"],
    "tables": ["table"],
    "figures": ["figure"],
    "report": ["report", "record"],
}

shell.prefix(LAUNCH.shell_prefix())
atexit.register(LAUNCH.conclude)


onstart:
    LAUNCH.announce_retraining()


def one_of(names):
    """A wildcard's constraint."""
    return "|".join(map(re.escape, names)) or "(?!)"


def subjects_of(step):
    return one_of(PLAN.subjects(step))


def outputs_of(*steps):
    return [f for name, job in PLAN.jobs.items() if job.step in steps for f in LAYOUT.outputs(name)]


EVERYTHING = outputs_of("metrics", "table", "figure", "report", "record")


# Inputs. Each function takes a job's name, with wildcards, and gives an input function.


def asking(job, question):
    return lambda wildcards: question(PLAN.jobs[job.format(**wildcards)])


def settings_of(job):
    return asking(job, lambda spec: LAUNCH.ready(LAYOUT.settings(spec.name)))


def sources_of(job, *settings):
    """What it reads from outside the study. The checksum of a user's file is in the job's settings,
    so a new time alone is no reason to rerun, unless another workflow's rule may make that file."""
    own = ancient if LAUNCH.is_whole else str

    def paths(spec):
        sources = [source for key in settings or spec.sources for source in spec.sources[key]]
        return [p if s.downloads else own(p) for s in sources for p in PLAN.inputs_of(s)]

    return asking(job, paths)


def genome_of(job):
    return asking(job, lambda spec: [LAYOUT.genome(spec.genome)] if spec.genome else [])


def tokenizer_of(job):
    """A backbone holds its own."""
    has_own = lambda spec: getattr(spec, "backbones", None)
    return asking(job, lambda spec: [] if has_own(spec) else LAYOUT.tokenizer(spec.tokenizer))


def backbones_of(job):
    return asking(job, lambda spec: [*map(LAYOUT.pretrained, spec.backbones.values())])


def first_pretraining_of(job):
    """A repeat takes its learning rate from that."""
    return asking(job, lambda spec: [LAYOUT.pretraining(spec.model)] if spec.repeat else [])


def predictions_of(job):
    return asking(job, lambda spec: [LAYOUT.predictions(spec.model, task) for task in spec.tasks])


def read_by(job, result):
    """The results of one kind that a figure, a table or the report reads: see outputs.yaml."""
    return asking(job, lambda spec: PLAN.read_by(spec.name, result))


def device_check(wildcards):
    """Training waits for it only while it is missing, which is on a cluster, at first."""
    return ancient(LAUNCH.ready(LAYOUT.device_check))


def shown(step=None):
    """The names of the report's figures or tables, or of both, in its order."""
    jobs = (Path(job).parts for own in PLAN.jobs["report"].outputs.values() for job in own)
    return [name for its_step, name in jobs if step in (None, its_step)]


def cited():
    """The jobs that the record tells of."""
    return [name for name in PLAN.jobs if name not in ("check", "record", "archive")]


def always_archived(wildcards):
    jobs = [name for name in cited() if PLAN.jobs[name].step != "download"]
    light = [
        f for name in [*jobs, "record"] for f in LAYOUT.outputs(name) if not LAYOUT.is_heavy(f)
    ]
    return [*light, *map(LAYOUT.provenance, jobs), *map(LAUNCH.ready, map(LAYOUT.settings, jobs))]


def read_by_outputs(wildcards):
    jobs = [name for name, job in PLAN.jobs.items() if job.step in ("figure", "table")]
    return list(dict.fromkeys(path for name in jobs for path in heavy_inputs(PLAN, name)))


# Parameters and resources.


def at_this_site(value):
    """A param that takes `resources` is never a reason to rerun."""
    return lambda wildcards, resources: value


def saved_caption(wildcards, output):
    """For `snakemake --report`."""
    if not Path(output.caption).exists():
        return ""
    saved = read_record(Path(output.caption))
    return re.sub(r"([\\*_`|])", r"\\\1", f"{saved['title']}. {saved['caption']}")


def request_of(job, part):
    """From the sizes of its network and inputs, and the GPUs that the profile allows its rule."""

    def amount(wildcards, input, attempt, rulename):
        name, gpus = job.format(**wildcards), LAUNCH.gpus_of(rulename)
        return getattr(job_resources.request(PLAN, name, input, gpus, attempt), part)

    return amount


def threads_of(job):
    return request_of(job, "threads")


def memory_of(job):
    return request_of(job, "memory_mb")


def minutes_of(job):
    return request_of(job, "minutes")


# Targets.


def planned(wildcards):
    LAUNCH.only_look(STAGES)
    return EVERYTHING


def archive_file(wildcards):
    if PLAN.config.from_archive:
        sys.exit("error: an archive is packed where the study was run, without 'from_archive'")
    return LAYOUT.archive


def shown_as(name):
    """A figure's or a table's files, planned or kept from an archive; or why the study has none."""

    def files(wildcards):
        if name not in shown():
            sys.exit(f"error: this study has no {name}: see its 'outputs', 'models' and 'compare'")
        return LAYOUT.outputs(f"{all_outputs()[name].step}/{name}")

    return files
