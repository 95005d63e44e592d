left_out: most client counts, and three quarters of the files.
cpus: auto
rounds: 3
settings: {shared_buffers: 128MB}
workloads:
  - {name: commits, kind: insert, clients: [1, 8, 64, 512], duration: 3s}
  - {name: bulk, kind: copy, files: 256, rows: 5000, clients: [1, 8]}
