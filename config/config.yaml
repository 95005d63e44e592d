# A first try that takes under 20 minutes on 2 cores: 1:500 models of a server with 64 GB of memory.
# `pagesweep init --budget 8h` writes a study that is sized for your machine and your night.
# config/README.md describes every key.
study: default

postgres:
  version: 18 # the newest 18.x to be had, then held; or "18.6", `path:` or `git:`

grid:
  data_block: [4kB, 8kB, 32kB] # 1kB to 32kB
  wal_block: 8kB # 1kB to 64kB; `pagesweep init wal-writes --quick` tries 4kB

baseline: {data_block: 8kB, wal_block: 8kB}
margin: 2% # a difference inside this counts as none

max_rounds: 8 # a cell is measured until it is decided, or has had so many rounds
# budget: 1h # the most machine time, builds included

# Sizes and times are the real server's. `shrink` divides them.
shrink: 500
settings: {shared_buffers: 8GB, checkpoint_timeout: 10min, max_wal_size: 96GB}

# Clusters lie on the results' file system. To measure another disk:
# storage: {name: nvme, path: /mnt/nvme}

workloads:
  - name: large-reads # the database is twice the memory
    kind: pgbench
    script: select-only
    scale: 8500 # about 15 MB each
    memory: 64GB
    clients: 16
    warmup: 0s
    duration: 15min
  - name: large-writes
    kind: pgbench
    script: simple-update
    scale: 8500
    memory: 64GB
    clients: 16
    duration: 30min
  - name: writes # the database fits in shared buffers
    kind: pgbench
    script: simple-update
    scale: 2500
    clients: 16
    duration: 20min
    settings: {shared_buffers: 48GB}
  - name: olap # derived from TPC-H: five load steps and 22 queries
    kind: tpch
    shrink: 1 # a model would not keep the plans
    scale: 0.01 # about 1 GB each
    main: queries # so small a load tells nothing
    runs: 4
    explain_analyze: false
    settings:
      shared_buffers: 128MB # they hold all of it
      default_statistics_target: 210 # ANALYZE reads every row, so no plan changes by its luck
      max_parallel_workers_per_gather: 0
