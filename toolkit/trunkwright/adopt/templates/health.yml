# Keeps the repository's health in one issue, and uploads it as a page.
# Keep this file's name: by it the bot knows that this is not CI.
name: trunkwright health

on:
  schedule:
    - cron: "41 5 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  health:
    name: health
    runs-on: ubuntu-latest
    timeout-minutes: 15
    concurrency:
      group: trunkwright-health
      cancel-in-progress: false
    permissions:
      actions: read # read runs and their logs
      checks: read # read check runs
      contents: read # read the history
      issues: write # keep the issue
      pull-requests: read # read when each merge was asked for
      statuses: read # read commit statuses
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          fetch-depth: 0
      - uses: <<action>>
        with:
          task: health
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: health
          path: ${{ runner.temp }}/health.html
