"""The project that a file belongs to, and its `[tool.trunkwright.api]`."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trunkwright._errors import UsageError
from trunkwright.api._rules import RUNTIME_RULES, STATIC_RULES
from trunkwright.settings._patterns import pattern_fault, uncovered

FORMAT_VERSION = 1
_LISTS = ("paths", "roots", "exclude", "ignore")
_TEXTS = ("baseline", "allowlist")


@dataclass(frozen=True)
class Project:
    root: Path
    paths: tuple[str, ...] = ()
    roots: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    baseline: str = ".trunkwright-api-baseline.json"
    allowlist: str | None = None

    def relative(self, path: Path) -> str:
        return (
            path.relative_to(self.root).as_posix()
            if path.is_relative_to(self.root)
            else str(path)
        )

    def excludes(self, path: Path) -> bool:
        return bool(self.exclude) and not uncovered(self.exclude, [self.relative(path)])


def pyproject_table(folder: Path, *keys: str) -> Any:
    """The value under these keys in the folder's pyproject.toml, or None."""
    file = folder / "pyproject.toml"
    if not file.is_file():
        return None
    content = file.read_bytes()
    # Templates and test data hold broken files, which matter only if they speak to us.
    try:
        value: Any = tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        if "trunkwright" in keys and b"trunkwright" in content.replace(b"\0", b""):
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
    """A project's root has the table, or else is the top of the git repository."""

    def __init__(self, cwd: Path) -> None:
        self._cwd = cwd
        self._found: dict[Path, Project | None] = {}

    def _marked(self, folder: Path) -> Project | None:
        if folder not in self._found:
            table = pyproject_table(folder, "tool", "trunkwright", "api")
            if table is not None:
                self._found[folder] = _configured(folder, table)
            elif (folder / ".git").exists() or folder.name.endswith("-packages"):
                self._found[folder] = Project(folder)
            else:
                is_top = folder.parent == folder
                self._found[folder] = None if is_top else self._marked(folder.parent)
        return self._found[folder]

    def of(self, path: Path, named: Path | None = None) -> Project:
        """`named` is the argument by which `path` was reached."""
        if project := self._marked(path if path.is_dir() else path.parent):
            return project
        named = named or path
        root = self._cwd if named.is_relative_to(self._cwd) else named
        while root.is_file() or (root / "__init__.py").is_file():
            root = root.parent
        return Project(root)
