"""Fine-grained PATs, and the accounts of apps."""

import pytest

from tests.support.sandbox.server import Fault
from trunkwright._errors import UsageError


@pytest.fixture
def job_token(repo):
    job_token = repo.bot_token.secret
    repo.bot_token = repo.hub.issue_token("maintainer", is_fine_grained=True)
    return {"TRUNKWRIGHT_JOB_TOKEN": job_token}


def test_a_fine_grained_pat_acts_and_the_jobs_token_reads_the_checks(repo, job_token):
    repo.configure("status_comment: true")
    green, red = (
        repo.open_pr(checks={f"job {n}": "success" for n in range(101)}),
        repo.open_pr(),
    )
    red.set_check("scan", "failure").annotations = ["It leaks memory"]
    green.write("@bot merge"), red.write("@bot merge")
    assert repo.run("schedule", **job_token) == 0
    assert green.issue.merged_by.login == "maintainer" and not red.merged
    assert "It leaks memory" in red.notice("status")
    writers = {repo.sandbox.token_of(r) for r in repo.sandbox.traffic if r.is_write}
    assert writers == {repo.bot_token}


def test_a_fine_grained_pat_alone_is_told_why_it_will_not_do(repo, job_token):
    with pytest.raises(UsageError, match="fine-grained PAT cannot read check runs"):
        repo.run("schedule")


def test_neither_token_reaches_the_log(repo, job_token, capsys):
    secrets = (repo.bot_token.secret, *job_token.values())
    repo.sandbox.interceptor = lambda request: Fault(500, " ".join(secrets))
    assert repo.run("schedule", **job_token) == 1
    assert "*** ***" in capsys.readouterr().err


def test_an_apps_commits_keep_their_bot_suffix(repo):
    repo.configure(
        "cla: {document: 'https://example.com/cla', exempt: [author, 'renovate[bot]']}"
    )
    for app, lands in {"renovate[bot]": True, "other[bot]": False}.items():
        pr, account = repo.open_pr(), repo.hub.account(app, "Bot")
        pr.push({f"{pr.number}.lock": ""}, author=(app, account.email))
        pr.set_check("test", "success")
        pr.comment("@bot merge")
        assert pr.merged == lands
    assert "- `other[bot]`" in pr.notice("cla")
