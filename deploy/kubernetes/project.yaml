# What Dagster's pods and Ray's share. Put in your own bucket and region.
apiVersion: v1
kind: ConfigMap
metadata:
  name: corpus
data:
  CORPUS_BUCKET: your-bucket
  CORPUS_STORE: s3://your-bucket/store
  AWS_DEFAULT_REGION: us-east-1
  # AWS_ENDPOINT_URL: https://s3.example.com
  # CORPUS_UI_URL: https://corpus.example.com
---
# The recipe, with its lists, plug-ins, labels and lock file.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: corpus-project
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
# Dagster has no login, so only this namespace's pods may connect. `kubectl port-forward` still can.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: corpus
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
