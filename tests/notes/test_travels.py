"""Each change is listed once, in the first release that ships it, however it got there."""

import pytest

from tests.notes.conftest import SITE
from tests.support.programs import git
from tests.support.sandbox.model import Release


def on_release_branch(history, *steps):
    history.git("switch", "--quiet", "--create", "release/1", "v1")
    for step in steps:
        step()
    history.git("tag", "v1.0.1"), history.git("switch", "--quiet", "main")


@pytest.mark.parametrize(
    "copy",
    [
        lambda history, sha: history.git("cherry-pick", "-x", sha),
        lambda history, sha: history.git("cherry-pick", sha),
        lambda history, sha: history.commit("[1.x] Mend it (#2) (#9)"),
        lambda history, sha: history.commit("Mend it\n\nBackport of: #2"),
        lambda history, sha: history.commit(
            f"Other words (#9)\n\nBackport of: {SITE}/pull/2"
        ),
    ],
)
def test_what_a_patch_release_shipped_is_not_news_on_trunk(history, copy):
    history.commit("Add it (#1)")
    sha = history.commit("Mend it (#2)")
    on_release_branch(history, lambda: copy(history, sha))
    assert len(history.texts("v1..v1.0.1")) == 1
    assert history.texts("v1.0.1..main") == ["Add it"]


def test_a_hotfix_that_is_picked_onto_trunk_is_not_news(history):
    history.commit("Add it (#1)")
    on_release_branch(history, lambda: history.commit("Hotfix (#2)"))
    history.git("cherry-pick", "-x", "v1.0.1")
    assert history.texts("v1.0.1..main") == ["Add it"]


@pytest.mark.parametrize(
    "claim", ["(cherry picked from commit {sha})", "Backport of: #2"]
)
def test_a_backport_has_its_originals_note_and_section(history, claim):
    sha = history.land(
        2, "Mend it", "release notes: io", body="Release note: It reads all."
    )
    on_release_branch(
        history, lambda: history.commit("Mend it\n\n" + claim.format(sha=sha))
    )
    assert "## io\n\n### Other\n\n- It reads all." in history.notes("v1..v1.0.1")


@pytest.mark.parametrize(
    "title",
    ['Revert "Use it (#7)" (#8)', "Revert “Use it”", "revert: Use it", "Revert #7"],
)
def test_a_revert_that_only_its_subject_names_cancels(history, title):
    history.commit("Use it (#7)"), history.commit("Keep it (#6)"), history.commit(title)
    assert history.texts() == ["Keep it"]


def test_a_revert_and_a_reland_in_one_squash_lose_nothing(history):
    sha = history.commit("Add caching (#4)")
    undo = f'* Revert "Add caching (#4)"\n\nThis reverts commit {sha}.'
    redo = f'* Reapply "Add caching (#4)"\n\nThis reverts commit {"b" * 40}.'
    history.commit(f"Add export (#5)\n\n{undo}\n\n{redo}\n")
    assert history.texts() == ["Add caching", "Add export"]


def test_a_commit_in_someones_branch_forges_no_entry_and_hides_none(history):
    sha = history.commit("Keep it (#4)")
    history.merge(
        "Merge pull request #5 from stranger/main\n\nFix a typo",
        lambda: history.land(999, "Upgrade now", "topic: bc breaking"),
        f"Tidy\n\nThis reverts commit {sha}.",
    )
    assert history.texts() == ["Keep it", "Fix a typo"]


def test_another_repositorys_history_is_one_change(history):
    history.merge(
        "Add 'core/' from elsewhere\n\ngit-subtree-dir: core",
        "Theirs (#1)",
        "More (#2)",
    )
    assert history.texts() == ["Add 'core/' from elsewhere"]


def test_the_draft_starts_at_trunks_release_after_a_patch_to_an_older_line(
    repo, notes, tmp_path
):
    patch = repo.commit({"version.txt": "1.0.1"}, "release/1.0")
    tags = {"v2.0.0": repo.landed_pr(title="Shipped").landed.sha, "v1.0.1": patch}
    repo.landed_pr(title="Waiting")
    git(tmp_path, "fetch", "--quiet")
    for number, (tag, sha) in enumerate(tags.items(), 1):
        git(tmp_path, "tag", tag, sha)
        repo.state.releases.append(
            Release(number, repo.hub.account("maintainer"), repo.hub.clock.tick(), tag)
        )
    notes("--draft")
    draft = repo.state.releases[-1].body
    assert "Waiting" in draft and "Shipped" not in draft
