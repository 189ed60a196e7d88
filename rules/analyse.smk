# In: predictions and the records of training. Out: scores, tables, figures and the report.


rule score_model:
    """Score one model's saved predictions."""
    input:
        settings=settings_of("score/{experiment}/{model}"),
        predictions=predictions_of("score/{experiment}/{model}"),
    output:
        scores=LAYOUT.scores("{experiment}", "{model}"),
        provenance=LAYOUT.provenance("score/{experiment}/{model}"),
    log:
        LAYOUT.log("score/{experiment}/{model}"),
    benchmark:
        LAYOUT.benchmark("score/{experiment}/{model}")
    wildcard_constraints:
        experiment=one_of(experiment.name for experiment in PLAN.experiments),
        model=one_of(PLAN.models),
    conda:
        "../envs/analyse.yaml"
    threads: 1
    resources:
        mem_mb=memory_of("score/{experiment}/{model}"),
        runtime=minutes_of("score/{experiment}/{model}"),
    message:
        "score/{wildcards.experiment}/{wildcards.model}"
    shell:
        "genotok score {input.settings:q} --predictions {input.predictions:q}"
        " --out-scores {output.scores:q} --out-provenance {output.provenance:q}"
        " --threads {threads} --log {log:q}"


rule gather_metrics:
    """Gather a row for each final run."""
    input:
        settings=settings_of("metrics"),
        scores=[LAYOUT.scores(*each) for each in PLAN.jobs["metrics"].scores],
    output:
        metrics=report(LAYOUT.metrics, caption="captions/metrics.rst", category="Study"),
        provenance=LAYOUT.provenance("metrics"),
    log:
        LAYOUT.log("metrics"),
    benchmark:
        LAYOUT.benchmark("metrics")
    conda:
        "../envs/analyse.yaml"
    threads: 1
    resources:
        mem_mb=memory_of("metrics"),
        runtime=minutes_of("metrics"),
    message:
        "metrics"
    shell:
        "genotok metrics {input.settings:q} --scores {input.scores:q}"
        " --out-metrics {output.metrics:q} --out-provenance {output.provenance:q}"
        " --threads {threads} --log {log:q}"


rule make_table:
    """Write a table as TSV and LaTeX. It waits only for the results that it reads."""
    input:
        settings=settings_of("table/{table}"),
        scores=read_by("table/{table}", "scores"),
        predictions=read_by("table/{table}", "predictions"),
        searches=read_by("table/{table}", "searches"),
        pretraining=read_by("table/{table}", "pretraining"),
        tokenizers=read_by("table/{table}", "tokenizers"),
        tasks=read_by("table/{table}", "tasks"),
        genomes=read_by("table/{table}", "genomes"),
        leakage=read_by("table/{table}", "leakage"),
        references=sources_of("table/{table}"),
    output:
        tsv=report(
            LAYOUT.tsv("{table}"),
            caption="captions/output.rst",
            category="Tables",
            labels={"name": "{table}"},
        ),
        tex=LAYOUT.tex("{table}"),
        caption=LAYOUT.caption("{table}"),
        provenance=LAYOUT.provenance("table/{table}"),
    log:
        LAYOUT.log("table/{table}"),
    benchmark:
        LAYOUT.benchmark("table/{table}")
    wildcard_constraints:
        table=subjects_of("table"),
    conda:
        "../envs/analyse.yaml"
    threads: 1
    resources:
        mem_mb=memory_of("table/{table}"),
        runtime=minutes_of("table/{table}"),
    params:
        caption=saved_caption,
    message:
        "table/{wildcards.table}"
    shell:
        "genotok table {input.settings:q} --scores {input.scores:q}"
        " --predictions {input.predictions:q} --searches {input.searches:q}"
        " --pretraining {input.pretraining:q} --tokenizers {input.tokenizers:q}"
        " --tasks {input.tasks:q} --genomes {input.genomes:q} --leakage {input.leakage:q}"
        " --files {input.references:q}"
        " --out-tsv {output.tsv:q} --out-tex {output.tex:q} --out-caption {output.caption:q}"
        " --out-provenance {output.provenance:q}"
        " --threads {threads} --log {log:q}"


rule draw_figure:
    """Draw a figure as PNG and PDF. It waits only for the results that it reads."""
    input:
        settings=settings_of("figure/{figure}"),
        scores=read_by("figure/{figure}", "scores"),
        predictions=read_by("figure/{figure}", "predictions"),
        searches=read_by("figure/{figure}", "searches"),
        pretraining=read_by("figure/{figure}", "pretraining"),
        tokenizers=read_by("figure/{figure}", "tokenizers"),
        tasks=read_by("figure/{figure}", "tasks"),
        genomes=read_by("figure/{figure}", "genomes"),
        leakage=read_by("figure/{figure}", "leakage"),
        references=sources_of("figure/{figure}"),
    output:
        png=report(
            LAYOUT.png("{figure}"),
            caption="captions/output.rst",
            category="Figures",
            labels={"name": "{figure}"},
        ),
        pdf=LAYOUT.pdf("{figure}"),
        caption=LAYOUT.caption("{figure}"),
        provenance=LAYOUT.provenance("figure/{figure}"),
    log:
        LAYOUT.log("figure/{figure}"),
    benchmark:
        LAYOUT.benchmark("figure/{figure}")
    wildcard_constraints:
        figure=subjects_of("figure"),
    conda:
        "../envs/analyse.yaml"
    threads: 1
    resources:
        mem_mb=memory_of("figure/{figure}"),
        runtime=minutes_of("figure/{figure}"),
    params:
        caption=saved_caption,
    message:
        "figure/{wildcards.figure}"
    shell:
        "genotok figure {input.settings:q} --scores {input.scores:q}"
        " --predictions {input.predictions:q} --searches {input.searches:q}"
        " --pretraining {input.pretraining:q} --tokenizers {input.tokenizers:q}"
        " --tasks {input.tasks:q} --genomes {input.genomes:q} --leakage {input.leakage:q}"
        " --files {input.references:q}"
        " --out-png {output.png:q} --out-pdf {output.pdf:q} --out-caption {output.caption:q}"
        " --out-provenance {output.provenance:q}"
        " --threads {threads} --log {log:q}"


rule write_report:
    """Write one self-contained page, which opens with the answer, and that answer as text."""
    input:
        settings=settings_of("report"),
        scores=read_by("report", "scores"),
        predictions=read_by("report", "predictions"),
        searches=read_by("report", "searches"),
        pretraining=read_by("report", "pretraining"),
        leakage=read_by("report", "leakage"),
        figures=[LAYOUT.png(name) for name in shown("figure")],
        captions=[LAYOUT.caption(name) for name in shown()],
    output:
        page=report(LAYOUT.report, caption="captions/report.rst", category="Study"),
        verdict=LAYOUT.verdict,
        provenance=LAYOUT.provenance("report"),
    log:
        LAYOUT.log("report"),
    benchmark:
        LAYOUT.benchmark("report")
    conda:
        "../envs/analyse.yaml"
    threads: 1
    resources:
        mem_mb=memory_of("report"),
        runtime=minutes_of("report"),
    message:
        "report"
    shell:
        "genotok report {input.settings:q} --scores {input.scores:q}"
        " --predictions {input.predictions:q} --searches {input.searches:q}"
        " --pretraining {input.pretraining:q} --leakage {input.leakage:q}"
        " --figures {input.figures:q} --captions {input.captions:q}"
        " --out-page {output.page:q} --out-verdict {output.verdict:q}"
        " --out-provenance {output.provenance:q}"
        " --threads {threads} --log {log:q}"
