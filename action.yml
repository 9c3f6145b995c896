name: hwadmit
description: Check GPU and CPU pool manifests, and annotate the lines at fault, and plan changes to GPU nodes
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
  plan:
    description: Files and folders to plan as well, one on each line. The plan goes in the job's summary
    default: ""
  plan-context:
    description: The present state for the plan, as a snapshot or files, one on each line. If empty, it is the live cluster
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
        PLAN: ${{ inputs.plan }}
        PLAN_CONTEXT: ${{ inputs.plan-context }}
      run: |
        # setup-python's build finds its libpython only by this, where the tool cache is mounted into a container.
        export LD_LIBRARY_PATH="$(dirname "$PYTHON")/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$GITHUB_ACTION_PATH/scripts/setup"
        hwadmit() { "$GITHUB_ACTION_PATH/.venv/bin/hwadmit" "$1" ${CONFIG:+"--config=$CONFIG"} "${@:2}"; }
        add_lines() {
          while IFS= read -r line; do
            if [ -n "$line" ]; then arguments+=("$1$line"); fi
          done <<<"$2"
        }
        checked=0 planned=0
        arguments=(--format github)
        if [ "$STRICT" = true ]; then arguments+=(--strict); fi
        arguments+=(--)
        add_lines "" "$PATHS"
        hwadmit check "${arguments[@]}" || checked=$?
        if [ -n "$PLAN" ]; then
          arguments=(--format markdown)
          if [ -n "$PLAN_CONTEXT" ]; then add_lines --context= "$PLAN_CONTEXT"; else arguments+=(--cluster); fi
          arguments+=(--)
          add_lines "" "$PLAN"
          hwadmit plan "${arguments[@]}" >>"$GITHUB_STEP_SUMMARY" || planned=$?
          if [ "$planned" = 1 ]; then echo "::error::The change is not known to be safe. The job's summary has the plan."; fi
        fi
        exit $((checked > planned ? checked : planned))
