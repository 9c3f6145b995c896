name: hwadmit
description: Check GPU and CPU pool manifests, and annotate the lines at fault
inputs:
  paths:
    description: Files and folders, one on each line
    default: .
  strict:
    description: Fail on warnings too
    default: "false"
  config:
    description: A settings file
    default: ""
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with: {python-version: "3.11", update-environment: false}
    - shell: bash
      # Inputs pass through the environment, so that none is ever read as shell code.
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PATHS: ${{ inputs.paths }}
        STRICT: ${{ inputs.strict }}
        CONFIG: ${{ inputs.config }}
      run: |
        # setup-python's build finds its libpython only by this, where the tool cache is mounted into a container.
        export LD_LIBRARY_PATH="$(dirname "$PYTHON")/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$GITHUB_ACTION_PATH/scripts/setup"
        arguments=(--format github)
        if [ "$STRICT" = true ]; then arguments+=(--strict); fi
        if [ -n "$CONFIG" ]; then arguments+=(--config "$CONFIG"); fi
        paths=()
        while IFS= read -r path; do
          if [ -n "$path" ]; then paths+=("$path"); fi
        done <<<"$PATHS"
        "$GITHUB_ACTION_PATH/.venv/bin/hwadmit" check "${arguments[@]}" -- "${paths[@]}"
