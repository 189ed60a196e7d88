# genotok: which tokenizer makes the better DNA language model, and on which tasks?

from snakemake.utils import min_version

min_version("9.27")


# Lays the user's config over config.yaml, checks it, and lists the study's jobs.
include: "rules/common.smk"


# From an archive nothing can be downloaded or trained, since those rules do not exist.
if not PLAN.config.from_archive:

    include: "rules/download.smk"
    include: "rules/prepare.smk"
    include: "rules/train.smk"
    include: "rules/cite.smk"


include: "rules/analyse.smk"
include: "rules/targets.smk"


report: "rules/captions/study.rst"


rule all:
    """Everything in the study."""
    default_target: True
    input:
        EVERYTHING,
