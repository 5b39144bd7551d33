name: Conformance

on:
  schedule:
    - cron: "11 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  opinfo:
    name: OpInfo, ${{ matrix.samples }} samples
    strategy:
      fail-fast: false
      matrix:
        samples: [known, new]
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - env:
          SEED: ${{ matrix.samples == 'new' && github.run_number || '0' }}
        run: scripts/conformance --seed "$SEED"
      - if: always()
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: conformance-${{ matrix.samples }}
          path: .cache/conformance
          include-hidden-files: true
