"""The project that a file belongs to, and its `[tool.trunkwright.api]`."""

import os
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from trunkwright._errors import UsageError
from trunkwright.api._rules import RUNTIME_RULES, STATIC_RULES
from trunkwright.api.analysis._files import Files, Unreadable, WorkTree
from trunkwright.settings import pattern_fault, uncovered

FORMAT_VERSION = 1
_LISTS = ("paths", "roots", "exclude", "ignore")
_TEXTS = ("baseline", "allowlist")


class Project(NamedTuple):
    """A project's root folder and its settings for the check."""

    root: Path
    paths: tuple[str, ...] = ()
    roots: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    baseline: str = ".trunkwright-api-baseline.json"
    allowlist: str | None = None

    def relative(self, path: Path | str) -> str:
        text, start = str(path), os.path.join(self.root, "")
        return (
            text[len(start) :].replace(os.sep, "/") if text.startswith(start) else text
        )

    def without_excluded(self, paths: list[str]) -> list[str]:
        if not self.exclude:
            return paths
        by_relative = {self.relative(path): path for path in paths}
        return [by_relative[path] for path in uncovered(self.exclude, by_relative)]


def pyproject_table(folder: Path | str, *keys: str, files: Files | None = None) -> Any:
    """Return the value under these keys in the folder's pyproject.toml, or None."""
    file, files = os.path.join(folder, "pyproject.toml"), files or WorkTree()
    if not files.is_file(file):
        return None
    try:
        content = files.read(file)
    except Unreadable as error:
        raise UsageError(f"{file} cannot be read: {error}") from None
    if "trunkwright" in keys and b"trunkwright" not in content.replace(b"\0", b""):
        return None
    # Templates and test data hold broken files, which matter only if they speak to us.
    try:
        value: Any = tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        if "trunkwright" in keys:
            raise UsageError(f"{file}: not valid TOML in UTF-8: {error}") from None
        return None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _problem(key: str, value: Any) -> str | None:
    if key == "version":
        return None if value == FORMAT_VERSION else "needs a later Trunkwright"
    if "\\x00" in repr(value):
        return "holds a NUL, which no path can"
    if key in _TEXTS:
        return None if isinstance(value, str) and value else "must be a file's path"
    if key not in _LISTS:
        return f"is unknown; the keys are {', '.join((*_LISTS, *_TEXTS))}"
    if not isinstance(value, list) or not all(isinstance(v, str) for v in value):
        return "must be a list of strings"
    for item in value:
        if key == "ignore" and item not in STATIC_RULES | RUNTIME_RULES:
            return f"names {item!r}; the rules are {', '.join(STATIC_RULES)}"
        if key == "exclude" and (fault := pattern_fault(item)):
            return f"has the pattern {item!r}: {fault}"
    return None


def _configured(folder: Path, table: Any) -> Project:
    where = f"{folder / 'pyproject.toml'}: [tool.trunkwright.api]"
    if not isinstance(table, dict):
        raise UsageError(f"{where} must be a table")
    values: dict[str, Any] = {}
    for key, value in table.items():
        if fault := _problem(key, value):
            raise UsageError(f"{where}: `{key}` {fault}")
        values[key] = tuple(value) if key in _LISTS else value
    values.pop("version", None)
    return Project(folder, **values)


class Projects:
    """Finds the project of a path.

    Its root has `[tool.trunkwright.api]`, or else is the top of the git repository.
    """

    def __init__(self, files: Files, cwd: Path) -> None:
        self._files, self._cwd = files, cwd
        self._found: dict[str, Project | None] = {}

    def _marked(self, folder: str) -> Project | None:
        if folder not in self._found:
            files, above = self._files, os.path.dirname(folder)
            table = pyproject_table(folder, "tool", "trunkwright", "api", files=files)
            if table is not None:
                self._found[folder] = _configured(Path(folder), table)
            elif files.exists(os.path.join(folder, ".git")) or folder.endswith(
                "-packages"
            ):
                self._found[folder] = Project(Path(folder))
            else:
                self._found[folder] = None if above == folder else self._marked(above)
        return self._found[folder]

    def of(self, path: Path | str, named: Path | None = None) -> Project:
        """Return the project of a path. `named` is the argument by which it was reached."""
        files = self._files
        folder = str(path) if files.is_folder(path) else os.path.dirname(path)
        if project := self._marked(folder):
            return project
        named = named or Path(path)
        root = self._cwd if named.is_relative_to(self._cwd) else named
        while files.is_file(root) or files.is_file(root / "__init__.py"):
            root = root.parent
        return Project(root)
