# Your own workload, shown on a store of documents whose rows are wide enough to be toasted.
# From the checkout's root: pagesweep run config/examples/documents/study.yaml
study: documents
grid:
  data_block: [4kB, 8kB, 32kB]
max_rounds: 3
workloads:
  - name: documents
    kind: sql
    setup: config/examples/documents/setup.sql
    transactions:
      - config/examples/documents/read.sql@9
      - config/examples/documents/revise.sql@1
    queries:
      - config/examples/documents/largest_owners.sql
      - config/examples/documents/search.sql
    clients: 4
    warmup: 2s
    duration: 4s
