# In: tokenizers, genomes or published weights, and tasks. Out: backbones, and for each model and
# task every seed's predictions, the search and the best model. Single runs are kept in work/, which
# is no output, so that a job which is run again finds them there.


if LAUNCH.on_cluster:

    rule check_device:
        """Train every architecture for a few steps on a GPU node, before any job that matters."""
        input:
            settings=ancient(settings_of("check")),
        output:
            check=LAYOUT.device_check,
        log:
            LAYOUT.log("check"),
        conda:
            TRAINING_ENVIRONMENT
        threads: 1
        resources:
            gpu=1,
            mem_mb=8000,
            runtime=20,
        message:
            "check"
        shell:
            "genotok check-device {input.settings:q}"
            " --out-check {output.check:q}"
            " --threads {threads} --gpus {resources.gpu} --log {log:q}"


rule pretrain_model:
    """Sweep the learning rate briefly, then pretrain at the best."""
    input:
        settings=settings_of("pretrain/{model}"),
        tokenizer=tokenizer_of("pretrain/{model}"),
        genome=genome_of("pretrain/{model}"),
        first=first_pretraining_of("pretrain/{model}"),
        files=sources_of("pretrain/{model}"),
        checked=device_check,
    output:
        backbone=directory(LAYOUT.pretrained("{model}")),
        record=LAYOUT.pretraining("{model}"),
        provenance=LAYOUT.provenance("pretrain/{model}"),
    log:
        LAYOUT.log("pretrain/{model}"),
    benchmark:
        LAYOUT.benchmark("pretrain/{model}")
    wildcard_constraints:
        model=subjects_of("pretrain"),
    conda:
        TRAINING_ENVIRONMENT
    threads: threads_of("pretrain/{model}")
    resources:
        gpu=1,
        mem_mb=memory_of("pretrain/{model}"),
        runtime=minutes_of("pretrain/{model}"),
    params:
        work=at_this_site(PLAN.config.work),
    message:
        "pretrain/{wildcards.model}"
    shell:
        "genotok pretrain {input.settings:q} --tokenizer {input.tokenizer:q}"
        " --genome {input.genome:q} --first {input.first:q} --files {input.files:q}"
        " --out-backbone {output.backbone:q} --out-record {output.record:q}"
        " --out-provenance {output.provenance:q}"
        " --work {params.work:q} --threads {threads} --gpus {resources.gpu} --log {log:q}"


rule adopt_weights:
    """Load published weights, strictly, into our own class."""
    input:
        settings=settings_of("adopt/{model}"),
        weights=sources_of("adopt/{model}"),
        tokenizer=tokenizer_of("adopt/{model}"),
    output:
        backbone=directory(LAYOUT.pretrained("{model}")),
        record=LAYOUT.pretraining("{model}"),
        provenance=LAYOUT.provenance("adopt/{model}"),
    log:
        LAYOUT.log("adopt/{model}"),
    benchmark:
        LAYOUT.benchmark("adopt/{model}")
    wildcard_constraints:
        model=subjects_of("adopt"),
    conda:
        TRAINING_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory_of("adopt/{model}"),
        runtime=minutes_of("adopt/{model}"),
    message:
        "adopt/{wildcards.model}"
    shell:
        "genotok adopt {input.settings:q} --weights {input.weights:q}"
        " --tokenizer {input.tokenizer:q}"
        " --out-backbone {output.backbone:q} --out-record {output.record:q}"
        " --out-provenance {output.provenance:q}"
        " --threads {threads} --log {log:q}"


rule finetune_model:
    """Search settings on validation data, then run every seed of one model on one task."""
    input:
        settings=settings_of("finetune/{model}/{task}"),
        task=LAYOUT.task("{task}"),
        backbones=backbones_of("finetune/{model}/{task}"),
        tokenizer=tokenizer_of("finetune/{model}/{task}"),
        files=sources_of("finetune/{model}/{task}"),
        checked=device_check,
    output:
        predictions=LAYOUT.predictions("{model}", "{task}"),
        search=LAYOUT.search("{model}", "{task}"),
        best=directory(LAYOUT.finetuned("{model}", "{task}")),
        provenance=LAYOUT.provenance("finetune/{model}/{task}"),
    log:
        LAYOUT.log("finetune/{model}/{task}"),
    benchmark:
        LAYOUT.benchmark("finetune/{model}/{task}")
    wildcard_constraints:
        model=one_of(m for m in PLAN.models if m not in BASELINES),
        task=subjects_of("task"),
    conda:
        TRAINING_ENVIRONMENT
    threads: threads_of("finetune/{model}/{task}")
    resources:
        gpu=1,
        mem_mb=memory_of("finetune/{model}/{task}"),
        runtime=minutes_of("finetune/{model}/{task}"),
    params:
        work=at_this_site(PLAN.config.work),
    message:
        "finetune/{wildcards.model}/{wildcards.task}"
    shell:
        "genotok finetune {input.settings:q} --task {input.task:q}"
        " --backbones {input.backbones:q} --tokenizer {input.tokenizer:q} --files {input.files:q}"
        " --out-predictions {output.predictions:q} --out-search {output.search:q}"
        " --out-best {output.best:q} --out-provenance {output.provenance:q}"
        " --work {params.work:q} --threads {threads} --gpus {resources.gpu} --log {log:q}"


rule fit_baseline:
    """The same for a baseline, which is no network and needs no GPU."""
    input:
        settings=settings_of("finetune/{model}/{task}"),
        task=LAYOUT.task("{task}"),
        genome=genome_of("finetune/{model}/{task}"),
        files=sources_of("finetune/{model}/{task}"),
    output:
        predictions=LAYOUT.predictions("{model}", "{task}"),
        search=LAYOUT.search("{model}", "{task}"),
        best=directory(LAYOUT.finetuned("{model}", "{task}")),
        provenance=LAYOUT.provenance("finetune/{model}/{task}"),
    log:
        LAYOUT.log("finetune/{model}/{task}"),
    benchmark:
        LAYOUT.benchmark("finetune/{model}/{task}")
    wildcard_constraints:
        model=one_of(BASELINES),
        task=subjects_of("task"),
    conda:
        TRAINING_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory_of("finetune/{model}/{task}"),
        runtime=minutes_of("finetune/{model}/{task}"),
    params:
        work=at_this_site(PLAN.config.work),
    message:
        "finetune/{wildcards.model}/{wildcards.task}"
    shell:
        "genotok finetune {input.settings:q} --task {input.task:q} --genome {input.genome:q}"
        " --files {input.files:q}"
        " --out-predictions {output.predictions:q} --out-search {output.search:q}"
        " --out-best {output.best:q} --out-provenance {output.provenance:q}"
        " --work {params.work:q} --threads {threads} --log {log:q}"
