apiVersion: v1
kind: Pod
metadata:
  name: app
  annotations:
    hwadmit.io/readyness: 'false'
spec:
  containers:
  - name: app
    image: example.com/app:1
    resources:
      limits:
        nvidia.com/gpu: 1
