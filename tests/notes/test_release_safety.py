"""A release loses no text, and publishes just what was approved."""

import hashlib

import pytest

from tests.bot.merging.rules.test_bases import rename
from tests.notes.test_release import Releasing
from tests.support.programs import clone, git
from tests.support.queue_ci import QueueCi
from tests.support.sandbox.server import Fault
from tests.support.sandbox.store import ZERO

MANIFEST = '[project]\nversion = "{}"\n'
WITH_QUEUE = "release: true\nqueue: {checks: [CI / test]}\n"


@pytest.fixture
def start(repo, tmp_path, monkeypatch, capsys):
    def run(files=(), config="release: true\n"):
        """Returns the project with a fix since 1.3.0, and the pull request for it."""
        repo.configure(config)
        repo.commit({"pyproject.toml": MANIFEST.format("1.3.0"), **dict(files)})
        monkeypatch.chdir(clone(repo.sandbox, tmp_path))
        git(tmp_path, "tag", "v1.3.0"), git(tmp_path, "push", "--quiet", "--tags")
        for name, value in repo.environment.items():
            monkeypatch.setenv(name, value)
        releasing = Releasing(repo, tmp_path, capsys)
        releasing.change("fix: one"), releasing.run()
        return releasing, releasing.pulls[0]

    return run


def on_branch(pull, path="CHANGELOG.md"):
    return pull.repo.read(path, pull.issue.head_branch)


def revert(repo, sha, files):
    repo.commit(files, message=f'Revert "it"\n\nThis reverts commit {sha}.')


def test_a_section_in_the_projects_own_changelog_is_completed_and_published(
    repo, start
):
    text = "## 2.0.0 (planned)\n\n## 1.3.1 (unreleased)\n\nBack up first.\n\n## 1.3.0\n"
    releasing, pull = start({"History.md": text})
    assert on_branch(pull) is None and "section for `2.0.0`" in pull.issue.body
    releasing.merge(), releasing.run()
    (release,) = repo.state.releases
    assert release.tag_name == "v1.3.1"
    assert release.body.startswith("Back up first.\n\n### Bug fixes\n\n- one")


def test_a_superseded_section_gives_way_but_for_what_people_added(repo, start):
    releasing, pull = start()
    pull.push({"CHANGELOG.md": f"{on_branch(pull)}\nBack up first.\n"}, by="maintainer")
    pull.issue.body = "For Tuesday."
    releasing.change("feat!: two"), releasing.merge()
    assert "call for 2.0.0" in releasing.run()
    releasing.merge(), releasing.run()
    text = repo.read("CHANGELOG.md")
    assert releasing.published == ["v2.0.0"] and "1.3.1" not in text
    assert text.count("- one") == 1 and "Back up first." in repo.state.releases[0].body


def test_an_update_changes_only_the_bots_own_lines_of_the_description(start):
    releasing, pull = start()
    edited = pull.issue.body.replace("It follows", "Mind: it follows").replace(
        "\n", "\r\n"
    )
    pull.issue.body = f"Above\r\n\r\n{edited}\r\nBelow"
    releasing.change("feat: two"), releasing.run()
    body = pull.issue.body
    assert (
        body.index("Above")
        < body.index("v1.4.0")
        < body.index("Mind:")
        < body.index("Below")
    )
    assert "1.3.1" not in body


def test_a_new_version_inherits_words_and_labels_but_no_approval(repo, start):
    releasing, pull = start()
    pull.approve(), pull.label("do not merge")
    pull.issue.body += "Tell support."
    releasing.change("feat!: two"), releasing.run()
    old, new = releasing.pulls
    assert old.issue.closed_at and (old.issue.title, new.issue.title) == (
        "Release 1.3.1",
        "Release 2.0.0",
    )
    assert (
        "Tell support." in new.issue.body and new.issue.labels == old.issue.labels != []
    )
    assert not new.issue.reviews


def test_an_approval_that_comes_during_the_update_does_not_count_either(repo, start):
    releasing, pull = start()

    def interceptor(request):
        if request.method == "PATCH":
            repo.sandbox.interceptor = None
            pull.approve()

    releasing.change("feat!: two")
    repo.sandbox.interceptor = interceptor
    assert "Opened #2: Release 2.0.0" in releasing.run() and pull.issue.closed_at


def test_a_release_that_waits_is_left_alone_and_held_to_its_version(start):
    releasing, pull = start()
    head = pull.head
    pull.approve(), pull.set_check("test", "pending")
    pull.comment("@bot merge --auto", "maintainer")
    releasing.change("feat!: two")
    assert "waits for its merge" in releasing.run() and pull.head == head
    pull.finish_check("test")
    assert (
        "Release 2.0.0" in releasing.run() and pull.merged and not releasing.published
    )


