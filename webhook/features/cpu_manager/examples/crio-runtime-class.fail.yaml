apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: performance-radio
handler: high-performance
---
apiVersion: v1
kind: Pod
metadata:
  name: radio
  annotations:
    cpu-quota.crio.io: disable
spec:
  containers:
    - name: main
      image: registry.example.com/radio:1
      resources:
        limits: {cpu: 2, memory: 1Gi}
