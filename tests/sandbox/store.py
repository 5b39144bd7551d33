"""A real bare repository."""

import functools
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

ZERO = "0" * 40
HOOKS = Path(__file__).with_name("hooks")
GIT_ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_CONFIG = f"""[core]
    bare = true
    fsync = none
    hooksPath = {HOOKS}
[uploadpack]
    allowFilter = true
    allowAnySHA1InWant = true
[receive]
    autogc = false
    denyDeleteCurrent = true
    hideRefs = refs/pull
"""
_CHANGES = {"A": "added", "D": "removed", "M": "modified", "R": "renamed"}


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: str
    author_name: str
    author_email: str
    author_date: str
    committer_name: str
    committer_email: str
    committer_date: str
    trailer_lines: str
    message: str

    def trailers(self, key):
        """As git itself parses them."""
        pairs = (line.partition(": ") for line in self.trailer_lines.splitlines())
        return [value for name, _, value in pairs if name.lower() == key.lower()]

    @property
    def authors(self):
        others = re.findall(r"(.*) <(.*)>", "\n".join(self.trailers("Co-authored-by")))
        return [(self.author_name, self.author_email), *others]


class Store:
    def __init__(self, path, shares_with=None):
        self.path = path
        self._reader = None
        (path / "refs").mkdir(parents=True)
        (path / "HEAD").write_text("ref: refs/heads/main\n")
        (path / "config").write_text(_CONFIG)
        # As on GitHub, a fork's commits can be read through its parent.
        if shares_with:
            (path / "objects").symlink_to(shares_with.path / "objects")
        else:
            (path / "objects").mkdir()
        # These take commit ids, whose answers never change.
        for name in ("changes", "contains", "log", "merged_tree", "entry", "entries"):
            setattr(self, name, functools.cache(getattr(self, name)))

    def run(self, *arguments, input=b"", env=None):
        return subprocess.run(
            ["git", "--git-dir", self.path, *arguments],
            input=input,
            capture_output=True,
            env=GIT_ENV | (env or {}),
        )

    def git(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert result.returncode == 0, result.stderr.decode()
        return result.stdout.decode(errors="replace").removesuffix("\n")

    def close(self):
        if self._reader:
            self._reader.communicate()
            self._reader = None

    def remove(self):
        self.close()
        shutil.rmtree(self.path)

    def branches(self):
        """Nothing packs the refs, so each is a file, and needs no process to read."""
        heads = self.path / "refs/heads"
        files = sorted(path for path in heads.rglob("*") if path.is_file())
        return {str(f.relative_to(heads)): f.read_text().strip() for f in files}

    def set_ref(self, ref, sha):
        if sha == ZERO:
            self.git("update-ref", "-d", ref)
        else:
            assert re.fullmatch("[0-9a-f]{40}", sha) and ".." not in ref
            (self.path / ref).parent.mkdir(parents=True, exist_ok=True)
            (self.path / ref).write_text(f"{sha}\n")

    def resolve(self, name):
        name = f"{name}^{{commit}}"
        result = self.run("rev-parse", "--verify", "--quiet", "--end-of-options", name)
        return result.stdout.decode().strip() or None

    def contains(self, descendant, ancestor):
        return not self.run(
            "merge-base", "--is-ancestor", ancestor, descendant
        ).returncode

    def log(self, *revisions):
        fields = [
            "%H",
            "%T",
            "%P",
            "%an",
            "%ae",
            "%aI",
            "%cn",
            "%ce",
            "%cI",
            "%(trailers:only,unfold)",
            "%B",
        ]
        text = self.git("log", "-z", "--format=" + "%x1f".join(fields), *revisions)
        return [Commit(*row.split("\x1f")) for row in text.split("\0") if row]

    def commit(self, sha):
        return self.log("-1", sha)[0]

    def changes(self, base, head):
        """(status, path, former path) for each file of a pull request."""
        text = self.git("diff", "--name-status", "-M", "-z", f"{base}...{head}")
        fields, changes = iter(text.split("\0")[:-1]), []
        for code in fields:
            former = next(fields) if code[0] == "R" else None
            changes.append((_CHANGES.get(code[0], "changed"), next(fields), former))
        return changes

    def merged_tree(self, base, head):
        result = self.run("merge-tree", "--write-tree", base, head)
        return None if result.returncode else result.stdout.decode().strip()

    def entry(self, name):
        """(id, type, content) of `COMMIT:PATH` or of an id; None if there is none."""
        if "\n" in name:
            return None
        self._reader = reader = self._reader or subprocess.Popen(
            ["git", "--git-dir", self.path, "cat-file", "--batch"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=GIT_ENV,
        )
        reader.stdin.write(f"{name}\n".encode())
        reader.stdin.flush()
        header = reader.stdout.readline()
        if header.endswith(b" missing\n"):
            return None
        sha, kind, size = header.decode().split()
        return sha, kind, reader.stdout.read(int(size) + 1)[:-1]

    def entries(self, tree):
        return self.git("ls-tree", "--name-only", "-z", tree).split("\0")[:-1]

    def write_commit(self, parents, files, message, author, when):
        """`files` maps a path to its content, or to None to delete it."""

        def data(content):
            content = content if isinstance(content, bytes) else content.encode()
            return b"data %d\n%s\n" % (len(content), content)

        identity = f"{author[0]} <{author[1]}> {int(when.timestamp())} +0000"
        script = f"commit refs/scratch\nmark :1\ncommitter {identity}\n".encode()
        script += data(message)
        for i, parent in enumerate(parents):
            script += f"{'merge' if i else 'from'} {parent}\n".encode()
        for path, content in files.items():
            if content is None:
                script += f"D {path}\n".encode()
            else:
                script += f"M 644 inline {path}\n".encode() + data(content)
        script += b"\nget-mark :1\nreset refs/scratch\n\n"
        return self.git("fast-import", "--quiet", input=script)

    def commit_tree(self, tree, parents, message, author, when):
        env = {
            "GIT_AUTHOR_NAME": author.login,
            "GIT_AUTHOR_EMAIL": author.email,
            "GIT_AUTHOR_DATE": when.isoformat(),
            "GIT_COMMITTER_NAME": "GitHub",
            "GIT_COMMITTER_EMAIL": "noreply@example.com",
            "GIT_COMMITTER_DATE": when.isoformat(),
        }
        flags = [word for parent in parents for word in ("-p", parent)]
        return self.git("commit-tree", tree, *flags, input=message.encode(), env=env)
