apiVersion: v1
kind: ConfigMap
metadata:
  name: cpu-pooler-configmap
  namespace: kube-system
data:
  poolconfig-a.yaml: |
    pools:
      exclusive-pool:
        cpus: "4-7"
      shared-pool:
        cpus: "2-3"
      default:
        cpus: "0-1"
    nodeSelector:
      role: worker
---
apiVersion: v1
kind: Pod
metadata:
  name: app
spec:
  containers:
  - name: app
    image: example.com/app:1
    resources:
      limits:
        nokia.k8s.io/exclusive-pool: 4
    command:
    - /app
