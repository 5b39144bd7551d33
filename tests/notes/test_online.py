"""Release notes with a token: today's labels, and the draft release."""

from tests.support.sandbox.model import Release

MARKER = "<!-- trunkwright:notes:v1 The text below this line is rewritten. -->"


def land(repo, title, *labels):
    pr = repo.open_pr(title=title)
    pr.label(*labels)
    assert "Merged" in pr.comment("@bot merge")
    return pr


def test_a_token_brings_todays_labels_and_description(repo, notes, monkeypatch):
    pr = land(repo, "Mend it", "release notes: old", "topic: docs")
    pr.unlabel("release notes: old")
    pr.label("release notes: new")
    pr.issue.body = "Release note: It is mended.\r\n"
    text = notes("v1..")
    assert (
        f"## new\n\n### Docs\n\n- It is mended. ([#1]({pr.url})) by author (@author)"
        in text
    )
    monkeypatch.delenv("GITHUB_TOKEN")
    assert repo.requests_of(lambda: notes("v1..")) == []
    assert "## old\n\n### Docs\n\n- Mend it" in notes("v1..")


def test_labels_are_read_a_hundred_at_a_time_and_nothing_is_lost(repo, notes):
    repo.open_issue("topic: not user facing")
    head, now = repo.tip(), repo.hub.clock.now()
    for n in range(1, 121):
        who = ("a", "a@example.org")
        head = repo.state.store.write_commit(
            [head], {}, f"{'Fix ' * 300}(#{n})", who, now
        )
    repo.set_branch("main", head)
    assert len(repo.requests_of(lambda: notes("v1.."))) == 2
    assert notes("v1..").count("\n- Fix") == 120
    notes("--draft")
    assert repo.state.releases[0].body.endswith("prints it all.\n")


def test_the_draft_starts_at_the_last_release_and_keeps_what_people_wrote(repo, notes):
    who, now = repo.hub.account("maintainer"), repo.hub.clock.tick
    releases = repo.state.releases
    releases.append(Release(1, who, now(), "v1", body=MARKER))
    releases.append(Release(2, who, now(), "v2-rc", prerelease=True))
    releases.append(Release(3, who, now(), "theirs", body="By hand", draft=True))
    land(repo, "First")
    assert notes("--draft") == "Made a draft release.\n"
    draft = releases[3]
    assert draft.draft and draft.body.startswith(MARKER) and "Start" not in draft.body
    draft.tag_name, draft.body = "v2", f"Highlights\r\n{draft.body}"
    assert "up to date" in notes("--draft")
    land(repo, "Second")
    assert "Updated" in notes("--draft") and len(releases) == 4
    assert draft.body.startswith("Highlights") and "Second" in draft.body
    assert draft.tag_name == "v2" and releases[2].body == "By hand"


def test_a_merge_by_github_token_starts_the_notes_workflow(repo):
    repo.commit({".github/workflows/trunkwright-notes.yml": "on: workflow_dispatch"})
    land(repo, "First")
    assert len(repo.dispatched("trunkwright-notes.yml")) == 1
