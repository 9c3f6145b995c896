apiVersion: v1
kind: LimitRange
metadata:
  name: range
spec:
  limits:
  - type: Container
    max:
      cpu: 2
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
        nokia.k8s.io/exclusive-pool: 3
    command:
    - /app
