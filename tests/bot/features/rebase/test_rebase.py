"""`rebase`, on real git over HTTP."""

from datetime import UTC, datetime

import pytest

from tests.bot.features.rebase.conftest import assert_refused
from tests.support.harness import is_push
from tests.support.programs import clone, git
from tests.support.sandbox.model import Ruleset

STABLE = "viable/strict"


def start_of(pr):
    return pr.commits[-1].parents


def test_rebase_moves_the_branch_and_says_what_follows(repo, behind):
    old = behind.head
    reply = behind.comment("@bot rebase")
    assert start_of(behind) == repo.tip()
    assert f"onto `main`, from `{old[:12]}` to `{behind.head[:12]}`" in reply
    assert "GitHub holds CI" in reply and "App token" in reply
    assert "already up to date" in behind.comment("@bot rebase")


def test_the_advice_for_a_local_copy_works(repo, behind, tmp_path):
    git(clone(repo.sandbox, tmp_path), "switch", "feature-1")
    advice = behind.comment("@bot rebase").split("```sh\n")[1].split("\n")[0]
    git(tmp_path, *advice.split()[1:])
    assert git(tmp_path, "rev-parse", "HEAD") == behind.head


def test_an_app_token_releases_ci_so_the_reply_does_not_warn(repo, behind):
    repo.use_app()
    assert "holds CI" not in behind.comment("@bot rebase")


def test_authors_survive_a_rebase_and_are_credited_once_in_the_merge(repo):
    pr, helper = repo.open_pr(), ("Second Author", "second@example.org")
    message = "Help out\n\n#1 stays\n\nCo-authored-by: Third <third@example.org>\n"
    pr.push(
        {"b.py": ""},
        author=helper,
        message=message,
        when=datetime(2021, 1, 1, tzinfo=UTC),
    )
    pr.push(
        {"c.py": ""},
        author=("Second A.", "SECOND@example.org"),
        message="fixup! Help out\n",
    )
    repo.commit({"trunk.py": ""})

    def authorship():
        return [
            (c.author_name, c.author_email, c.author_date, c.message)
            for c in pr.commits
        ]

    before = authorship()
    pr.comment("@bot rebase", by="maintainer")
    assert start_of(pr) == repo.tip() and authorship() == before
    pr.finish_check("test")
    pr.comment("@bot merge")
    assert pr.landed.author_name == "author"
    assert pr.landed.trailers("Co-authored-by") == [
        "Second Author <second@example.org>",
        "Third <third@example.org>",
    ]


def test_the_stable_branch_is_preferred(repo, behind):
    repo.set_branch(STABLE, repo.tip())
    repo.commit({"newer.py": ""})
    assert f"onto `{STABLE}`" in behind.comment("@bot rebase")
    assert start_of(behind) == repo.tip(STABLE)
    assert "onto `main`" in behind.comment("@bot rebase -b main")


def test_a_stable_branch_behind_the_merge_base_is_passed_over_unless_asked_for(repo):
    repo.set_branch(STABLE, repo.tip())
    repo.commit({"middle.py": ""})
    pr = repo.open_pr()
    repo.commit({"trunk.py": ""})
    assert "onto `main`" in pr.comment("@bot rebase")
    assert f"onto `{STABLE}`" in pr.comment("@bot rebase -s")
    assert repo.log("feature-1")[1].sha == repo.tip(STABLE)


def test_a_pull_request_for_another_branch_follows_that_branch(repo):
    repo.set_branch("release", repo.tip())
    pr = repo.open_pr(base="release")
    repo.set_branch(STABLE, repo.commit({"trunk.py": ""}))
    repo.commit({"fix.py": ""}, "release")
    assert "onto `release`" in pr.comment("@bot rebase")


def test_a_conflict_names_the_files_and_pushes_nothing(repo):
    repo.commit({"gone.py": "a\n"})
    pr = repo.open_pr({"a b/é.py": "ours\n", "gone.py": "b\n", "fine.py": ""})
    repo.commit({"a b/é.py": "theirs\n", "gone.py": None})
    reply = assert_refused(pr, "@bot rebase", "in `a b/é.py` and `gone.py`.")
    assert "git rebase FETCH_HEAD" in reply


def test_a_conflict_does_not_spoil_the_next_rebase_in_the_run(repo):
    bad, good = repo.open_pr({"README.md": "ours\n"}), repo.open_pr()
    repo.commit({"README.md": "theirs\n"})
    bad.write("@bot rebase")
    good.write("@bot rebase")
    assert "Rebased" in good.sweep() and "conflict" in bad.replies[0]
    assert repo.read("README.md", "feature-2") == "theirs\n"


def test_a_push_during_the_rebase_is_not_overwritten(repo, behind):
    pushed = []
    repo.before(is_push, lambda: pushed.append(behind.push({"late.py": ""})))
    assert "Somebody pushed" in behind.comment("@bot rebase")
    assert [behind.head] == pushed


