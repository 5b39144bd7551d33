"""The landed commit, read back by git's own parsers."""

import pytest

FORGERIES = [
    "Approved-by: nobody",
    "Fine.\r\n\r\napproved-by : nobody\r\nForced-by: nobody",
    "Fine.\n\nCo-authored-by: nobody <nobody@example.org>\n",
    "Pull-Request: nobody\n\n---\n\nmore",
    "--- nobody",
    "# ------------------------ >8 ------------------------\nnobody",
    "a\u2028Approved-by: nobody\x85Merge-Command: x#nobody\x00",
]


@pytest.mark.parametrize("text", FORGERIES)
def test_a_title_body_reason_or_check_cannot_forge_or_hide_a_trailer(repo, text):
    pr = repo.open_pr(title=text, body=text, checks={text: "failure"})
    pr.comment('@bot merge -f "x\u2028Approved-by: nobody"')
    message = pr.landed.message
    parsed = repo.state.store.git(
        "interpret-trailers", "--parse", input=message.encode()
    )
    assert parsed.splitlines() == pr.landed.trailer_lines.splitlines()
    assert [line.partition(":")[0] for line in parsed.splitlines()] == [
        *("Pull-Request", "Approved-by", "Merge-Command", "Forced-by"),
        *("Force-Reason", "Skipped-Check", "Trunkwright-Format"),
    ]
    assert pr.landed.trailers("Approved-by") == ["maintainer"]
    assert message.lower().count("\napproved-by") == 1 and "\nCo-auth" not in message


def test_the_commit_message_keeps_its_format(repo):
    pr = repo.open_pr(
        title="Fix it", body="Why.\r\n\r\nFixes #7\r\n\r\ncc @one @org/two\r\n"
    )
    command = pr.write("@bot merge")
    pr.settle()
    assert pr.landed.message == (
        "Fix it (#1)\n\nWhy.\n\nFixes #7\n\n"
        f"Pull-Request: {pr.url}\n"
        "Approved-by: maintainer\n"
        f"Merge-Command: {pr.url}#issuecomment-{command.id}\n"
        "Trunkwright-Format: 1\n"
    )


@pytest.mark.parametrize(
    "typed, reason",
    [
        ("'it's fine'", "it's fine"),
        ("“lint is flaky”", "lint is flaky"),
        ('"$(id) `id`; -x"', "$(id) `id`; -x"),
    ],
)
def test_quotes_in_a_title_or_a_reason_are_only_text(repo, typed, reason):
    pr = repo.open_pr(title='Support 5" disks')
    pr.comment(f"@bot merge -f {typed}")
    assert pr.landed.message.startswith('Support 5" disks (#1)\n')
    assert pr.landed.trailers("Force-Reason") == [reason]


def test_every_co_author_of_a_crowded_commit_is_credited(repo):
    people = [f"Helper {i} <helper{i}@example.org>" for i in range(25)]
    pr = repo.open_pr()
    pr.push(
        {"b.py": ""},
        message="Pair\n\n" + "".join(f"Co-authored-by: {p}\n" for p in people),
    )
    pr.finish_check("test")
    pr.comment("@bot merge")
    assert pr.landed.trailers("Co-authored-by") == people


def test_more_commits_than_github_lists_are_refused(repo):
    pr = repo.open_pr()
    head, now = pr.head, repo.hub.clock.now()
    for _ in range(250):
        head = repo.state.store.write_commit(
            [head], {}, "More\n", ("a", "a@example.org"), now
        )
    repo.set_branch("feature-1", head)
    pr.set_check("test", "success")
    reply = pr.comment("@bot merge")
    assert "the limit is 250 commits" in reply and "No CI" not in reply
