"""Each piece of work is listed once, and none that was undone."""

import pytest

from tests.notes.conftest import SITE


def test_a_revert_cancels_its_commit_and_a_reland_shows_once(history):
    history.revert(history.land(1, "Gone"))
    history.revert(history.revert(history.land(2, "Reapplied")))
    history.revert(history.land(3, "Same again"))
    history.land(3, "Same again")
    revert = history.revert(history.land(4, "First try"))
    history.land(5, "Second try", body=f"This reverts commit {revert}.")
    history.revert(history.revert(history.revert(history.land(6, "Gone twice"))))
    assert history.texts() == ["Reapplied", "Same again", "Second try"]


@pytest.mark.parametrize(
    "says",
    [
        "Reverts org/project#12",
        f"This reverts commit {'a' * 40}.\n\nReverted {SITE}/pull/12 on behalf of x",
    ],
)
def test_a_revert_of_12_does_not_cancel_123(history, says):
    history.commit("Short (#12)")
    history.commit("Long (#123)")
    history.commit(f'Revert "Short (#12)"\n\n{says}')
    assert history.texts() == ["Long"]


def test_a_merge_is_cancelled_only_when_all_of_it_is_reverted(history):
    merge, *_ = history.merge("Merge pull request #1 from a/b\n\nWhole", "A", "B")
    history.merge(
        'Merge pull request #2 from a/c\n\nRevert "Whole"',
        lambda: history.revert(merge, "-m1"),
    )
    history.revert(history.merge("Merge pull request #3 from a/d\n\nOnly", "C")[1])
    history.revert(history.merge("Merge pull request #4 from a/e\n\nPart", "D", "E")[2])
    assert history.texts() == ["Part", 'Revert "E"']


def test_a_revert_of_what_was_released_is_news(history):
    sha = history.commit("Old")
    history.git("tag", "v2")
    history.commit(f"Revert the old thing\n\nThis reverts commit {sha[:9]}.")
    assert history.texts("v2..") == ["Revert the old thing"]
    assert history.texts() == []


def test_what_was_cherry_picked_into_the_release_is_left_out(history):
    shas = [
        history.commit(f"Fix {name}") for name in ("x", "plain", "undone", "taken back")
    ]
    history.commit("Fix squashed (#12)")
    history.commit("Fix new (#123)")
    history.revert(shas[3])
    history.git("checkout", "--quiet", "-b", "release", "v1")
    history.commit(f"Backport it\n\n(cherry picked from commit {shas[0]})")
    history.git("cherry-pick", shas[1], shas[3], shas[2])
    history.revert("HEAD")
    history.commit("[release] Fix squashed (#12) (#200)")
    assert history.texts("release..main") == [
        "Fix undone",
        "Fix new",
        'Revert "Fix taken back"',
    ]


def test_a_partial_revert_cancels_nothing(history):
    says = f"This reverts commit {history.commit('Big (#1)')}, but for the parser."
    partial = history.commit(f'Partially revert "Big (#1)"\n\n{says}')
    assert history.texts() == ["Big", 'Partially revert "Big (#1)"']
    history.revert(partial)
    assert history.texts() == ["Big"]


@pytest.mark.parametrize("subject", ["Merge branch 'topic'", "Develop (#9)"])
def test_a_merge_commits_revert_cancels_all_that_it_brought(history, subject):
    history.commit("Before")
    merge, *_ = history.merge(subject, "Inner (#1)", "Bump")
    history.commit("After")
    revert = history.revert(merge, "-m1")
    assert history.texts() == ["Before", "After"]
    history.revert(revert)
    assert "Inner" in history.texts()
