"""Git's loose objects, read and written without the cost of starting git."""

import hashlib
import os
import re
import zlib
from collections import defaultdict

FILE, FOLDER = b"100644", b"40000"
_TREE_ENTRY = re.compile(rb"(\d+) ([^\0]+)\0(.{20})", re.DOTALL)


class Objects:
    """`read_packed` gives (type, content) of an id that is not loose, or None."""

    def __init__(self, path, read_packed):
        self._path, self._read_packed = path, read_packed
        self._known, self._links = {}, {}

    def read(self, sha):
        """(type, content), or None."""
        if not self._known.get(sha):
            try:
                with open(f"{self._path}/{sha[:2]}/{sha[2:]}", "rb") as file:
                    header, _, content = zlib.decompress(file.read()).partition(b"\0")
                self._known[sha] = header.split()[0].decode(), content
            except FileNotFoundError:
                self._known[sha] = self._read_packed(sha)
        return self._known[sha]

    def write(self, kind, content):
        whole = b"%s %d\0%s" % (kind.encode(), len(content), content)
        sha = hashlib.sha1(whole).hexdigest()
        if not os.path.exists(path := f"{self._path}/{sha[:2]}/{sha[2:]}"):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "wb") as file:
                file.write(zlib.compress(whole, 1))
        self._known[sha] = kind, content
        return sha

    def is_commit(self, name):
        found = re.fullmatch("[0-9a-f]{40}", name) and self.read(name)
        return bool(found) and found[0] == "commit"

    # Trees

    def tree_of(self, commit):
        return self.read(commit)[1][5:45].decode()

    def entries(self, tree):
        """Each name's (mode, id). None is the empty tree."""
        rows = _TREE_ENTRY.findall(self.read(tree)[1]) if tree else ()
        return {name: (mode, sha.hex()) for mode, name, sha in rows}

    def find(self, tree, path):
        """The id at that path, or None."""
        entry = FOLDER, tree
        for name in path.split(b"/"):
            entry = self.entries(_as_tree(entry)).get(name)
        return entry and entry[1]

    def edit(self, tree, changes):
        """The tree in which each of those paths is a (mode, id), or is gone if None."""
        return self._edit(tree, changes) or self.write("tree", b"")

    def _edit(self, tree, changes):
        entries, below = self.entries(tree), defaultdict(dict)
        for path, entry in changes.items():
            name, _, rest = path.partition(b"/")
            if rest:
                below[name][rest] = entry
            else:
                entries[name] = entry
        for name, inner in below.items():
            old = _as_tree(entries.get(name))
            if (new := self._edit(old, inner)) or old:
                entries[name] = new and (FOLDER, new)
        # Git sorts a folder as if its name ended in a slash.
        rows = sorted(
            (name + b"/" * (entry[0] == FOLDER), name, *entry)
            for name, entry in entries.items()
            if entry
        )
        content = b"".join(
            b"%s %s\0%s" % (mode, name, bytes.fromhex(sha))
            for _, name, mode, sha in rows
        )
        return self.write("tree", content) if rows else None

    def differences(self, old, new):
        """(before, after) of each file that differs between two trees, by path."""
        found = {}
        before, after = self.entries(old), self.entries(new)
        for name in {name for name, _ in before.items() ^ after.items()}:
            pair = before.get(name), after.get(name)
            trees = [_as_tree(entry) for entry in pair]
            files = tuple(None if _as_tree(entry) else entry for entry in pair)
            if any(files):
                found[name] = files
            if any(trees):
                inner = self.differences(*trees)
                found |= {b"%s/%s" % (name, path): inner[path] for path in inner}
        return found

    # History

    def parents(self, commit):
        if commit not in self._links:
            lines = re.match(rb"tree .*\n((?:parent .*\n)*)", self.read(commit)[1])[1]
            self._links[commit] = lines.decode().split()[1::2]
        return self._links[commit]

    def history(self, *commits):
        """These commits and all their ancestors."""
        seen, waiting = set(), list(commits)
        while waiting:
            if (commit := waiting.pop()) not in seen:
                seen.add(commit)
                waiting += self.parents(commit)
        return seen

    def merge_base(self, one, other):
        """None unless there is exactly one."""
        common = self.history(one) & self.history(other)
        newest = common.difference(*map(self.parents, common))
        return newest.pop() if len(newest) == 1 else None


def _as_tree(entry):
    return entry[1] if entry and entry[0] == FOLDER else None
