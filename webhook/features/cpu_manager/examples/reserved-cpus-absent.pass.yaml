apiVersion: v1
kind: Node
metadata:
  name: n1
  labels:
    node-role.kubernetes.io/worker: ""
status:
  capacity: {cpu: "16"}
  allocatable: {cpu: "14"}
---
apiVersion: performance.openshift.io/v2
kind: PerformanceProfile
metadata:
  name: radio
spec:
  nodeSelector: {node-role.kubernetes.io/worker: ""}
  cpu: {reserved: "0,8", isolated: "1-7,9-15"}
