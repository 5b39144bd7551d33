"""Writes out the Python files of a commit, so that they can be read."""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from trunkwright import _git
from trunkwright._errors import UsageError
from trunkwright.api.analysis._layout import BUILD_FILES, SUFFIXES

MAX_BYTES = 512 * 2**20


class RunGit(Protocol):
    def __call__(self, *arguments: str, input: bytes = ...) -> _git.Result: ...


def _succeeded(result: _git.Result, otherwise: str = "") -> _git.Result:
    if result.returncode:
        raise UsageError(otherwise or result.stderr.strip())
    return result


def repository_root(folder: Path) -> Path:
    result = _git.run("rev-parse", "--show-toplevel", folder=folder)
    return Path(_succeeded(result, "--since needs a git repository").names)


def resolve(git: RunGit, ref: str) -> str:
    result = git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    unknown = f"{ref} is not a commit here; a shallow clone may have to fetch it"
    return _succeeded(result, unknown).stdout.strip()


def is_read(path: str) -> bool:
    """Whether the check might read this file of a repository."""
    return path.endswith((*SUFFIXES, ".pyx")) or path.rpartition("/")[2] in BUILD_FILES


def is_in_tests(path: str) -> bool:
    """Such files are half of many a repository, and no API."""
    return "/tests/" in f"/{path}"


def python_blobs(git: RunGit, tree: str, with_tests: bool = False) -> dict[str, str]:
    """The object id of each regular file that the check might read."""
    blobs = {}
    for row in _succeeded(git("ls-tree", "--full-tree", "-r", "-z", tree)).names.split(
        "\0"
    ):
        details, _, path = row.partition("\t")
        is_inside = {"..", "", ".git"}.isdisjoint(path.split("/"))
        is_wanted = is_read(path) and (with_tests or not is_in_tests(path))
        if is_wanted and details.startswith("100") and is_inside:
            blobs[path] = details.split()[2]
    return blobs


def _write(git: RunGit, blobs: dict[str, str], into: Path) -> None:
    wanted = "".join(f"{blob}\n" for blob in blobs.values()).encode()
    sizes = _succeeded(
        git("cat-file", "--batch-check=%(objectsize)", input=wanted)
    ).stdout
    if "missing" in sizes:
        raise UsageError("git does not have all the files of that commit")
    if sum(map(int, sizes.split())) > MAX_BYTES:
        raise UsageError(
            f"the Python files are larger than {MAX_BYTES // 2**20} MiB in all"
        )
    stream = io.BytesIO(_succeeded(git("cat-file", "--batch", input=wanted)).raw_stdout)
    for folder in set(map(os.path.dirname, blobs)):
        (into / folder).mkdir(parents=True, exist_ok=True)
    for path in blobs:
        size = int(stream.readline().split()[2])
        (into / path).write_bytes(stream.read(size + 1)[:-1])


@contextmanager
def unpacked(git: RunGit, tree: str, with_tests: bool = False) -> Iterator[Path]:
    """Unlike a checkout, this runs no filter and no hook."""
    with tempfile.TemporaryDirectory() as directory:
        _write(
            git,
            python_blobs(git, tree, with_tests),
            folder := Path(directory).resolve(),
        )
        # It marks the project's root, as in the checkout.
        (folder / ".git").mkdir()
        yield folder
