"""Writes out the Python files of an earlier commit, so that they can be read."""

import io
import os
from pathlib import Path

from trunkwright import _git
from trunkwright._errors import UsageError
from trunkwright.api.analysis._layout import BUILD_FILES, SUFFIXES


def _succeeded(result: _git.Result, otherwise: str = "") -> _git.Result:
    if result.returncode:
        raise UsageError(otherwise or result.stderr.strip())
    return result


def repository_root(folder: Path) -> Path:
    result = _git.run("rev-parse", "--show-toplevel", folder=folder)
    return Path(_succeeded(result, "--since needs a git repository").names)


def _resolve(top: Path, ref: str) -> str:
    options = ("--verify", "--end-of-options")
    result = _git.run("rev-parse", *options, f"{ref}^{{commit}}", folder=top)
    unknown = f"{ref} is not a commit here; a shallow clone may have to fetch it"
    return _succeeded(result, unknown).stdout.strip()


def _python_blobs(top: Path, commit: str) -> dict[Path, bytes]:
    """The object id of each regular file that the check might read."""
    tree = _succeeded(_git.run("ls-tree", "-r", "-z", commit, folder=top))
    blobs = {}
    for row in tree.raw_stdout.split(b"\0")[:-1]:
        details, _, name = row.partition(b"\t")
        path = Path(os.fsdecode(name))
        is_wanted = path.suffix in (*SUFFIXES, ".pyx") or path.name in BUILD_FILES
        if is_wanted and details.startswith(b"100") and ".." not in path.parts:
            blobs[path] = details.split()[2]
    return blobs


def unpack(top: Path, ref: str, into: Path) -> None:
    """Unlike a checkout, this runs no filter and no hook."""
    blobs = _python_blobs(top, _resolve(top, ref))
    wanted = b"".join(blob + b"\n" for blob in blobs.values())
    batch = _succeeded(_git.run("cat-file", "--batch", folder=top, input=wanted))
    stream = io.BytesIO(batch.raw_stdout)
    for path in blobs:
        size = int(stream.readline().split()[2])
        (into / path).parent.mkdir(parents=True, exist_ok=True)
        (into / path).write_bytes(stream.read(size + 1)[:-1])
    # It marks the project's root, as in the checkout.
    (into / ".git").mkdir()
