"""`cherry-pick`."""

import pytest

from tests.support.bot.helpers import REVERT, follow_by_hand
from tests.support.programs import clone

PICK = "@bot cherry-pick --onto release"


@pytest.fixture(autouse=True)
def release(repo):
    repo.commit({"version.txt": "1.0"}, "release")


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("method", ["squash", "merge"])
def test_both_authors_survive_a_rebase_a_merge_and_a_backport(repo, method):
    repo.configure(f"merge_method: {method}")
    pr = repo.open_pr()
    pr.push({"b.py": ""}, author=("Helper", "helper@example.org"))
    pr.push(
        {"c.py": ""}, message="More\n\nCo-authored-by: Helper <helper@example.org>\n"
    )
    pr.label("release notes: core", "bug")
    repo.commit({"trunk.py": ""})
    pr.comment("@bot merge -r")
    pr.finish_check("test")
    command = pr.write(f"{PICK} -c regression --fixes https://example.com/issues/9")
    assert "The backport to `release` is #2" in pr.settle()
    backport = repo.pull(2)
    (commit,) = backport.commits
    assert commit.authors == [
        ("author", "author@example.com"),
        ("Helper", "helper@example.org"),
    ]
    assert commit.message == pr.landed.message + (
        f"Cherry-Pick-Command: {pr.url}#issuecomment-{command.id}\n"
        f"(cherry picked from commit {pr.landed.sha})\n"
    )
    assert backport.issue.title == "[release] Add a feature (#1)"
    assert "regression" in backport.issue.body and "issues/9" in backport.issue.body
    assert backport.labels == ["release notes: core"]
    backport.approve()
    backport.set_check("test", "success")
    backport.comment("@bot merge")
    assert backport.landed.trailers("Co-authored-by") == [
        *("author <author@example.com>", "Helper <helper@example.org>")
    ]
    assert (
        repo.read("b.py", "release") == "" and repo.read("trunk.py", "release") is None
    )
    assert "already has its changes" in pr.comment(PICK)


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_backport_asked_for_before_the_merge_happens_after_it(repo, by_hand):
    repo.set_branch("older", repo.tip())
    pr = repo.open_pr()
    assert "once this has landed" in pr.comment(
        f"{PICK}\n@bot cherry-pick --onto older"
    )
    for i in range(35):
        pr.write(f"Remark {i}")
    repo.hub.clock.advance(days=5)
    assert pr.sweep() == "" and pr.labels == ["backport pending"]
    if by_hand:
        repo.hub.merge(repo.token("maintainer"), repo.state, pr.issue, method="squash")
        pr.sweep()
    else:
        pr.comment("@bot merge")
    assert [pull.base for pull in repo.state.pulls[1:]] == ["release", "older"]
    assert pr.labels == [] and "backport pending" not in pr.landed.message
    assert repo.pull(2).commits[0].trailers("Cherry-Pick-Command")


@pytest.mark.parametrize("twist", ["edited", "deleted", "demoted", "closed"])
def test_a_deferred_backport_is_called_off(repo, twist):
    pr = repo.open_pr()
    command = pr.write(PICK)
    pr.settle()
    {
        "edited": lambda: pr.edit(command, PICK + "2"),
        "deleted": lambda: pr.delete(command),
        "demoted": lambda: repo.set_role("author", "read"),
        "closed": pr.close,
    }[twist]()
    reply = pr.comment("@bot merge", by="maintainer")
    assert "called off" in reply or "opened no backport" in reply
    assert len(repo.state.pulls) == 1 and pr.labels == []


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("onto", ["-x", "--upload-pack=id", "a;$(id)`id`'\"&|"])
def test_a_branchs_name_stays_text_and_a_conflict_is_left_to_a_person(
    repo, tmp_path, onto
):
    repo.commit({"README.md": "The release's\n"}, onto)
    typed = "@bot cherry-pick --onto='" + onto.replace("'", "\\'") + "'"
    clean, clashing = repo.landed_pr(), repo.landed_pr({"README.md": "Trunk's\n"})
    assert "is #3" in clean.comment(typed) and repo.pull(3).issue.base == onto
    before, reply = dict(repo.state.branches), clashing.comment(typed)
    assert "conflict" in reply and repo.state.branches == before
    assert follow_by_hand(reply, clone(repo.sandbox, tmp_path)) == "UU README.md"


def test_a_refused_backport_opens_no_pull_request(repo):
    pr, undone = repo.landed_pr(), repo.landed_pr()
    undone.comment(REVERT)
    assert "already reverted" in undone.comment(PICK)
    assert "write access" in pr.comment(PICK, by="stranger")
    assert "no branch `rel*`" in repo.open_pr().comment("@bot cherry-pick --onto rel*")
    tip = repo.commit({"theirs.py": ""}, "cherry-pick-1-onto-release")
    assert "holds something else" in pr.comment(PICK)
    assert repo.tip("cherry-pick-1-onto-release") == tip and len(repo.state.pulls) == 3


def test_the_reply_helps_where_github_token_may_not_open_pull_requests(repo):
    pr = repo.landed_pr()
    repo.hub.actions_token_may_open_pulls = False
    assert "Allow GitHub Actions to create" in pr.comment(PICK)
    repo.hub.actions_token_may_open_pulls = True
    assert "is #2" in pr.comment(PICK) and "#2 is already open" in pr.comment(PICK)


def test_taking_the_label_off_loses_no_backport(repo):
    pr = repo.open_pr()
    pr.comment(PICK)
    pr.unlabel("backport pending")
    repo.hub.merge(repo.token("maintainer"), repo.state, pr.issue, method="squash")
    assert "The backport to `release` is #2" in pr.sweep()


@pytest.mark.parametrize("command", ["cherry-pick --onto", "rebase -b"])
def test_a_name_that_git_cannot_be_given_is_no_branch(repo, command):
    assert "no branch `rel ease`" in repo.open_pr().comment(f"@bot {command} rel\0ease")
