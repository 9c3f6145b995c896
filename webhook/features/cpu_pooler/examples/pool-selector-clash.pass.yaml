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
  poolconfig-b.yaml: |
    pools:
      exclusive-pool:
        cpus: "4-7"
      shared-pool:
        cpus: "2-3"
      default:
        cpus: "0-1"
    nodeSelector:
      role: edge
