# yaml-language-server: $schema=./trunkwright.schema.json#/definitions/config
# The Trunkwright bot reads this from the default branch.
# Run `trunkwright check` after a change.
version: 1

# What a command starts with. The `if` of workflows/trunkwright.yml lists these too.
handles: ["@bot"]

# `rebase` prefers this branch, where it exists and is not behind the pull request.
stable_branch: viable/strict

# One comment on each pull request that says what stands between it and a merge.
status_comment: true

# squash or merge.
merge_method: squash

# How long `merge` waits for checks.
merge_timeout_minutes: 400

# An open issue with this label blocks every merge but a forced one.
freeze_label: merge blocking

# Checks that every merge needs, even with -f or -i, such as a CLA's.
unforceable_checks: []

# Labels for writers only, beside ciflow/*, skip-*, suppress-* and the freeze label.
restricted_labels: []

# A merge by GITHUB_TOKEN starts no CI, so the bot dispatches these workflows after it.
trunk_workflows:
  - "ci.yml"
  - "matrix.yml"
  - "matrix-cuda.yml"
  - "torch-versions.yml"

# Its job that runs only on workflow_dispatch posts a status, and publishes nothing.
safe_to_dispatch: [matrix-cuda.yml]

# The label ciflow/cuda, or the tag, runs the matrix on GPUs once a writer says so.
ciflow:
  cuda:
    workflow: matrix-cuda.yml
    tags: ["[cuda ci]"]
