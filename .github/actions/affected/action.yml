name: Trunkwright affected
description: >-
  Lists the packages that a change affects, for a job's matrix. Check the repository out
  first, with `fetch-depth: 0`.

inputs:
  since:
    description: The commit or branch to compare with. The default suits the event.
    default: ""

outputs:
  packages:
    description: The names of the affected packages, as a JSON array.
    value: ${{ steps.affected.outputs.packages }}
  any:
    description: "`true` if any package is affected, and otherwise `false`."
    value: ${{ steps.affected.outputs.any }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install the locked dependencies
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        SOURCE: ${{ github.action_path }}/../../../toolkit
      # This Python looks for its library under /opt/hostedtoolcache, unless it is told.
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/*}/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -I "$SOURCE/trunkwright/_install.py" "$RUNNER_TEMP/trunkwright"
    - name: List the affected packages
      id: affected
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PYTHONPATH: ${{ github.action_path }}/../../../toolkit
        SINCE: ${{ inputs.since }}
        BEFORE: ${{ github.event.merge_group.base_sha || github.event.before }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/*}/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$RUNNER_TEMP/trunkwright/bin/python" -P -m trunkwright.affected._action
