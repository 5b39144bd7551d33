"""The source tree that earlier releases copied into a repository."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from trunkwright.adopt._actions import ARCHIVE, LOCAL_FILE, LOCAL_FOLDER
from trunkwright.adopt._archive import sha256
from trunkwright.adopt._templates import template

_BOM = "\ufeff".encode()


@dataclass(frozen=True)
class OldCopy:
    root: Path
    # Its files: as we wrote them, changed since, and the user's own.
    ours: list[str]
    changed: list[str]
    others: list[str]

    def delete_ours(self) -> None:
        for path in self.ours:
            (self.root / path).unlink()
            # It stops at the first folder that is not empty.
            with suppress(OSError):
                os.removedirs((self.root / path).parent)


def find_old_copy(root: Path) -> OldCopy:
    # Each line has a path, and the start of the SHA-256 of each version of that file.
    rows = map(str.split, template("older/copied-files.txt").splitlines())
    hashes = {f"{LOCAL_FOLDER}/{path}": tuple(starts) for path, *starts in rows}
    copy = OldCopy(root, [], [], [])
    for file in sorted((root / LOCAL_FOLDER).rglob("*")):
        path = file.relative_to(root).as_posix()
        if file.is_dir() or path in (LOCAL_FILE, ARCHIVE):
            continue
        if path not in hashes or file.is_symlink():
            copy.others.append(path)
        elif sha256(file.read_bytes().removeprefix(_BOM)).startswith(hashes[path]):
            copy.ours.append(path)
        else:
            copy.changed.append(path)
    return copy
