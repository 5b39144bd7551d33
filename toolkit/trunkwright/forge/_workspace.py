"""Commits, rebases and comparisons of patches, in real git."""

import bisect
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from trunkwright.forge._git import Git, failure
from trunkwright.forge._model import Commit

_QUIETLY = ("--quiet", "--no-tags", "--no-recurse-submodules")
_LAST_SECOND = int(datetime(9999, 1, 1, tzinfo=UTC).timestamp())


def _time(seconds: str) -> datetime:
    """Return a commit's time. A commit can hold any date, or none."""
    return datetime.fromtimestamp(min(int(seconds or 0), _LAST_SECOND), UTC)


@dataclass(frozen=True)
class Conflict:
    """The files in which two changes conflict."""

    paths: tuple[str, ...]


class Workspace:
    """A scratch clone.

    Commits are named by full id throughout, so no user's text is a revision.
    """

    def __init__(self, git: Git) -> None:
        self.git = git
        self._fetched: set[str] = set()
        self._trees: dict[str, str] = {}

    def close(self) -> None:
        self.git.close()

    def branch_tips(self, *branches: str) -> dict[str, str]:
        """Fetch those of the branches that exist."""
        refs = {f"refs/heads/{branch}": branch for branch in branches}
        # No branch has a NUL in its name, and no argument can.
        refs = {ref: branch for ref, branch in refs.items() if "\0" not in ref}
        found = self.remote_branches(*refs)
        tips = {branch: found[branch] for branch in refs.values() if branch in found}
        self.fetch(*tips.values())
        return tips

    def remote_branches(self, *patterns: str) -> dict[str, str]:
        """Return the tips of the branches whose refs match. Nothing is fetched."""
        listing = self.git.output("ls-remote", "--heads", "origin", *patterns)
        rows = (line.split("\t") for line in listing.split("\n") if line)
        return {ref.removeprefix("refs/heads/"): commit for commit, ref in rows}

    def remote_tags(self) -> dict[str, str]:
        """Return the commit of each tag on the server."""
        listing = self.git.output("ls-remote", "--tags", "origin")
        rows = (line.split("\t") for line in listing.split("\n") if line)
        return {
            ref.removeprefix("refs/tags/").removesuffix("^{}"): id for id, ref in rows
        }

    def fetch(self, *commits: str) -> bool:
        """Fetch these commits. Return False if the server no longer has them."""
        if not (wanted := set(commits) - self._fetched):
            return True
        refspecs = (f"{commit}:refs/fetched/{commit}" for commit in sorted(wanted))
        result = self.git.run("fetch", *_QUIETLY, "origin", *refspecs)
        if not result.returncode:
            self._fetched |= wanted
        elif "not our ref" not in result.stderr:
            raise failure(result)
        return not result.returncode

    def fetch_files(self, tree: str, blobs: Iterable[str]) -> None:
        """Fetch the tree's missing files at once, where git would ask for each alone."""
        objects = self.git.output(
            "rev-list", "--objects", "--missing=print", "-1", tree
        )
        if missing := {row[1:] for row in objects.split("\n") if row[:1] == "?"} & set(
            blobs
        ):
            options = ("--filter=blob:none", "--no-write-fetch-head", "--stdin")
            wanted = "".join(f"{blob}\n" for blob in missing)
            no_haves = "'fetch.negotiationAlgorithm=noop'"
            self.git.output(
                "fetch",
                *_QUIETLY,
                *options,
                "origin",
                input=wanted,
                GIT_CONFIG_PARAMETERS=no_haves,
            )

    def contains(self, descendant: str, ancestor: str) -> bool:
        found = self.git.answer("merge-base", "--is-ancestor", ancestor, descendant)
        return found is not None

    def merge_base(self, one: str, other: str) -> str | None:
        """Return the merge base, or None unless there is exactly one."""
        bases = (self.git.answer("merge-base", "--all", one, other) or "").split()
        return bases[0] if len(bases) == 1 else None

    def has_merges(self, start: str, end: str) -> bool:
        return bool(self.git.output("rev-list", "-1", "--merges", f"{start}..{end}"))

    def same_patch(self, old: str, new: str, base: str) -> bool:
        """Return whether `new` is exactly what moving `old` along `base` gives.

        Trees are compared, not patch ids, which are blind to indentation and to where
        in a file a change sits.
        """
        old_start, new_start = self.merge_base(old, base), self.merge_base(new, base)
        if old_start is None or new_start is None:
            return False
        return self.is_replay(old_start, old, new_start, new)

    def is_replay(self, old_start: str, old: str, new_start: str, new: str) -> bool:
        return self.apply(old_start, old, new_start) == self.tree(new)

    def tree(self, commit: str) -> str:
        if commit not in self._trees:
            self._trees[commit] = self.git.output("rev-parse", f"{commit}^{{tree}}")
        return self._trees[commit]

    def apply(self, before: str, after: str, onto: str) -> str | Conflict:
        """Return the tree that `onto` has with that change made.

        No conflict is ever settled.
        """
        if self.tree(before) == self.tree(onto):
            return self.tree(after)
        # Stand-in commits choose the merge base; git has a flag for it from 2.40 only.
        root = self._stand_in(before)
        sides = (self._stand_in(commit, "-p", root) for commit in (onto, after))
        return self.merge(*sides)

    def merge(self, onto: str, head: str) -> str | Conflict:
        """Return the tree that merging the two commits gives, as GitHub's merge button would."""
        options = ("--write-tree", "--name-only", "--no-messages", "-z")
        result = self.git.run("merge-tree", *options, onto, head)
        if not result.stdout:
            raise failure(result)
        tree, *paths = result.stdout.rstrip("\0").split("\0")
        return Conflict(tuple(paths)) if result.returncode else tree

    def commit(
        self,
        tree: str,
        parents: Sequence[str],
        message: str,
        now: datetime,
        author_of: Commit | None = None,
    ) -> str:
        dates = {
            f"GIT_{role}_DATE": now.isoformat() for role in ("AUTHOR", "COMMITTER")
        }
        names = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE")
        author = dict(zip(names, author_of.author, strict=True)) if author_of else {}
        flags = [word for parent in parents for word in ("-p", parent)]
        sha = self.git.output(
            "commit-tree", *flags, tree, input=message, **dates | author
        )
        self._fetched.add(sha)
        return sha

    def log(self, *arguments: str) -> list[Commit]:
        """Return the commits that `git log` lists, children before their parents."""
        form = ("--date=raw", "--format=%H%n%T%n%P%n%an%n%ae%n@%ad%n%ct%n%B")
        text = self.git.output("log", "-z", "--topo-order", *form, *arguments, "--")
        rows = (row.split("\n", 7) for row in text.split("\0") if row)
        commits = [
            Commit(
                sha, tree, tuple(above.split()), (name, email, date), _time(at), said
            )
            for sha, tree, above, name, email, date, at, said in rows
        ]
        self._trees.update((commit.sha, commit.tree) for commit in commits)
        return commits

    def read(self, commit: str) -> Commit:
        return self.log("-1", commit)[0]

    def search(self, texts: Iterable[str], *arguments: str) -> list[Commit]:
        """Return the commits whose message holds one of the texts."""
        return self.log("--fixed-strings", *(f"--grep={t}" for t in texts), *arguments)

    def changed_paths(self, before: str, after: str) -> list[str]:
        """Return the files that differ, with both ends of each rename."""
        options = ("-r", "--name-only", "--no-renames", "-z")
        listing = self.git.output("diff-tree", *options, before, after)
        return list(filter(None, listing.split("\0")))

    def changed_lines(self, before: str, after: str) -> Counter[tuple[str, str, str]]:
        """Return the file, the `+` or `-`, and the text of each changed line that is not blank."""
        diff = self.git.output("diff-tree", "-p", "-M", "--unified=0", before, after)
        changes: Counter[tuple[str, str, str]] = Counter()
        for part in f"\n{diff}".split("\ndiff --git ")[1:]:
            file, hunks = part.partition("\n")[0], part.partition("\n@@")[2]
            lines = (
                t for t in hunks.split("\n")[1:] if t[:1] in "+-" and t[1:].strip()
            )
            changes.update((file, line[0], line[1:].strip()) for line in lines)
        return changes

    def first_parents(self, start: str, tip: str) -> list[str]:
        """Return the branch's own commits since `start`, oldest first."""
        options = ("--first-parent", "--reverse")
        return self.git.output("rev-list", *options, f"{start}..{tip}").split()

    def first_parents_of(self, tip: str) -> list[str]:
        return self.git.output("rev-list", "--first-parent", tip).split()

    def first_to_contain(self, line: Sequence[str], commit: str) -> str:
        """Return the commit of that line of first parents which brought this one in."""
        if commit in line:
            return commit
        return line[bisect.bisect(line, False, key=lambda c: self.contains(c, commit))]

    def tips_above(self, commit: str, prefix: str, suffix: str) -> list[str]:
        """Return the tips that have the commit, of the branches named `prefix*suffix`."""
        refspec = f"+refs/heads/{prefix}*{suffix}:refs/above/*"
        self.git.output("fetch", *_QUIETLY, "--prune", "origin", refspec)
        options = ("--format=%(objectname)", "--contains", commit)
        return self.git.output("for-each-ref", *options, "refs/above").split()

    def _stand_in(self, commit: str, *parent: str) -> str:
        return self.git.output("commit-tree", "-m", "-", *parent, f"{commit}^{{tree}}")

    def rebase(self, start: str, head: str, onto: str) -> str | Conflict:
        """Replay the commits after `start`. Authors and their dates are kept."""
        self.git.output("checkout", "--quiet", "--force", "--detach", head)
        result = self.git.run("rebase", "--empty=drop", "--onto", onto, start)
        if not result.returncode:
            return self.git.output("rev-parse", "HEAD")
        unmerged = self.git.output("ls-files", "--unmerged", "-z").split("\0")
        self.git.run("rebase", "--abort")
        paths = dict.fromkeys(entry.partition("\t")[2] for entry in unmerged if entry)
        if not paths:
            raise failure(result)
        return Conflict(tuple(paths))

    def has_file(self, commit: str, path: str) -> bool:
        return bool(self.git.output("ls-tree", commit, "--", path))

    def file(self, commit: str, path: str) -> bytes | None:
        if not self.has_file(commit, path):
            return None
        result = self.git.run("cat-file", "blob", f"{commit}:{path}")
        if result.returncode:
            raise failure(result)
        return result.raw_stdout

    def add_file(self, parent: str | None, path: str, text: str, message: str) -> str:
        """Make a commit with this one file more. With no parent, it starts a history."""
        return self.add_files(parent, {path: text.encode(errors="replace")}, message)

    def add_files(
        self, parent: str | None, files: Mapping[str, bytes], message: str
    ) -> str:
        git = self.git
        git.output("read-tree", "--no-sparse-checkout", parent or "--empty")
        for path, content in files.items():
            blob = git.output("hash-object", "-w", "--stdin", input=content)
            is_program = git.output("ls-files", "--stage", "--", path).startswith(
                "100755"
            )
            mode = "100755" if is_program else "100644"
            git.output("update-index", "--add", "--cacheinfo", f"{mode},{blob},{path}")
        tree = git.output("write-tree", "--missing-ok")
        parents = ("-p", parent) if parent else ()
        return git.output("commit-tree", *parents, tree, input=message)
