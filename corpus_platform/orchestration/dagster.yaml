# Dagster's settings. `corpus ui` copies them into a DAGSTER_HOME that has none.
telemetry:
  enabled: false
nux:
  enabled: false
python_logs:
  python_log_level: INFO
run_queue:
  # A run uses every core.
  max_concurrent_runs: 2
  # A backfill's first run does its work, and the others then find it done.
  tag_concurrency_limits:
    - key: dagster/backfill
      value: {applyLimitPerUniqueValue: true}
      limit: 1
  dequeue_interval_seconds: 1
sensors:
  use_threads: true
  num_workers: 2
retention:
  sensor:
    purge_after_days:
      skipped: 1
