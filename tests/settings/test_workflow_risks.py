"""What a workflow's text shows of its conditions, its secrets and what it may publish."""

import pytest

from trunkwright.settings import (
    CANDIDATE,
    PULL_REQUEST,
    commits_to_its_branch,
    may_hold,
    pull_request_only_jobs,
    read_workflow,
    secrets_of,
    shared_concurrency_group,
    sign_of_publishing,
)


def workflow(jobs, file="ci.yml", top=""):
    text = (
        f"name: CI\non: [push, pull_request, workflow_dispatch]\n{top}\njobs:\n  {jobs}"
    )
    found = read_workflow(file, text.encode())
    assert not found.problems
    return found


@pytest.mark.parametrize(
    "condition, on_a_pull_request, on_a_candidate",
    [
        ("", True, True),
        ("github.event_name == 'Pull_Request'", True, False),
        (" ${{ github.event_name != 'pull_request' }}\n", False, True),
        ("${{ false }} && text", True, True),
        ("github.event.pull_request.draft == false", True, True),
        ("!github.event.pull_request.draft", True, True),
        ("github.event.pull_request.head.repo.full_name == 'a/b'", True, False),
        ("contains(github.event.pull_request.labels.*.name, 'ci')", True, False),
        ("github.event.pull_request.labels[0].name == 'ci'", True, False),
        ("always() && (github.head_ref || needs.a.outputs.b)", True, True),
        ("needs.a.outputs.b && github.ref == 'refs/heads/main'", False, False),
        ("startsWith(github.ref, 'refs/tags/') || inputs.force", False, True),
        (
            'contains(fromJSON(\'["push", "pull_request"]\'), github.event_name)',
            True,
            False,
        ),
        ("github.run_attempt > 1", True, True),
        ("false && (", True, True),
        ("(" * 5000, True, True),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_condition_is_false_only_where_the_event_settles_it(
    condition, on_a_pull_request, on_a_candidate
):
    assert may_hold(condition, PULL_REQUEST) == on_a_pull_request
    assert may_hold(condition, CANDIDATE) == on_a_candidate


@pytest.mark.parametrize(
    "job, names",
    [
        ("env: {A: '${{ secrets.A }} ${{secrets.b}}'}", ["A", "B"]),
        ("env: {A: \"${{ SECRETS[ 'A' ] }}\"}", ["A"]),
        ("env: {A: \"${{ format('{{0}}{0}', secrets.A) }}\"}", ["A"]),
        ("env: {A: '${{ toJSON(secrets) }}'}", ["*"]),
        ("env: {A: '${{ secrets[matrix.name] }}'}", ["*"]),
        ("uses: other/repo/.github/workflows/a.yml@v1, secrets: inherit", ["*"]),
        ("uses: ./.github/workflows/called.yml, secrets: inherit", ["CALLED"]),
        ("env: {A: '${{ secrets.GITHUB_TOKEN }}'}", []),
        ("env: &a {A: \"secrets.A ${{ steps.secrets.b || 'secrets.C' }}\", B: *a}", []),
    ],
)
def test_a_secret_is_found_in_every_spelling(job, names):
    called = workflow("a: {env: {A: '${{ secrets.CALLED }}'}}", "called.yml")
    assert secrets_of(workflow(f"a: {{{job}}}"), [called]) == names


@pytest.mark.parametrize(
    "jobs",
    [
        "a: {environment: {name: live}}",
        "a: {if: \"github.event_name == 'workflow_dispatch'\"}",
        "a: {if: \"github.event_name != 'push' && github.event_name != 'pull_request'\"}",
        "a: {if: inputs.ship}",
        "a: {steps: [{if: \"github.event.inputs.ship != ''\", run: ./go}]}",
        "a: {permissions: {packages: write}}",
        "a: {steps: [{run: twine upload dist/*}]}",
        "a: {steps: [{run: docker push a/b}]}",
        "a: {steps: [{uses: docker/build-push-action@v6, with: {push: true}}]}",
        "a: {steps: [{uses: pypa/gh-action-pypi-publish@release/v1}]}",
        "a: {env: {A: '${{ secrets.NPM_TOKEN }}'}}",
        "a: {uses: ./.github/workflows/called.yml}",
        "a: {uses: other/repo/.github/workflows/a.yml@v1, secrets: inherit}",
        "release: {}",
    ],
)
def test_a_workflow_that_may_publish_is_recognised(jobs):
    called = workflow("b: {environment: live}", "called.yml")
    assert sign_of_publishing(workflow(jobs), [called], "main")


@pytest.mark.parametrize(
    "jobs",
    [
        "a: {steps: [{run: cargo build --release}, {run: cargo publish --dry-run}]}",
        "a: {env: {MACOSX_DEPLOYMENT_TARGET: 11, A: '${{ secrets.CODECOV_TOKEN }}'}}",
        "a: {steps: [{uses: EnricoMi/publish-unit-test-result-action@v2}]}",
        "a: {if: \"github.event_name != 'pull_request'\", steps: [{run: '# publish'}]}",
        "wake-trunkwright: {if: \"github.event_name == 'workflow_dispatch'\"}",
    ],
)
def test_ordinary_ci_is_not_taken_for_one(jobs):
    assert sign_of_publishing(workflow(jobs), [], "main") is None


@pytest.mark.parametrize(
    "group, is_shared",
    [
        ("ci", True),
        ("${{ github.workflow }}-${{ github.head_ref }}", True),
        ("ci-${{ github.event.pull_request.number }}", True),
        ("${{ github.event_name == 'push' && github.ref || 'other' }}", True),
        ("${{ github.workflow }}-${{ github.head_ref || github.ref }}", False),
        ("${{ github.event.number || github.run_id }}", False),
        ("${{ format('{0}-{1}', matrix.os, github.ref_name) }}", False),
    ],
)
def test_a_concurrency_group_must_differ_between_candidates(group, is_shared):
    for found in (
        workflow("a: {}", top=f'concurrency: "{group}"'),
        workflow(f'a: {{concurrency: {{group: "{group}"}}}}'),
    ):
        assert shared_concurrency_group(found, []) == (group if is_shared else None)


def test_a_job_that_needs_one_for_pull_requests_is_for_them_too():
    jobs = "{a: {if: github.head_ref}, b: {needs: a}, c: {needs: b, if: always()}}"
    assert pull_request_only_jobs(workflow(jobs)) == ["CI / a", "CI / b"]


@pytest.mark.parametrize("condition", ["success()", "github.head_ref"])
def test_a_push_counts_unless_only_pull_requests_run_it(condition):
    found = workflow(f"a: {{steps: [{{if: {condition}, run: git push}}]}}")
    assert commits_to_its_branch(found, []) == (condition == "success()")
