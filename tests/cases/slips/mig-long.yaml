apiVersion: v1
kind: ConfigMap
metadata:
  name: long
data:
  config.yaml: |
    version: v1
    mig-configs:
      team-0:
        - devices: [0]
          mig-enabled: true
          mig-devices:
            "1g.10gb": 1
            "2g.20gb": 1
        - devices: [3]
          mig-enabled: true
          mig-devices:
            "7g.80gb": 1
      team-1:
        - devices: [0]
          mig-enabled: true
          mig-devices:
            "1g.10gb": 2
            "2g.20gb": 1
        - devices: [1, 2]
          mig-enabled: false
      team-2:
        - devices: [0]
          mig-enabled: true
          mig-devices:
            "1g.10gb": 3
            "2g.20gb": 1
      team-3:
        - devices: [0]
          mig-enabled: true
          mig-devices:
            "1g.10gb": 1
            "2g.20gb": 1
        - devices: [1, 2]
          mig-enabled: false
        - devices: [3]
          mig-enabled: true
          mig-devices:
            "7g.80gb": 1
      team-4:
        - devices: [0]
          mig-enabled: true
          mig-devices:
            "1g.10gb": 2
            "2g.20gb": 1
      team-5:
        - devices: [0]
          mig-enabled: true
          mig-devices:
            "1g.10gb": 3
            "2g.20gb": 1
        - devices: [1, 2]
          mig-enabled: false
      team-6:
        - devices: [0]
          mig-enabled: true
          mig-devices:
            "1g.10gb": 1
            "2g.20gb": 1
        - devices: [3]
          mig-enabled: true
          mig-devices:
            "7g.80gb": 1
