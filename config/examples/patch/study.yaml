# Finds the 4 of 500 points that top-n.patch makes a fifth slower.
# From the checkout's root: pagesweep run config/examples/patch/study.yaml
study: top-n
postgres:
  - {name: stock}
  - {name: patched, patches: [config/examples/patch/top-n.patch]}
grid: {design: search}
workloads:
  - name: sort
    kind: sql
    setup: config/examples/patch/setup.sql
    queries: config/examples/patch/top.sql
    runs: 9
    variables:
      rows: {from: 20000, to: 68000, step: 2000}
      top: {from: 5, to: 100, step: 5}
