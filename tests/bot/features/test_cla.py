"""The built-in CLA."""

import json

import pytest

from tests.support.harness import is_push
from tests.support.sandbox.model import Ruleset, stamp
from tests.support.sandbox.server import Fault

CONFIG = "cla: {document: 'https://example.com/cla', version: %s, exempt: [robot]}"
BRANCH = "cla-signatures"


@pytest.fixture(autouse=True)
def turned_on(repo):
    repo.commit({".github/workflows/ci.yml": "on: push"})
    repo.configure(CONFIG % "1.0")


def state(pr):
    (status,) = pr.repo.state.latest_statuses(pr.head)
    assert status.context == "CLA"
    return status.state


def signature(repo, login, version="1.0"):
    return repo.read(f"signatures/{version}/{repo.hub.account(login).id}.json", BRANCH)


def test_each_author_and_co_author_signs_and_the_signature_keeps_its_format(repo):
    pr = repo.open_pr()
    repo.token("helper")
    pr.push({"b.py": ""}, message="Pair\n\nCo-authored-by: H <Helper@example.com>\n")
    pr.finish_check("test")
    assert "- @author\n- @helper" in pr.notice("cla") and state(pr) == "failure"
    command = pr.write("@bot sign-cla")
    assert "has signed version 1.0" in pr.settle() and "@author" not in pr.notice("cla")
    assert json.loads(signature(repo, "author")) == {
        "format": 1,
        "account_id": repo.hub.account("author").id,
        "login": "author",
        "signed_at": stamp(command.created_at).replace("Z", "+00:00"),
        "document": "https://example.com/cla",
        "document_version": "1.0",
        "comment": f"{pr.url}#issuecomment-{command.id}",
    }
    assert "not signed by `helper`" in pr.comment('@bot merge -f "in a hurry"')
    pr.approve()
    pr.comment("@bot sign-cla\n@bot merge", by="helper")
    assert pr.merged and state(pr) == "success"


def test_an_unlinked_email_fails_by_name(repo):
    pr = repo.open_pr()
    pr.comment("@bot sign-cla")
    assert state(pr) == "success" and not pr.notice("cla")
    pr.push({"b.py": ""}, author=("Some One", "one@laptop.example"))
    pr.push({"c.py": ""}, author=("Other", "two@laptop.example"))
    pr.finish_check("test")
    pr.status("CLA", "success")
    reply = pr.comment("@bot merge")
    for name in ("`Some One <one@laptop.example>`", "`Other <two@laptop.example>`"):
        assert name in reply and f"{name} is linked to no" in pr.notice("cla")
    assert not pr.merged and state(pr) == "failure"


def test_borrowing_an_exempt_email_does_not_spare_the_opener(repo):
    repo.set_role("robot", "write")
    assert "Merged" in repo.open_pr(by="robot").comment("@bot merge")
    repo.commit({"a.py": ""}, "borrowed", by="robot")
    assert "not signed by `author`" in repo.open_pr(branch="borrowed").comment(
        "@bot merge"
    )


def test_a_signature_follows_the_account_and_the_version(repo):
    repo.open_issue().comment("@bot sign-cla\n@bot SIGN-CLA")
    assert len(repo.log(BRANCH)) == 1
    repo.hub.accounts["renamed"] = account = repo.hub.account("author")
    account.login = "renamed"
    assert "Merged" in repo.open_pr().comment("@bot merge")
    repo.configure(CONFIG % "2")
    pr = repo.open_pr()
    assert "not signed" in pr.comment("@bot merge")
    pr.comment("@bot sign-cla")
    assert signature(repo, "author") and signature(repo, "author", "2")


@pytest.mark.parametrize("is_first", [True, False])
def test_two_signatures_at_once_both_survive(repo, is_first):
    if not is_first:
        repo.open_issue().comment("@bot sign-cla", by="maintainer")
    one, other = repo.open_issue(), repo.open_issue()
    one.write("@bot sign-cla")

    def sign_meanwhile(request):
        if is_push(request):
            repo.sandbox.interceptor = None
            command = one.issue.comments.pop()
            other.comment("@bot sign-cla", by="stranger")
            one.issue.comments.append(command)

    repo.sandbox.interceptor = sign_meanwhile
    assert "has signed" in one.sweep()
    assert signature(repo, "author") and signature(repo, "stranger")


def test_nobody_signs_for_another(repo):
    pr = repo.open_pr()
    pr.edit(pr.write("Hello"), "@bot sign-cla")
    assert "edited" in pr.settle() and BRANCH not in repo.state.branches


def test_a_signature_that_cannot_be_stored_is_not_claimed(repo):
    repo.state.rulesets[BRANCH] = Ruleset()
    assert "could not record" in repo.open_pr().comment("@bot sign-cla")
    repo.configure("version: 1")
    assert "nothing to sign" in repo.open_pr().comment("@bot sign-cla")


def test_a_workflow_that_may_not_post_statuses_still_answers(repo, capsys):
    pr = repo.open_pr()
    pr.write("@bot sign-cla\n@bot merge")
    fault = Fault(403, "Resource not accessible by integration")
    repo.sandbox.interceptor = lambda r: fault if "/statuses/" in r.path else None
    assert repo.run("schedule") == 0 and pr.merged
    repo.open_pr()
    assert repo.run("schedule") == 1 and "/statuses/" in capsys.readouterr().err


def test_the_bots_own_revert_needs_no_signature(repo):
    repo.use_app()
    repo.open_issue().comment("@bot sign-cla")
    pr = repo.landed_pr()
    repo.state.rulesets["main"] = Ruleset()
    pr.comment('@bot revert -m "it broke" -c weird')
    assert state(repo.pull(3)) == "success"
