# The Trunkwright bot. Keep this file's name: by it the bot knows its own jobs from CI.
name: trunkwright

# These triggers are privileged. That is safe here: the job runs no pull request's code,
# and it takes nothing from the event but a hint of where to look.
on: # zizmor: ignore[dangerous-triggers]
  issue_comment:
    types: [created, edited]
  workflow_run:
    types: [completed]
    # List every workflow that checks pull requests, so that its end wakes the bot.
    workflows:<<workflows>>
  status:
  check_suite:
    types: [completed]
  # The sweep picks up whatever an event failed to bring.
  schedule:
    - cron: "7,37 * * * *"
  workflow_dispatch:

permissions: {}

jobs:
  bot:
    name: bot
    # A comment starts a runner only if it has one of the handles in trunkwright.yml.
    if: >-
      (github.event_name != 'issue_comment'
      || ((<<mentions>>)
      && !startsWith(github.event.comment.body, '<!-- trunkwright:')))
      && (github.event_name != 'status' || github.event.state != 'pending')
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # The lock. GitHub drops runs that queue for it, so each run does their work too.
    concurrency:
      group: trunkwright
      cancel-in-progress: false
    permissions:
      actions: write # read runs and their logs, and start CI
      checks: read # read check runs
      contents: write # merge, and push a rebase, a revert or a backport
      issues: write # reply and label on issues
      pull-requests: write # reply and label on pull requests
      statuses: write # read commit statuses, and report on the CLA
    steps:
<<if_local>>      # The default branch's copy of the bot, never a pull request's.
<<if_local>>      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
<<if_local>>        with:
<<if_local>>          persist-credentials: false
<<if_local>>          sparse-checkout: |
<<if_local>>            <<folders>>
      - uses: <<action>>
        with:
          token: ${{ secrets.TRUNKWRIGHT_TOKEN || github.token }}
