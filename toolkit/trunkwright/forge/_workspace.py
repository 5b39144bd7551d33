"""Rebases, pushes and comparisons of patches, in real git."""

import enum
import re
from dataclasses import dataclass

from trunkwright.forge._git import Git, failure


@dataclass(frozen=True)
class Conflict:
    paths: tuple[str, ...]


class Denial(enum.Enum):
    MOVED = enum.auto()
    WORKFLOWS = enum.auto()
    NO_ACCESS = enum.auto()
    OTHER = enum.auto()


@dataclass(frozen=True)
class PushDenied:
    cause: Denial
    message: str


# In order: the last matches whatever else the server turns down for good.
_DENIALS = {
    Denial.MOVED: r"\(stale info\)|cannot lock ref|failed to update ref",
    Denial.WORKFLOWS: r"refusing to allow .* workflow",
    Denial.NO_ACCESS: r"error: 403|[Pp]ermission (to .* )?denied|repository .* not found",
    Denial.OTHER: r"\[remote rejected\]",
}


class Workspace:
    """Commits are named by full id throughout, so no user's text is a revision."""

    def __init__(self, git: Git) -> None:
        self._git = git

    def close(self) -> None:
        self._git.close()

    def branch_tips(self, *branches: str) -> dict[str, str]:
        """Fetch those of the branches that exist."""
        refs = {f"refs/heads/{branch}": branch for branch in branches}
        listing = self._git.output("ls-remote", "--heads", "origin", *refs)
        rows = (line.split("\t") for line in listing.split("\n") if line)
        tips = {refs[ref]: commit for commit, ref in rows if ref in refs}
        for commit in dict.fromkeys(tips.values()):
            self.fetch(commit)
        return tips

    def fetch(self, commit: str) -> bool:
        """False if the server no longer has the commit."""
        refspec = f"{commit}:refs/fetched/{commit}"
        options = ("--quiet", "--no-tags", "--no-recurse-submodules")
        result = self._git.run("fetch", *options, "origin", refspec)
        if result.returncode and "not our ref" not in result.stderr:
            raise failure(result)
        return not result.returncode

    def contains(self, descendant: str, ancestor: str) -> bool:
        found = self._git.answer("merge-base", "--is-ancestor", ancestor, descendant)
        return found is not None

    def merge_base(self, one: str, other: str) -> str | None:
        """None unless there is exactly one."""
        bases = (self._git.answer("merge-base", "--all", one, other) or "").split()
        return bases[0] if len(bases) == 1 else None

    def has_merges(self, start: str, end: str) -> bool:
        return bool(self._git.output("rev-list", "-1", "--merges", f"{start}..{end}"))

    def same_patch(self, old: str, new: str, base: str) -> bool:
        """Whether `new` is exactly what moving `old` along `base` gives.

        Trees are compared, not patch ids, which are blind to indentation and to
        where in a file a change sits.
        """
        old_start, new_start = self.merge_base(old, base), self.merge_base(new, base)
        if old_start is None or new_start is None:
            return False
        return self.is_replay(old_start, old, new_start, new)

    def is_replay(self, old_start: str, old: str, new_start: str, new: str) -> bool:
        # Stand-in commits choose the merge base; git has a flag for it from 2.40 only.
        root = self._stand_in(old_start)
        sides = (self._stand_in(commit, "-p", root) for commit in (new_start, old))
        result = self._git.run("merge-tree", "--write-tree", *sides)
        if not result.stdout:
            raise failure(result)
        tree = self._git.output("rev-parse", f"{new}^{{tree}}")
        return result.returncode == 0 and result.stdout.strip() == tree

    def _stand_in(self, commit: str, *parent: str) -> str:
        return self._git.output("commit-tree", "-m", "-", *parent, f"{commit}^{{tree}}")

    def rebase(self, start: str, head: str, onto: str) -> str | Conflict:
        """Replay the commits after `start`. Authors and their dates are kept."""
        self._git.output("checkout", "--quiet", "--force", "--detach", head)
        result = self._git.run("rebase", "--empty=drop", "--onto", onto, start)
        if not result.returncode:
            return self._git.output("rev-parse", "HEAD")
        unmerged = self._git.output("ls-files", "--unmerged", "-z").split("\0")
        self._git.run("rebase", "--abort")
        paths = dict.fromkeys(entry.partition("\t")[2] for entry in unmerged if entry)
        if not paths:
            raise failure(result)
        return Conflict(tuple(paths))

    def has_file(self, commit: str, path: str) -> bool:
        return bool(self._git.output("ls-tree", commit, "--", path))

    def add_file(self, parent: str | None, path: str, text: str, message: str) -> str:
        """A commit with this one file more. With no parent, it starts a history."""
        git = self._git
        blob = git.output("hash-object", "-w", "--stdin", input=text)
        git.output("read-tree", "--no-sparse-checkout", parent or "--empty")
        git.output("update-index", "--add", "--cacheinfo", f"100644,{blob},{path}")
        tree = git.output("write-tree", "--missing-ok")
        parents = ("-p", parent) if parent else ()
        return git.output("commit-tree", *parents, tree, input=message)

    def push(
        self, repository: str, branch: str, expected: str, commit: str
    ) -> PushDenied | None:
        ref = f"refs/heads/{branch}"
        lease = f"--force-with-lease={ref}:{expected}"
        url = self._git.url(repository)
        result = self._git.run("push", "--porcelain", lease, url, f"{commit}:{ref}")
        if not result.returncode:
            return None
        said = f"{result.stderr}\n{result.stdout}"
        for cause, pattern in _DENIALS.items():
            if re.search(pattern, said):
                remote = re.findall(r"^remote: (.*\S)", said, re.MULTILINE)
                return PushDenied(cause, " ".join(remote) or said.strip())
        raise failure(result)
