apiVersion: v1
kind: ConfigMap
metadata:
  name: anchors
data:
  config.yaml: |
    version: v1
    mig-configs:
      small:
        - &small
          devices: all
          mig-enabled: true
          mig-devices: &seven
            "1g.5gb": 7
      pair:
        - <<: *small
          devices: [0]
        - devices:
            - 1
            - 2
          mig-enabled: true
          mig-devices: *seven
      flow:
        - {devices: [0], mig-enabled: false}
        - {devices: [1], mig-enabled: true, mig-devices: {}}
