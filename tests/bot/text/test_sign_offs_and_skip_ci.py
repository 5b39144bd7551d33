"""What of a description and of the commits reaches a branch."""

import re

import pytest

from tests.support.bot.helpers import REVERT
from tests.support.sandbox.model import Ruleset
from tests.support.stacks import NEW_TRAILER, open_stack

MARKS = "[skip ci] [CI SKIP] [no ci] [skip  actions] [actions skip] [skip<!-- -->  ci]"
AUTHOR, HELPER = "author <author@example.com>", "A Helper <helper@example.org>"


def skips_ci(text):
    marks = r"\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|^skip-checks: ?true"
    return re.search(marks, text, re.IGNORECASE | re.MULTILINE)


@pytest.mark.parametrize("method", ["squash", "merge"])
def test_sign_offs_become_trailers_once_each(repo, method):
    repo.configure(f"merge_method: {method}")
    body = f"Why.\r\n\r\nsigned-off-by: {HELPER} \r\n<!--\r\nSigned-off-by: You <you@example.org>\r\n-->"
    pr = repo.open_pr(body=body)
    for n in range(12):
        pr.push({f"{n}.py": ""}, message=f"More\n\nSigned-off-by: {AUTHOR}\n")
    pr.set_check("test", "success"), pr.comment("@bot merge")
    assert pr.landed.trailers("Signed-off-by") == [AUTHOR, HELPER]
    assert pr.landed.message.lower().count("signed-off-by") == 2


def test_sign_offs_are_kept_when_indented_or_without_an_email(repo):
    pr = repo.open_pr()
    pr.push(
        {"a.py": ""},
        message=f"All\n\n    Signed-off-by: {HELPER}\n\nSigned-off-by: author\n",
    )
    pr.set_check("test", "success"), pr.comment("@bot merge")
    assert pr.landed.trailers("Signed-off-by") == [HELPER, "author"]


def test_a_stack_and_a_backport_keep_their_sign_offs(repo):
    repo.set_branch("release", repo.tip())
    (pr,) = open_stack(repo, 1, f"{NEW_TRAILER}\nSigned-off-by: {AUTHOR}")
    pr.comment("@bot merge\n@bot cherry-pick --onto release")
    backport = repo.pull(2)
    backport.approve(), backport.comment('@bot merge -f "no time"')
    for commit in (repo.log()[0], backport.landed):
        assert commit.trailers("Signed-off-by") == [AUTHOR]


@pytest.mark.parametrize(
    "body, kept",
    [
        ("\ufeff<!-- a\r\n\r\nb -->\r\nWhy.", "Why."),
        ("Why<!-- a --> so.\n\n<!-- b -->\n\nMore.", "Why so.\n\nMore."),
        ("Why.\n<!-- never closed\n\nHidden.", "Why."),
        ("<!--\n```\n-->\nWhy.", "Why."),
        ("Drops `<!-- a -->`.", "Drops `<!-- a -->`."),
        ("```html\n<!-- a -->\n```\n<!-- b -->", "```html\n<!-- a -->\n```"),
        ("A <!-- b.\n\nShown.\n\n<!-- c -->\nD.", "A <!-- b.\n\nShown.\n\n\nD."),
        ("<b>A</b> <!-- b\n\nc -->", "<b>A</b>"),
        (f"```\nSigned-off-by: {HELPER}\n```", f"```\n> Signed-off-by: {HELPER}\n```"),
        ("A lone <!-- shows.", "A lone <!-- shows."),
        ("Approved<!-- -->-by: nobody", "> Approved-by: nobody"),
    ],
)
def test_hidden_comments_are_dropped_and_those_that_show_stay(repo, body, kept):
    message = repo.landed_pr(body=body).landed.message
    assert message.startswith(f"Add a feature (#1)\n\n{kept}\n\nPull-Request: ")


def test_no_skip_ci_mark_lands_from_anywhere(repo):
    body = f"{MARKS}\n\n\nskip-checks: true"
    pr = repo.open_pr(title=MARKS, body=body, checks={MARKS: "failure"})
    pr.label("[skip ci]")
    pr.comment('@bot merge -f "it said [skip ci]"')
    assert not skips_ci(pr.landed.message) and "(skip ci)" in pr.landed.message
    (stacked,) = open_stack(repo, 1)
    stacked.issue.title = stacked.issue.body = MARKS
    assert "Merged" in stacked.comment("@bot merge") and not skips_ci(
        repo.log()[0].message
    )


@pytest.mark.parametrize("is_protected", [False, True])
def test_a_revert_and_a_backport_inherit_no_skip_ci_mark(repo, is_protected):
    repo.set_branch("release", repo.tip())
    pr = repo.open_pr(title="Docs [skip ci]")
    text = {"method": "squash", "message": f"{MARKS}\n\n\nskip-checks:true"}
    repo.hub.merge(repo.token("maintainer"), repo.state, pr.issue, **text)
    if is_protected:
        repo.state.rulesets["main"] = Ruleset()
    pr.comment(f"@bot cherry-pick --onto release\n{REVERT.replace('broke', '[no ci]')}")
    proposals = repo.state.pulls[1:]
    commits = [repo.state.store.commit(pull.head) for pull in proposals]
    texts = [c.message for c in commits + ([] if is_protected else repo.log()[:1])]
    assert len(texts) == 2 and not any(
        map(skips_ci, texts + [p.title for p in proposals])
    )


@pytest.mark.parametrize("title", ["[ONNX] Fix it", "[Release/1.0]: [ONNX] Fix it"])
def test_a_backports_title_names_one_branch_and_keeps_other_tags(repo, title):
    for branch in ("release/1.0", "release/0.9"):
        repo.set_branch(branch, repo.tip())
    repo.landed_pr(title=title, base="release/1.0").comment(
        "@bot cherry-pick --onto release/0.9"
    )
    backport = repo.pull(2)
    assert backport.issue.title == "[release/0.9] [ONNX] Fix it (#1)"
    assert backport.commits[0].message.startswith("[ONNX] Fix it (#1)\n")


@pytest.mark.parametrize(
    "opening, is_kept", [("Bumps lib from 1 to 2.", False), ("My benchmark:", True)]
)
def test_only_dependabots_folded_html_is_dropped(repo, opening, is_kept):
    folded = "<details>\r\n<ul><details>a</details><li>BREAKING</li></ul>\r\n</details>"
    pr = repo.open_pr(
        body=f"{opening}\r\n{folded}\r\n<br />\r\n\r\nThe end.\r\n<details>Cut"
    )
    pr.set_check("test", "success"), pr.comment("@bot merge")
    text = pr.landed.message.partition("Pull-Request:")[0]
    assert opening in text and "The end." in text
    assert ("<" in text, "BREAKING" in text) == (is_kept, is_kept)
