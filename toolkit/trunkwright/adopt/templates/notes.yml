# Keeps a draft release up to date. Keep this file's name: by it the bot knows that this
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
      contents: write # write the draft release
      pull-requests: read # read today's labels
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          fetch-depth: 0
      - uses: <<action>>
        with:
          task: notes
