"""Which files are modules, what they are called, and where an import leads."""

import functools
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from trunkwright._errors import UsageError
from trunkwright.api.analysis._files import FILES, FOLDERS, SUFFIXES, Files, WorkTree
from trunkwright.api.analysis._project import Project, Projects, pyproject_table

BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
# Inside a package, some of these names are API: django.test, for one.
_BESIDE_PACKAGES = re.compile(
    r"test|testing|docs?|examples?|scripts|benchmarks?|build|dist"
    r"|(setup|noxfile|manage|tasks|fabfile|conf)\.py"
)
_ANYWHERE = re.compile(r"tests|(conftest|test_.*|.*_test)\.pyi?")
_NEVER_FOLLOWED = {*sys.stdlib_module_names, "typing_extensions"}
_SOURCE_FOLDERS = {"src", "lib", "libs", "python", "packages"}
# Most files import the same few modules.
_path = functools.lru_cache(maxsize=4096)(Path)


def is_package_file(path: Path) -> bool:
    return path.stem == "__init__"


def is_within(path: Path, folder: Path) -> bool:
    """Do what `Path.is_relative_to` does, at a tenth of its cost."""
    return path.parts[: len(folder.parts)] == folder.parts


def _is_no_api(name: str, in_package: bool) -> bool:
    return bool(
        _ANYWHERE.fullmatch(name) or not in_package and _BESIDE_PACKAGES.fullmatch(name)
    )


def _declared_packages(tools: Any) -> list[str]:
    """Return where the `[tool]` table of a pyproject.toml says that packages are."""

    def strings(*keys: str) -> list[str]:
        value = tools
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        values = value if isinstance(value, list) else [value]
        values = [v.get("from") if isinstance(v, dict) else v for v in values]
        return [v for v in values if isinstance(v, str)]

    hatch = strings("hatch", "build", "targets", "wheel", "packages")
    return [
        *(str(Path(package).parent) for package in hatch),
        *strings("setuptools", "packages", "find", "where"),
        *strings("setuptools", "package-dir", ""),
        *strings("poetry", "packages"),
    ]


