apiVersion: v1
kind: Pod
metadata:
  name: radio
spec:
  containers:
    - name: main
      image: registry.example.com/radio:1
      volumeMounts: [{name: pages, mountPath: /dev/hugepages}]
      resources:
        limits: {memory: 1Gi}
  volumes:
    - name: pages
      emptyDir: {medium: HugePages}
