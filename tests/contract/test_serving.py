"""`python -m tests.support.sandbox`, used as a person would."""

import json
import os
import subprocess
import sys

import pytest
from github import Auth, Github, GithubException

from tests.support.programs import ROOT, call, commit_and_push, git, write


@pytest.fixture
def served():
    command = [sys.executable, "-m", "tests.support.sandbox"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as process:
        yield json.loads(process.stdout.readline())
        process.terminate()
    assert process.returncode == 0


def test_a_person_can_use_the_served_sandbox_by_hand(served, tmp_path):
    tokens, name = served["tokens"], served["repository"]

    def project(user):
        auth, pauses = Auth.Token(tokens[user]), {"seconds_between_writes": None}
        return Github(base_url=served["api_url"], auth=auth, **pauses).get_repo(name)

    def remote(user):
        return (
            served["server_url"].replace("//", f"//x:{tokens[user]}@") + f"/{name}.git"
        )

    git(tmp_path, "clone", remote("author"), ".")
    assert git(tmp_path, "rev-list", "--count", "main") == "1"
    write(tmp_path, {"big.bin": os.urandom(2**20).hex()})
    commit_and_push(tmp_path, "Add a big file", "topic", "author")
    with pytest.raises(AssertionError, match="403"):
        git(tmp_path, "push", remote("stranger"), "HEAD:main")
    pull = project("author").create_pull("main", "topic", title="Big")
    with pytest.raises(GithubException, match="403"):
        project("stranger").get_pull(pull.number).merge()
    project("maintainer").get_pull(pull.number).create_review(event="APPROVE")
    project("maintainer").get_commit(pull.head.sha).create_status("success")
    pull.create_issue_comment("@bot merge")
    variables = {
        "GITHUB_API_URL": served["api_url"],
        "GITHUB_SERVER_URL": served["server_url"],
        "GITHUB_REPOSITORY": name,
        "GITHUB_TOKEN": tokens["bot"],
        "GITHUB_EVENT_NAME": "schedule",
    }
    call(sys.executable, "-m", "trunkwright", "run", env=variables)
    assert pull.is_merged()
