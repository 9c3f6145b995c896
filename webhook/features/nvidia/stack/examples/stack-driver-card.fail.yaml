apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels:
    kubernetes.io/hostname: gpu-1
    nvidia.com/gpu.present: "true"
    nvidia.com/gpu.product: Tesla-V100-SXM2-32GB
status:
  allocatable: {cpu: "16", memory: 64Gi, nvidia.com/gpu: "1"}
---
apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: cluster-policy
  labels:
    app.kubernetes.io/version: v26.7.0
spec:
  driver: {repository: nvcr.io/nvidia, image: driver, version: 595.91.07}
