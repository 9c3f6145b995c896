apiVersion: v1
kind: ConfigMap
metadata:
  name: short
data:
  any: |
    sharing:
      timeSlicing:
        resources:
          - replicas: 4
            name: nvidia.com/gpu
