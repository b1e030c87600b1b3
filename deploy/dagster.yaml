# Dagster's settings under Compose.
storage:
  postgres:
    postgres_db:
      # SQLAlchemy 2.1 would choose psycopg 3, which dagster-postgres does not install.
      scheme: postgresql+psycopg2
      hostname: {env: POSTGRES_HOST}
      port: {env: POSTGRES_PORT}
      db_name: dagster
      username: dagster
      password: {env: POSTGRES_PASSWORD}
compute_logs:
  module: dagster_aws.s3.compute_log_manager
  class: S3ComputeLogManager
  config:
    bucket: {env: CORPUS_BUCKET}
    prefix: logs
    upload_interval: 30

# The rest is what `corpus ui` sets.
telemetry:
  enabled: false
nux:
  enabled: false
python_logs:
  python_log_level: INFO
run_queue:
  max_concurrent_runs: 2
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
