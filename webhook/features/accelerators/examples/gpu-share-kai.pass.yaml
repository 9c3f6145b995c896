apiVersion: v1
kind: Pod
metadata:
  name: app
  annotations:
    gpu-memory: "4096"
spec:
  schedulerName: kai-scheduler
  containers:
  - name: app
    image: example.com/app:1
