"""A git history to write release notes from."""

import json

import pytest

from tests.support.programs import clone, git, write
from trunkwright._cli import main

SITE = "https://example.com/org/project"


class History:
    def __init__(self, directory, capsys):
        self.directory, self.capsys = directory, capsys
        self.git("init", "--quiet", "--initial-branch=main")
        self.git(
            "remote", "add", "origin", "https://x:secret@example.com/org/project.git"
        )
        self.commit("Start")
        self.git("tag", "v1")

    def git(self, *arguments, **options):
        return git(self.directory, *arguments, **options)

    def commit(self, message, user="author"):
        write(self.directory, {f"{abs(hash(message))}.txt": message})
        self.git("add", "--all")
        self.git(
            "commit",
            "--quiet",
            "--allow-empty",
            "--cleanup=verbatim",
            "-m",
            message,
            user=user,
        )
        return self.git("rev-parse", "HEAD")

    def land(self, number, title, *labels, body=""):
        trailers = "".join(f"Label: {label}\n" for label in labels)
        return self.commit(
            f"{title} (#{number})\n\n{body}\n\nPull-Request: {SITE}/pull/{number}\n"
            f"{trailers}Trunkwright-Format: 1\nCo-authored-by: Helper <h@example.com>\n"
        )

    def revert(self, sha, *options):
        self.git("revert", "--no-edit", *options, sha)
        return self.git("rev-parse", "HEAD")

    def merge(self, message, *work):
        self.git("checkout", "--quiet", "-B", "topic")
        results = [step() if callable(step) else self.commit(step) for step in work]
        self.git("checkout", "--quiet", "main")
        self.git("merge", "--no-ff", "-m", message, "topic")
        return self.git("rev-parse", "HEAD"), *results

    def notes(self, *arguments):
        assert main(["notes", *(arguments or ["v1..main"])]) == 0
        return self.capsys.readouterr().out

    def entries(self, range="v1..main"):
        sections = json.loads(self.notes(range, "--format=json"))
        del sections["version"]
        return [e for groups in sections.values() for g in groups for e in g["entries"]]

    def texts(self, range="v1..main"):
        return [entry["text"] for entry in self.entries(range)]


@pytest.fixture
def history(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_TOKEN", raising=False)
    return History(tmp_path, capsys)


@pytest.fixture
def notes(repo, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(clone(repo.sandbox, tmp_path))
    git(tmp_path, "tag", "v1")
    for name, value in repo.environment.items():
        monkeypatch.setenv(name, value)

    def run(*arguments):
        git(tmp_path, "pull", "--quiet")
        capsys.readouterr()
        assert main(["notes", *arguments]) == 0
        return capsys.readouterr().out

    return run
