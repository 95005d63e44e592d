left_out: all but four variants, the 1 MB and 512 MB WAL segments, and databases larger than memory.
cpus: auto
datasets: copy
rounds: 2
grid:
  data_block: [4kB, 8kB]
  wal_block: [4kB, 8kB]
  settings: {full_page_writes: [on, off]}
settings: {shared_buffers: 128MB}
workloads:
  - {name: reads, kind: pgbench, script: select-only, scale: 10, clients: 4, warmup: 0s, duration: 2s,
     alternate: true}
  - {name: writes, kind: pgbench, script: simple-update, scale: 10, clients: 4, warmup: 0s, duration: 2s}
