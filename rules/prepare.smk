# In: FASTA files and labelled sequences. Out: genomes, tasks and tokenizers in the one form that
# training reads, and the audit of the tasks' test sets.


rule prepare_genome:
    """Pack a genome, and split it into train, validation and test regions."""
    input:
        settings=settings_of("genome/{genome}"),
        fasta=sources_of("genome/{genome}", "fasta"),
        splits=sources_of("genome/{genome}", "splits"),
    output:
        genome=directory(LAYOUT.genome("{genome}")),
        provenance=LAYOUT.provenance("genome/{genome}"),
    log:
        LAYOUT.log("genome/{genome}"),
    benchmark:
        LAYOUT.benchmark("genome/{genome}")
    wildcard_constraints:
        genome=subjects_of("genome"),
    conda:
        "../envs/prepare.yaml"
    threads: 1
    resources:
        mem_mb=memory_of("genome/{genome}"),
        runtime=minutes_of("genome/{genome}"),
    message:
        "genome/{wildcards.genome}"
    shell:
        "genotok genome {input.settings:q} --fasta {input.fasta:q} --splits {input.splits:q}"
        " --out-genome {output.genome:q} --out-provenance {output.provenance:q}"
        " --threads {threads} --log {log:q}"


rule prepare_task:
    """Read, check and split a task. It goes first, so bad input is found before any training."""
    input:
        settings=settings_of("task/{task}"),
        source=sources_of("task/{task}"),
        genome=genome_of("task/{task}"),
    output:
        task=directory(LAYOUT.task("{task}")),
        provenance=LAYOUT.provenance("task/{task}"),
    log:
        LAYOUT.log("task/{task}"),
    benchmark:
        LAYOUT.benchmark("task/{task}")
    wildcard_constraints:
        task=subjects_of("task"),
    priority: 10
    conda:
        "../envs/prepare.yaml"
    threads: 1
    resources:
        mem_mb=memory_of("task/{task}"),
        runtime=minutes_of("task/{task}"),
    message:
        "task/{wildcards.task}"
    shell:
        "genotok task {input.settings:q} --files {input.source:q} --genome {input.genome:q}"
        " --out-task {output.task:q} --out-provenance {output.provenance:q}"
        " --threads {threads} --log {log:q}"


rule audit_tasks:
    """Look for test sequences in the training data and in the pretraining text."""
    input:
        settings=settings_of("audit"),
        tasks=[LAYOUT.task(task) for task in PLAN.jobs["audit"].tasks],
        genomes=[LAYOUT.genome(genome) for genome in PLAN.jobs["audit"].genomes],
    output:
        leakage=LAYOUT.leakage,
        provenance=LAYOUT.provenance("audit"),
    log:
        LAYOUT.log("audit"),
    benchmark:
        LAYOUT.benchmark("audit")
    conda:
        "../envs/prepare.yaml"
    threads: 1
    resources:
        mem_mb=memory_of("audit"),
        runtime=minutes_of("audit"),
    message:
        "audit"
    shell:
        "genotok audit {input.settings:q} --tasks {input.tasks:q} --genomes {input.genomes:q}"
        " --out-leakage {output.leakage:q} --out-provenance {output.provenance:q}"
        " --threads {threads} --log {log:q}"


rule make_tokenizer:
    """Make a tokenizer that both genotok and transformers load."""
    input:
        settings=settings_of("tokenizer/{tokenizer}"),
        files=sources_of("tokenizer/{tokenizer}"),
        genome=genome_of("tokenizer/{tokenizer}"),
    output:
        tokenizer=directory(LAYOUT.tokenizer("{tokenizer}")),
        provenance=LAYOUT.provenance("tokenizer/{tokenizer}"),
    log:
        LAYOUT.log("tokenizer/{tokenizer}"),
    benchmark:
        LAYOUT.benchmark("tokenizer/{tokenizer}")
    wildcard_constraints:
        tokenizer=subjects_of("tokenizer"),
    conda:
        "../envs/prepare.yaml"
    threads: 1
    resources:
        mem_mb=memory_of("tokenizer/{tokenizer}"),
        runtime=minutes_of("tokenizer/{tokenizer}"),
    message:
        "tokenizer/{wildcards.tokenizer}"
    shell:
        "genotok tokenizer {input.settings:q} --files {input.files:q} --genome {input.genome:q}"
        " --out-tokenizer {output.tokenizer:q} --out-provenance {output.provenance:q}"
        " --threads {threads} --log {log:q}"
