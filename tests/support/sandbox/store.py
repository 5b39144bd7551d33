"""A real bare repository.

Starting git costs more than most tests do, so a question with only one possible answer
is answered from the objects. Git is asked about the rest: renames, conflicts, trailers
and the order of a history with merges.
"""

import functools
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from tests.support.sandbox.objects import FILE, Objects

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
_PERSON = r"(\w[^<>\n]*[\w\]]) <([^<>\s]+)> (\d{10}) \+0000"
# With no colon below its subject, a message has no trailers.
_PLAIN_COMMIT = re.compile(
    rf"tree \w+\n(?:parent \w+\n)*author {_PERSON}\ncommitter {_PERSON}\n"
    r"\n(\w[^\n\0]*\n[^:\0]*)"
)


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
        self._objects = Objects(path / "objects", self._read_packed)
        self._commits, self._fetches = {}, {}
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

    def upload_pack(self, request, env):
        """Each run of the bot starts with no objects, and asks what the last one did."""
        key = (request, *env.items(), *self._refs("refs").items())
        if key in self._fetches:
            return self._fetches[key]
        command = ("upload-pack", "--stateless-rpc", self.path)
        result = self.run(*command, input=request, env=env)
        if not result.returncode:
            self._fetches[key] = result.stdout
        return result.stdout

    def branches(self):
        return self._refs("refs/heads")

    def tags(self):
        return self._refs("refs/tags")

    def _refs(self, prefix):
        """Nothing packs the refs, so each is a file, and needs no process to read."""
        top, refs = f"{self.path}/{prefix}/", {}
        files = (os.path.join(at, n) for at, _, names in os.walk(top) for n in names)
        for path in sorted(files, key=lambda path: path.split("/")):
            with open(path, "rb", buffering=0) as file:
                refs[path.removeprefix(top)] = file.read().decode().strip()
        return refs

    def set_ref(self, ref, sha):
        if sha == ZERO:
            self.git("update-ref", "-d", ref)
        else:
            assert re.fullmatch("[0-9a-f]{40}", sha) and ".." not in ref
            (self.path / ref).parent.mkdir(parents=True, exist_ok=True)
            (self.path / ref).write_text(f"{sha}\n")

    def resolve(self, name):
        if self._are_commits(name):
            return name
        name = f"{name}^{{commit}}"
        result = self.run("rev-parse", "--verify", "--quiet", "--end-of-options", name)
        return result.stdout.decode().strip() or None

    def _are_commits(self, *names):
        return all(map(self._objects.is_commit, names))

    def contains(self, descendant, ancestor):
        if self._are_commits(descendant, ancestor):
            return ancestor in self._objects.history(descendant)
        return not self.run(
            "merge-base", "--is-ancestor", ancestor, descendant
        ).returncode

    def log(self, *revisions):
        line = self._straight_line(*revisions) if len(revisions) == 1 else None
        if line is not None and all(map(self._known_commit, line)):
            return [self._commits[sha] for sha in line]
        return self._git_log(*revisions)

    def _straight_line(self, revision):
        """The ids of `END` or `START..END`, newest first, unless one is a merge."""
        *starts, end = revision.split("..")
        if not self._are_commits(*starts, end):
            return None
        line, excluded, waiting = [], self._objects.history(*starts), [end]
        while len(waiting) == 1 and waiting[0] not in excluded:
            line += waiting
            waiting = self._objects.parents(waiting[0])
        return line if len(waiting) < 2 else None

    def _known_commit(self, sha):
        if sha not in self._commits and self._are_commits(sha):
            text = self._objects.read(sha)[1].decode(errors="replace")
            if match := _PLAIN_COMMIT.fullmatch(text):
                *people, message = match.groups()
                for i in (2, 5):
                    people[i] = datetime.fromtimestamp(int(people[i]), UTC).isoformat()
                tree, parents = self._objects.tree_of(sha), self._objects.parents(sha)
                self._commits[sha] = Commit(
                    sha, tree, " ".join(parents), *people, "", message
                )
        return self._commits.get(sha)

    def _git_log(self, *revisions):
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
        commits = [Commit(*row.split("\x1f")) for row in text.split("\0") if row]
        self._commits |= {commit.sha: commit for commit in commits}
        return commits

    def commit(self, sha):
        return self._known_commit(sha) or self._git_log("-1", sha)[0]

    def _own_changes(self, base, head):
        """What `head` changed since it left `base`. None if only git can tell."""
        objects = self._objects
        start = self._are_commits(base, head) and objects.merge_base(base, head)
        if not start:
            return None
        found = objects.differences(objects.tree_of(start), objects.tree_of(head))
        entries = [entry for pair in found.values() for entry in pair if entry]
        olds, news = ([pair[i] for pair in found.values()] for i in (0, 1))
        may_rename = None in olds and None in news
        return None if may_rename or any(e[0] != FILE for e in entries) else found

    def changes(self, base, head):
        """(status, path, former path) for each file of a pull request."""
        if (found := self._own_changes(base, head)) is not None:
            return [
                (_status(*found[path]), path.decode(errors="replace"), None)
                for path in sorted(found)
            ]
        text = self.git("diff", "--name-status", "-M", "-z", f"{base}...{head}")
        fields, changes = iter(text.split("\0")[:-1]), []
        for code in fields:
            former = next(fields) if code[0] == "R" else None
            changes.append((_CHANGES.get(code[0], "changed"), next(fields), former))
        return changes

    def merged_tree(self, base, head):
        ours, theirs = self._own_changes(head, base), self._own_changes(base, head)
        if None not in (ours, theirs) and not _top_names(ours) & _top_names(theirs):
            edits = {path: after for path, (_, after) in theirs.items()}
            return self._objects.edit(self._objects.tree_of(base), edits)
        result = self.run("merge-tree", "--write-tree", base, head)
        return None if result.returncode else result.stdout.decode().strip()

    def entry(self, name):
        """(id, type, content) of `COMMIT:PATH` or of an id; None if there is none."""
        if "\n" in name:
            return None
        sha, colon, path = name.partition(":")
        if self._are_commits(sha) and not (colon and _is_odd(path)):
            if colon:
                sha = self._objects.find(self._objects.tree_of(sha), path.encode())
            found = sha and self._objects.read(sha)
            return found and (sha, *found)
        return self._cat_file(name)

    def _read_packed(self, sha):
        found = self._cat_file(sha)
        return found and found[1:]

    def _cat_file(self, name):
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
        return [name.decode(errors="replace") for name in self._objects.entries(tree)]

    def write_commit(self, parents, files, message, author, when):
        """`files` maps a path to its content, or to None to delete it."""
        objects, edits = self._objects, {}
        parents = [self.resolve(parent) for parent in parents]
        for path, content in files.items():
            assert not _is_odd(path), path
            blob = content is not None and objects.write("blob", _bytes(content))
            edits[path.encode()] = (FILE, blob) if blob else None
        tree = objects.edit(objects.tree_of(parents[0]) if parents else None, edits)
        return self._write(tree, parents, author, author, when, message)

    def commit_tree(self, tree, parents, message, author, when):
        """As GitHub commits for someone. `tree` is an id, or `COMMIT^{tree}`."""
        if tree.endswith("^{tree}"):
            tree = self._objects.tree_of(tree.removesuffix("^{tree}"))
        assert "\0" not in message, "git refuses a NUL in a message"
        people = (author.login, author.email), ("GitHub", "noreply@example.com")
        return self._write(tree, dict.fromkeys(parents), *people, when, message)

    def _write(self, tree, parents, author, committer, when, message):
        lines = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
        for role, (name, email) in {"author": author, "committer": committer}.items():
            lines.append(f"{role} {name} <{email}> {int(when.timestamp())} +0000")
        header = "\n".join(lines).encode()
        return self._objects.write("commit", header + b"\n\n" + _bytes(message))


def _bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def _is_odd(path):
    return not {"", ".", ".."}.isdisjoint(path.split("/"))


def _status(before, after):
    return "modified" if before and after else "added" if after else "removed"


def _top_names(paths):
    return {path.partition(b"/")[0] for path in paths}
