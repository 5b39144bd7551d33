# A fork's pull request and review events get no write token. This job does nothing:
# its end wakes the bot, which then reads the pull request for itself.
# Keep the names of this file and its job: by them the bot knows its own jobs from CI.
name: trunkwright relay

on:
  pull_request:
    types: [opened, reopened, synchronize, edited, labeled, unlabeled, converted_to_draft, ready_for_review, dequeued, closed]
  pull_request_review:
    types: [submitted, edited, dismissed]

permissions: {}

jobs:
  relay:
    name: relay
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - run: echo "The end of this run wakes the bot."
