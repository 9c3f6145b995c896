apiVersion: v1
kind: Node
metadata:
  name: n1
  labels:
    pool: small
status:
  allocatable:
    nvidia.com/gpu: 1
  capacity:
    nvidia.com/gpu: 1
---
apiVersion: v1
kind: Node
metadata:
  name: n2
  labels:
    pool: large
status:
  allocatable:
    nvidia.com/gpu: 8
  capacity:
    nvidia.com/gpu: 8
---
apiVersion: v1
kind: Pod
metadata:
  name: app
spec:
  nodeSelector:
    pool: small
  containers:
  - name: app
    image: example.com/app:1
    resources:
      limits:
        nvidia.com/gpu: 4
