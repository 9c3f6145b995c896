apiVersion: v1
kind: Pod
metadata:
  name: app
  annotations:
    nokia.k8s.io/cpus: |
      [
        {"container": "app", "processes": [
          {"process": "/app", "pool": "exclusive-pool", "cpus": 3}
        ]}
      ]
spec:
  containers:
  - name: app
    image: example.com/app:1
    resources:
      limits:
        nokia.k8s.io/exclusive-pool: 1
    command:
    - /app
