# Use with `--profile profiles/slurm`. Add slurm_partition and slurm_account to default-resources.
executor: slurm
jobs: 16
# Builds and tables are made on the submitting host, one job at a time.
local-cores: 1
latency-wait: 60
default-resources:
  runtime: 720
  slurm_extra: "'--exclusive'" # nothing runs beside a trial
  mem_mb: 0 # no limit of Snakemake's; pagesweep asks for all of the node's memory
