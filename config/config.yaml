# A first try that ends in about a quarter of an hour. Runs this short only demonstrate the method;
# `pagesweep init --budget 8h` writes a study that is sized for your machine and your night.
# config/README.md describes every key.
study: default

postgres:
  version: 18 # the newest 18.x to be had, then held; or "18.6", `path:` or `git:`

grid:
  data_block: [4kB, 8kB, 32kB] # 1kB to 32kB
  wal_block: [4kB, 8kB] # 1kB to 64kB

baseline: {data_block: 8kB, wal_block: 8kB}
margin: 2% # a difference inside this counts as equivalent

max_rounds: 7 # a cell is measured until it is decided, or has had so many rounds
# budget: 1h # the most machine time, builds included

# As small as the data, so that it does not fit in shared buffers, as most real data does not.
settings: {shared_buffers: 4MB, work_mem: 1MB}

# Clusters lie on the results' file system. To measure another disk:
# storage: {name: nvme, path: /mnt/nvme}

workloads:
  - name: reads
    kind: pgbench
    script: select-only
    scale: 3 # about 15 MB each
    clients: 4
    warmup: 0s
    duration: 1s
  - name: writes
    kind: pgbench
    script: simple-update
    scale: 3
    clients: 4
    warmup: 1s
    duration: 1s
  - name: olap # derived from TPC-H: five load steps and 22 queries
    kind: tpch
    scale: 0.01 # about 1 GB each
    runs: 2
    explain_analyze: false
    settings:
      default_statistics_target: 210 # ANALYZE reads every row, so no plan changes by its luck
      max_parallel_workers_per_gather: 0
