apiVersion: nvidia.com/v1alpha1
kind: NVIDIADriver
metadata:
  name: stable
spec:
  version: 570.86.15
  nodeSelector:
    pool: training
---
apiVersion: nvidia.com/v1alpha1
kind: NVIDIADriver
metadata:
  name: trial
spec:
  version: 580.65.06
  nodeSelector:
    pool: training
