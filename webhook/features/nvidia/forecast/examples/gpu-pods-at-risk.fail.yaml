apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: cluster-policy
spec:
  mig:
    strategy: mixed
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels:
    nvidia.com/gpu.product: NVIDIA-A100-SXM4-40GB
    nvidia.com/gpu.count: '1'
    nvidia.com/mig.config: all-3g.20gb
---
apiVersion: v1
kind: Pod
metadata:
  name: chat
spec:
  nodeName: n1
  containers:
    - name: app
      image: registry.example.com/chat:1
      resources:
        limits:
          nvidia.com/mig-3g.20gb: 1
---
# The update.
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels:
    nvidia.com/gpu.product: NVIDIA-A100-SXM4-40GB
    nvidia.com/gpu.count: '1'
    nvidia.com/mig.config: all-1g.5gb
