# The names that a released manual has shown. Add to them at a release; take none away.
commands:
  init: --quick --budget
  check: ""
  run: "" # its flags are Snakemake's
  status: ""
  preview: ""
  shell: --workload --build --data-block --wal-block
  compare: --study
  analyze: --study --baseline --margin --max-rounds --no-figures
  clean: ""
  import: --study --baseline --margin --no-figures
presets: oltp-grid olap-grid wal-writes ssd-writes filesystems zfs-recordsize
keys:
  top: study postgres grid baseline settings settings_file locale pin_settings checksums datasets
    method cpus rounds max_rounds budget seed margin storage workloads notes published shrink
  postgres: name version path git ref patches configure cflags contrib extensions toolchain layouts
    reuse_objects
  grid: data_block wal_block wal_segment settings design
  baseline: data_block wal_block build storage block recordsize wal_segment settings
  storage: name path wal_path filesystem block mkfs_options mount_options image device zfs
    recordsize properties wal_properties settings
  workload: name settings locale memory page_costs start alternate main shrink profile
  copy: clients threads files rows by_statement
  insert: clients threads protocol warmup warmup_clients duration checkpoints rate latency_sample
    after after_transactions by_statement
  pgbench: clients threads protocol warmup warmup_clients duration checkpoints rate latency_sample
    after after_transactions script scale row_width fillfactor by_statement
  sql: runs cache timeout explain_analyze clients threads protocol warmup warmup_clients duration
    checkpoints rate latency_sample after after_transactions setup data database encoding
    pgbench_scale variables transactions max_tries queries by_statement skip_extensions role replay
    log_line_prefix replay_from replay_tolerance
  tpcc: clients threads by_statement protocol warmup warmup_clients duration checkpoints rate
    latency_sample after after_transactions scale
  tpch: runs cache timeout explain_analyze scale queries dbgen
cell_columns: workload scale clients options step build storage filesystem fs_block_kb recordsize
  wal_segment_mb settings data_block_kb wal_block_kb
columns:
  measurements: round host metric value status record at_least sitting moved_to
  summary: metric n mean stdev min median max ratio ratio_low ratio_high verdict status timeouts
    pairs settled
  scorecard: metric ratio ratio_low ratio_high verdict status timeouts pairs settled rounds_needed
  grids: metric cells rounds noise detectable rounds_needed
  hosts: metric host pairs ratio disagrees
  plans: round plan_id plan_hash
  plan_changes: plans cause
  results: round digest rows
  settings: name value
  warnings: round code message
  trials: round host kind status message regime started finished record raw sitting moved_to
  waits: round wait share samples
  relations: round relation part bytes_before bytes_after bytes_loaded
  facts: topic subject name value
  side_results: metric ratio ratio_low ratio_high verdict status timeouts pairs rounds_needed
    excess_low excess_high
  statements: round statement text calls rows mean_ms buffer_misses wal_bytes stdev_ms plan_hash
    place host sitting moved_to
  statement_summary: statement text calls share mean_ms buffer_misses wal_bytes ratio ratio_low
    ratio_high verdict pairs slower other_plan
  screening: probes time_ratio
  wal_records: round record count record_bytes image_bytes share_read
  profile: round symbol samples us_per_tx
metrics: tps transactions latency_mean_ms latency_p50_ms latency_p95_ms latency_p99_ms
  latency_max_ms failed_ratio seconds seconds_min rows_per_second server_cpu_us_per_tx
  client_cpu_us_per_tx cache_hit_ratio buffer_misses_per_tx arc_hit_ratio arc_bytes hot_update_ratio
  wal_writes_per_tx wal_syncs_per_tx autovacuums checkpoints growth_bytes_per_tx wal_bytes
  full_page_images pg_wal_write_bytes pg_data_write_bytes device_write_bytes device_read_bytes
  deferred_write_bytes table_bytes index_bytes database_bytes recovery_seconds recovery_wal_bytes
  recovery_wal_bytes_per_second vacuum_seconds vacuum_wal_bytes client_share concurrency mean_ms
warnings: no_checkpoint extra_checkpoints drift stolen_cpu foreign_cpu foreign_io swapping
  cpu_governor huge_page_stalls numa shared_core lock_waits client_waits client_saturated
  failed_transactions rate_not_reached fsync_off sync_disabled storage_upkeep partly_direct tmpfs
  loop_image torn_pages no_device_reads no_device_counters cache_not_emptied empty_tables
  unoptimised_build assert_build after_failed lost_commits unsupported late other_compiler
  other_pgbench unpaired_host unpaired_sitting unpaired_storage no_baseline hosts_disagree
  wal_control results_differ settings_differ stock_settings version_defaults settings_changed
  partial_timeout not_interleaved method_1 split_indexes not_aged not_hot long_cycles carry_over
  common_drift partial_log other_role out_of_order no_rows no_statements no_wal_records no_profile
  no_kernel_profile
python:
  load_study: path
  load_results: folder
  analyze: table study baseline margin results
  draw_grid: folder workload metric step
