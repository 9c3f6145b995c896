apiVersion: v1
kind: Pod
metadata:
  name: app
spec:
  containers:
  - name: app
    image: example.com/app:1
    command: [vllm, serve, /model]
    args: [--tensor-parallel-size=1]
    resources:
      limits:
        nvidia.com/gpu: 1
