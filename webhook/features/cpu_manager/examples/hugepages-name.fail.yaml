apiVersion: v1
kind: Pod
metadata:
  name: radio
spec:
  containers:
    - name: main
      image: registry.example.com/radio:1
      resources:
        limits: {memory: 1Gi, hugepages-2MB: 512Mi}