def test_only_the_author_or_a_writer_can_rebase(repo, behind):
    assert_refused(behind, "@bot rebase", "Only the author or a writer", by="stranger")
    assert_refused(
        behind, "@bot merge -r", "Only the author or a writer", by="stranger"
    )


def test_a_stranger_rebases_their_own_fork(repo):
    pr = repo.open_pr(by="stranger")
    repo.commit({"trunk.py": "new\n"})
    assert "Rebased" in pr.comment("@bot rebase", by="stranger")
    assert start_of(pr) == repo.tip()


def test_opening_a_pull_request_gives_no_power_over_a_branch_here(repo):
    repo.commit({"fix.py": ""}, "release")
    repo.commit({"trunk.py": ""})
    pr = repo.open_pr(by="stranger", branch="release", fork_owner=repo.state.owner)
    assert_refused(pr, "@bot rebase", "only a writer", by="stranger")


def test_trunk_is_never_rewritten(repo):
    repo.commit({"fix.py": ""}, "release")
    repo.commit({"trunk.py": ""})
    assert_refused(
        repo.open_pr(branch="main", base="release"), "@bot rebase", "never rewrite"
    )


def test_a_changed_workflow_on_the_base_needs_another_token(repo, behind):
    repo.commit({".github/workflows/ci.yml": "on: push\n"})
    reply = assert_refused(behind, "@bot rebase", "workflow files")
    assert "`workflow` scope" in reply and "git push --force-with-lease" in reply
    repo.use_pat()
    assert "Rebased" in behind.comment("@bot rebase")


def test_a_fork_that_the_bot_cannot_push_to_is_refused_with_the_cause(repo):
    company = repo.hub.account("company", "Organization")
    of_company = repo.open_pr(by="stranger", fork_owner=company)
    locked = repo.open_pr(by="stranger", maintainer_can_modify=False)
    allowed = repo.open_pr(by="stranger")
    repo.commit({"trunk.py": ""})
    repo.hub.actions_token_may_push_to_forks = False
    for pr, cause in [
        (of_company, "belongs to an organisation"),
        (locked, "Allow edits by maintainers"),
        (allowed, "may not push to that repository"),
    ]:
        assert "git rebase FETCH_HEAD" in assert_refused(pr, "@bot rebase", cause)


def test_a_protected_head_branch_is_reported(repo, behind):
    repo.state.rulesets["feature-1"] = Ruleset()
    assert_refused(behind, "@bot rebase", "GH013")


def test_a_deleted_fork_cannot_be_rebased_but_can_be_merged(repo):
    pr = repo.open_pr(by="stranger")
    repo.hub.delete_repo(pr.issue.head_repo)
    assert_refused(pr, "@bot rebase", "was deleted")
    assert "Merged" in pr.comment("@bot merge")


@pytest.mark.parametrize(
    "flags",
    ["-s", "-b nope", "-b HEAD", "-b main~1", "-b '*'", '-b "--upload-pack=id"'],
)
def test_a_target_that_is_no_branch_is_refused(behind, flags):
    assert_refused(behind, f"@bot rebase {flags}", "has no branch")


def test_branch_names_stay_text(repo):
    target = "-x;$(id)`id`"
    pr = repo.open_pr(branch="--force;$(id)")
    repo.commit({"trunk.py": ""}, target)
    assert "Rebased" in pr.comment(f'@bot rebase -b "{target}"')
    assert repo.log("--force;$(id)")[1].sha == repo.tip(target)


def test_a_closed_pull_request_is_not_rebased(behind):
    behind.close()
    assert_refused(behind, "@bot rebase", "closed")


def test_a_rebase_that_would_empty_the_branch_is_refused(repo):
    pr = repo.open_pr({"same.py": "a\n"})
    repo.commit({"same.py": "a\n"})
    assert_refused(pr, "@bot rebase", "already has all of its changes")


@pytest.mark.parametrize("own_change", [{}, {"only_in_merge.py": ""}])
def test_a_merge_commit_is_flattened_only_if_nothing_is_lost(repo, behind, own_change):
    behind.push({"trunk.py": ""} | own_change, parents=[behind.head, repo.tip()])
    repo.commit({"newer.py": "x\n"})
    if own_change:
        assert_refused(behind, "@bot rebase", "which a rebase would lose")
    else:
        assert "Rebased" in behind.comment("@bot rebase")
        assert len(behind.commits) == 1


@pytest.mark.parametrize("is_required", [True, False])
def test_a_rebase_says_that_it_drops_signatures_where_they_matter(repo, is_required):
    repo.state.rulesets["main"] = Ruleset(requires_signatures=is_required)
    pr = repo.open_pr()
    repo.commit({"trunk.py": ""})
    assert ("are not signed" in pr.comment("@bot rebase")) == is_required


def test_a_push_that_is_refused_as_unsigned_gets_the_remedy(repo):
    repo.state.rulesets["feature-1"] = Ruleset(only_signatures=True)
    pr = repo.open_pr()
    repo.commit({"trunk.py": ""})
    assert "Sign the commits yourself" in pr.comment("@bot rebase")
