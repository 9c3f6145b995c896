apiVersion: v1
kind: ConfigMap
metadata:
  name: cpu-pooler-configmap
  namespace: kube-system
data:
  poolconfig-a.yaml: |
    pools:
      exclusive-pool:
        cpus: "4-9"
      shared-pool:
        cpus: "2-3"
      default:
        cpus: "0-1"
    nodeSelector:
      role: worker
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels:
    nvidia.com/gpu.product: NVIDIA-A100-SXM4-40GB
    nvidia.com/gpu.count: '2'
    role: worker
status:
  allocatable:
    cpu: '8'
  capacity:
    cpu: '8'
