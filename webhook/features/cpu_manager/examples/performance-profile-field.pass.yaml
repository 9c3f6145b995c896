apiVersion: performance.openshift.io/v2
kind: PerformanceProfile
metadata:
  name: radio
spec:
  nodeSelector: {node-role.kubernetes.io/worker: ""}
  cpu: {reserved: "0-1", isolated: "2-15"}
  hugepages:
    defaultHugepagesSize: 1G
    pages: [{size: 1G, count: 4}]
