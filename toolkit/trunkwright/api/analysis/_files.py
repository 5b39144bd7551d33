"""The files that the check reads: those on disk, or those of a commit.

Paths are absolute strings here, since a run handles thousands and `Path` is slow.
"""

import abc
import enum
import os
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path

from trunkwright._errors import TrunkwrightError

MAX_BYTES = 16 * 2**20
# The endings of the files that are checked.
SUFFIXES = (".py", ".pyi")
_NOT_THE_PROJECTS = {"__pycache__", "node_modules", "site-packages"}
_HOOKS_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class Unreadable(Exception):
    """A file cannot be read as Python."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.line = line or 1
        # Set where the error is met later than when its file is opened.
        self.path: Path | None = None


def too_large() -> Unreadable:
    return Unreadable(f"it is larger than {MAX_BYTES // 2**20} MiB")


class Entry(enum.Enum):
    FILE = enum.auto()
    FOLDER = enum.auto()
    LINK_TO_FILE = enum.auto()
    LINK_TO_FOLDER = enum.auto()


FILES = (Entry.FILE, Entry.LINK_TO_FILE)
FOLDERS = (Entry.FOLDER, Entry.LINK_TO_FOLDER)


class Files(abc.ABC):
    """A tree of files that the check can list and read."""

    @abc.abstractmethod
    def entries(self, folder: str) -> Mapping[str, Entry]:
        """Return what the folder holds, by name. One that does not exist holds nothing."""

    @abc.abstractmethod
    def read(self, path: str) -> bytes:
        """Return the file's content, or raise Unreadable."""

    def read_all(self, paths: Iterable[str]) -> dict[str, bytes]:
        """Return the content of each of the files that can be read."""
        contents = {}
        for path in paths:
            try:
                contents[path] = self.read(path)
            except Unreadable:
                continue
        return contents

    def resolve(self, path: Path) -> Path:
        return Path(os.path.normpath(path))

    def _projects_own(self, folder: str) -> Container[str] | None:
        """Return the files and folders below it that are the project's, or None for all."""
        return None

    def _entry(self, path: str) -> Entry | None:
        folder, name = os.path.split(path)
        return self.entries(folder).get(name) if name else Entry.FOLDER

    def exists(self, path: str) -> bool:
        return self._entry(path) is not None

    def is_file(self, path: str | Path) -> bool:
        return self._entry(str(path)) in FILES

    def is_folder(self, path: str | Path) -> bool:
        return self._entry(str(path)) in FOLDERS

    def walk(
        self, top: str, own_only: bool = True, public_only: bool = False
    ) -> Iterator[tuple[str, list[str]]]:
        """Yield each folder with its Python files, outside hidden folders and environments.

        `own_only` leaves out submodules and what git ignores.
        """
        if not self.is_folder(top):
            folder, name = os.path.split(top)
            if self.is_file(top) and name.endswith(SUFFIXES):
                yield folder, [name]
            return
        waiting: list[tuple[str, Container[str] | None]] = [(top, None)]
        while waiting:
            folder, own = waiting.pop()
            entries, names = self.entries(folder), []
            if "pyvenv.cfg" in entries and folder != top:
                continue
            if own_only and own is None and (folder == top or ".git" in entries):
                own = self._projects_own(folder)
            skipped = (".", "_") if public_only and "__init__.py" in entries else "."
            start = os.path.join(folder, "")
            for name, entry in sorted(entries.items()):
                if name.startswith(skipped) and not name.startswith("__init__."):
                    continue
                if own is not None and start + name not in own:
                    continue
                if entry is Entry.FOLDER and name not in _NOT_THE_PROJECTS:
                    waiting.append((start + name, own))
                elif entry is Entry.FILE and name.endswith(SUFFIXES):
                    names.append(name)
            if names:
                yield folder, names

    def python_files(self, top: str | Path, own_only: bool = True) -> list[str]:
        return [
            start + name
            for folder, names in self.walk(str(top), own_only)
            for start in [os.path.join(folder, "")]
            for name in names
        ]


def _kind(entry: os.DirEntry[str]) -> Entry | None:
    if entry.is_symlink():
        if os.path.isfile(entry):
            return Entry.LINK_TO_FILE
        return Entry.LINK_TO_FOLDER if os.path.isdir(entry) else None
    return Entry.FILE if entry.is_file() else Entry.FOLDER if entry.is_dir() else None


class WorkTree(Files):
    """The files on disk. Each folder is listed once."""

    def __init__(self, will_write: bool = False, tracked_only: bool = False) -> None:
        self._will_write, self._tracked_only = will_write, tracked_only
        self._entries: dict[str, Mapping[str, Entry]] = {}
        self._own: dict[str, set[str] | None] = {}

    def entries(self, folder: str) -> Mapping[str, Entry]:
        if folder not in self._entries:
            try:
                found = {e.name: kind for e in os.scandir(folder) if (kind := _kind(e))}
            except (FileNotFoundError, NotADirectoryError):
                found = {}
            self._entries[folder] = found
        return self._entries[folder]

    def _entry(self, path: str) -> Entry | None:
        try:
            return super()._entry(path)
        except PermissionError:
            # A folder above the project may let us through without letting us look.
            if os.path.isdir(path):
                return Entry.FOLDER
            return Entry.FILE if os.path.isfile(path) else None

    def read(self, path: str) -> bytes:
        try:
            with open(path, "rb", buffering=0) as file:
                if os.fstat(file.fileno()).st_size > MAX_BYTES:
                    raise too_large()
                return file.readall()
        except OSError as error:
            raise Unreadable(str(error)) from None

    def resolve(self, path: Path) -> Path:
        return path.resolve()

    def _listed_by_git(self, folder: Path) -> list[str] | None:
        """Return the files that git lists in the folder.

        Return None outside a repository, or if the folder is ignored.
        """
        if not any((each / ".git").exists() for each in (folder, *folder.parents)):
            return None
        # Imported late, since the check of one file starts no git.
        from trunkwright import _git

        # A hook sets some of git's variables for its own repository, and from its top.
        environment = {k: v for k, v in os.environ.items() if k not in _HOOKS_VARIABLES}
        untracked = () if self._tracked_only else ("--others", "--exclude-standard")
        try:
            listing = _git.run(
                "ls-files",
                "-z",
                "--cached",
                *untracked,
                folder=folder,
                environment=environment,
            )
            if listing.returncode:
                raise OSError(listing.stderr.strip())
        except OSError as error:
            if not self._will_write:
                return None
            raise TrunkwrightError(
                f"git cannot tell which files are the project's, so none is fixed: {error}"
            ) from None
        paths = listing.names.split("\0")[:-1]
        if paths or self._tracked_only:
            return paths
        ignored = _git.run(
            "check-ignore", "--quiet", ".", folder=folder, environment=environment
        )
        return paths if ignored.returncode else None

    def _projects_own(self, folder: str) -> Container[str] | None:
        if folder not in self._own:
            paths = self._listed_by_git(Path(folder))
            start, own = os.path.join(folder, ""), set()
            # A submodule is listed as one entry, so none of its files is among these.
            for path in paths or ():
                while path and start + path not in own:
                    own.add(start + path)
                    path = path.rpartition("/")[0]
            self._own[folder] = (
                None if paths is None else {p.replace("/", os.sep) for p in own}
            )
        return self._own[folder]