class Layout:
    """A project's modules. Folders are strings here, for speed."""

    def __init__(self, project: Project, files: Files) -> None:
        self.project, self.files, self._top = project, files, str(project.root)
        self._configured = [str(files.resolve(project.root / r)) for r in project.roots]
        self.root_of = functools.cache(self._root_of)
        self._chain = functools.cache(self._with_parents)
        self._has_init = functools.cache(self._holds_init)
        self._is_distribution = functools.cache(self._holds_distribution)
        self._declared_roots = functools.cache(self._read_declared_roots)
        self._place_of = functools.cache(self._place)
        self.root_with = functools.cache(self._root_with)
        self.locate = functools.cache(self._locate)
        self.submodules = functools.cache(self._submodules)

    def _with_parents(self, folder: str) -> tuple[str, ...]:
        above = os.path.dirname(folder)
        return (folder,) if above == folder else (folder, *self._chain(above))

    def _holds_init(self, folder: str) -> bool:
        entries = self.files.entries(folder)
        return any(entries.get(f"__init__{suffix}") in FILES for suffix in SUFFIXES)

    def _holds_distribution(self, folder: str) -> bool:
        entries = self.files.entries(folder)
        has_build_file = any(entries.get(name) in FILES for name in BUILD_FILES)
        return has_build_file and not self._has_init(folder)

    def _read_declared_roots(self, folder: str) -> set[str]:
        tools = pyproject_table(folder, "tool", files=self.files)
        return {str(Path(folder, name)) for name in _declared_packages(tools)}

    def _root_of(self, folder: str) -> str:
        """Return the folder that would be on sys.path, for the files in `folder`."""
        chain, name = self._chain(folder), os.path.basename
        if configured := next((f for f in chain if f in self._configured), None):
            return configured
        top = next(
            f for f in chain if f in (self._top, chain[-1]) or self._is_distribution(f)
        )
        below = chain[: chain.index(top)]
        if declared := next((f for f in below if f in self._declared_roots(top)), None):
            return declared
        package = next((f for f in reversed(below) if self._has_init(f)), None)
        outside = below[below.index(package) + 1 :] if package else below
        if source := next((f for f in outside if name(f) in _SOURCE_FOLDERS), None):
            # packages/one/pkg is likelier one of several projects than `one.pkg`.
            return outside[0] if package and name(source) != "src" else source
        # Folders with no __init__.py above a package are taken for a namespace only
        # where a build tool or an installer would see one.
        is_namespace = self._is_distribution(top) or top.endswith("-packages")
        if package and not (
            is_namespace and all(name(f).isidentifier() for f in outside)
        ):
            return os.path.dirname(package)
        return top

    def _package_parts(self, folder: str) -> list[str]:
        return [
            part for part in folder[len(self.root_of(folder)) :].split(os.sep) if part
        ]

    def module_name(self, path: Path | str) -> str:
        folder, name = os.path.split(path)
        parts, stem = self._package_parts(folder), name.rpartition(".")[0]
        parts += () if stem == "__init__" else (stem,)
        return ".".join(parts) or os.path.basename(folder)

    def _place(self, folder: str, named: str) -> bool | None:
        """Return whether the folder is inside a package; None if it holds tests or scripts."""
        if folder == named:
            return self._has_init(folder)
        above, name = os.path.split(folder)
        in_package = self._place_of(above, named) if name else None
        if in_package is None or _is_no_api(name, in_package):
            return None
        return in_package or self._has_init(folder)

    def public_modules(self, folder: str, names: list[str], named: str) -> list[str]:
        """Return those of the folder's files that are API, when found under `named`."""
        start, parts = os.path.join(folder, ""), self._package_parts(folder)
        in_package = self._place_of(folder, named)
        is_searched = in_package is not None and all(map(str.isidentifier, parts))
        found = []
        for name in () if any(part.startswith("_") for part in parts) else names:
            stem = name.rpartition(".")[0]
            if stem == "__init__":
                stem = os.path.basename(folder)
            if not stem.startswith("_") and (
                start + name == named
                or (
                    is_searched
                    and stem.isidentifier()
                    and not _is_no_api(name, bool(in_package))
                )
            ):
                found.append(start + name)
        return self.project.without_excluded(found)

    def _submodules(self, folder: str) -> frozenset[str]:
        """Return the names of a folder's modules, with those that are or will be compiled."""
        return frozenset(
            name.partition(".")[0]
            for name, entry in self.files.entries(folder).items()
            if name != "__pycache__"
            and (entry in FOLDERS or name.endswith((*SUFFIXES, ".so", ".pyd", ".pyx")))
        )

    def _root_with(self, root: str, package: str) -> str:
        """Return the folder in which a file under `root` finds a top-level package, or ""."""
        above = (f for f in self._chain(root)[1:] if self._top in self._chain(f))
        roots = () if package in _NEVER_FOLLOWED else (root, *self._configured, *above)
        return next((r for r in roots if package in self.submodules(r)), "")

    def _locate(self, folder: str, level: int, dotted: str | None) -> Path | None:
        """Return where an import in `folder` leads, as a path with no suffix.

        It may not exist.
        """
        parts = dotted.split(".") if dotted else []
        if level:
            base = "".join(self._chain(folder)[level - 1 : level])
        else:
            base = self.root_with(self.root_of(folder), parts[0]) if parts else ""
        return _path(base, *parts) if base else None

    def source_file(self, stem: Path | str, for_stub: bool = False) -> str:
        """Return the file that a module is read from, or "" if it has none."""
        suffixes = SUFFIXES[::-1] if for_stub else SUFFIXES
        bases = (os.path.join(stem, "__init__"), stem)
        paths = (f"{base}{suffix}" for suffix in suffixes for base in bases)
        return next(filter(self.files.is_file, paths), "")


def stem_of(path: Path) -> Path:
    """Return a module's path with no suffix. A package's stem is its folder."""
    return path.parent if is_package_file(path) else path.with_suffix("")


def named_paths(arguments: Sequence[str]) -> list[Path]:
    """Return the paths to check: the arguments, or else those that the project configures."""
    here = Projects(WorkTree(), Path.cwd()).of(Path.cwd())
    paths = [Path(a) for a in arguments] or [here.root / p for p in here.paths]
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist")
        if not path.is_dir() and not (path.suffix in SUFFIXES and path.is_file()):
            raise UsageError(f"{path} is neither a folder nor a .py or .pyi file")
    return [path.resolve() for path in paths] or [Path.cwd()]


def select(
    files: Files, named: Sequence[Path], cwd: Path, as_found: bool = False
) -> dict[Layout, list[str]]:
    """Return the public modules of each project.

    With `as_found`, a file counts only if a run with no arguments would find it.
    """
    projects = Projects(files, cwd)
    layouts: dict[Project, Layout] = {}
    found: dict[Project, dict[str, None]] = {}

    def modules_of(project: Project) -> dict[str, None]:
        if project not in layouts:
            layouts[project], found[project] = Layout(project, files), {}
        return found[project]

    for top in named:
        modules_of(projects.of(top))
        for folder, names in files.walk(str(top), public_only=True):
            modules = modules_of(project := projects.of(folder, top))
            starts = [top]
            if as_found:
                starts = [
                    files.resolve(project.root / p) for p in project.paths or ["."]
                ]
            for start in starts:
                public = layouts[project].public_modules(folder, names, str(start))
                modules |= dict.fromkeys(public)
    return {layouts[project]: list(paths) for project, paths in found.items()}
