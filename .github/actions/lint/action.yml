name: Trunkwright lint
description: Runs lintrunner on a pull request's files, and annotates what it finds.

runs:
  using: composite
  steps:
    - name: Install the linters
      shell: bash
      run: |
        python3 -P -m pip install --quiet lintrunner==0.13.1 lintrunner-adapters==0.14.1
        lintrunner init
    - name: Lint
      shell: bash
      env:
        PYTHONPATH: ${{ github.action_path }}/../../../toolkit
      # The checkout is GitHub's trial merge, whose first parent is the base.
      run: |
        lintrunner --revision HEAD^1 --output json |
          python3 -P -m trunkwright.api._annotate
    - name: Show what it breaks in the public API
      if: ${{ !cancelled() }}
      shell: bash
      env:
        PYTHONPATH: ${{ github.action_path }}/../../../toolkit
      # A break may be meant, so it fails nothing here. The bot can ask for a label.
      run: python3 -P -m trunkwright.api._annotate --breaks-since HEAD^1
