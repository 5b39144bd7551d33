import json

import pytest

from tests.support.programs import git, write


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    git(tmp_path, "init", "--quiet", "--initial-branch=main")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def installed_from(tmp_path_factory, monkeypatch):
    """Leaves the record that pip leaves when it installs from an address."""

    def install(url, commit):
        site = tmp_path_factory.mktemp("site")
        origin = {"url": url, "vcs_info": {"vcs": "git", "commit_id": commit}}
        write(site / "trunkwright-1.dist-info", {"direct_url.json": json.dumps(origin)})
        monkeypatch.syspath_prepend(site)

    return install
