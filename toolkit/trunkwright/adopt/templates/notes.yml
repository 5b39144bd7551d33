<<if_draft>># Keeps a draft release up to date. Keep this file's name: by it the bot knows that this
<<if_release>># Proposes and publishes releases. Keep this file's name: by it the bot knows that this
# is not CI, and starts it after a merge by GITHUB_TOKEN.
name: trunkwright notes

on:
  push:
    branches: [<<branch>>]
  # A label that is added after the merge starts no workflow here.
  schedule:
    - cron: "23 4 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  notes:
    name: notes
    runs-on: ubuntu-latest
    timeout-minutes: 15
    concurrency:
      group: trunkwright-notes
      cancel-in-progress: false
    permissions:
<<if_draft>>      contents: write # write the draft release
<<if_draft>>      pull-requests: read # read today's labels
<<if_release>>      contents: write # push the release branch, tag and publish
<<if_release>>      pull-requests: write # keep the release pull request
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          fetch-depth: 0
      - uses: <<action>>
        with:
<<if_draft>>          task: notes
<<if_release>>          token: ${{ secrets.TRUNKWRIGHT_TOKEN || github.token }}
<<if_release>>          task: release
