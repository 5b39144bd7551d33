name: Trunkwright bot
description: Answers comment commands and lands pull requests.

inputs:
  token:
    description: The token that the bot acts with. An App token or a PAT can do more.
    default: ${{ github.token }}
  task:
    description: >-
      `run` handles the event. `notes` updates the draft release. `doctor` checks the set-up.
      `lint` runs lintrunner. `affected` lists the packages that a change affects.
      `release` keeps the release pull requests, and publishes those that were merged.
      `health` keeps the health issue, and writes health.html into the runner's temporary folder.
      `install` puts the command `trunkwright` on PATH for the job's later steps.
    default: run
  since:
    description: For `affected`, the commit or branch to compare with. The default suits the event.
    default: ""

outputs:
  wake-at:
    description: When to run the bot again, in epoch seconds, where no event may come.
    value: ${{ steps.bot.outputs.wake-at }}
  retries:
    description: How many runs in a row have failed. That run takes it as its input.
    value: ${{ steps.bot.outputs.retries }}
  packages:
    description: For `affected`, the names of the affected packages, as a JSON array.
    value: ${{ steps.affected.outputs.packages }}
  any:
    description: For `affected`, `true` if any package is affected, and otherwise `false`.
    value: ${{ steps.affected.outputs.any }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.12"
        update-environment: false
    - name: Verify and unpack Trunkwright
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        ARCHIVE: ${{ github.action_path }}/trunkwright.ustar
        SHA256: "<<sha256>>"
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/*}/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -I - <<'END'
        import hashlib, io, os, pathlib, shutil, sys, tarfile
        file = pathlib.Path(os.environ["ARCHIVE"])
        remedy = "Run `trunkwright init --upgrade`, and commit the result."
        if not file.is_file():
            sys.exit(f"::error::{file.name} is missing. {remedy}")
        # The archive holds no CR, so this undoes a checkout with Windows line ends.
        content = file.read_bytes().replace(b"\r\n", b"\n")
        if hashlib.sha256(content).hexdigest() != os.environ["SHA256"]:
            sys.exit(f"::error::{file.name} does not have the SHA-256 in action.yml. {remedy}")
        folder = pathlib.Path(os.environ["RUNNER_TEMP"], "trunkwright-source")
        shutil.rmtree(folder, ignore_errors=True)
        tarfile.open(fileobj=io.BytesIO(content)).extractall(folder, filter="data")
        END
    - name: Install the locked dependencies
      if: inputs.task != 'lint'
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        SOURCE: ${{ runner.temp }}/trunkwright-source
      # This Python looks for its library under /opt/hostedtoolcache, unless it is told.
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/*}/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -I "$SOURCE/trunkwright/_install.py" "$RUNNER_TEMP/trunkwright"
    - name: Run the bot
      id: bot
      if: inputs.task != 'lint' && inputs.task != 'affected' && inputs.task != 'install'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        # A fine-grained PAT cannot read check runs.
        TRUNKWRIGHT_JOB_TOKEN: ${{ github.token }}
        PYTHON: ${{ steps.python.outputs.python-path }}
        PYTHONPATH: ${{ runner.temp }}/trunkwright-source
        TASK: ${{ inputs.task }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/*}/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        set -- "$TASK"
        if [ "$TASK" = notes ]; then set -- notes --draft; fi
        if [ "$TASK" = health ]; then set -- health --issue --output "$RUNNER_TEMP/health.html"; fi
        "$RUNNER_TEMP/trunkwright/bin/python" -P -m trunkwright "$@"
    - name: List the affected packages
      id: affected
      if: inputs.task == 'affected'
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PYTHONPATH: ${{ runner.temp }}/trunkwright-source
        SINCE: ${{ inputs.since }}
        BEFORE: ${{ github.event.merge_group.base_sha || github.event.before }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/*}/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$RUNNER_TEMP/trunkwright/bin/python" -P -m trunkwright.affected._action
    - name: Put the command on PATH
      if: inputs.task == 'install'
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        SOURCE: ${{ runner.temp }}/trunkwright-source
      # It brings its own Python, whichever one the job has.
      run: | # zizmor: ignore[github-env] the folder is a fixed one of our own
        folder=$RUNNER_TEMP/trunkwright-bin
        mkdir -p "$folder"
        printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q PYTHONPATH=%q exec %q -P -m trunkwright "$@"\n' \
          "${PYTHON%/*}/../lib" "$SOURCE" "$RUNNER_TEMP/trunkwright/bin/python" >"$folder/trunkwright"
        chmod +x "$folder/trunkwright"
        echo "$folder" >>"$GITHUB_PATH"
    - name: Install the linters
      if: inputs.task == 'lint'
      shell: bash
      run: |
        python3 -P -m pip install --quiet lintrunner==0.13.1 lintrunner-adapters==0.14.1
        lintrunner init
    - name: Lint
      if: inputs.task == 'lint'
      shell: bash
      env:
        PYTHONPATH: ${{ runner.temp }}/trunkwright-source
      # The checkout is GitHub's trial merge, whose first parent is the base.
      run: |
        lintrunner --revision HEAD^1 --output json |
          python3 -P -m trunkwright.api._annotate
    - name: Show what it breaks in the public API
      if: ${{ !cancelled() && inputs.task == 'lint' }}
      shell: bash
      env:
        PYTHONPATH: ${{ runner.temp }}/trunkwright-source
      # A break may be meant, so it fails nothing here. The bot can ask for a label.
      run: python3 -P -m trunkwright.api._annotate --breaks-since HEAD^1
