"""What a package's manifest says, and the files that the manifests are read from."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trunkwright import _git
from trunkwright.settings import YAML_FAULTS, FaultyPattern, Minimatch, TimeBudget

Table = dict[str, Any]
_MAX_BYTES = 1024 * 1024
# What lies below such a folder is not the project's own product.
SAMPLES = re.compile(
    r"(?:^|/)[_.]*(?:tests?|test[-_]?data|(?:test[-_])?fixtures?|examples?|samples?"
    r"|demos?|playgrounds?|templates?|vendor(?:ed)?|(?:third|3rd)[-_]?party|external"
    r"|node_modules|site-packages|venv)_*/|(?:^|/)__\w+__$|\{\{[^/]*",
    re.IGNORECASE,
)
_CODE = (
    *(".py", ".pyx", ".rs", ".vue", ".svelte", ".astro"),
    *(".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),
)
# Code that only builds, tests or documents what is beside it.
_TOOLING = re.compile(
    r"(?:docs?|scripts?|tools?|ci|bench(?:marks?)?|e2e|\.[^/]*)/|\.[^/]*$"
    r"|(?:noxfile|conftest|setup|tasks|dodo|hatch_build|gulpfile|[^/]*\.config)\.\w+$"
)


@dataclass(frozen=True)
class Manifest:
    # From the top of the repository, which is "".
    folder: str
    name: str
    # Off for one that no workspace lists. It matters only to those that need it.
    is_member: bool
    needed_names: frozenset[str]
    needed_folders: frozenset[str] = frozenset()
    # The files of its workspace that apply to all the members.
    shared_files: tuple[str, ...] = ()


class Files:
    """The files of a checkout that git does not ignore."""

    def __init__(self, root: Path, with_untracked: bool = True) -> None:
        others = ("--others", "--exclude-standard") if with_untracked else ()
        listing = _git.run("ls-files", "-z", "--cached", *others, folder=root)
        self._root = root
        self._paths = set(listing.names.split("\0"))
        self._budget = TimeBudget()
        # What to tell the user of each workspace's glob that could not be matched.
        self.glob_faults: dict[tuple[str, str], str] = {}

    def add(self, paths: Iterable[str]) -> bool:
        """Add these files, and return whether any was new."""
        count = len(self._paths)
        self._paths.update(paths)
        return len(self._paths) > count

    def own_code(self, folder: str, packages: Collection[str]) -> Iterator[str]:
        """Yield the source files below a folder that are in no package further down."""
        start = f"{folder}/" if folder else ""
        inner = tuple(f"{f}/" for f in packages if f != folder and f.startswith(start))
        for path in self._paths:
            if (
                path.endswith(_CODE)
                and path.startswith(start)
                and not path.startswith(inner)
            ):
                rest = path.removeprefix(start)
                if not (_TOOLING.match(rest) or SAMPLES.search(rest)):
                    yield path

    def present(self, folder: str, *names: str) -> tuple[str, ...]:
        paths = (posixpath.join(folder, name) for name in names)
        return tuple(path for path in paths if path in self._paths)

    def read(self, name: str, parse: Callable[[str], Any]) -> dict[str, Table]:
        """Return the files of this name by their folders, without those that are broken."""
        found = {}
        named = [path for path in self._paths if path.endswith(name)]
        for path in sorted(p for p in named if posixpath.basename(p) == name):
            file = self._root / path
            try:
                if file.is_file() and file.stat().st_size <= _MAX_BYTES:
                    content = parse(file.read_text(encoding="utf-8-sig"))
                    found[posixpath.dirname(path)] = table(content)
            except (OSError, *YAML_FAULTS):
                continue
        return found

    def matching(
        self, top: str, globs: Iterable[str], folders: Iterable[str], in_doubt: bool
    ) -> set[str]:
        """Return those of the folders that a workspace at `top` means by these globs.

        A glob that is too large or too slow goes into `glob_faults`. It then counts as
        matching every folder if `in_doubt` is true, and otherwise none.
        """
        relative = {posixpath.relpath(f"/{f}", f"/{top}"): f for f in folders}
        found = set()
        for glob in map(posixpath.normpath, globs):
            near = [p for p in relative if p.startswith("..") == glob.startswith("..")]
            try:
                # `a/**` takes in `a` itself, so a file of the folder is what is matched.
                matcher = Minimatch(posixpath.normpath(f"{glob}/manifest"))
                paths = [
                    path
                    for path in near
                    if matcher.matches(
                        f"{path}/manifest".removeprefix("./"), self._budget
                    )
                ]
            except FaultyPattern as fault:
                paths = near if in_doubt else []
                self.glob_faults[top, glob] = (
                    f"the glob `{glob[:100]}` of the workspace in {top or 'the top folder'}"
                    f" leaves no folder out, because {fault}"
                )
            found |= {relative[path] for path in paths}
        return found


def table(value: Any, *keys: str) -> Table:
    """Return the table under these keys, or an empty one if something else is there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def texts(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]


def text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def joined(folder: str, path: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, path))
    return "" if path == "." else path


def is_within(path: str, folder: str) -> bool:
    """Return whether the path is the folder or lies below it."""
    return not folder or f"{path}/".startswith(f"{folder}/")
