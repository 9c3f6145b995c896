apiVersion: v1
kind: Pod
metadata:
  name: radio
  annotations:
    hwadmit.io/exclusive-cpus: "true"
spec:
  containers:
    - name: main
      image: registry.example.com/radio:1
      resources:
        limits: {cpu: 2, memory: 1Gi}
