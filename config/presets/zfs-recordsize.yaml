# "PostgreSQL: maybe we should give ZFS a chance (3)", dbi services blog. The original ran on
# FreeBSD with cloud block storage. Needs root, a ZFS dataset and a mounted ext4 folder.
study: zfs-recordsize
published: >-
  "PostgreSQL: maybe we should give ZFS a chance (3)", dbi services blog; PostgreSQL 17 on FreeBSD
  with cloud block storage, three runs. With data block and recordsize both 8 kB, tpcb-like gave
  865 to 920 tps and simple-update 1,001 to 1,044; with both 32 kB, 1,072 to 1,182 and 1,371 to
  1,391. For tpcb-like, the aligned 8 kB case was almost twice as fast as an earlier test with the
  default recordsize, in which ZFS had lost to ext4.

postgres: {version: 17}
checksums: false
rounds: 3

grid:
  data_block: [8kB, 32kB]
  wal_block: 8kB # assumed: the default
baseline: {data_block: 8kB, wal_block: 8kB, storage: zfs, recordsize: 128kB}

# Put your own dataset and folder in place of tank/bench and /mnt/ext4.
storage:
  - name: zfs
    zfs: tank/bench
    recordsize: [match, 128kB] # 128kB is the default
    properties: {compression: zstd}
    settings: {full_page_writes: off, wal_init_zero: off}
  - name: ext4 # assumed: with stock settings, since ext4 needs full-page writes
    path: /mnt/ext4

workloads:
  - name: tpcb-like
    kind: pgbench
    script: tpcb-like
    protocol: simple
    scale: 1000
    clients: 4
    threads: 4
    warmup: 0s # assumed: none is reported
    duration: 900s
    checkpoints: 0 # assumed: the stock settings decide them
  - name: simple-update
    kind: pgbench
    script: simple-update
    protocol: simple
    scale: 1000
    clients: 4
    threads: 4
    warmup: 0s # assumed: none is reported
    duration: 900s
    checkpoints: 0 # assumed: the stock settings decide them
