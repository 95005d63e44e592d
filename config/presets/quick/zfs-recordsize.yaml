left_out: real devices (loop images stand in), and zstd, which not every ZFS has.
cpus: auto
rounds: 2
storage:
  - name: zfs
    filesystem: zfs
    image: 512MB
    recordsize: [match, 128kB]
    properties: {compression: on}
    settings: {full_page_writes: off, wal_init_zero: off}
  - {name: ext4, filesystem: ext4, image: 512MB}
workloads:
  - {name: tpcb-like, kind: pgbench, script: tpcb-like, protocol: simple, scale: 2, clients: 4,
     warmup: 0s, duration: 2s}
  - {name: simple-update, kind: pgbench, script: simple-update, protocol: simple, scale: 2,
     clients: 4, warmup: 0s, duration: 2s}
