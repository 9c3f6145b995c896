apiVersion: v1
kind: Pod
metadata:
  name: monitor
  namespace: team
  annotations:
    hwadmit.io/gpu: "true"
spec:
  containers:
  - name: app
    image: example.com/monitor:1
