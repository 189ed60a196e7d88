# In: a finished study. Out: its record, its methods and its archive.


rule write_record:
    """Record the commit, config, versions, hardware and inputs, and write the methods."""
    input:
        settings=settings_of("record"),
        jobs=[LAYOUT.provenance(job) for job in cited()],
        searches=read_by("record", "searches"),
        pretraining=read_by("record", "pretraining"),
    output:
        record=report(LAYOUT.record, caption="captions/record.rst", category="Study"),
        config=LAYOUT.config,
        methods=report(LAYOUT.methods, caption="captions/methods.rst", category="Study"),
    log:
        LAYOUT.log("record"),
    localrule: True
    conda:
        "../envs/analyse.yaml"
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    message:
        "record"
    shell:
        "genotok record {input.settings:q} --jobs {input.jobs:q} --searches {input.searches:q}"
        " --pretraining {input.pretraining:q}"
        " --out-record {output.record:q} --out-config {output.config:q}"
        " --out-methods {output.methods:q}"
        " --threads {threads} --log {log:q}"


rule pack_archive:
    """Pack all that tables and figures are made from, with the record."""
    input:
        settings=settings_of("archive"),
        always=always_archived,
        read=read_by_outputs,
    output:
        archive=LAYOUT.archive,
    log:
        LAYOUT.log("archive"),
    conda:
        "../envs/analyse.yaml"
    threads: 1
    resources:
        mem_mb=2000,
        runtime=lambda wildcards, attempt: 60 * attempt,
    message:
        "archive"
    shell:
        "genotok archive {input.settings:q} --always {input.always:q} --read {input.read:q}"
        " --out-archive {output.archive:q}"
        " --threads {threads} --log {log:q}"
