"""Keeps each file's findings until a file that they rest on has other contents.

It is in the user's cache folder and never in a checkout, so that a pull request cannot
bring results of its own. A cache that cannot be read or written is done without.
"""

import contextlib
import hashlib
import json
import os
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from trunkwright._atomic_write import write_atomically
from trunkwright.api.analysis._layout import BUILD_FILES, SUFFIXES, may_hold_modules
from trunkwright.api.analysis._project import Project
from trunkwright.api.analysis._quick_parse import quickest_parser
from trunkwright.api.analysis._source import MAX_BYTES
from trunkwright.api.checks._finding import Finding
from trunkwright.api.checks._parallel import Checked, check, check_all

# For fewer, a check is as quick as a look at the cache.
_LEAST_FILES = 20
_MOST_PROJECTS = 50
_LAYOUT_FILES = (*SUFFIXES, ".so", ".pyd", ".pyx", *BUILD_FILES, "pyvenv.cfg")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _file_digest(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return _digest(file.read(MAX_BYTES + 1))
    except OSError:
        return ""


def _folder_digest(folder: str) -> str:
    """Of all that decides what a module is called, and where an import leads."""
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return ""
    names = sorted(
        f"{entry.name}/" if entry.is_dir() else f"{entry.name} {entry.is_file()}"
        for entry in entries
        if (
            may_hold_modules(entry.name)
            if entry.is_dir()
            else entry.name.endswith(_LAYOUT_FILES)
        )
    )
    build = _file_digest(os.path.join(folder, "pyproject.toml"))
    return _digest(os.fsencode("\0".join([build, *names])))


def _key(project: Project) -> str:
    """Of the settings, and of the code that checks."""
    code = (
        file.read_bytes() for file in sorted(Path(__file__).parents[1].rglob("*.py"))
    )
    facts = ascii((project, sys.version, quickest_parser().__name__))
    return _digest(b"".join([facts.encode(), *code]))


def _location(project: Project) -> Path | None:
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    above = (project.root, *project.root.parents)
    checkout = next(
        (folder for folder in above if (folder / ".git").exists()), project.root
    )
    folder = (home / "trunkwright/api").resolve()
    if not home.is_absolute() or any(
        p.is_relative_to(checkout) for p in (home, folder)
    ):
        return None
    return folder / f"{_digest(os.fsencode(project.root))}.json"


def _with_parents(folders: Iterable[str], root: Path) -> set[str]:
    found, top = set[str](), str(root)
    for folder in folders:
        while folder not in found:
            found.add(folder)
            folder = folder if folder == top else os.path.dirname(folder)
    return found


class _Cache:
    def __init__(self, project: Project, file: Path) -> None:
        self._project, self._file, self._key = project, file, _key(project)
        self._opened_at = time.time_ns()
        self._folders: dict[str, str] = {}
        self._files: dict[str, str] = {}
        self._reads: dict[str, list[str]] = {}
        self.findings: dict[str, list[Finding]] = {}
        with contextlib.suppress(
            OSError, ValueError, LookupError, TypeError, AttributeError
        ):
            self._take(json.loads(file.read_bytes()))

    def _take(self, stored: Any) -> None:
        folders = stored["folders"]
        if stored["key"] != self._key or any(
            _folder_digest(f) != folders[f] for f in folders
        ):
            return
        files = {
            p: digest
            for p, digest in stored["files"].items()
            if _file_digest(p) == digest
        }
        reads = {
            p: behind
            for p, behind in stored["reads"].items()
            if files.keys() >= {*behind}
        }
        findings = {
            p: [Finding(Path(p), *row) for row in stored["findings"][p]] for p in reads
        }
        self._folders, self._files, self._reads, self.findings = (
            folders,
            files,
            reads,
            findings,
        )

    def _has_changed(self, path: str) -> bool:
        return os.path.exists(path) and os.stat(path).st_ctime_ns >= self._opened_at

    def add(self, checked: Checked) -> None:
        project = self._project
        files = {path for behind in checked.reads.values() for path in behind}
        roots = (str((project.root / root).resolve()) for root in project.roots)
        folders = _with_parents(
            [*checked.folders, *map(os.path.dirname, files), *roots], project.root
        )
        self._files |= {path: _file_digest(path) for path in files - self._files.keys()}
        self._folders |= {f: _folder_digest(f) for f in folders - self._folders.keys()}
        # What was saved meanwhile may not be what was checked.
        if any(map(self._has_changed, files | folders)):
            return
        rows: dict[str, list[object]] = {
            path: [] for path in self._reads | checked.reads
        }
        for found in (
            *checked.findings,
            *(f for each in self.findings.values() for f in each),
        ):
            rows[str(found.path)].append(
                [found.line, found.module, found.name, found.rule, found.message]
            )
        stored = {
            "key": self._key,
            "folders": self._folders,
            "files": self._files,
            "reads": self._reads | checked.reads,
            "findings": rows,
        }
        self._file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self._file, json.dumps(stored).encode())
        for old in sorted(self._file.parent.glob("*.json"), key=os.path.getmtime)[
            :-_MOST_PROJECTS
        ]:
            old.unlink()


def check_with_cache(project: Project, paths: Sequence[Path]) -> list[Finding]:
    if len(paths) < _LEAST_FILES or not (file := _location(project)):
        return check(project, paths)
    cache = _Cache(project, file)
    findings = [found for path in paths for found in cache.findings.get(str(path), ())]
    if unknown := [path for path in paths if str(path) not in cache.findings]:
        checked = check_all(project, unknown)
        findings += checked.findings
        with contextlib.suppress(OSError):
            cache.add(checked)
    return sorted(findings)
