# For Dagster's Helm chart, of the same version as the image's Dagster. See docs/deploy.md.
global:
  postgresqlSecretName: corpus-postgresql
# The chart would otherwise make that Secret from its own default password.
generatePostgresqlPasswordSecret: false
postgresql:
  enabled: false
  postgresqlHost: postgresql.example.com
  postgresqlDatabase: dagster
  postgresqlUsername: dagster
  postgresqlPassword: ""
  postgresqlScheme: postgresql+psycopg2

dagsterWebserver:
  image: &image
    repository: corpus-platform
    tag: 0.1.0
    pullPolicy: IfNotPresent
  # The pod listens on the service's port, and only root may have port 80.
  service: {type: ClusterIP, port: 3000}
  readinessProbe:
    httpGet: {path: /server_info, port: 3000}
  envConfigMaps: &settings [{name: corpus}]
  envSecrets: &secrets [{name: corpus-s3}]
  podSecurityContext: &pod-security
    runAsNonRoot: true
    runAsUser: 1000
    runAsGroup: 1000
    fsGroup: 1000
    seccompProfile: {type: RuntimeDefault}
  securityContext: &security
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
  resources: &small
    requests: {cpu: 250m, memory: 1Gi}

dagsterDaemon:
  image: *image
  envConfigMaps: *settings
  envSecrets: *secrets
  podSecurityContext: *pod-security
  securityContext: *security
  resources: *small
  runCoordinator:
    enabled: true
    type: QueuedRunCoordinator
    config:
      queuedRunCoordinator:
        maxConcurrentRuns: 2
        dequeueIntervalSeconds: 1
        tagConcurrencyLimits:
          - key: dagster/backfill
            value: {applyLimitPerUniqueValue: true}
            limit: 1
  # The sensor `rebuild` notices killed runs, and resumes them.
  runMonitoring: {enabled: false}

dagster-user-deployments:
  enabled: true
  enableSubchart: true
  deployments:
    - name: corpus
      image: *image
      # Unlike dagsterApiGrpcArgs, this server can reload for a new source.
      codeServerArgs: [--module-name, corpus_platform.orchestration.definitions]
      port: 4000
      includeConfigInLaunchedRuns: {enabled: false}
      # The volume can be attached to one node at a time.
      deploymentStrategy: {type: Recreate}
      env:
        - {name: CORPUS_RECIPE, value: /project/recipe.yaml}
        - {name: CORPUS_ENGINE, value: ray}
        - {name: RAY_ADDRESS, value: "ray://corpus-head-svc:10001"}
        - {name: RAY_AUTH_MODE, value: token}
        - name: RAY_AUTH_TOKEN
          valueFrom: {secretKeyRef: {name: corpus-ray, key: auth_token}}
        - name: CORPUS_ALERT_URLS
          valueFrom: {secretKeyRef: {name: corpus-alerts, key: urls, optional: true}}
      envConfigMaps: *settings
      envSecrets: *secrets
      volumes:
        - name: project
          persistentVolumeClaim: {claimName: corpus-project}
      volumeMounts:
        - {name: project, mountPath: /project}
      podSecurityContext: *pod-security
      securityContext: *security
      resources:
        requests: {cpu: "2", memory: 4Gi}

# A run only hands tasks to Ray, so it stays in the code location's pod, beside the recipe.
runLauncher:
  type: CustomRunLauncher
  config:
    customRunLauncher: {module: dagster, class: DefaultRunLauncher, config: {}}
rbacEnabled: false

computeLogManager:
  type: S3ComputeLogManager
  config:
    s3ComputeLogManager:
      bucket: {env: CORPUS_BUCKET}
      prefix: logs
      uploadInterval: 30

pythonLogs: {pythonLogLevel: INFO}
retention:
  enabled: true
  sensor:
    purgeAfterDays: {skipped: 1}
ingress: {enabled: false}
telemetry: {enabled: false}
