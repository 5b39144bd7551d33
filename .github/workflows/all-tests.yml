# The gate runs only some cases of each long test, so that it ends within 10 minutes.
name: All tests

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  all:
    name: all tests
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - name: Allow the network namespace that act runs in
        run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - run: scripts/test all
