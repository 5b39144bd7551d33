"""Programs and downloads that some tests need. `scripts/setup` fetches them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.sandbox.store import GIT_ENV

ROOT = Path(__file__).parents[2]
CACHE = ROOT / ".cache"


def unavailable(what):
    """Fails in CI, where a skip would pass for a check."""
    reason = f"{what} is not available; scripts/setup says what it needs"
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    folders = [CACHE / "tools" / "bin", Path(sys.executable).parent, os.environ["PATH"]]
    return shutil.which(name, path=os.pathsep.join(map(str, folders))) or unavailable(
        name
    )


def cached(name):
    return CACHE / name if (CACHE / name).exists() else unavailable(f".cache/{name}")


def call(*command, cwd=None, env=None, status=0):
    """The output of a command that must exit with `status`."""
    result = subprocess.run(
        command,
        cwd=cwd,
        env=env,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert result.returncode == status, result.stdout
    return result.stdout.strip()


def git(directory, *arguments, user="maintainer"):
    identity = ["-c", f"user.name={user}", "-c", f"user.email={user}@example.com"]
    return call("git", *identity, *arguments, cwd=directory, env=GIT_ENV)


def clone(sandbox, directory, user="maintainer"):
    address = sandbox.url.replace("//", f"//{user}:{sandbox.tokens[user].secret}@")
    git(None, "clone", "--quiet", f"{address}/{sandbox.repo.full_name}.git", directory)
    return directory


def write(directory, files):
    for path, text in files.items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_text(text)


def copy_source(name, into):
    """A folder of this repository, as a clone would have it."""
    shutil.copytree(
        ROOT / name, into / name, ignore=shutil.ignore_patterns("__pycache__")
    )


def commit_and_push(directory, message, branch="main", user="maintainer"):
    git(directory, "add", "--all")
    git(directory, "commit", "--quiet", "--message", message, user=user)
    git(directory, "push", "--quiet", "origin", f"HEAD:refs/heads/{branch}")
