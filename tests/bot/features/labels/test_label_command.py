"""`label` and `unlabel`."""

import pytest


@pytest.fixture
def pr(repo):
    repo.create_labels("bug", "topic: Not user facing", "a, b", "ciflow/cuda", "deploy")
    repo.create_labels("Merge Blocking", "skip-pr-sanity-check", "merge pending")
    repo.configure("restricted_labels: [dep*]")
    return repo.open_pr()


def test_a_command_need_not_be_the_last_line(pr):
    assert pr.comment("@bot label bug\r\nthanks", by="stranger") == "Added `bug`."
    assert pr.labels == ["bug"]


@pytest.mark.parametrize(
    "typed, labels",
    [
        ('BUG "topic: not user facing"', ["bug", "topic: Not user facing"]),
        ("“topic: not user facing”, `bug`", ["topic: Not user facing", "bug"]),
        ("topic: not user facing", ["topic: Not user facing"]),
        ("bug, topic: not user facing", ["bug", "topic: Not user facing"]),
        ("'a, b' bug bug", ["a, b", "bug"]),
    ],
)
def test_labels_are_found_as_people_type_them(pr, typed, labels):
    pr.comment(f"@bot label {typed}")
    assert pr.labels == labels
    assert "Removed" in pr.comment(f"@bot unlabel {typed}")
    assert pr.labels == []


def test_an_unknown_label_is_reported_and_not_created(repo, pr):
    reply = pr.comment("@bot label bugg deploy")
    assert "no label `bugg`. Did you mean `bug`?" in reply
    assert pr.labels == ["deploy"] and "bugg" not in repo.state.labels


def test_a_label_on_a_later_page_is_found(repo, pr):
    repo.create_labels(*(f"area-{i}" for i in range(250)))
    assert pr.comment("@bot label area-249") == "Added `area-249`."


@pytest.mark.parametrize(
    "label", ["ciflow/cuda", "Merge Blocking", "skip-pr-sanity-check", "deploy"]
)
def test_powerful_labels_are_for_writers(pr, label):
    assert "write access" in pr.comment(f'@bot label "{label.upper()}"', by="stranger")
    assert pr.labels == []
    pr.comment(f'@bot label "{label}"')
    assert "write access" in pr.comment(f'@bot unlabel "{label}"', by="stranger")
    assert pr.labels == [label]


def test_the_reply_says_that_github_token_starts_no_ci(pr):
    assert "starts no workflow" in pr.comment("@bot label ciflow/cuda")


def test_the_bots_own_label_is_not_for_anyone(pr):
    assert "bot's own label" in pr.comment("@bot label merge pending")
    assert pr.labels == []


def test_only_a_writer_puts_a_hold_on_or_takes_it_off(repo):
    repo.configure("hold_labels: [Do not merge]")
    repo.set_role("triager", "triage")
    pr = repo.open_pr(by="stranger")
    for command, labels in (("label", ["Do not merge"]), ("unlabel", [])):
        for login in ("stranger", "triager"):
            reply = pr.comment(f"@bot {command} do NOT merge", by=login)
            assert "Only somebody with write access" in reply and pr.labels != labels
        pr.comment(f"@bot {command} do NOT merge", by="maintainer")
        assert pr.labels == labels
