# Tells Trunkwright that a run which it started has ended. `needs` lists all other jobs.
wake-trunkwright:
  needs: <<needs>>
  if: >-
    always() && (github.event_name == 'workflow_dispatch' || github.run_attempt != '1')
    && (startsWith(github.ref, 'refs/heads/trunkwright/')
    || github.ref == format('refs/heads/{0}', github.event.repository.default_branch))
  runs-on: ubuntu-latest
  timeout-minutes: 5
  permissions:
    actions: write # start the bot's workflow
  steps:
    - env:
        REF: ${{ toJSON(github.event.repository.default_branch) }}
        TOKEN: ${{ github.token }}
      shell: bash
      working-directory: .
      run: |
        curl --silent --show-error --fail --retry 3 --config - --data "{\"ref\": $REF}" \
          "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/workflows/trunkwright.yml/dispatches" \
          <<<"header = \"Authorization: Bearer $TOKEN\""
