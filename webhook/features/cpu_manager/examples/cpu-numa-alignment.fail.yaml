apiVersion: topology.node.k8s.io/v1alpha2
kind: NodeResourceTopology
metadata:
  name: n1
attributes:
  - {name: topologyManagerPolicy, value: single-numa-node}
zones:
  - {name: node-0, type: Node, resources: [{name: cpu, allocatable: "6"}]}
  - {name: node-1, type: Node, resources: [{name: cpu, allocatable: "8"}]}
---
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
        limits: {cpu: 10, memory: 1Gi}
