name: Plan the ONNX matrix
description: Lists the jobs that pyproject.toml asks for.

inputs:
  scope:
    description: pull-request, full or cuda.
    required: true

outputs:
  jobs:
    description: A JSON list for strategy.matrix.include.
    value: ${{ steps.plan.outputs.jobs }}

runs:
  using: composite
  steps:
    - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.11"
    - id: plan
      shell: bash
      env:
        PYTHONPATH: ${{ github.action_path }}/../../../symbolics
        SCOPE: ${{ inputs.scope }}
      run: |
        jobs=$(python3 -P -m onnx_symbolics plan "$SCOPE")
        echo "jobs=$jobs" >>"$GITHUB_OUTPUT"
