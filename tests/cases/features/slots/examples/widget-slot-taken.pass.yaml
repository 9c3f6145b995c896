apiVersion: acme.example/v1
kind: Widget
metadata:
  name: a
spec:
  slot: left
---
apiVersion: acme.example/v1
kind: Widget
metadata:
  name: b
spec:
  slot: right
