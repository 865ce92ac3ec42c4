# Run with `--profile profiles/slurm`. Each rule works out its own memory and time from the size
# of the data, and asks for more on each retry.
executor: slurm
jobs: 200
cores: 16  # The most that one job may use.
local-cores: 2  # For figures, tables and reading traits, which run where you start the workflow.
retries: 2
rerun-incomplete: true
keep-going: true
latency-wait: 60

# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition

# Minority and dual fits are many and mostly small, so several share a cluster job.
groups:
  fit_composition: compositions
  simulate_ancestry_score: repetitions
group-components:
  compositions: 4
  repetitions: 10
