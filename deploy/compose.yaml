# docs/deploy.md lists the variables. Only the UI and S3 are published, and only on loopback.
name: corpus

x-environment: &environment
  POSTGRES_HOST: postgres
  POSTGRES_PORT: 5432
  POSTGRES_PASSWORD: &postgres-password ${POSTGRES_PASSWORD:?choose one, see docs/deploy.md}
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_ACCESS_KEY_ID: corpus
  AWS_SECRET_ACCESS_KEY: &s3-secret ${S3_SECRET:?choose one, see docs/deploy.md}
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"
  CORPUS_BUCKET: corpus

x-dagster: &dagster
  build: {context: .., dockerfile: deploy/Dockerfile}
  user: ${CORPUS_USER:-1000:1000}
  environment: *environment
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: dagster
      POSTGRES_INITDB_ARGS: --encoding=UTF8
      POSTGRES_PASSWORD: *postgres-password
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=dagster]
      interval: 2s
      retries: 60

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command:
      - server
      - -dir=/data
      # Its master, filer and volume server have no login, so they stay inside the container.
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumePreallocate=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: corpus
      AWS_SECRET_ACCESS_KEY: *s3-secret
    volumes: ["s3:/data"]
    ports: ["127.0.0.1:${S3_PORT:-8333}:8333"]

  prepare:
    <<: *dagster
    command: [python, prepare.py]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
      s3: {condition: service_started}

  # Sensors and runs both live here. Unlike `dagster api grpc`, it can reload for a new source.
  code:
    <<: *dagster
    command:
      - dagster
      - code-server
      - start
      - --module-name
      - corpus_platform.orchestration.definitions
      - --host
      - 0.0.0.0
      - --port
      - "4000"
    environment:
      <<: *environment
      CORPUS_RECIPE: /project/${CORPUS_RECIPE_FILE:-recipe.yaml}
      CORPUS_STORE: s3://corpus/store
      CORPUS_WORKERS: ${CORPUS_WORKERS:-}
      CORPUS_ALERT_URLS: ${CORPUS_ALERT_URLS:-}
      CORPUS_UI_URL: ${CORPUS_UI_URL:-http://127.0.0.1:${UI_PORT:-3000}}
      HF_TOKEN: ${HF_TOKEN:-}
    volumes:
      - type: bind
        source: ${CORPUS_PROJECT:?the folder of the recipe, see docs/deploy.md}
        target: /project
        bind: {create_host_path: false}
      - cache:/home/corpus/.cache
    healthcheck:
      test: [CMD, dagster, api, grpc-health-check, --port, "4000"]
      interval: 60s
      start_period: 120s
      start_interval: 3s
    depends_on:
      prepare: {condition: service_completed_successfully}

  daemon:
    <<: *dagster
    command: [dagster-daemon, run]
    depends_on:
      code: {condition: service_healthy}

  webserver:
    <<: *dagster
    command: [dagster-webserver, --host, 0.0.0.0, --port, "3000"]
    ports: ["127.0.0.1:${UI_PORT:-3000}:3000"]
    depends_on:
      code: {condition: service_healthy}

volumes:
  cache:
  postgres:
  s3:
