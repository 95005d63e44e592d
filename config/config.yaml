# A first try that ends in minutes. Runs this short only demonstrate the method; for an answer,
# use your real database size, runs of several minutes and five rounds or more.
# config/README.md describes every key.
study: default

postgres:
  version: 18 # the newest 18.x to be had, then held; or "18.6", `path:` or `git:`

grid:
  data_block: [4kB, 8kB, 32kB] # 1kB to 32kB
  wal_block: [4kB, 8kB] # 1kB to 64kB

baseline: {data_block: 8kB, wal_block: 8kB}
rounds: 3
margin: 2% # a difference inside this counts as equivalent

settings: {shared_buffers: 256MB}

# Clusters lie on the results' file system. To measure another disk:
# storage: {name: nvme, path: /mnt/nvme}

workloads:
  - name: reads
    kind: pgbench
    script: select-only
    scale: 5 # about 15 MB each
    clients: 4
    warmup: 1s
    duration: 2s
  - name: writes
    kind: pgbench
    script: simple-update
    scale: 5
    clients: 4
    warmup: 1s
    duration: 4s
    checkpoints: 2 # the timed window is two whole checkpoint cycles
  - name: olap # derived from TPC-H: five load steps and 22 queries
    kind: tpch
    scale: 0.03 # about 1 GB each
    runs: 1
