# The write grid of the preset oltp-grid at scale 7500, as a model. Run it with `pagesweep run`.
study: talk
postgres: {version: 18}
checksums: false
pin_settings: false
rounds: 2
shrink: 500
grid:
  data_block: [1kB, 2kB, 4kB, 8kB, 16kB, 32kB]
  wal_block: [1kB, 2kB, 4kB, 8kB, 16kB, 32kB, 64kB]
settings: {shared_buffers: 8GB, checkpoint_timeout: 15min, max_wal_size: 96GB}
workloads:
  - {name: writes, kind: pgbench, script: simple-update, scale: 7500, memory: 64GB,
     clients: 32, duration: 1800s}
