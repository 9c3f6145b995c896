apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels:
    kubernetes.io/hostname: gpu-1
    nvidia.com/gpu.present: "true"
status:
  allocatable: {cpu: "16", memory: 64Gi, nvidia.com/gpu: "1"}
  nodeInfo: {kubeletVersion: v1.33.5-eks-113cf36, osImage: Amazon Linux 2023.9}
---
apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: cluster-policy
  labels:
    app.kubernetes.io/version: v25.10.1
spec:
  driver: {enabled: false}
  toolkit: {enabled: false}
