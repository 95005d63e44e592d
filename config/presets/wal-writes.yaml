# Andres Freund's proposal of 4 kB WAL blocks, pgsql-hackers, October 2023.
study: wal-writes
published: >-
  Andres Freund, pgsql-hackers, October 2023, on one NVMe SSD. With one client, 8 kB WAL blocks
  wrote 1.95 times as much per transaction as 4 kB, at 667 against 751 tps; with 512 clients,
  1.12 times as much at equal tps. On a stripe of two fast SSDs it was 1.97 times with one client
  and 1.47 with 512. COPY ran equally fast, and wrote about 0.25% more at 4 kB.

postgres: {version: 18} # assumed: the original used the development branch of 17
checksums: false # assumed: the default at the time
pin_settings: true # he noticed that automatic wal_buffers differs; here it is equal

grid:
  data_block: 8kB
  wal_block: [4kB, 8kB]
baseline: {data_block: 8kB, wal_block: 8kB}

settings: {shared_buffers: 1GB, max_wal_size: 16GB} # assumed: enough for no checkpoint in a run

workloads:
  - name: commits
    kind: insert
    clients: [1, 2, 4, 8, 16, 32, 64, 128, 256, 512]
    duration: 15s
    checkpoints: 0 # none falls into a run, and a model of it is not to wait for one
  - name: bulk
    kind: copy
    files: 1024
    rows: 10000 # assumed
    clients: [1, 2, 4, 8, 16, 32, 64, 128, 256, 512] # assumed: as for the inserts
