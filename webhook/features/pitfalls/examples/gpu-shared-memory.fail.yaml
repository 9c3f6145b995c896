apiVersion: v1
kind: Pod
metadata:
  name: app
spec:
  containers:
  - name: app
    image: example.com/app:1
    command: [torchrun, --nproc-per-node=4, train.py]
    resources:
      limits:
        nvidia.com/gpu: 4
