# A Slurm cluster: `snakemake --profile slurm all`. See docs/how-to/cluster.md.

# Your site. Slurm's own defaults apply to whatever stays commented out.
default-resources:
  # slurm_account: my_lab
  # slurm_partition: cpu
  nodes: 1  # or Slurm may put a job's GPUs on different nodes
set-resources:
  finetune_model: &gpu_job  # check_device, which comes before any training, gets the same
    # slurm_partition: gpu
    # gpu_model: a100
    gpu: 1
    slurm_extra: "'--signal=TERM@180'"  # time to save a checkpoint before the limit
  pretrain_model:
    <<: *gpu_job
    gpu: 1  # up to what one node has
resources:  # the most that one job may ask for
  runtime: 1440  # minutes; a job that needs more goes on from its checkpoint when retried
  mem_mb: 120000
# software-deployment-method: conda

executor: slurm
jobs: 50
local-cores: 2  # downloads run on the login node
retries: 15
keep-going: true
slurm-requeue: true
slurm-jobname-prefix: genotok
latency-wait: 60
rerun-incomplete: true
nolock: true  # the workflow holds a lock of its own, which needs no unlocking after a crash
quiet: [reason, host]
# Where sacct is installed but has no database, the executor would wait on it for ever.
__use_yte__: true
__definitions__: [from subprocess import getstatusoutput]
slurm-status-command: ?"squeue" if getstatusoutput("sacct --noheader --jobs 1")[0] else "sacct"
