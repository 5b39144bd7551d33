# Tells Trunkwright that the merge queue's tests have ended. `needs` lists all other jobs.
wake-trunkwright:
  needs: <<needs>>
  if: always() && github.event_name == 'workflow_dispatch' && startsWith(github.ref, 'refs/heads/trunkwright/queue/')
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
