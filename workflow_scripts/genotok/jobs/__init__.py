"""What a job is told, where its files lie, what it does and what it costs."""

# What makes Snakemake safe beside a live run, for the `plan` target.
ONLY_LOOKING = ["--dry-run", "--nolock", "--rerun-incomplete", "--quiet", "rules", "progress"]
FINAL, PASSING = "error: ", "error that may pass: "  # how a job's log may end
