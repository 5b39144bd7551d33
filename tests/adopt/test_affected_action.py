"""The step of the `affected` action. under_act.py runs the whole action."""

import pytest

from tests.support.adopt.files import CONFIG
from tests.support.programs import git, write
from trunkwright.affected._action import main

PACKAGES = "packages: {core: {paths: [core]}, web: {paths: [web]}}\n"
ALL, WEB = 'packages=["core","web"]\nany=true\n', 'packages=["web"]\nany=true\n'


def commit(checkout, files):
    write(checkout, files)
    git(checkout, "add", "--all")
    git(checkout, "commit", "--message", "Change")


@pytest.fixture
def step(checkout):
    """On a branch that changes `web`, while `origin/main` has changed `core`."""
    commit(checkout, {CONFIG: PACKAGES})
    commit(checkout, {"core/a": ""})
    git(checkout, "update-ref", "refs/remotes/origin/main", "HEAD")
    git(checkout, "reset", "--hard", "HEAD^")
    commit(checkout, {"web/a": ""})
    outputs = checkout / ".git/outputs"

    def run(event, status=0, **variables):
        outputs.write_text("")
        variables |= {"GITHUB_EVENT_NAME": event, "GITHUB_OUTPUT": str(outputs)}
        assert main(variables) == status
        return outputs.read_text()

    return run


def test_the_base_suits_the_event_unless_one_is_given(step):
    # After a push to a pull request, `before` is its previous head.
    assert step("pull_request", GITHUB_BASE_REF="main", BEFORE="HEAD") == WEB
    assert step("push", BEFORE="HEAD^") == WEB
    assert step("push", BEFORE="HEAD^", SINCE="HEAD") == "packages=[]\nany=false\n"


def test_every_package_counts_where_the_event_does_not_tell_what_changed(step):
    assert step("workflow_dispatch") == ALL
    assert step("push", BEFORE="0" * 40) == ALL, "a new branch"
    assert step("push", BEFORE="origin/main") == ALL, "a forced push"
    assert step("pull_request_target", GITHUB_BASE_REF="main", BEFORE="HEAD") == ALL


def test_an_unknown_base_fails_with_one_line_and_no_outputs(step, capsys):
    assert step("push", status=1, SINCE="gone\n::warning::x") == ""
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith("::error::`gone%0A")


def test_a_candidate_of_the_merge_queue_is_compared_with_its_base(step, checkout):
    ref = "refs/heads/trunkwright/queue/1-abc"
    assert step("workflow_dispatch", GITHUB_REF=ref) == WEB
    git(checkout, "commit", "--allow-empty", "--message", "Test main")
    assert step("workflow_dispatch", GITHUB_REF=ref) == ALL
