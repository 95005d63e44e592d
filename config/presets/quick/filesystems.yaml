left_out: the real device (loop images stand in), 2 kB blocks, and a database larger than memory.
cpus: auto
rounds: 2
grid: {data_block: [4kB, 8kB]}
storage:
  - {name: ext4, filesystem: ext4, image: 320MB, block: [1kB, 4kB], mount_options: data=ordered}
  - {name: xfs, filesystem: xfs, image: 320MB, block: [1kB, 4kB]}
  - {name: nilfs2, filesystem: nilfs2, image: 512MB, block: [1kB, 4kB]}
settings: {shared_buffers: 16MB}
workloads:
  - {name: reads, kind: pgbench, script: select-only, protocol: simple, scale: 3,
     warmup: 1s, warmup_clients: 2, duration: 3s, clients: 4}
