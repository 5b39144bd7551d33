name: Trunkwright bot
description: Answers comment commands and lands pull requests.

inputs:
  token:
    description: The token that the bot acts with. An App token or a PAT can do more.
    default: ${{ github.token }}
  task:
    description: >-
      `run` handles the event. `notes` updates the draft release. `doctor` checks the set-up.
      `release` keeps the release pull requests, and publishes those that were merged.
      `health` keeps the health issue, and writes health.html into the runner's temporary folder.
      `install` puts the command `trunkwright` on PATH for the job's later steps.
    default: run

outputs:
  wake-at:
    description: When to run the bot again, in epoch seconds, where no event may come.
    value: ${{ steps.bot.outputs.wake-at }}
  retries:
    description: How many runs in a row have failed. That run takes it as its input.
    value: ${{ steps.bot.outputs.retries }}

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
    - name: Run the bot
      id: bot
      if: inputs.task != 'install'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        # A fine-grained PAT cannot read check runs.
        TRUNKWRIGHT_JOB_TOKEN: ${{ github.token }}
        PYTHON: ${{ steps.python.outputs.python-path }}
        PYTHONPATH: ${{ github.action_path }}/../../../toolkit
        TASK: ${{ inputs.task }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/*}/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        set -- "$TASK"
        if [ "$TASK" = notes ]; then set -- notes --draft; fi
        if [ "$TASK" = health ]; then set -- health --issue --output "$RUNNER_TEMP/health.html"; fi
        "$RUNNER_TEMP/trunkwright/bin/python" -P -m trunkwright "$@"
    - name: Put the command on PATH
      if: inputs.task == 'install'
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        SOURCE: ${{ github.action_path }}/../../../toolkit
      # It brings its own Python, whichever one the job has.
      run: | # zizmor: ignore[github-env] the folder is a fixed one of our own
        folder=$RUNNER_TEMP/trunkwright-bin
        mkdir -p "$folder"
        printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q PYTHONPATH=%q exec %q -P -m trunkwright "$@"\n' \
          "${PYTHON%/*}/../lib" "$SOURCE" "$RUNNER_TEMP/trunkwright/bin/python" >"$folder/trunkwright"
        chmod +x "$folder/trunkwright"
        echo "$folder" >>"$GITHUB_PATH"
