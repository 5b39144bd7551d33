<<schema_line>>
# The Trunkwright bot reads this from the default branch.
# Run `trunkwright check` after a change.
version: 1

# What a command starts with. After a change, run `trunkwright init --upgrade`.
handles: ["@bot"]

# `rebase` prefers this branch, where it exists and is not behind the pull request.
stable_branch: viable/strict

# List checks here, and the bot moves that branch to the newest commit that passed them.
stable_checks: []

# squash or merge.
merge_method: squash

# How long `merge` waits for checks, and how long `merge --auto` waits for anything.
merge_timeout_minutes: 400
# auto_merge_days: 7

# An open issue with this label blocks every merge but a forced one.
# After a change, run `trunkwright init --upgrade`.
freeze_label: merge blocking

# A pull request is not merged while it has one of these labels.
# hold_labels: [do not merge]

# Each changed file needs an approval from its owner in CODEOWNERS.
<<code_owners>>

# Each changed file may be covered by a different merge rule.
<<combine_rules>>

# The parts of a monorepo. `trunkwright affected` lists those that a change affects.
<<packages>>

# `trunkwright init --queue` adds a merge queue, which tests each merge before it lands.

# Checks that every merge needs, even with -f or -i, such as a CLA's.
unforceable_checks:<<unforceable>>

# Checks that are shown, but never block or delay a merge.
# optional_checks: [coverage]

# Labels for writers only, beside ciflow/*, skip-*, suppress-* and the freeze label.
restricted_labels: []

# A merge by GITHUB_TOKEN starts no CI, so the bot dispatches these workflows after it.
trunk_workflows:<<trunk>>

# The bot keeps an issue while trunk is red, and runs those workflows on earlier commits
# to find the culprit. With `{revert: true}` it also reverts that commit.
watch_trunk: true

# Workflows that run only when a writer asks, by the label ciflow/NAME or by a tag.
# ciflow:
#   gpu: {workflow: gpu.yml, tags: ["[gpu ci]"]}

# One comment on each pull request that says what stands between it and a merge.
status_comment: true

# A merge retries what may have failed by chance. It excuses what fails alike on trunk,
# and what is listed as flaky or unstable.
triage:
  # retries: 1
  flaky: []
  unstable: []

# The bot adds the labels that .github/labeler.yml gives to the changed paths.
<<labeler>>

# A merge needs a `release notes: …` and a `topic: …` label, or `topic: not user facing`.
# require_release_labels: true

# A merge that breaks the public Python API needs the label `topic: bc breaking`.
# require_breaking_label: true

# A release pull request for each package. Run `trunkwright init --upgrade --notes` too.
# release: true

# `trunkwright labels sync` creates these. `paths` and `title` add one automatically.
# labels:
#   "module: onnx": {paths: [torch/onnx], title: ["[ONNX]"], cc: [a-login]}
#   "release notes: general":
#   "topic: bc breaking":
#   "topic: deprecation":
#   "topic: new features":
#   "topic: improvements":
#   "topic: bug fixes":
#   "topic: performance":
#   "topic: documentation":

# Everyone who wrote a commit must have signed this.
# cla: {document: "https://example.com/cla", version: 1}
