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
        cpus: "1-3"
      default:
        cpus: "0-1"
    nodeSelector:
      role: worker
