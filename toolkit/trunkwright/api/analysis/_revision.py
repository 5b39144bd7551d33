"""The Python files of a commit, read from git as they are needed."""

import io
import os
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from typing import Protocol

from trunkwright import _git
from trunkwright._errors import UsageError
from trunkwright.api.analysis._files import (
    MAX_BYTES,
    SUFFIXES,
    Entry,
    Files,
    Unreadable,
    too_large,
)
from trunkwright.api.analysis._layout import BUILD_FILES

MAX_TOTAL_BYTES = 512 * 2**20
# Past this many files that were read one by one, it is quicker to read them all.
_MOST_SINGLE_READS = 30
_BATCH = 500


class RunGit(Protocol):
    """A function that runs git in one repository."""

    def __call__(self, *arguments: str, input: bytes = ...) -> _git.Result: ...


def _succeeded(result: _git.Result, otherwise: str = "") -> _git.Result:
    if result.returncode:
        raise UsageError(otherwise or result.stderr.strip())
    return result


def repository_root(folder: Path) -> Path:
    """Return the top of the git repository that holds the folder."""
    result = _git.run("rev-parse", "--show-toplevel", folder=folder)
    return Path(_succeeded(result, "--since needs a git repository").names)


def resolve(git: RunGit, ref: str) -> str:
    """Return the id of the commit that a ref names."""
    result = git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    unknown = f"{ref} is not a commit here; a shallow clone may have to fetch it"
    return _succeeded(result, unknown).stdout.strip()


def is_read(path: str) -> bool:
    """Return whether the check might read this file of a repository."""
    return path.endswith((*SUFFIXES, ".pyx")) or path.rpartition("/")[2] in BUILD_FILES


def is_in_tests(path: str) -> bool:
    """Return whether the file is in a `tests` folder, which holds no API."""
    return "/tests/" in f"/{path}"


def python_blobs(git: RunGit, tree: str, with_tests: bool = False) -> dict[str, str]:
    """Return the object id of each regular file that the check might read."""
    blobs = {}
    listing = _succeeded(git("ls-tree", "--full-tree", "-r", "-z", tree))
    for row in listing.names.split("\0"):
        details, _, path = row.partition("\t")
        is_wanted = is_read(path) and (with_tests or not is_in_tests(path))
        is_inside = is_wanted and {"..", "", ".git"}.isdisjoint(path.split("/"))
        if is_inside and details.startswith("100"):
            blobs[path] = details.split()[2]
    return blobs


def changed_in_work_tree(git: RunGit, commit: str, with_tests: bool) -> set[str]:
    """Return the paths that may differ from the commit's, from the repository's top."""
    options = ("--name-only", "-z", "--no-renames", "--ignore-submodules")
    diff = git("--no-optional-locks", "diff", *options, commit, "--")
    listing = git("ls-files", "-z", "-v", "--cached", "--others", "--exclude-standard")
    # `H` marks the files that git both tracks and watches.
    rows = _succeeded(listing).names.split("\0")
    paths = _succeeded(diff).names.split("\0") + [r[2:] for r in rows if r[:1] != "H"]
    return {p for p in paths if is_read(p) and (with_tests or not is_in_tests(p))}


def at(top: Path, paths: Iterable[str]) -> list[str]:
    """Return git's paths as absolute ones."""
    start = os.path.join(top, "")
    return [start + path.replace("/", os.sep) for path in paths]


class Commit(Files):
    """A commit's files, as if it were checked out at `top`. No filter and no hook runs."""

    def __init__(
        self, git: RunGit, tree: str, top: Path, with_tests: bool = False
    ) -> None:
        blobs = python_blobs(git, tree, with_tests)
        self.blobs = dict(zip(at(top, blobs), blobs.values(), strict=True))
        self._git = git
        self._other: Files | None = None
        self._changed: Container[str] = ()
        self._contents: dict[str, bytes | None] = {}
        self._size = self._single_reads = 0
        self._entries: dict[str, dict[str, Entry]] = defaultdict(dict)
        for path in (os.path.join(top, ".git"), *self.blobs):
            entry = Entry.FILE
            folder, name = os.path.split(path)
            while name and name not in self._entries[folder]:
                self._entries[folder][name], entry = entry, Entry.FOLDER
                folder, name = os.path.split(folder)

    def share(self, other: Files, changed: Container[str]) -> None:
        """Read from the other revision each file that has not changed."""
        self._other, self._changed = other, changed

    def _is_shared(self, path: str) -> bool:
        return (
            self._other is not None
            and path not in self._changed
            and self._other.is_file(path)
        )

    def entries(self, folder: str) -> Mapping[str, Entry]:
        return self._entries.get(folder, {})

    def _ask(self, option: str, paths: Iterable[str]) -> _git.Result:
        wanted = "".join(f"{self.blobs[path]}\n" for path in paths).encode()
        return _succeeded(self._git("cat-file", option, input=wanted))

    def _load(self, paths: Iterable[str]) -> None:
        unread = (p for p in paths if p in self.blobs and p not in self._contents)
        if not (wanted := [path for path in unread if not self._is_shared(path)]):
            return
        answer = self._ask("--batch-check=%(objectsize)", wanted).stdout
        if "missing" in answer:
            raise UsageError("git does not have all the files of that commit")
        self._contents |= dict.fromkeys(wanted)
        pairs = zip(wanted, map(int, answer.split()), strict=True)
        sizes = {path: size for path, size in pairs if size <= MAX_BYTES}
        self._size += sum(sizes.values())
        if self._size > MAX_TOTAL_BYTES:
            limit = MAX_TOTAL_BYTES // 2**20
            raise UsageError(f"the Python files are larger than {limit} MiB in all")
        wanted = list(sizes)
        for start in range(0, len(wanted), _BATCH):
            batch = wanted[start : start + _BATCH]
            stream = io.BytesIO(self._ask("--batch", batch).raw_stdout)
            for path in batch:
                stream.readline()
                self._contents[path] = stream.read(sizes[path])
                stream.read(1)

    def read_all(self, paths: Iterable[str]) -> dict[str, bytes]:
        self._load(paths := list(paths))
        return super().read_all(paths)

    def read(self, path: str) -> bytes:
        if path not in self.blobs:
            raise Unreadable("that commit does not have it")
        if self._other and self._is_shared(path):
            return self._other.read(path)
        if path not in self._contents:
            self._single_reads += 1
            self._load(
                [path] if self._single_reads < _MOST_SINGLE_READS else self.blobs
            )
        if (content := self._contents[path]) is None:
            raise too_large()
        return content
