apiVersion: v1
kind: Pod
metadata:
  name: app
  annotations:
    gpu-memory: 4Gi
spec:
  schedulerName: kai-scheduler
  containers:
  - name: app
    image: example.com/app:1
