"""`revert`."""

import pytest

from tests.support.bot.helpers import REVERT, follow_by_hand
from tests.support.harness import is_push
from tests.support.programs import clone
from tests.support.sandbox.model import Ruleset
from trunkwright._cli import main


@pytest.mark.parametrize("method", ["squash", "merge"])
def test_revert_undoes_exactly_that_commit_and_its_message_keeps_its_format(
    repo, method
):
    repo.configure(f"merge_method: {method}")
    pr, later = repo.landed_pr(), repo.landed_pr(body="Like #1 (#1)")
    command = pr.write('@bot revert -m "--x $(id) `id`" -c LandRace', by="maintainer")
    reply = pr.settle()
    assert f"with {repo.tip()}" in reply and f"git revert {repo.tip()}" in reply
    assert not repo.read("feature_1.py") and repo.read("feature_2.py")
    assert pr.labels == ["reverted"] and later.labels == []
    assert repo.log()[0].message == (
        f'Revert "Add a feature (#1)"\n\nThis reverts commit {pr.landed.sha}.\n\n'
        f"Reverted-Pull-Request: {pr.url}\nReverted-by: maintainer\n"
        "Revert-Reason: --x $(id) `id`\nRevert-Class: landrace\n"
        f"Revert-Command: {pr.url}#issuecomment-{command.id}\nTrunkwright-Format: 1\n"
    )


def test_a_landing_by_pytorchbot_is_found_by_its_whole_number(repo):
    pr = repo.open_pr()
    repo.commit(
        {"one.py": ""}, message=f"One (#1)\n\nPull Request resolved: {pr.url}\n"
    )
    repo.commit(
        {"twelve.py": ""},
        message=f"After (#1) (#12)\n\nPull Request resolved: {pr.url}2\n",
    )
    pr.close()
    assert "Reverted" in pr.comment(REVERT)
    assert repo.read("one.py") is None and repo.read("twelve.py") == ""


def test_a_refused_revert_changes_nothing(repo):
    landed, still_open, closed = repo.landed_pr(), repo.open_pr(), repo.open_pr()
    closed.close()
    tip = repo.tip()
    assert "write access" in landed.comment(REVERT, by="stranger")
    assert "has not landed" in still_open.comment(REVERT)
    assert "has not landed" in closed.comment(REVERT)
    assert "`-c` takes `nosignal`" in landed.comment('@bot revert -m "why" -c why')
    assert "needs `-m REASON`" in landed.comment("@bot revert")
    assert repo.tip() == tip and landed.labels == []


def test_a_revert_needs_no_class(repo):
    pr = repo.landed_pr({"a.py": "a"})
    assert "Reverted" in pr.comment('@bot revert -m "why"')
    message = repo.log()[0].message
    assert "Revert-Reason: why\nRevert-Command: " in message and "None" not in message


def test_a_second_revert_does_not_undo_the_reland(repo):
    pr = repo.landed_pr({"a.py": "a"})
    pr.comment(REVERT)
    revert = repo.tip()
    repo.landed_pr({"a.py": "a"})
    assert f"already reverted, by {revert}" in pr.comment(REVERT) and repo.read("a.py")


def test_a_conflict_changes_nothing_and_gives_the_commands(repo, tmp_path):
    pr = repo.landed_pr({"README.md": "Changed\n"})
    tip = repo.commit({"README.md": "Changed again\n"})
    reply = pr.comment(REVERT)
    assert "conflict with `main` in `README.md`" in reply and repo.tip() == tip
    assert follow_by_hand(reply, clone(repo.sandbox, tmp_path)) == "UU README.md"


def test_several_commits_are_not_half_reverted(repo):
    pr = repo.open_pr()
    pr.push({"second.py": ""})
    mark_merged(pr, pr.head)
    repo.set_branch("main", pr.head)
    assert "several commits" in pr.comment(REVERT) and repo.tip() == pr.head


def test_a_push_to_trunk_meanwhile_is_kept(repo):
    pr = repo.landed_pr()
    repo.before(is_push, lambda: repo.commit({"meanwhile.py": ""}))
    assert "Reverted" in pr.comment(REVERT)
    assert repo.read("meanwhile.py") == "" and not repo.read("feature_1.py")


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("shown_as", ["ruleset", "classic", None])
def test_a_protected_trunk_gets_a_pull_request(repo, shown_as):
    pr = repo.landed_pr()
    repo.configure("require_release_labels: true")
    repo.state.rulesets["main"] = Ruleset(shown_as=shown_as)
    assert "the revert is #2" in pr.comment(REVERT)
    assert "#2 is already open" in pr.comment(REVERT) and pr.labels == []
    revert = repo.pull(2)
    revert.approve("author")
    revert.set_check("test", "success")
    assert "#1 is now reverted" in revert.comment("@bot merge")
    assert not repo.read("feature_1.py") and pr.labels == ["reverted"]
    for part in ("`author`", "nosignal", "it broke trunk"):
        assert part in revert.landed.message
    assert "already reverted" in pr.comment(REVERT)


