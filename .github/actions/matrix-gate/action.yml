name: Gate the ONNX matrix
description: Merges the shards' reports, and fails if one is red or missing.

inputs:
  scope:
    description: The scope that was planned.
    required: true
  shards:
    description: The result of the shards' job.
    required: true
  required:
    description: Whether a plan with no job, as with no GPU runner, is a failure.
    default: "false"

runs:
  using: composite
  steps:
    - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.11"
    - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
      with:
        pattern: shard-*
        path: ${{ runner.temp }}/shards
    - name: Merge the reports
      shell: bash
      env:
        PYTHONPATH: ${{ github.action_path }}/../../../symbolics
        SCOPE: ${{ inputs.scope }}
        SHARDS: ${{ inputs.shards }}
        REQUIRED: ${{ inputs.required == 'true' && '--required' || '' }}
      run: |
        python3 -P -m onnx_symbolics report --scope "$SCOPE" ${REQUIRED:+"$REQUIRED"} \
          --output "$RUNNER_TEMP/report" "$RUNNER_TEMP/shards"
        if [ "$SHARDS" != success ] && [ "$SHARDS" != skipped ]; then
          echo "The shards' job ended as $SHARDS."
          exit 1
        fi
    - if: always()
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: matrix-report
        path: ${{ runner.temp }}/report
        overwrite: true
