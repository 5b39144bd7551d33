# The ONNX matrix on CPUs: the lowest and highest opsets for a pull request, else all.
name: Matrix

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "23 3 * * *"
  # The bot dispatches this after a merge by GITHUB_TOKEN.
  workflow_dispatch:

permissions:
  contents: read

env:
  SCOPE: ${{ github.event_name == 'pull_request' && 'pull-request' || 'full' }}

jobs:
  plan:
    name: plan
    runs-on: ubuntu-latest
    timeout-minutes: 10
    outputs:
      jobs: ${{ steps.plan.outputs.jobs }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: plan
        uses: ./.github/actions/matrix-plan # zizmor: ignore[self-repository] act and actionlint do not know $/
        with:
          scope: ${{ env.SCOPE }}

  shard:
    name: ${{ matrix.name }}
    needs: plan
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.jobs) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - name: Install the project
        env:
          EXTRA: ${{ matrix.extra }}
        run: python3 -m pip install --quiet ".[dev,$EXTRA]"
      - name: Run the cells
        env:
          ARGUMENTS: ${{ matrix.arguments }}
        run: |
          mapfile -t arguments <<<"$ARGUMENTS"
          python3 -m onnx_symbolics matrix --output "$RUNNER_TEMP/shard" "${arguments[@]}"
      - if: always()
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: shard-${{ matrix.number }}
          path: ${{ runner.temp }}/shard/matrix.json
          overwrite: true

  gate:
    name: gate
    needs: [plan, shard]
    # A skipped check counts as a pass, so this one runs after a cancellation too.
    if: always()
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/matrix-gate # zizmor: ignore[self-repository] act and actionlint do not know $/
        with:
          scope: ${{ env.SCOPE }}
          shards: ${{ needs.shard.result }}
