apiVersion: v1
kind: Pod
metadata:
  name: app
  annotations:
    nokia.k8s.io/cpus: |
      [
        {"container": "app", "processes": [
          {"process": "/app", "pool": "shared-pool", "cpus": 200}
        ]}
      ]
spec:
  containers:
  - name: app
    image: example.com/app:1
    resources:
      limits:
        nokia.k8s.io/shared-pool: 200
    command:
    - /app
