apiVersion: v1
kind: ConfigMap
metadata:
  name: flush
  namespace: gpu-operator
data:
  config.yaml: |-
    # Layouts für das Rechenzentrum
    version: v1
    mig-configs:
      all-disabled:
      - devices: all
        mig-enabled: false

      # inference nodes
      serving:
      - device-filter:
        - "0x233010DE"
        - "0x233110DE"
        devices:
        - 0
        - 1
        mig-enabled: true
        mig-devices:
          1g.10gb: 4  # small models
          3g.40gb: 1
      - devices:
        - 2
        mig-enabled: false
