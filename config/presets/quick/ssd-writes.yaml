left_out: seven of the ten rounds, and nine tenths of the data.
cpus: auto
rounds: 3
workloads:
  - {name: writes, kind: pgbench, script: simple-update, scale: 10, clients: 4, warmup: 0s, duration: 5s}
