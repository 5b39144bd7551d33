import json
import sys
import textwrap

import pytest

from tests.support.programs import call, git
from trunkwright._cli import main


class Tree:
    def __init__(self, root, capsys):
        self.root, self.capsys = root, capsys

    def write(self, files):
        """A string alone is `pkg/mod.py`."""
        if not isinstance(files, dict):
            files = {"pkg/__init__.py": "", "pkg/mod.py": files}
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            content = (
                text if isinstance(text, bytes) else textwrap.dedent(text).encode()
            )
            (self.root / name).write_bytes(content)
        return self

    def read(self, name="pkg/mod.py"):
        return (self.root / name).read_bytes()

    def run(self, *arguments):
        self.status = main(["api", *arguments])
        self.out, self.err = self.capsys.readouterr()
        return self.out

    def json(self, *arguments):
        return json.loads(self.run("--format=json", *arguments))

    def findings(self, *arguments):
        """As `rule name`, sorted."""
        found = self.json(*arguments)
        assert self.status == any(f["rule"] != "added" for f in found)
        return sorted(f"{f['rule']} {f['name']}".strip() for f in found)

    def python(self, code):
        return call(sys.executable, "-B", "-c", code, cwd=self.root)

    def commit(self):
        git(self.root, "add", "--all")
        git(self.root, "commit", "--quiet", "--allow-empty", "--message", "Save")


@pytest.fixture
def tree(tmp_path, monkeypatch, capsys):
    git(tmp_path, "init", "--quiet", "--initial-branch=main")
    monkeypatch.chdir(tmp_path)
    return Tree(tmp_path, capsys)
