# Named targets: the plan, the downloads, the archive, each stage, and each figure and table.


rule plan:
    """Print the study's jobs, downloads, disk and GPU-hours, and how far it has got."""
    input:
        planned,


rule download:
    """Every file that the study downloads, so that the rest needs no network."""
    input:
        outputs_of("download"),


rule archive:
    """Pack the results and their record into one file."""
    input:
        archive_file,


for stage, steps in STAGES.items():

    rule:
        name:
            stage
        input:
            outputs_of(*(step for step in steps if step != "record")),


for target in all_outputs():

    rule:
        name:
            target
        input:
            shown_as(target),
