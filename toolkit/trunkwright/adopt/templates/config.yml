# The Trunkwright bot reads this from the default branch.
# Run `trunkwright check` after a change.
version: 1

# What a command starts with. The `if` of both trunkwright workflows lists these too.
handles: ["@bot"]

# `rebase` prefers this branch, where it exists and is not behind the pull request.
stable_branch: viable/strict

# squash or merge.
merge_method: squash

# How long `merge` waits for checks.
merge_timeout_minutes: 400

# An open issue with this label blocks every merge but a forced one.
freeze_label: merge blocking

# Checks that every merge needs, even with -f or -i, such as a CLA's.
unforceable_checks:<<unforceable>>

# Labels for writers only, beside ciflow/*, skip-*, suppress-* and the freeze label.
restricted_labels: []

# A merge by GITHUB_TOKEN starts no CI, so the bot dispatches these workflows after it.
trunk_workflows:<<trunk>>

# Workflows that run only when a writer asks, by the label ciflow/NAME or by a tag.
# ciflow:
#   gpu: {workflow: gpu.yml, tags: ["[gpu ci]"]}
