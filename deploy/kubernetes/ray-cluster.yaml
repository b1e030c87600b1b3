# For the KubeRay operator, 1.6 or later. See docs/deploy.md.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: corpus
spec:
  rayVersion: 2.61.0
  # Whoever reaches Ray without this can run any code on it.
  authOptions: {mode: token, secretName: corpus-ray}
  enableInTreeAutoscaling: true
  headGroupSpec:
    serviceType: ClusterIP
    enableIngress: false
    rayStartParams:
      num-cpus: "0"
      dashboard-host: 127.0.0.1
    template:
      spec:
        securityContext: &pod-security
          runAsNonRoot: true
          runAsUser: 1000
          runAsGroup: 1000
          seccompProfile: {type: RuntimeDefault}
        containers:
          - name: ray-head
            image: &image corpus-platform:0.1.0
            securityContext: &security
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
            env:
              # With gRPC's handlers, the server behind `ray://` sometimes fails to fork.
              - {name: GRPC_ENABLE_FORK_SUPPORT, value: "0"}
            ports:
              - {name: gcs-server, containerPort: 6379}
              - {name: client, containerPort: 10001}
            resources:
              requests: &head {cpu: "2", memory: 8Gi}
              limits: *head
  workerGroupSpecs:
    - groupName: cpu
      replicas: 1
      minReplicas: 0
      maxReplicas: 16
      rayStartParams:
        # Data moves through S3, so Ray's own store stays small.
        object-store-memory: "500000000"
      template:
        spec:
          securityContext: *pod-security
          automountServiceAccountToken: false
          containers:
            - name: ray-worker
              image: *image
              securityContext: *security
              envFrom:
                - configMapRef: {name: corpus}
                - secretRef: {name: corpus-s3}
              resources:
                requests: &worker {cpu: "8", memory: 16Gi, ephemeral-storage: 50Gi}
                limits: *worker
