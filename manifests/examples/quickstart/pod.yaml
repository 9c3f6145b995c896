apiVersion: v1
kind: Pod
metadata:
  name: trainer
spec:
  containers:
  - name: trainer
    image: registry.example/trainer:1.0
    resources:
      limits:
        nvidia.com/gpu: 1
  - name: uploader
    image: registry.example/uploader:1.0
