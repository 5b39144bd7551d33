# The ONNX matrix on GPUs. It has no pull_request trigger, since a fork could edit that.
# For the label ciflow/cuda, the bot dispatches the default branch's copy with the commit.
name: CUDA matrix
run-name: CUDA matrix for ${{ inputs.sha || github.sha }}

on:
  push:
    branches: [main]
  schedule:
    - cron: "23 3 * * *"
  workflow_dispatch:
    inputs:
      sha:
        description: The commit to test. Without it, the branch's own.
        type: string
      pull_request:
        description: Its pull request's number.
        type: string

permissions:
  contents: read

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
          scope: cuda

  # The only job that runs the pull request's code: no secret, write token or cache.
  shard:
    name: ${{ matrix.name }}
    needs: plan
    if: needs.plan.outputs.jobs != '[]'
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.jobs) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    cache-mode: none
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ inputs.sha }}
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
          scope: cuda
          shards: ${{ needs.shard.result }}
          required: ${{ inputs.sha != '' }}

  status:
    name: status
    needs: gate
    if: always() && inputs.sha != ''
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      actions: write # to wake the bot, which a status by GITHUB_TOKEN does not
      statuses: write # to post the result on the pull request's commit
    steps:
      - name: Post the status, and wake the bot
        env:
          TOKEN: ${{ github.token }}
          SHA: ${{ inputs.sha }}
          STATE: ${{ needs.gate.result == 'success' && 'success' || 'failure' }}
        run: |
          [[ $SHA =~ ^[0-9a-f]{40}$ ]]
          post() {
            curl --fail --silent --show-error --retry 3 --output /dev/null \
              --oauth2-bearer "$TOKEN" --json "$2" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/$1"
          }
          run="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
          post "statuses/$SHA" "{\"context\": \"ciflow/cuda\", \"state\": \"$STATE\", \"target_url\": \"$run\"}"
          post actions/workflows/trunkwright.yml/dispatches "{\"ref\": \"$GITHUB_REF_NAME\"}"
