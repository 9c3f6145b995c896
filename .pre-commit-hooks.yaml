- id: hwadmit
  name: hwadmit
  description: Check GPU and CPU pool manifests
  entry: hwadmit check --changed
  language: python
  types_or: [yaml, json]
  require_serial: true # each run reads the whole repository
