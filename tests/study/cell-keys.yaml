# Never write these keys anew: stored results are found by them.
bare:
  study:
    study: s
    workloads:
    - {kind: pgbench, name: pgbench}
    - {kind: insert, name: insert}
    - {kind: copy, name: copy, threads: 8}
    - {kind: tpch, name: tpch}
    - {kind: sql, name: queries, queries: q.sql}
    - kind: sql
      name: script
      transactions: q.sql
      variables: {}
  1: [pgbench/d8-w8-s10-c4-a6a66d25d2, insert/d8-w8-c4-76c749b89d, copy/d8-w8-c4-358b3aae54, tpch/d8-w8-s1-c2b458e21e,
    queries/d8-w8-45f17ca720, script/d8-w8-c4-b92b1ff5b7]
  2: [pgbench/d8-w8-s10-c4-m2-5a647a9c7b, insert/d8-w8-c4-m2-fd623307d8, copy/d8-w8-c4-m2-a76860a6af,
    tpch/d8-w8-s1-m2-7135460781, queries/d8-w8-m2-9232dbda4c, script/d8-w8-c4-m2-4f20d11a41]
  3: [pgbench/d8-w8-s10-c4-m3-b3e9e3f05c, insert/d8-w8-c4-m3-a48019fe8b, copy/d8-w8-c4-m3-7e534f0af4,
    tpch/d8-w8-s1-m3-75df1e5a87, queries/d8-w8-m3-e994533d75, script/d8-w8-c4-m3-abaf407876]
first:
  study:
    checksums: false
    grid:
      data_block: 4kB
      settings:
        jit: [true, false]
      wal_block: 16kB
      wal_segment: 1MB
    pin_settings: false
    postgres: {cflags: -O1, configure: --enable-debug}
    storage:
      filesystem: zfs
      image: 1GB
      name: z
      recordsize: match
      settings: {fsync: false}
      wal_properties: {}
    study: s
    workloads:
    - {checkpoints: 2, fillfactor: 90, kind: pgbench, memory: 1GB, name: a, page_costs: stock, rate: 5,
      row_width: 200, scale: 2, threads: 8, warmup_clients: 6}
    - cache: cold
      explain_analyze: false
      kind: tpch
      name: b
      page_costs: scaled
      queries: [6, 3]
      scale: 0.1
  1: [a/d4-w16-s2-c4-e6ec2e7c8a, a/d4-w16-s2-c4-a317192862, b/d4-w16-s0.1-4181f7d8ee, b/d4-w16-s0.1-d28cc40ebe]
  2: [a/d4-w16-s2-c4-m2-d7dd42744d, a/d4-w16-s2-c4-m2-653dce8032, b/d4-w16-s0.1-m2-934b7c8d7b, b/d4-w16-s0.1-m2-0d7ee99238]
  3: [a/d4-w16-s2-c4-m3-c158c618cf, a/d4-w16-s2-c4-m3-4809bb3eee, b/d4-w16-s0.1-m3-588a0716a8, b/d4-w16-s0.1-m3-939548d345]
second:
  study:
    cpus: {client: 0, server: 1}
    postgres: {layouts: shuffled}
    rounds: auto
    storage: {path: /mnt/a, wal_path: /mnt/b}
    study: s
    workloads:
    - {alternate: true, kind: pgbench, latency_sample: 1, locale: C, main: tps, name: a, script: select-only}
    - after: [vacuum, recovery]
      after_transactions: 9
      alternate: false
      kind: insert
      locale: icu:de
      name: b
      start: cold
    - data: q.sql
      database: postgres
      encoding: LATIN1
      kind: sql
      max_tries: 1
      name: c
      pgbench_scale: 1
      queries: q.sql
      setup: schema.sql
      transactions: q.sql@2
      variables: {n: 1}
  1: [a/d8-w8-s10-c4-9d41eac5ad, b/d8-w8-c4-a2ac8047be, c/d8-w8-c4-04277350a6]
  2: [a/d8-w8-s10-c4-m2-f0870abb90, b/d8-w8-c4-m2-34d706a8c7, c/d8-w8-c4-m2-b2ee799796]
  3: [a/d8-w8-s10-c4-m3-88890371de, b/d8-w8-c4-m3-baa7f0f05a, c/d8-w8-c4-m3-cb647cf763]
