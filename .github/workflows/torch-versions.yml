# The symbolics lean on torch's private parts, so their tests run on the oldest and the
# newest release too. CI runs them on the pinned one.
name: Torch versions

on:
  push:
    branches: [main]
  schedule:
    - cron: "41 4 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    name: torch ${{ matrix.torch }}
    strategy:
      fail-fast: false
      matrix:
        torch: ["2.11", newest]
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - env:
          TORCH: ${{ matrix.torch }}
        run: scripts/test-torch "$TORCH"
