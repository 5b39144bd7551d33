# The Trunkwright bot. Keep the names of this file and its jobs: by them the bot knows its own jobs from CI.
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
<<if_freeze>>  # The end of a merge freeze lets the merges that wait for it land.
<<if_freeze>>  issues:
<<if_freeze>>    types: [closed, unlabeled, deleted, transferred]
  status:
  check_suite:
    types: [completed]
  # The sweep picks up whatever an event failed to bring.
  schedule:
    - cron: "7,37 * * * *"
  workflow_dispatch:
    inputs:
      task:
        description: "`run` is a sweep. `doctor` checks the set-up, and changes nothing."
        type: choice
        options: [run, doctor]
        default: run
      retries:
        description: Leave this at 0. The bot counts its failed runs in it.
        type: string
        default: "0"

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
      && (github.event_name != 'issues' || github.event.label.name == <<freeze_label>>
      || (github.event.action != 'unlabeled' && contains(github.event.issue.labels.*.name, <<freeze_label>>)))
      && inputs.task != 'doctor'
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
    outputs:
      wake-at: ${{ steps.bot.outputs.wake-at }}
      retries: ${{ steps.bot.outputs.retries }}
    steps:
<<if_local>>      # The default branch's copy of the bot, never a pull request's.
<<if_local>>      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
<<if_local>>        with:
<<if_local>>          persist-credentials: false
<<if_local>>          sparse-checkout: |
<<if_local>>            <<folders>>
      - uses: <<action>>
        id: bot
        with:
          token: ${{ secrets.TRUNKWRIGHT_TOKEN || github.token }}

  # The schedule can be hours late. Where the bot has to go on at a time when no event
  # may come, as after a rate limit, this job waits for that time without the lock.
  wake:
    name: wake
    needs: bot
    if: ${{ !cancelled() && needs.bot.result != 'skipped' && needs.bot.outputs.wake-at }}
    runs-on: ubuntu-latest
    timeout-minutes: 65
    concurrency:
      group: trunkwright-wake
      cancel-in-progress: false
    permissions:
      actions: write # start this workflow
    env:
      WAKE_AT: ${{ needs.bot.outputs.wake-at }}
      REF: ${{ toJSON(github.ref) }}
      RETRIES: ${{ toJSON(needs.bot.outputs.retries) }}
      TOKEN: ${{ github.token }}
    steps:
      - name: Wait, then start the bot
        run: |
          seconds=$((WAKE_AT - $(date +%s) + 1))
          sleep $((seconds < 0 ? 0 : seconds > 3600 ? 3600 : seconds))
          curl --silent --show-error --fail --retry 3 --config - \
            --data "{\"ref\": $REF, \"inputs\": {\"retries\": $RETRIES}}" \
            "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/workflows/trunkwright.yml/dispatches" \
            <<<"header = \"Authorization: Bearer $TOKEN\""

  # Start it from the Actions tab. It has the bot's permissions, to try the same token.
  doctor:
    name: doctor
    if: inputs.task == 'doctor'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      actions: write # as above
      checks: read # as above
      contents: write # as above
      issues: write # as above
      pull-requests: write # as above
      statuses: write # as above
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
          task: doctor
