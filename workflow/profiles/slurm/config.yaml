# snakemake --profile workflow/profiles/slurm
# The rules declare their own threads, memory and run time, and timed ones ask for a whole node.
executor: slurm
# Jobs in the queue at once.
jobs: 100
# The threads of a job that takes a whole machine. Pass --cores with the size of your nodes.
cores: 2
# squeue works on every cluster; without accounting, sacct never reports a failed job.
slurm-status-command: squeue
# The plugin takes a job that squeue has forgotten to be running, and its checks are up to 180 s apart. It turns to
# sacct where Slurm forgets jobs (MinJobAge) within three times this interval, so that must be more than 180 s.
slurm-init-seconds-before-status-checks: 65
# Seconds for an output to appear on a shared file system.
latency-wait: 60
# One failed job should not hold up days of others, and one that was cut off is run again.
keep-going: true
rerun-incomplete: true
