apiVersion: v1
kind: Pod
metadata: {name: train}
spec:
  resourceClaims:
    - name: gpu
      resourceClaimTemplateName: one-gpu
  containers:
    - name: main
      image: registry.example/train:1
      resources:
        claims: [{name: gpu}]
