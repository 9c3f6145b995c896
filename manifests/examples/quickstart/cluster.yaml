# A cluster as `kubectl get -o yaml` would give it, cut down: one node with one A100 in two halves, and a pod on one.
apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: cluster-policy
spec:
  mig:
    strategy: mixed
  migManager:
    enabled: true
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels:
    nvidia.com/gpu.product: NVIDIA-A100-SXM4-40GB
    nvidia.com/gpu.count: "1"
    nvidia.com/mig.capable: "true"
    nvidia.com/mig.strategy: mixed
    nvidia.com/mig.config: all-3g.20gb
    nvidia.com/mig.config.state: success
status:
  allocatable:
    nvidia.com/mig-3g.20gb: "2"
---
apiVersion: v1
kind: Pod
metadata:
  name: chat
  namespace: ml
spec:
  nodeName: gpu-1
  containers:
    - name: chat
      image: registry.example/chat:1.0
      resources:
        limits:
          nvidia.com/mig-3g.20gb: 1
status:
  phase: Running
