left_out: all but six variants, the 1 MB and 512 MB WAL segments, and a database larger than memory.
cpus: auto
grid:
  data_block: [4kB, 8kB, 32kB]
  wal_block: [4kB, 8kB]
settings:
  shared_buffers: 128MB
  work_mem: 16MB
  random_page_cost: 1.5
  default_statistics_target: 1000
  max_parallel_workers_per_gather: 0
workloads:
  - {name: olap, kind: tpch, scale: 0.03, runs: 3, cache: cold-first, explain_analyze: false,
     alternate: true}
