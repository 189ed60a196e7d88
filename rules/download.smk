# In: a row of the table of downloads. Out: a checked file in the download folder, and the study's
# link to it. Only the link is declared, so Snakemake never deletes what other studies share.


rule download_file:
    """Fetch a file unless it is there, and check it. Local, since login nodes have the network."""
    input:
        settings=settings_of("download/{path}"),
    output:
        link=LAYOUT.download("{path}"),
        provenance=LAYOUT.provenance("download/{path}"),
    log:
        LAYOUT.log("download/{path}"),
    benchmark:
        LAYOUT.benchmark("download/{path}")
    wildcard_constraints:
        path=subjects_of("download"),
    priority: 20
    localrule: True
    conda:
        "../envs/download.yaml"
    threads: 1
    resources:
        mem_mb=500,
        runtime=240,
    params:
        folder=at_this_site(PLAN.paths.folder),
        mirror=at_this_site(PLAN.paths.mirror),
    message:
        "download/{wildcards.path}"
    shell:
        "genotok download {input.settings:q}"
        " --out-link {output.link:q} --out-provenance {output.provenance:q}"
        " --folder {params.folder:q} --mirror {params.mirror:q} --threads {threads} --log {log:q}"
