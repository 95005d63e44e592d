# Is the cost model to blame for plan changes? Page costs ignore the page size; `scaled`
# multiplies them by it.
study: page-costs
grid:
  data_block: [8kB, 32kB]
rounds: 2
workloads:
  - {name: olap, kind: tpch, scale: 0.1, queries: [3, 4, 6, 12, 14, 19], runs: 1, page_costs: [stock, scaled]}
