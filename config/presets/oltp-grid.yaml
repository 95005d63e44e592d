# The OLTP half of Tomas Vondra's "Postgres vs. page sizes", Postgres Vision 2022.
# His machine had 64 GB of memory; the scales are chosen for that. `pagesweep check` tells how
# many weeks this takes. `design: cross` or a single WAL segment size cut it short.
study: oltp-grid
published: >-
  Tomas Vondra, "Postgres vs. page sizes" (2022), best of three runs. On a Xeon with Optane NVMe,
  at scale 7500, 1 to 4 kB data blocks gave 40 to 50% more writes and about 20% more reads, and
  32 kB lost 58% of writes. With full-page writes off the gain was 14 to 18%; at scale 1000 it was
  about 10%, and at scale 100 none. WAL block size mattered little, except that 32 and 64 kB were
  slower. On an i5 with SATA SSDs, 4 kB gave about 40% more writes, but 1 and 2 kB did badly.
notes: Settings that count blocks are left to vary with the page size, as in the original.

postgres: {version: 15} # assumed: the release that was in development at the time
checksums: false # assumed: the default of that release
pin_settings: false # assumed: only the settings below are known to have been set
datasets: load # 126 clusters of 120 GB would not fit in the cache
rounds: 3

grid:
  data_block: [1kB, 2kB, 4kB, 8kB, 16kB, 32kB]
  wal_block: [1kB, 2kB, 4kB, 8kB, 16kB, 32kB, 64kB]
  wal_segment: [1MB, 16MB, 512MB]
  settings: {full_page_writes: [on, off]}
baseline: {data_block: 8kB, wal_block: 8kB}

settings: {shared_buffers: 8GB, checkpoint_timeout: 15min, max_wal_size: 96GB}

workloads:
  - name: reads
    kind: pgbench
    script: select-only
    protocol: prepared
    scale: [100, 1000, 7500] # fits in shared buffers, in memory, in neither
    clients: 32
    threads: 8
    warmup: 0s # assumed: none is reported
    duration: 900s
  - name: writes
    kind: pgbench
    script: simple-update
    protocol: prepared
    scale: [100, 1000, 7500]
    clients: 32
    threads: 8
    warmup: 0s # assumed: none is reported
    duration: 1800s