def test_a_label_that_makes_a_listed_change_breaking_stops_the_release(repo, start):
    releasing, _ = start()
    landed = repo.landed_pr({"a": ""}, title="fix: two")
    releasing.run()
    landed.label("breaking change")
    releasing.merge()
    assert "call for 2.0.0" in releasing.run() and not releasing.published


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("what", ["release", "change"])
@pytest.mark.parametrize("has_pulled", [True, False])
def test_nothing_is_tagged_after_a_revert(repo, start, monkeypatch, what, has_pulled):
    releasing, pull = start()
    change = repo.tip()
    releasing.merge()
    git(releasing.folder, "pull", "--quiet")
    if what == "release":
        undone = {"CHANGELOG.md": None, "pyproject.toml": MANIFEST.format("1.3.0")}
        revert(repo, pull.landed.sha, undone)
    else:
        revert(repo, change, {"core/0.txt": None})
    said = releasing.run(pulls=has_pulled)
    assert ("reverted" if has_pulled else "moved on") in said
    assert list(releasing.tags) == ["v1.3.0"]


def test_nothing_is_tagged_after_its_files_were_put_back_by_hand(repo, start):
    releasing, _ = start()
    releasing.merge()
    repo.commit({"pyproject.toml": MANIFEST.format("1.3.0")}, message="Not yet")
    assert "reverted" in releasing.run() and list(releasing.tags) == ["v1.3.0"]


def test_a_merge_commit_is_published_from_the_record_too(repo, start):
    releasing, pull = start(config="release: true\nmerge_method: merge\n")
    releasing.change("fix: two"), releasing.merge(), releasing.change("fix: three")
    assert "Release 1.3.2" in releasing.run()
    assert releasing.tags["v1.3.1"] == pull.landed.sha
    assert "two" in repo.state.releases[0].body


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("is_merged", [False, True])
def test_a_renamed_trunk_changes_nothing(repo, start, is_merged):
    releasing, pull = start()
    if is_merged:
        releasing.merge(), repo.set_branch(pull.issue.head_branch, ZERO)
    rename(repo)
    git(releasing.folder, "config", "branch.main.merge", "refs/heads/trunk")
    releasing.run()
    if not is_merged:
        releasing.merge(), releasing.run()
    assert releasing.published == ["v1.3.1"] and len(releasing.pulls) == 1


def test_a_pull_request_of_format_1_is_kept_up_and_published(repo, start):
    releasing, pull = start()
    files = {
        "CHANGELOG.md": on_branch(pull),
        "pyproject.toml": MANIFEST.format("1.3.1"),
    }
    digest = hashlib.sha256("\0".join(sum(files.items(), ())).encode()).hexdigest()[:32]
    message = f"Release 1.3.1\n\nTrunkwright-Release: 1 {digest}\n"
    repo.set_branch(pull.issue.head_branch, repo.tip())
    repo.commit(files, branch=pull.issue.head_branch, message=message)
    pull.issue.body = (
        "Merging this tags `v1.3.1` and publishes the release, with the notes that it adds to"
        f" `CHANGELOG.md`.\n\n<!-- trunkwright:release:v1 state=open through={repo.tip()} digest=0 -->"
    )
    releasing.change("feat: two")
    assert (
        "Updated #1: Release 1.4.0" in releasing.run()
        and "1.3.1" not in pull.issue.body
    )
    releasing.merge(), releasing.run()
    assert releasing.published == ["v1.4.0"]


def test_a_tag_that_a_ruleset_refuses_is_named_with_the_remedy(repo, start):
    releasing, pull = start()
    releasing.merge()
    refusal = Fault(422, "Reference update failed")
    repo.sandbox.interceptor = lambda r: (
        refusal if r.path.endswith("/git/refs") else None
    )
    said = releasing.run(1)
    assert (
        "the tag v1.3.1 was refused" in said
        and f"{pull.landed.sha}:refs/tags/v1.3.1" in said
    )


def test_a_program_that_gets_the_version_stays_one(repo, start):
    releasing, _ = start()
    folder = releasing.folder
    (folder / "pyproject.toml").chmod(0o755)
    git(folder, "commit", "--quiet", "-am", "fix: two"), git(folder, "push", "--quiet")
    releasing.run(), releasing.merge(), releasing.run()
    assert git(folder, "ls-tree", "v1.3.1", "pyproject.toml").startswith("100755")


@pytest.mark.long
def test_a_release_ends_its_batch_and_gets_through_a_busy_queue(repo, start):
    ci = QueueCi(repo)
    releasing, pull = start(config=WITH_QUEUE)
    pull.approve(), pull.set_check("test", "success")
    (ahead,) = ci.line("a", title="fix: two")
    pull.comment("@bot merge", "maintainer")
    behind = ci.line("b", "c", title="fix: three", moves_trunk=False)
    ci.finish(ci.run_of(ahead)), repo.deliver(), releasing.run()
    assert [ci.members(run)[-1] for run in ci.running] == [pull.issue.number]
    ci.settle(), releasing.run()
    assert all(other.merged for other in behind) and releasing.published == ["v1.3.1"]
    assert (
        "two" in repo.state.releases[0].body
        and "three" not in repo.state.releases[0].body
    )


def test_a_release_does_not_keep_the_fix_for_a_red_trunk_out(repo, start):
    ci = QueueCi(repo)
    releasing, pull = start(config=WITH_QUEUE)
    repo.commit({"left": "", "right": ""}, message="fix: two")
    pull.approve(), pull.set_check("test", "success")
    pull.comment("@bot merge", "maintainer")
    fix = repo.open_pr({"left": None}, title="fix: three")
    fix.comment("@bot merge"), ci.settle()
    assert fix.merged and pull.merged
