# "PostgreSQL page size for SSD", blog.coelho.net, August 2014.
study: ssd-writes
published: >-
  "PostgreSQL page size for SSD", blog.coelho.net, August 2014, ten runs on an SSD: 999.6 tps
  (stdev 21.7) with 2 kB data blocks, 982.5 (15.6) with 4 kB and 890.2 (18.6) with 8 kB. Runs of
  200 s gave a like result, and with wider rows smaller pages still helped somewhat.
notes: Settings are stock, so those that count blocks vary with the page size, as in the original.

postgres: {version: 18} # assumed: the releases of 2014 are older than pagesweep supports
checksums: false # assumed: the default at the time
pin_settings: false
rounds: 10

grid:
  data_block: [2kB, 4kB, 8kB]
  wal_block: 8kB # assumed: the default
baseline: {data_block: 8kB, wal_block: 8kB}

workloads:
  - name: writes
    kind: pgbench
    script: simple-update
    protocol: prepared
    scale: 100
    clients: 4
    warmup: 0s # assumed: none is reported
    duration: 1000s
    checkpoints: 0 # as the original: the stock settings decide them
    # row_width: [200, 500] # for wider rows than pgbench's 100 bytes