def test_a_branch_named_like_a_revert_labels_nothing(repo):
    pr = repo.landed_pr()
    repo.landed_pr(branch=f"revert-1-{pr.landed.sha[:12]}")
    assert pr.labels == []


def test_the_notes_leave_out_what_the_bot_reverted_or_backported(
    repo, tmp_path, monkeypatch, capsys
):
    repo.set_branch("release", repo.tip())
    repo.landed_pr(title="Undone").comment(REVERT)
    repo.landed_pr(title="Kept")
    repo.landed_pr(title="Backported").comment("@bot cherry-pick --onto release")
    repo.hub.merge(
        repo.token("maintainer"), repo.state, repo.state.pulls[-1], method="squash"
    )
    monkeypatch.chdir(clone(repo.sandbox, tmp_path))
    monkeypatch.delenv("GITHUB_TOKEN", raising=False)
    capsys.readouterr()
    assert main(["notes", "origin/release..main"]) == 0
    entries = [line for line in capsys.readouterr().out.splitlines() if line[:1] == "-"]
    assert len(entries) == 1 and entries[0].startswith("- Kept")


@pytest.mark.parametrize(
    "says",
    [
        "Reverts Example/Project#1",
        "This reverts commit {short} (Add a feature (#1), 2026-01-02).",
        "Reverted-Pull-Request: {url}",
    ],
)
def test_a_revert_in_other_words_is_recognised(repo, says):
    repo.set_branch("release", repo.tip())
    pr = repo.landed_pr({"a.py": "a"})
    says = says.format(short=pr.landed.sha[:7], url=pr.url)
    revert = repo.commit({"a.py": None}, message=f"Undo it\r\n\r\n{says}\r\n")
    reland = repo.commit({"a.py": "a"})
    for command in (REVERT, "@bot cherry-pick --onto release"):
        assert f"already reverted, by {revert}" in pr.comment(command)
    assert repo.tip() == reland and len(repo.state.pulls) == 1


def test_a_revert_of_something_else_is_not_taken_for_this_ones(repo):
    pr = repo.landed_pr()
    lines = (
        *("Reverts example/project#12", "Reverts other/project#1"),
        *(f"Reverted-Pull-Request: {pr.url}2", f"This reverts commit {'f' * 40}."),
    )
    repo.commit({"a.py": ""}, message="Undo others\n\n" + "\n".join(lines))
    assert pr.comment(REVERT).startswith("Reverted")


def mark_merged(pr, commit):
    pr.close()
    pr.issue.merge_commit = commit


def test_a_rebase_merge_is_recognised_though_the_head_was_a_merge_commit(repo):
    pr, when = repo.open_pr(), repo.hub.clock.now()
    pr.push({"second.py": ""}, when=when)
    pr.push({"trunk.py": ""}, parents=[pr.head, repo.commit({"trunk.py": ""})])
    repo.commit({"feature_1.py": "value = 1\n"}, by="author")
    mark_merged(pr, tip := repo.commit({"second.py": ""}, by="author", when=when))
    assert "several commits" in pr.comment(REVERT) and repo.tip() == tip


def test_reverting_what_came_in_with_another_pull_request_spares_that_one(repo):
    repo.configure("merge_method: merge")
    first = repo.open_pr()
    repo.commit({"other.py": ""}, "other", by="author", parents=[first.head])
    tip = repo.landed_pr(branch="other").landed.sha
    mark_merged(first, tip)
    assert "with other work" in first.comment(REVERT) and repo.tip() == tip


@pytest.mark.parametrize("method", ["squash", "merge"])
def test_a_revert_by_pull_request_lands_with_the_latest_commands_trailers(repo, method):
    repo.configure(f"merge_method: {method}")
    pr = repo.landed_pr()
    repo.state.rulesets["main"] = Ruleset()
    pr.comment('@bot revert -m "a first guess" -c weird')
    repo.pull(2).close()
    command = pr.write(REVERT, by="maintainer")
    assert "the revert is #3" in pr.settle()
    revert = repo.pull(3)
    revert.issue.body = "Reverted-by: somebody else"
    revert.push({"follow_up.py": ""}, by="maintainer")
    revert.approve()
    revert.set_check("test", "success")
    revert.comment("@bot merge")
    assert revert.landed.trailer_lines.startswith(
        f"Reverted-Pull-Request: {pr.url}\nReverted-by: maintainer\n"
        "Revert-Reason: it broke trunk\nRevert-Class: nosignal\n"
        f"Revert-Command: {pr.url}#issuecomment-{command.id}\n"
        f"Pull-Request: {revert.url}\n"
    )
