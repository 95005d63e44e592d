# "Benchmark results with SSD - read-only pgbench". Needs root, and a blank device.
# The original also ran on a hard disk: run this once for each device, under another study name.
study: filesystems
published: >-
  "Benchmark results with SSD - read-only pgbench". On the SSD, 4 kB data blocks were best by 40%
  or more, and with 2 kB the rate sank during the run; on a hard disk, 1 to 4 kB were alike. File
  system and its block size hardly mattered. The hit ratio, 60 to 70%, depended only on the data
  block size.

postgres: {version: 18} # assumed: the original's release is older than pagesweep supports
checksums: false # assumed

grid:
  data_block: [1kB, 2kB, 4kB, 8kB, 16kB, 32kB] # assumed: all of them
  wal_block: 8kB # assumed: the default
baseline: {data_block: 8kB, wal_block: 8kB, storage: ext4, block: 4kB}

# Put a blank device in place of /dev/blank: it is formatted for every trial.
# The block sizes are assumed; the post does not give them all.
storage:
  - {name: ext4, filesystem: ext4, device: /dev/blank, block: [1kB, 2kB, 4kB], mount_options: data=ordered}
  - {name: xfs, filesystem: xfs, device: /dev/blank, block: [1kB, 2kB, 4kB]}
  - {name: nilfs2, filesystem: nilfs2, device: /dev/blank, block: [1kB, 2kB, 4kB]}

workloads:
  - name: reads
    kind: pgbench
    script: select-only
    protocol: simple # assumed: pgbench's default
    scale: 1000 # assumed, with `memory`: a database of 15 GB that is bound by I/O
    memory: 4GB
    warmup: 5min
    warmup_clients: 10
    duration: 5min
    clients: 20
