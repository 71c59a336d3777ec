# snakemake --profile workflow/profiles/slurm
# The rules declare their own threads, memory and run time, and timed ones ask for a whole node.
executor: slurm
# Jobs in the queue at once.
jobs: 100
# The threads of a job that takes a whole machine. Pass --cores with the size of your nodes.
cores: 2
# squeue works on every cluster; without accounting, sacct never reports a failed job.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10
# Seconds for an output to appear on a shared file system.
latency-wait: 60
# One failed job should not hold up days of others, and one that was cut off is run again.
keep-going: true
rerun-incomplete: true
