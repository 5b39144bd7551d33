"""Where work lands: leftover branches, and a default branch that was renamed."""

import pytest

from tests.support.bot.helpers import REVERT
from tests.support.sandbox.model import Ruleset
from tests.support.sandbox.store import ZERO
from tests.support.stacks import open_stack

RULE = "- {name: a, patterns: '*', approved_by: any writer, mandatory_checks_name: CI}"


def rename(repo, shows_in_timeline=True):
    repo.hub.rename_branch(repo.token("maintainer"), repo.state, "main", "trunk")
    for pull in () if shows_in_timeline else repo.state.pulls:
        pull.timeline = [e for e in pull.timeline if not e[0].startswith("Automatic")]


@pytest.mark.parametrize("flags", ["", ' -f "no time"', " -r"])
def test_nothing_merges_into_a_leftover_branch(repo, flags):
    parent = repo.landed_pr(branch="parent")
    child = repo.open_pr(base="parent")
    assert "#1, which is merged" in child.comment(f"@bot merge{flags}")
    assert repo.tip("parent") == parent.head


def test_nothing_is_backported_to_a_leftover_branch(repo):
    repo.landed_pr(branch="parent")
    assert "#1, which is merged" in repo.landed_pr().comment(
        "@bot cherry-pick --onto parent"
    )


@pytest.mark.parametrize(
    "method, says", [("merge", "on `main`"), ("squash", "Ask there")]
)
def test_no_revert_lands_on_a_leftover_branch(repo, method, says):
    repo.configure(f"merge_method: {method}")
    repo.commit({"parent.py": ""}, "parent")
    child = repo.landed_pr(base="parent")
    tip = repo.landed_pr(branch="parent").head
    assert says in child.comment(REVERT) and repo.tip("parent") == tip


@pytest.mark.parametrize("since", ["pushed to", "merged again"])
def test_a_branch_stays_a_leftover_whatever_was_done_to_it_since(repo, since):
    repo.landed_pr(branch="fix")
    repo.commit({"more.py": ""}, "fix")
    if since == "merged again":
        repo.landed_pr(branch="fix")
    assert "which is merged" in repo.open_pr(base="fix").comment("@bot merge")


def test_a_landed_stacks_branch_is_a_leftover(repo):
    (landed,) = open_stack(repo, 1)
    landed.comment("@bot merge")
    child = repo.open_pr(base=landed.issue.head_branch)
    assert "#1, which is merged" in child.comment("@bot merge")


@pytest.mark.parametrize(
    "name", ["develop", "release/1.0", "2.x", "listed", "protected"]
)
def test_a_merged_branch_that_is_still_in_use_takes_merges(repo, name):
    if name == "listed":
        repo.configure("long_lived_branches: [list*]")
    repo.landed_pr(branch=name)
    repo.state.rulesets["protected"] = Ruleset()
    assert f"into `{name}`" in repo.open_pr(base=name).comment("@bot merge")


def test_when_the_parents_branch_is_deleted_the_child_needs_a_new_command(repo):
    repo.configure("merge_method: merge", RULE)
    parent = repo.open_pr(branch="parent")
    child = repo.open_pr(base="parent")
    parent.comment("@bot merge")
    child.write("@bot merge")
    repo.set_branch("parent", ZERO)
    assert "base branch changed" in child.settle()
    assert "into `main`" in child.comment("@bot merge")


def test_a_stranger_cannot_end_a_merge_by_proposing_its_base(repo):
    repo.commit({"version.txt": "1"}, "release")
    pr = repo.open_pr(base="release", checks={"test": "pending"})
    pr.comment("@bot merge")
    repo.hub.open_pull(
        repo.token("stranger"), repo.state, repo.state, "release", "main", "Hm"
    )
    assert "Merged" in pr.finish_check("test")


@pytest.mark.parametrize("shows", [True, False])
@pytest.mark.parametrize("is_answered", [True, False])
def test_a_merge_and_its_approval_survive_a_rename_of_the_base(
    repo, shows, is_answered
):
    repo.configure(rules=RULE)
    pr = repo.open_pr(by="stranger", checks={"test": "pending"})
    pr.write("@bot merge", "stranger")
    if is_answered:
        pr.settle()
    rename(repo, shows)
    assert "cancelled" not in pr.sweep()
    assert "into `trunk`" in pr.finish_check("test")


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("old_name_returns", [False, True])
def test_a_revert_and_a_backport_follow_a_renamed_base(repo, old_name_returns):
    repo.set_branch("release", repo.tip())
    kept, undone = repo.landed_pr(), repo.landed_pr()
    rename(repo)
    if old_name_returns:
        repo.set_branch("main", repo.tip("trunk"))
    assert "on `trunk`" in undone.comment(REVERT)
    assert repo.read("feature_2.py", "trunk") is None
    assert "already reverted" in undone.comment("@bot cherry-pick --onto release")
    assert "is #3" in kept.comment("@bot cherry-pick --onto release")


def test_a_stack_lands_after_its_base_is_renamed(repo):
    _, top = open_stack(repo, green=False)
    top.write('@bot merge -f "no time"')
    rename(repo)
    assert "into `trunk`" in top.settle() and repo.read("part_1.py", "trunk")
