- id: hwadmit
  name: hwadmit
  description: Check GPU and CPU pool manifests
  entry: hwadmit check
  language: python
  types_or: [yaml, json]
  exclude: (^|/)templates/ # Helm templates are no YAML until they are rendered
  require_serial: true # the files are judged as one set
