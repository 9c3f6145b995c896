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
        nokia.k8s.io/exclusive-pool: 1
        memory: 2Gi
    command:
    - /app
