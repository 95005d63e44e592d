# The OLAP half of Tomas Vondra's "Postgres vs. page sizes", Postgres Vision 2022, derived from
# TPC-H. His machine had 32 GB of memory, and the campaign took 26 days.
# His temporary files went to another disk; here they stay with the data.
study: olap-grid
published: >-
  Tomas Vondra, "Postgres vs. page sizes" (2022), 75 GB with 32 GB of memory, fastest of three
  runs. Loads were faster with larger data blocks. Queries in sum were slower at both 1 and 32 kB.
  Single queries improved (Q17), worsened (Q8) or went back and forth (Q7, Q9) as their plans
  changed with the data block size. His parameters and some query texts differ from those here,
  so single queries are not comparable.
notes: >-
  Settings are not pinned: effective_cache_size varies with the page size, as in the original.

postgres: {version: 15} # assumed: the release that was in development at the time
checksums: false # assumed: the default of that release
pin_settings: false
rounds: 1 # as the original; with one round no cell gets an interval, so remove it if you can

grid:
  data_block: [1kB, 2kB, 4kB, 8kB, 16kB, 32kB]
  wal_block: [1kB, 2kB, 4kB, 8kB, 16kB, 32kB, 64kB]
  wal_segment: [1MB, 16MB, 512MB]
baseline: {data_block: 8kB, wal_block: 8kB}

settings:
  shared_buffers: 8GB
  work_mem: 256MB
  random_page_cost: 1.5
  default_statistics_target: 1000
  effective_io_concurrency: 64
  max_parallel_workers_per_gather: 0
  checkpoint_timeout: 15min
  max_wal_size: 96GB

workloads:
  - name: olap
    kind: tpch
    scale: 75
    runs: 3 # the original shows the fastest, which is `seconds_min` here
    cache: cold-first
    timeout: 2h # assumed: no limit is reported
    explain_analyze: false # the original kept only the plans
