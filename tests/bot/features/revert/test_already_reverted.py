"""A commit message proves nothing: git says what is reverted."""

import pytest

from tests.support.bot.helpers import REVERT
from tests.support.sandbox.model import Ruleset
from tests.support.stacks import landings, open_stack

PICK = "@bot cherry-pick --onto release"
CLAIMS = [
    "This reverts commit {sha}.",
    "Reverts example/project#1",
    "Reverted-Pull-Request: {url}",
]


@pytest.fixture(autouse=True)
def release(repo):
    repo.set_branch("release", repo.tip())


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("claim", CLAIMS)
def test_a_message_that_only_says_reverted_blocks_no_backport_or_revert(repo, claim):
    pr = repo.landed_pr()
    claim = claim.format(sha=pr.landed.sha, url=pr.url)
    repo.commit({"docs.md": ""}, message=f"Docs\n\n{claim}\n")
    reply = pr.comment(PICK)
    assert "is #2" in reply and f"{repo.tip()} says that it reverts this" in reply
    assert pr.comment(REVERT).startswith("Reverted")


def test_a_merged_branch_that_undid_a_change_and_put_it_back_is_no_revert(repo):
    repo.configure("merge_method: merge")
    pr = repo.landed_pr({"a.py": "a"})
    other = repo.open_pr()
    other.push(
        {"a.py": None}, message=f"Undo\n\nThis reverts commit {pr.landed.sha}.\n"
    )
    other.push({"a.py": "a"})
    other.set_check("test", "success")
    assert "Merged" in other.comment("@bot merge")
    assert pr.comment(REVERT).startswith("Reverted")


def test_a_real_revert_inside_a_merged_branch_is_recognised(repo):
    repo.configure("merge_method: merge")
    pr = repo.landed_pr({"a.py": "a"})
    other = repo.open_pr()
    revert = other.push(
        {"a.py": None}, message=f"Undo\n\nThis reverts commit {pr.landed.sha}.\n"
    )
    other.set_check("test", "success")
    other.comment("@bot merge")
    repo.commit({"a.py": "a"})
    assert f"already reverted, by {revert}" in pr.comment(REVERT)


def test_work_that_was_undone_without_saying_so_is_not_backported(repo):
    pr = repo.landed_pr({"a.py": "a"})
    repo.commit({"a.py": None})
    assert "no longer has any of its changes" in pr.comment(PICK)


def test_a_message_that_only_says_reverted_does_not_stop_a_stack(repo):
    stack = bottom, top = open_stack(repo)
    bottom.comment("@bot merge")
    repo.commit({"docs.md": ""}, message=f"Docs\n\nThis reverts commit {repo.tip()}.\n")
    top.comment("@bot merge")
    assert landings(repo, stack) == [1, 2]


def test_a_strangers_pull_request_from_the_bots_branch_is_not_the_revert(repo):
    pr = repo.landed_pr()
    repo.state.rulesets["main"] = Ruleset()
    pr.comment(REVERT)
    first = repo.pull(2)
    first.close()
    command = pr.write(REVERT)
    where = (repo.state, repo.state, first.issue.head_branch, "release")
    repo.hub.open_pull(
        repo.token("stranger"), *where, "Hm", f"({pr.url}#issuecomment-{command.id})"
    )
    assert "the revert is #4" in pr.settle()


@pytest.mark.parametrize("undone, is_revert", [("ab", True), ("a", False)])
def test_a_commit_that_undoes_most_of_the_lines_is_a_revert(repo, undone, is_revert):
    pr = repo.landed_pr({name: f"{name} = 1\n" for name in "abc"})
    message = f"Undo\n\nThis reverts commit {pr.landed.sha}.\n"
    repo.commit(dict.fromkeys(undone), message=message)
    assert ("already reverted" in pr.comment(PICK)) == is_revert
    assert pr.comment(REVERT).startswith("Reverted") != is_revert


@pytest.mark.parametrize(
    "change",
    [{"a.py": "timeout = 5  # seconds\n"}, {"a.py": None, "b.py": "timeout = 5\n"}],
)
def test_a_commit_that_only_rewrites_or_moves_the_lines_is_no_revert(repo, change):
    pr = repo.landed_pr({"a.py": "timeout = 5\n"})
    repo.commit(change, message="Tidy\n\nReverts example/project#1")
    assert "is #2" in pr.comment(PICK)
